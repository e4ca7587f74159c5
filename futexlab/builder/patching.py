"""What patches make of a tree's files, worked out away from the tree."""

from __future__ import annotations

import codecs
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from futexlab.errors import FutexlabError
from futexlab.model.kernels import Patch
from futexlab.support.files import Files, write_if_changed
from futexlab.support.processes import build_environment

Reader = Callable[[str], bytes | None]
"""A file's content by its path in the tree, or ``None`` if there is no such file."""
Changes = dict[str, bytes | None]
"""``None`` stands for a file that is deleted."""

_HEADER = re.compile(r"^(?:---|\+\+\+|diff --git|(?:rename|copy) (?:from|to)) (.+)", re.MULTILINE)
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|\S+')


class PatchError(FutexlabError):
    """A patch does not apply."""


class ClashError(PatchError):
    """The user's patches apply to their Linux, but not together with ours."""


def patched_files(patches: Files) -> set[str]:
    """Those that our own patches write."""
    return {
        name.decode()
        for patch in patches.values()
        for name in re.findall(rb"^\+\+\+ b/(\S+)", patch, re.MULTILINE)
    }


def with_ours(read: Reader, patches: Files) -> Changes:
    changes: Changes = {}
    for title, patch in sorted(patches.items()):
        names = patched_files({title: patch})
        changes |= _applied(title, patch, 1, names, _over(changes, read))
    return changes


def with_users(stock: Reader, ours: Changes, patches: Sequence[Patch]) -> Changes:
    """What they change on top of ``ours``.

    Most are written against stock Linux, and may have the place of a hook in their context.
    Those are applied to the stock files, and the two changes are merged.
    """
    try:
        return _in_turn(patches, _over(ours, stock))
    except PatchError as refusal:
        on_top = refusal
    try:
        alone = _in_turn(patches, stock)
    except PatchError as refusal:
        # Whichever attempt got further names the patch that is at fault.
        raise max(on_top, refusal, key=lambda error: _position(error, patches)) from None
    shared = alone.keys() & ours.keys()
    return alone | {n: _merged(n, alone[n], stock(n), ours[n], patches) for n in sorted(shared)}


def _position(error: PatchError, patches: Sequence[Patch]) -> int:
    return max(n for n, patch in enumerate(patches) if str(error).startswith(_title(patch) + " "))


def _title(patch: Patch) -> str:
    return f"the patch {patch.path}"


def _over(changes: Changes, read: Reader) -> Reader:
    return lambda name: changes[name] if name in changes else read(name)


def _in_turn(patches: Sequence[Patch], read: Reader) -> Changes:
    changes: Changes = {}
    for patch in patches:
        text, current = patch.text, _over(changes, read)
        names = _names(text)
        # `git diff --no-prefix` and `diff -u FILE.orig FILE` put no folder before the paths.
        bare = re.search(r"^diff --git (\S+) \1$", text, re.MULTILINE) or (
            any(current(name) is not None for name in _below(names, 0))
            and all(current(name) is None for name in _below(names, 1) if "/" in name)
        )
        strip = 0 if bare else 1
        changes |= _applied(_title(patch), text.encode(), strip, _below(names, strip), current)
    return changes


def _names(text: str) -> set[str]:
    """Every path that it may mean, and more. Only `patch` decides which it does."""
    names = set()
    for found in _HEADER.finditer(text):
        for word in (found[1].partition("\t")[0], *_WORD.findall(found[1])):
            # Git quotes an unusual name as C would.
            quoted = word.startswith('"') and _WORD.fullmatch(word)
            name = _unquoted(word) if quoted else word
            names.add(f"a/{name}" if found[0].startswith(("rename", "copy")) else name)
    return names


def _unquoted(word: str) -> str:
    escaped = codecs.decode(word[1:-1].encode(), "unicode_escape", "replace")
    return escaped.encode("latin-1", "replace").decode(errors="replace")


def _below(names: Iterable[str], strip: int) -> set[str]:
    """Those that lie inside the tree, less their first folders."""
    paths = [PurePosixPath(*PurePosixPath(name).parts[strip:]) for name in names]
    return {
        str(path)
        for path in paths
        if path.parts and not path.is_absolute() and ".." not in path.parts
        if "\0" not in str(path) and len(str(path).encode()) < 256
    }


def _applied(title: str, patch: bytes, strip: int, names: Iterable[str], read: Reader) -> Changes:
    before = {name: data for name in names if (data := read(name)) is not None}
    # No fuzz: a change that lands in a place that only looks right is worse than an error.
    command = ["patch", f"-p{strip}", "--batch", "--forward", "--fuzz=0", "--reject-file=-"]
    command += ["--no-backup-if-mismatch", "--unified", "--get=0"]
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in before.items():
            write_if_changed(Path(scratch, name), data)
        result = subprocess.run(
            command, input=patch, cwd=scratch, capture_output=True, env=build_environment()
        )
        if result.returncode:
            said = (result.stdout + result.stderr).decode(errors="replace").strip()
            raise PatchError(f"{title} does not apply to this kernel source:\n{said}")
        after: Changes = dict.fromkeys(before)
        for path in Path(scratch).rglob("*"):
            name = str(path.relative_to(scratch))
            if path.is_symlink():
                raise PatchError(f"{title} makes the link {name}, which only a tree can have")
            if path.is_file():
                after[name] = path.read_bytes()
    return {name: data for name, data in after.items() if data != before.get(name)}


def _merged(
    name: str, users: bytes | None, stock: bytes | None, ours: bytes | None, by: Sequence[Patch]
) -> bytes:
    if users is not None and stock is not None and ours is not None:
        with tempfile.TemporaryDirectory() as scratch:
            sides = {"users": users, "stock": stock, "ours": ours}
            for side, data in sides.items():
                Path(scratch, side).write_bytes(data)
            result = subprocess.run(["diff3", "--merge", *sides], cwd=scratch, capture_output=True)
        if not result.returncode:
            return result.stdout
    culprits = [p for p in by if any(name in _below(_names(p.text), strip) for strip in (0, 1))]
    raise ClashError(
        f"{' and '.join(map(_title, culprits))} cannot go on top of futexlab's hooks: both change "
        f"the same lines of {name}. FLAVOUR=unpatched (--flavour) builds without the hooks."
    )
