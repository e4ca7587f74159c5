"""From a program's return addresses to the lines that its author wrote."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from futexlab.builder.elf import has_symbols
from futexlab.model.lock_names import bare_function
from futexlab.model.platforms import ARCHITECTURES
from futexlab.results.diagnoses import Frame, Place
from futexlab.support.text import decode

Address = tuple[str, int]
"""A file's path on the board, and an offset in it."""

_SYSTEM_HEADER = re.compile(r"/include/(?:c\+\+|boost|[^/]+-linux-[^/]+)/|^/usr/include/")
_RUN_TIME = re.compile(r"lib(?:c|stdc\+\+|c\+\+|gcc_s|gomp|boost_thread|rtfutex-preload)\.so|ld-")
_WRAPPER = re.compile(r"(?:[^<(]* )?(?:std::|boost::|__gthread|__gnu_cxx::)")
_WHERE = re.compile(r"(?P<path>[^?].*):(?P<line>[1-9]\d*)(?: \(.*)?")


class Symbols:
    """``files`` are the board's, by their names. On the host, any file is where it was."""

    def __init__(self, files: Mapping[str, Path], arch: str, on_host: bool) -> None:
        cross = ARCHITECTURES.get(arch)
        self._tool = f"{cross.cross_compile if cross and not on_host else ''}addr2line"
        self._files = files
        self._on_host = on_host
        self._frames: dict[Address, list[Frame]] = {}

    def places(self, stacks: Mapping[int, Sequence[Address]]) -> dict[int, Place]:
        """Each stack without the frames of the C and C++ libraries. It may have no others."""
        wanted = {address for stack in stacks.values() for address in stack} - set(self._frames)
        for module in {module for module, _ in wanted}:
            self._look_up(module, sorted(offset for other, offset in wanted if other == module))
        return {
            number: tuple(frame for address in stack for frame in self._frames[address])
            or tuple(_unnamed(*address) for address in stack[:1])
            for number, stack in stacks.items()
        }

    def _look_up(self, module: str, offsets: Sequence[int]) -> None:
        name = PurePosixPath(module).name
        if not module or _RUN_TIME.match(name):
            self._frames |= {(module, offset): [] for offset in offsets}
            return
        self._frames |= {(module, offset): [_unnamed(module, offset)] for offset in offsets}
        is_here = self._on_host and Path(module).is_file()
        path = Path(module) if is_here else self._files.get(name)
        # Among the exported symbols alone, addr2line would name the nearest.
        if not (path and shutil.which(self._tool) and has_symbols(path)):
            return
        done = subprocess.run(
            [self._tool, "-aCfi", f"--exe={path.absolute()}"],
            input="".join(f"{offset:#x}\n" for offset in offsets).encode(),
            capture_output=True,
            # In a group of its own, since the first Ctrl-C does not stop the analysis.
            process_group=0,
        )
        answers = re.split(r"^0x[0-9a-f]+\n", decode(done.stdout), flags=re.MULTILINE)[1:]
        for offset, answer in zip(offsets, answers, strict=False):
            if not answer.startswith("??"):
                self._frames[module, offset] = list(_own_frames(answer.splitlines()))


def _unnamed(module: str, offset: int) -> Frame:
    return Frame(function=f"{PurePosixPath(module).name}+{offset:#x}" if module else "unknown")


def _own_frames(lines: Sequence[str]) -> Iterable[Frame]:
    """A function, and those that it was inlined into."""
    for function, where in zip(lines[::2], lines[1::2], strict=False):
        if found := _WHERE.fullmatch(where):
            if not _SYSTEM_HEADER.search(found["path"]):
                file = PurePosixPath(found["path"]).name
                yield Frame(function=bare_function(function), file=file, line=int(found["line"]))
        elif not _WRAPPER.match(function):
            yield Frame(function=bare_function(function))
