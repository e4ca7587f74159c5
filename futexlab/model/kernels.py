"""Which Linux the user asks for."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.platforms import DEFAULT_SERIES, require_series
from futexlab.support.text import decode

_LARGEST_PATCH = 256 << 20


@dataclass(frozen=True)
class Patch:
    """A user's patch. It is read once, so that every build of a command gets the same."""

    path: Path
    data: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Patch:
        path = path.expanduser().absolute()
        try:
            with path.open("rb") as file:
                data = file.read(_LARGEST_PATCH + 1)
        except OSError as error:
            raise FutexlabError(f"cannot read the patch {path}: {error.strerror}") from error
        if len(data) > _LARGEST_PATCH:
            raise FutexlabError(f"the patch {path} is larger than {_LARGEST_PATCH >> 20} MiB")
        patch = cls(path, data)
        if not any(line.startswith(("@@ -", "diff --git ")) for line in patch.text.split("\n")):
            raise FutexlabError(
                f"{path} is not a patch: it has no unified diff, as `git diff`, "
                "`git format-patch` and `diff -u` write it"
            )
        return patch

    @property
    def text(self) -> str:
        return decode(self.data).replace("\r\n", "\n").removesuffix("\n") + "\n"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class KernelChoice:
    """The user's ``source``, or else Debian's of the series ``version``, or else the default."""

    version: str | None = None
    source: Path | None = None
    patches: tuple[Patch, ...] = ()
    """In the order in which they go on top."""
    commit: str | None = None
    """If given, ``source`` is a git repository, and the kernel is this commit of it."""

    def __post_init__(self) -> None:
        if self.version is not None:
            require_series(self.version)
            if self.source:
                raise FutexlabError(
                    "--kernel (KERNEL=) and --kernel-src (KERNEL_SRC=) each name a kernel: "
                    "give one of them"
                )

    def __bool__(self) -> bool:
        """Whether the user chose anything."""
        return bool(self.version or self.source or self.patches)

    @property
    def packaged(self) -> str | None:
        """The series of Debian's source, if that is the one."""
        return None if self.source else self.version or DEFAULT_SERIES.name


DEFAULT_KERNEL = KernelChoice()
