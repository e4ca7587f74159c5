"""Running Buildroot on our external tree, and again only on what has changed since."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from futexlab.builder import kconfig
from futexlab.builder.buildroot_config import EXTERNAL, Release, read_options
from futexlab.builder.cache import Cache
from futexlab.errors import FutexlabError
from futexlab.model.sources import Sources
from futexlab.support.files import Files, holds, key_of, read_files, remove, write_if_changed
from futexlab.support.processes import build_environment, run_logged
from futexlab.support.progress import say, step

PREREQUISITES = (
    *("bash", "bc", "binutils", "bzip2", "ca-certificates", "cpio", "diffutils", "file"),
    *("findutils", "g++", "gawk", "gcc", "git", "gzip", "libc6-dev", "make", "patch", "perl"),
    *("rsync", "sed", "tar", "unzip", "wget", "xz-utils"),
)
KEYS = "authorized_keys"
_OVERLAY = "images/overlay/"
_PROBE = "images/lttng/"
_FOLDERS = (f"{EXTERNAL}/", "drivers/", _OVERLAY, _PROBE, "kernel-configs/", "workloads/")
_PASSED_ON = re.compile(r"BR2_DL_DIR|BR2_CCACHE_DIR|(https?|ftp|no)_proxy", re.IGNORECASE)
_LINES_SHOWN, _COLUMNS_SHOWN = 40, 400

# Buildroot does not notice that a built package's sources changed. These goals tell it.
_WORKLOADS = ("workloads/", "drivers/rtfutex/include/uapi/", f"{EXTERNAL}/external.mk")
_PATCHES = ("kernel-configs/patches/", f"{EXTERNAL}/patches/linux/")
_KERNEL = ("drivers/", "kernel-configs/", f"{EXTERNAL}/linux/")
_STALE_WITH = {
    "librtfutex-dirclean": (*_WORKLOADS, f"{EXTERNAL}/package/librtfutex/"),
    "futexlab-workloads-dirclean": (*_WORKLOADS, f"{EXTERNAL}/package/futexlab-workloads/"),
    "futexlab-system-dirclean": (_OVERLAY, f"{EXTERNAL}/package/futexlab-system/"),
    "busybox-dirclean": (f"{EXTERNAL}/package/futexlab-system/futexlab-system.mk",),
    "dropbear-dirclean": (f"{EXTERNAL}/board/common/dropbear-options.h",),
    "rpi-firmware-dirclean": (f"{EXTERNAL}/board/raspberrypi4/",),
    "lttng-modules-dirclean": (*_KERNEL, _PROBE, f"{EXTERNAL}/lttng/"),
    "linux-dirclean": _PATCHES,
    "linux-clean-for-rebuild": _KERNEL,
}


def source_files(sources: Sources) -> dict[str, bytes]:
    return {name: data for folder in _FOLDERS for name, data in sources.below(folder).items()}


class BuildrootBuild:
    """One image's build folder. Use it inside ``locked``.

    Buildroot works on a copy of our sources. So the build belongs to no one checkout, and a
    file's time stamp changes exactly when its content does.
    """

    def __init__(self, cache: Cache, release: Release, name: str) -> None:
        self._cache = cache
        self._release = release
        self._name = name
        self.folder = cache.path / "buildroot" / name
        self.sources = self.folder / "sources"
        self.output = self.folder / "output"
        # A lock of its own, since a build of an hour must not hold up every evaluation.
        self.locked = Cache(self.folder).locked

    def run(self, options: Mapping[str, str], files: Files) -> None:
        """Leaves the image in ``output/images``."""
        self._start_over_if_needed(options)
        self._copy(files)
        self._configure(options)
        self._forget_stale(files)
        self._build()

    def packages(self) -> dict[str, dict[str, object]]:
        """Buildroot's own description of each package."""
        lines: list[str] = []
        self._make("--silent", "show-info", on_line=lines.append, log="info")
        info: dict[str, dict[str, object]] = json.loads(next(t for t in lines if t[:1] == "{"))
        return info

    def _start_over_if_needed(self, options: Mapping[str, str]) -> None:
        """Buildroot cannot remove a package or change the toolchain of what it has built."""
        basis = key_of(str(self._release.path), self._release.version, kconfig.render(options))
        stamp = self.folder / "basis"
        if not holds(stamp, basis.encode()) and self.output.exists():
            say(f"Buildroot or its options have changed, so {self._name} is built from scratch.")
            shutil.rmtree(self.output)
        write_if_changed(stamp, basis.encode())

    def _copy(self, files: Files) -> None:
        for name in read_files(self.sources).keys() - files.keys():
            if name.startswith(_OVERLAY):
                (self.output / "target" / name.removeprefix(_OVERLAY)).unlink(missing_ok=True)
            remove(self.sources, name)
        for name, data in files.items():
            write_if_changed(self.sources / name, data)

    def _configure(self, options: Mapping[str, str]) -> None:
        defconfig = self.folder / "defconfig"
        write_if_changed(defconfig, kconfig.render(options).encode())
        with step(f"Configuring Buildroot {self._release.version} for {self._name}"):
            self._make(f"BR2_DEFCONFIG={defconfig}", "defconfig")
            kconfig.verify(options, read_options(self.output / ".config"), "Buildroot")

    def _forget_stale(self, files: Files) -> None:
        record = self.output / "futexlab-inputs.json"
        now = {
            goal: key_of({name: data for name, data in files.items() if name.startswith(inputs)})
            for goal, inputs in _STALE_WITH.items()
        }
        before = json.loads(record.read_text()) if record.exists() else now
        if stale := [goal for goal in now if now[goal] != before.get(goal)]:
            self._make(*stale)
        write_if_changed(record, json.dumps(now).encode())

    def _build(self) -> None:
        """An error shows only the step that failed, since good ones print the word "error" too."""
        doing = "its start"
        last: deque[str] = deque(maxlen=_LINES_SHOWN)
        with step(f"Building {self._name} with Buildroot") as progress:

            def note(line: str) -> None:
                nonlocal doing
                if found := re.search(r">>> +([^\x1b]*)", line):
                    doing = found[1]
                    last.clear()
                    progress.update(doing)
                else:
                    last.append(f"  {line[:_COLUMNS_SHOWN]}\n")

            try:
                self._make("all", on_line=note)
            except FutexlabError as error:
                raise FutexlabError(
                    f"building {self._name} with Buildroot failed at {doing}:\n{''.join(last)}"
                    f"The whole output is in {self._log('build')}"
                ) from error

    def _log(self, kind: str) -> Path:
        return self._cache.log(f"buildroot-{self._name}-{kind}")

    def _make(
        self, *goals: str, on_line: Callable[[str], None] = lambda line: None, log: str = "build"
    ) -> None:
        command = [
            *("make", "--no-print-directory", "-C", str(self._release.path)),
            *(f"O={self.output}", f"BR2_EXTERNAL={self.sources / EXTERNAL}", *goals),
        ]
        downloads = {"BR2_DL_DIR": str(self._cache.path / "buildroot" / "downloads")}
        own = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        run_logged(
            f"building {self._name} with Buildroot",
            command,
            self._log(log),
            env=build_environment(**downloads | own),
            on_line=on_line,
        )
