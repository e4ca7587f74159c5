"""What the manifests of a board's run and of a rack's have in common."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import ClassVar, Self

from futexlab.errors import FutexlabError
from futexlab.support.stored import Extensible, read_json, write_json


class RunRecord(Extensible):
    NEWEST_FORMAT: ClassVar[int]
    COMPLAINT: ClassVar[str]
    """What is said of a file that holds something else."""
    ALWAYS_WRITTEN: ClassVar[tuple[str, ...]] = ("complete", "errors")
    """Keys whose default would make a damaged file read as another run."""

    format: int
    run: str
    started: datetime
    finished: datetime | None = None
    complete: bool = False
    errors: list[str] = []

    @classmethod
    def read(cls, path: Path) -> Self:
        record = read_json(path, cls, cls.NEWEST_FORMAT, cls.COMPLAINT)
        if missing := [key for key in cls.ALWAYS_WRITTEN if key not in record.model_fields_set]:
            raise FutexlabError(f"{path} is damaged: it lacks {', '.join(missing)}")
        return record

    @property
    def identity(self) -> str:
        """Runs in different folders may have one name, but hardly one microsecond."""
        return f"{self.run} of {self.started.isoformat()}"

    def write(self, path: Path) -> None:
        write_json(path, self)
