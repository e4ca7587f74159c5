"""A Debian PC under QEMU, with GRUB, systemd and a kernel of Debian's. It has no network.

Making its disk takes root.
"""

import re
import shutil
import struct
import subprocess
import sysconfig
import tarfile
from pathlib import Path

from futexlab.builder import kconfig, mirrors, packages
from futexlab.builder.cache import Cache
from futexlab.support import assets
from futexlab.support.files import key_of

PACKAGES = (
    "systemd-sysv udev kmod initramfs-tools grub-pc linux-image-cloud-amd64 e2fsprogs adduser "
    "sudo python3 make gcc libc6-dev libelf1 pkgconf"
)
FIRST_SECTOR, SECTORS = 2048, 8 << 21
# On a busy host Linux would take the emulator's late timer for a broken one.
ARGUMENTS = "console=ttyS0 panic=-1 no_timer_check"
FILES = {
    "etc/fstab": "/dev/vda1 / ext4 defaults 0 0\n",
    "etc/default/grub.d/serial.cfg": f'GRUB_TIMEOUT=0\nGRUB_CMDLINE_LINUX="{ARGUMENTS}"\n',
    "etc/systemd/system/job.service": """\
[Unit]
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff
[Service]
Type=oneshot
ExecStart=sh -c 'mkdir -p /job && cd /job && tar xf /dev/vdb && bash job.sh >/dev/ttyS1 2>&1'
[Install]
WantedBy=graphical.target
""",
}
BUILD = """
from futexlab.builder.cache import Cache
from futexlab.builder.workloads import build_workloads
for prefix in ("", "x86_64-linux-gnu-"):
    build_workloads(Cache.default(), prefix)
"""


def run(*command):
    subprocess.run(command, check=True)


def cut_down(config, linux):
    """Without modules, drivers, file systems and networking. The kernel's core stays whole."""
    folders = ("block", "crypto", "drivers", "fs", "net", "security", "sound")
    menus = (path for folder in folders for path in (linux / folder).rglob("Kconfig*"))
    pattern = re.compile(r"^(?:menu)?config\s+(\w+)", re.MULTILINE)
    cut = {f"CONFIG_{name}" for path in menus for name in pattern.findall(path.read_text())}
    cut.remove("CONFIG_BLOCK")
    small = {n: "n" if v == "m" or (n in cut and v == "y") else v for n, v in config.items()}
    return kconfig.merge(small, kconfig.parse(Path(__file__).with_name("guest.config").read_text()))


def debian(cache):
    """Its root folder. Python's packages are those that run this test."""

    def bootstrap(folder):
        packages.ensure(packages.ROOTFS)
        root = folder / "root"
        options = [f"--aptopt={line}" for line in mirrors.proxy_settings()]
        options += ["--mode=root", "--variant=minbase", f"--include={PACKAGES}"]
        source = mirrors.own_source()
        run("mmdebstrap", *options, source.suite, root, source.line)
        for name, text in FILES.items():
            (root / name).write_text(text)
        run("chroot", root, "systemctl", "enable", "job.service")
        run("cp", "-a", sysconfig.get_path("purelib"), root / "opt" / "python")

    return cache.product("guests", key_of(PACKAGES, repr(FILES)), bootstrap) / "root"


class Guest:
    def __init__(self, folder):
        self.folder, self.disk = folder, folder / "disk"

    def install(self):
        """The only boot that does not go through GRUB puts GRUB on the disk."""
        root = debian(Cache.default())
        partition = struct.pack("<B3xB3xII", 0x80, 0x83, FIRST_SECTOR, SECTORS)
        self.disk.write_bytes(bytes(446) + partition + bytes(48) + b"\x55\xaa")
        run("truncate", f"--size={512 * (FIRST_SECTOR + SECTORS)}", self.disk)
        where = ["-E", f"offset={512 * FIRST_SECTOR}", self.disk, f"{SECTORS // 2}k"]
        run(shutil.which("mkfs.ext4") or "/sbin/mkfs.ext4", "-q", "-d", root, *where)
        (kernel,), (initrd,) = root.glob("boot/vmlinuz-*"), root.glob("boot/initrd.img-*")
        direct = ["-kernel", kernel, "-initrd", initrd, "-append", f"root=/dev/vda1 {ARGUMENTS}"]
        return self.boot("grub-install /dev/vda && update-grub", qemu=direct)

    def boot(self, script, files=(), qemu=(), seconds=3600, cpus=1):
        """Boot, run the script as root in /job beside these files, and return what it printed.

        Debian's kernel can crash on several emulated CPUs: see our patch on stale breakpoints.
        """
        job, output = self.folder / "job.tar", self.folder / "output"
        (self.folder / "job.sh").write_text(script)
        with tarfile.open(job, "w") as archive:
            for path in (self.folder / "job.sh", *files):
                archive.add(path, path.name)
        command = ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-nic", "none"]
        command += ["-vga", "std"]  # GRUB hangs without one.
        command += ["-accel", "tcg,thread=multi", "-cpu", "Nehalem", "-smp", str(cpus), "-m", "3G"]
        for disk in (self.disk, job):
            command += ["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"]
        command += ["-serial", f"file:{self.folder / 'console'}", "-serial", f"file:{output}"]
        run("timeout", str(seconds), *command, "-no-reboot", *qemu)
        return output.read_text(errors="replace")


def with_futexlab(folder):
    """A folder `lab` with this checkout, its command, and a cache that spares the guest a build."""
    lab, root = folder / "lab", debian(Cache.default())
    inside = root / "job" / "lab"
    for name in ("drivers", "futexlab", "images", "kernel-configs", "workloads"):
        shutil.copytree(assets.root() / name, inside / "source" / name, dirs_exist_ok=True)
    python = "env PYTHONPATH=/job/lab/source:/opt/python python3"
    (inside / "futexlab").write_text(f'#!/bin/sh\nexec {python} -m futexlab "$@"\n')
    (inside / "futexlab").chmod(0o755)
    run("chroot", root, "sh", "-c", f'FUTEXLAB_CACHE=/job/lab/cache {python} -c "$0"', BUILD)
    shutil.rmtree(lab, ignore_errors=True)
    return Path(shutil.move(inside, lab))
