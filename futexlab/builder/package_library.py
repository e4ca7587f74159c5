"""Debian packages of librtfutex and of the devices' groups, from kernel-package/debian/."""

from __future__ import annotations

import email.utils
import os
import shutil
import tempfile
from pathlib import Path

from futexlab.builder.cache import Cache
from futexlab.model.sources import Sources
from futexlab.support.files import write_if_changed
from futexlab.support.processes import run_logged
from futexlab.support.progress import step

TOOLS = ("debhelper", "dpkg-dev")
_CHANGELOG = """\
librtfutex ({version}) unstable; urgency=medium

  * Built by futexlab kernel-package.

 -- futexlab <futexlab@futexlab>  {date}
"""


def build_library_packages(cache: Cache, sources: Sources, version: str, folder: Path) -> None:
    files = sources.below("workloads/") | sources.below("drivers/rtfutex/include/")
    files |= sources.below("kernel-package/debian/", "debian/")
    changelog = _CHANGELOG.format(version=version, date=email.utils.formatdate())
    files["debian/changelog"] = changelog.encode()
    with step("Building librtfutex's packages"), tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "librtfutex")
        for name, data in files.items():
            write_if_changed(work / name, data)
        command = ["dpkg-buildpackage", "--build=binary", "--no-sign", "--no-check-builddeps"]
        command.append(f"--jobs={len(os.sched_getaffinity(0))}")
        run_logged("packaging librtfutex", command, cache.log("package-library"), cwd=work)
        for package in Path(scratch).glob("*.deb"):
            shutil.move(package, folder)
