"""Where the files of a user's folder go in the source root.

A C file keeps its path as the end of the new one, so a compiler's message leads back to it.
"""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from futexlab.catalogue.own_variants import OwnFamily, blaming, own_families, require_valid_name
from futexlab.errors import FutexlabError
from futexlab.support import assets
from futexlab.support.files import Files

_WORKLOADS = "workloads/"
_DRIVER = "drivers/rtfutex/"
# The programs that workloads/Makefile has beside those of workloads/experiments/.
_PROGRAMS = (
    "check",
    "fast-loop",
    "fast-loop-abseil",
    "fast-loop-musl",
    "fast-loop-nsync",
    "fast-path-musl",
    "fast-path-nsync",
    "preload-pair",
    "run",
    "runner",
    "tracer",
)


def graft(files: Files) -> dict[str, bytes]:
    """What a folder with these files adds, by path below the source root. It replaces nothing."""
    families = own_families(files)
    added: dict[str, bytes] = {}
    for name, data in sorted(files.items()):
        with blaming(name):
            added |= dict.fromkeys(_places(PurePosixPath(name), files), data)
    if families:
        added[f"{_WORKLOADS}librtfutex/include/rtfutex/own.h"] = _header(families).encode()
    halves = [name for name in added if name.startswith(_DRIVER) and name.endswith(".c")]
    if halves:
        added[f"{_DRIVER}variants/Makefile"] = _kernel_makefile(halves).encode()
    return added


def _places(path: PurePosixPath, files: Files) -> list[str]:
    match path.parts[0], path.suffix:
        case "variants", ".c" | ".h":
            places = _variant_places(path)
        case "variants", ".C" | ".cc" | ".cpp" | ".S":
            raise FutexlabError("would not be built. A variant's sources end in .c and .h.")
        case "experiments", ".c" | ".h":
            places = [_experiment_place(path, files)]
        case "boards", ".config":
            places = [_fragment_place(path)]
        case _:
            return []
    if not re.fullmatch(r"[\w./-]+", str(path), re.ASCII):
        raise FutexlabError("make needs a name of letters, digits, '_', '-' and '.' only")
    return places


def _variant_places(path: PurePosixPath) -> list[str]:
    match path.parts[2:]:
        case ("kernel", "abi.h"):
            return [f"{_DRIVER}{path}", f"{_WORKLOADS}{path}"]
        case ("kernel", _):
            return [f"{_DRIVER}{path}"]
        case (_,) | ("checks", _):
            return [f"{_WORKLOADS}{path}"]
    raise FutexlabError(
        "would not be built. A variant's C files are in variants/NAME/, "
        "and in checks/ and kernel/ there."
    )


def _experiment_place(path: PurePosixPath, files: Files) -> str:
    inside = path.parts[1:]
    name = inside[0] if inside[1:] else path.stem
    sources = re.compile(rf"experiments/{re.escape(name)}(/[^/]+)?\.c")
    if inside[2:] or not any(map(sources.fullmatch, files)):
        raise FutexlabError(
            "is part of no program. One is experiments/NAME.c, or the C files in experiments/NAME/."
        )
    require_valid_name(name)
    ours = (assets.root() / _WORKLOADS / "experiments").iterdir()
    if name in (*_PROGRAMS, *(program.stem for program in ours)):
        raise FutexlabError(f"futexlab has a program fl-{name} already")
    return f"{_WORKLOADS}{path}"


def _fragment_place(path: PurePosixPath) -> str:
    place = f"kernel-configs/{path.name}"
    if path.parts[2:]:
        raise FutexlabError("a kernel config fragment must be directly in boards/")
    if (assets.root() / place).exists():
        raise FutexlabError(f"futexlab has a kernel config fragment {path.name} already")
    return place


def _header(families: list[OwnFamily]) -> str:
    includes = "".join(f'#include "{family.header}"\n' for family in families)
    tables = "".join(f" \\\n\t{family.table.macro}(X)" for family in families)
    return (
        "/* Written by futexlab: the variants of a user's folder. */\n"
        f"{includes}\n#define RTF_OWN_VARIANTS(X){tables}\n"
    )


def _kernel_makefile(sources: list[str]) -> str:
    objects = (PurePosixPath(name).relative_to(f"{_DRIVER}variants") for name in sources)
    return "".join(f"obj-y += {path.with_suffix('.o')}\n" for path in objects)
