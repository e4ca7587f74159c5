"""What the manifests of a board's run and of a rack's have in common."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from futexlab.errors import FutexlabError
from futexlab.support.files import write_whole
from futexlab.support.text import decode


class RunRecord(BaseModel):
    # Keys that a later version added survive a round trip.
    model_config = ConfigDict(extra="allow")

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
        try:
            text = decode(path.read_bytes())
            if _Version.model_validate_json(text).format > cls.NEWEST_FORMAT:
                raise FutexlabError(f"{path} was written by a newer futexlab")
            record = cls.model_validate_json(text)
        except OSError as error:
            raise FutexlabError(f"cannot read {path}: {error.strerror}") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            cause = f"{where}: {first['msg']}" if where else first["msg"]
            raise FutexlabError(f"{path} {cls.COMPLAINT} ({cause})") from error
        if missing := [key for key in cls.ALWAYS_WRITTEN if key not in record.model_fields_set]:
            raise FutexlabError(f"{path} is damaged: it lacks {', '.join(missing)}")
        return record

    @property
    def identity(self) -> str:
        """Runs in different folders may have one name, but hardly one microsecond."""
        return f"{self.run} of {self.started.isoformat()}"

    def write(self, path: Path) -> None:
        write_whole(path, f"{self.model_dump_json(indent=2)}\n".encode())


class _Version(BaseModel):
    format: int
