"""The variants in a user's folder: what they declare, and which names and numbers are free."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from futexlab.errors import FutexlabError
from futexlab.model.variant_tables import (
    Entry,
    Table,
    library_tables,
    read_tables,
    without_comments,
)
from futexlab.model.variants import Variant
from futexlab.support import assets
from futexlab.support.files import Files

# RTF_FIRST_OWN_NUMBER to RTF_NUMBERS, and the arguments of RTFUTEX_OWN_FAMILY().
NUMBERS = range(64, 128)
KERNEL_FAMILIES = range(8)

_LONGEST_NAME = 24
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
# Rows of our experiments that are no locks, and the checks' word for no lock at all.
_NOT_VARIANTS = (
    *("abseil", "cas", "futex-private-hash", "hackbench", "idle", "linux", "musl", "nsync"),
    "none",
)
_LIBC_ONLY = ("libc_mutex", "cond_only")
_IMPLIED = {"one_cpu": "pinned", "needs_ceiling": "has_ceiling"}


@dataclass(frozen=True)
class OwnFamily:
    """One folder below ``variants/``."""

    name: str
    table: Table
    kernel_family: int | None

    @property
    def header(self) -> str:
        return _header_of(self.name)


def declared_variants(files: Files) -> list[Variant]:
    """The variants of the folder that has these files, in the order of their numbers."""
    numbered = {
        entry.number: Variant(entry.name, family.name, entry.traits)
        for family in own_families(files)
        for entry in family.table.entries
    }
    return [numbered[number] for number in sorted(numbered)]


def own_families(files: Files) -> list[OwnFamily]:
    """They are valid, and clash neither with each other nor with the library."""
    paths = [PurePosixPath(name) for name in files if name.endswith((".c", ".h"))]
    folders = {path.parts[1] for path in paths if path.parts[0] == "variants" and path.parts[2:]}
    families = [_read_family(name, files) for name in sorted(folders)]
    owners = dict(_taken_by_library())
    for family in families:
        for what, path in _claims(family):
            if what in owners:
                hint = _hint(what, families)
                raise FutexlabError(f"{path}: {what} is taken by {owners[what]}{hint}")
            owners[what] = path
    return families


def require_valid_name(name: str) -> None:
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise FutexlabError(
            f"{name!r} cannot be a name. Begin with a letter, and use up to {_LONGEST_NAME} "
            "small letters and digits, with single hyphens between them."
        )


def free_number(families: list[OwnFamily]) -> int:
    used = {entry.number for family in families for entry in family.table.entries}
    return _first_free(NUMBERS, used, "variants")


def free_kernel_family(families: list[OwnFamily]) -> int:
    used = {family.kernel_family for family in families if family.kernel_family is not None}
    return _first_free(KERNEL_FAMILIES, used, "kernel halves")


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Has errors name the user's file."""
    try:
        yield
    except FutexlabError as error:
        raise FutexlabError(f"{path}: {error}") from None


def _first_free(numbers: range, used: set[int], what: str) -> int:
    if not (free := set(numbers) - used):
        raise FutexlabError(f"a folder has room for {len(numbers)} {what}, and this one is full")
    return min(free)


def _header_of(folder: str) -> str:
    return f"variants/{folder}/{folder}.h"


def _abi_of(folder: str) -> str:
    return f"variants/{folder}/kernel/abi.h"


def _read_family(name: str, files: Files) -> OwnFamily:
    with blaming(f"variants/{name}"):
        require_valid_name(name)
    with blaming(_header_of(name)):
        if _header_of(name) not in files:
            raise FutexlabError("is missing. It has the variant's table entry.")
        tables = read_tables(files[_header_of(name)])
        if len(tables) != 1 or not tables[0].entries:
            raise FutexlabError(
                "needs exactly one table with at least one entry, such as\n"
                f'#define RTF_MINE_VARIANTS(X) X({NUMBERS[0]}, MINE, mine, "mine", RTF_STOCK)'
            )
        for entry in tables[0].entries:
            _validate(entry)
    with blaming(_abi_of(name)):
        return OwnFamily(name, tables[0], _kernel_family(name, files))


def _validate(entry: Entry) -> None:
    require_valid_name(entry.name)
    if entry.number not in NUMBERS:
        raise FutexlabError(
            f"{entry.name} has the number {entry.number}. "
            f"Those for your own variants are {NUMBERS[0]} to {NUMBERS[-1]}."
        )
    for trait in sorted(entry.traits):
        if trait in _LIBC_ONLY:
            raise FutexlabError(f"RTF_{trait.upper()} is for the C library's mutexes only")
        if (needed := _IMPLIED.get(trait, trait)) not in entry.traits:
            raise FutexlabError(
                f"{entry.name} has RTF_{trait.upper()}, and so needs RTF_{needed.upper()}"
            )
    if {"stock", "in_kernel"} <= entry.traits:
        raise FutexlabError(f"{entry.name} cannot have both RTF_STOCK and RTF_IN_KERNEL")


def _kernel_family(folder: str, files: Files) -> int | None:
    if not any(n.startswith(f"variants/{folder}/kernel/") and n.endswith(".c") for n in files):
        return None
    abi = without_comments(files.get(_abi_of(folder), b""))
    found = {int(n) for n in re.findall(r"\bRTFUTEX_OWN_FAMILY\(\s*(\d+)\s*\)", abi)}
    if len(found) != 1 or not found <= set(KERNEL_FAMILIES):
        raise FutexlabError(
            "must give the kernel half one number, "
            f"RTFUTEX_OWN_FAMILY({KERNEL_FAMILIES[0]}) to RTFUTEX_OWN_FAMILY({KERNEL_FAMILIES[-1]})"
        )
    return found.pop()


def _claims(family: OwnFamily) -> Iterator[tuple[str, str]]:
    """Everything that must be the family's alone, each with the file that has it."""
    entries = family.table.entries
    claims = [f"the name {entry.name!r}" for entry in entries]
    claims += [f"the number {entry.number}" for entry in entries]
    claims += [family.table.macro, *(f"RTF_{entry.constant}" for entry in entries)]
    for prefix in dict.fromkeys(entry.prefix for entry in entries):
        claims += [f"rtf_{prefix}{end}" for end in ("_lock", "_unlock", "_ops", "")]
    yield from ((claim, family.header) for claim in claims)
    if family.kernel_family is not None:
        yield f"RTFUTEX_OWN_FAMILY({family.kernel_family})", _abi_of(family.name)


def _hint(what: str, families: list[OwnFamily]) -> str:
    if what.startswith("the number"):
        return f". {free_number(families)} is free."
    if what.startswith("RTFUTEX_OWN_FAMILY"):
        return f". {free_kernel_family(families)} is free."
    return ""


@cache
def _taken_by_library() -> dict[str, str]:
    names = [entry.name for table in library_tables().values() for entry in table.entries]
    taken = {f"the name {name!r}" for name in (*names, *_NOT_VARIANTS)}
    for path in (assets.root() / "workloads" / "librtfutex").rglob("*.[ch]"):
        taken.update(re.findall(r"\b(?:rtf|RTF)_\w+", without_comments(path.read_bytes())))
    return dict.fromkeys(taken, "futexlab itself")
