# SPDX-License-Identifier: MIT
# The lab's toolchain. `make docker-eval` and `make docker-shell` build and run it.
ARG BASE=debian:bookworm-slim
FROM $BASE

# In order: the kernel, the default image and the emulators; Buildroot; the rack, with its
# consoles and power switches; traces; Python.
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bc bison flex gcc libc6-dev libelf-dev linux-source-6.12 make patch perl xz-utils \
        gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross \
        debian-archive-keyring mmdebstrap qemu-system-arm qemu-system-x86 \
        bash binutils bzip2 ca-certificates cpio diffutils file findutils g++ gawk git gzip \
        libncurses-dev rsync sed tar unzip wget \
        mtools openssh-client u-boot-qemu \
        microcom picocom uhubctl \
        babeltrace2 kmod python3-bt2 \
        python3-venv tini \
    && apt-get clean && rm -rf /var/lib/apt/lists/*

# The dependencies come first, so that an edit to the sources does not install them again.
# Ansible is one of them. babeltrace2's bindings exist only as a Debian package.
ENV PATH=/opt/futexlab/bin:$PATH
COPY pyproject.toml /usr/src/futexlab/
RUN python3 -m venv --system-site-packages /opt/futexlab \
    && python3 -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        </usr/src/futexlab/pyproject.toml >/tmp/requirements.txt \
    && pip install --no-cache-dir --requirement /tmp/requirements.txt \
        hatchling jupyterlab jupytext labgrid nbclient \
    && rm /tmp/requirements.txt

COPY . /usr/src/futexlab/
# SSH and Ansible need a name for the caller. The cache is open to all, since its owner may vary.
ARG UID=1000
ARG GID=1000
RUN pip install --no-cache-dir --no-deps --no-build-isolation /usr/src/futexlab \
    && echo "lab:x:$UID:$GID::/cache/home:/bin/bash" >>/etc/passwd \
    && { getent group "$GID" || echo "lab:x:$GID:" >>/etc/group; } \
    && install -d -m 1777 /cache /cache/home /work

# A checkout that is mounted on /work takes the place of the installed package.
ENV FUTEXLAB_CACHE=/cache/futexlab FUTEXLAB_CONTAINER=1 FUTEXLAB_NO_INSTALL=1 \
    HOME=/cache/home LANG=C.UTF-8 PYTHONPATH=/work
USER $UID:$GID
WORKDIR /work
ENTRYPOINT ["tini", "-g", "--"]
CMD ["bash"]
