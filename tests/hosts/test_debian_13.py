"""`make eval` in a fresh Debian 13 that has only make and a checkout. It builds a kernel."""

import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import tarfile

import pytest

from futexlab.builder import mirrors, packages
from futexlab.support import assets
from futexlab.support.files import write_if_changed

pytestmark = [pytest.mark.board, pytest.mark.exhaustive]

REPEATED = "EXPERIMENTS=lock-overhead,inversion,wake-scaling,rt-tests"
# As the fixture `lockstep` does, for the root's own emulator.
IN_LOCKSTEP = b"""#!/bin/sh
case "$*" in *-icount*) export LD_PRELOAD=/root/lockstep.so ;; esac
exec /usr/bin/qemu-system-aarch64 "$@"
"""
_FOR_THE_NETWORK = re.compile(r"PIP_(EXTRA_)?INDEX_URL|(https?|no)_proxy", re.IGNORECASE)


def apt_settings():
    query = ["apt-config", "dump", "Acquire::Check-Date", "Acquire::Check-Valid-Until"]
    return [*mirrors.proxy_settings(), *subprocess.check_output(query, text=True).splitlines()]


def pack_checkout(path):
    query = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(query, cwd=assets.root(), text=True).split("\0")
    with tarfile.open(path, "w") as archive:
        for name in filter(None, names):
            if not name.startswith(("results/", "reports/", ".venv")):
                archive.add(assets.root() / name, f"futexlab/{name}")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The folder of each evaluation. Of this machine, the root gets only its way to the network."""
    packages.ensure(packages.ROOTFS)
    folder = tmp_path_factory.mktemp("debian-13")
    pack_checkout(folder / "checkout.tar")
    shutil.copy(ssl.get_default_verify_paths().cafile, folder / "certificates")
    settings = {name: text for name, text in os.environ.items() if _FOR_THE_NETWORK.fullmatch(name)}
    path = "/usr/local/bin:/usr/sbin:/usr/bin"
    settings |= {"HOME": "/root", "PATH": path, "PIP_CERT": "/root/certificates"}
    inside = 'chroot "$1" env -i -C /root/futexlab ' + shlex.join(map("=".join, settings.items()))
    write_if_changed(folder / "qemu-system-aarch64", IN_LOCKSTEP)

    def evaluate(name, choice=""):
        return [
            f"{inside} make eval PROFILE=smoke {choice}",
            f"{inside} sh -c 'test -s reports/[0-9]*/index.html && rm -r reports'",
            f"{inside} sh -c 'mv results/[0-9]* ../{name} && rm -r results'",
            f"copy-out /root/{name} .",
        ]

    hooks = [
        "tar-in checkout.tar /root",
        "upload certificates /root/certificates",
        # mmdebstrap allows more in a chroot than on a real machine.
        'ln -s /usr/bin/false "$1/usr/local/bin/ischroot"',
        *evaluate("whole"),
        f"{inside} gcc -O2 -shared -fPIC tests/lockstep.c -o /root/lockstep.so",
        "copy-in qemu-system-aarch64 /usr/local/bin",
        *evaluate("first", REPEATED),
        *evaluate("second", REPEATED),
    ]
    (source,) = mirrors.debian_sources(["trixie"])
    options = [f"--aptopt={line}" for line in apt_settings()]
    options += [f"--customize-hook={hook}" for hook in hooks]
    options += ["--variant=minbase", "--include=make", "--format=null"]
    line = f"deb {source.mirror} trixie main"
    subprocess.run(["mmdebstrap", *options, "trixie", "-", line], cwd=folder, check=True)
    return {name: folder / name for name in ("whole", "first", "second")}


def test_every_experiment_runs_with_debian_13s_own_tools(runs):
    versions = json.loads((runs["whole"] / "manifest.json").read_text())["versions"]
    assert "Debian 14." in versions["gcc"] and "version 10." in versions["qemu"]
    assert versions["libc6"].startswith("2.41")
    # It needs the emulator's plugin, without which it would be unsupported and no failure.
    assert "\nanatomy," in (runs["whole"] / "summary.csv").read_text()


def test_two_runs_give_the_same_figures(runs):
    first, second = ((runs[name] / "summary.csv").read_text() for name in ("first", "second"))
    assert "\ninversion," in first
    assert first == second
