"""What has to be known of a kernel's source before anything is built from it."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.source import open_source, series_of
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.kernels import KernelChoice
from futexlab.model.platforms import DEFAULT_SERIES, require_preempt_rt, series_number
from futexlab.support.processes import build_environment

_FIRST_WITH_RT = (6, 12)
_SUPPORTS_RT = re.compile(rb"^\+?\s*select ARCH_SUPPORTS_RT\b", re.MULTILINE)


def why_no_preempt_rt(cache: Cache, kernel: KernelChoice, board: Board) -> str | None:
    """Where the version does not tell, the source is asked: it may have the real-time patches."""
    if any(_SUPPORTS_RT.search(patch.data) for patch in kernel.patches):
        return None
    if series := kernel.packaged:
        if series == DEFAULT_SERIES.name:
            return _refusal_of_default(board)
        if series_number(series) < _FIRST_WITH_RT:
            return _lacking(series, board)
        is_later = series_number(series) > series_number(DEFAULT_SERIES.name)
        if is_later and board.arch in DEFAULT_SERIES.preempt_rt:
            return None
    elif kernel.source and kernel.source.is_dir():
        return _why_not_in(kernel.source, board)
    packages.ensure(packages.KERNEL)
    with cache.locked():
        return _why_not_in(open_source(cache, kernel).checkout().path, board)


def _refusal_of_default(board: Board) -> str | None:
    try:
        require_preempt_rt(board.name, board.arch)
    except FutexlabError as refusal:
        return str(refusal)
    return None


def _why_not_in(tree: Path, board: Board) -> str | None:
    menu = tree / "arch" / board.architecture.kernel / "Kconfig"
    if menu.is_file() and _SUPPORTS_RT.search(menu.read_bytes()):
        return None
    return _lacking(series_of(tree, tree), board)


def _lacking(series: str, board: Board) -> str:
    return f"Linux {series} has no preempt-rt for {board.name}, which is {board.arch}"


def series_in(source: Path) -> str:
    """Of a tarball with one folder at its top. It is read only as far as it takes."""
    with tempfile.TemporaryDirectory() as scratch:
        names = ["--wildcards", "--no-wildcards-match-slash", "*/Makefile", "*/Kconfig"]
        command = ["tar", "-xf", str(source), "--strip-components=1", "--occurrence", *names]
        # Whatever goes wrong, the two files are missing then.
        subprocess.run(command, cwd=scratch, capture_output=True, env=build_environment())
        return series_of(Path(scratch), source)
