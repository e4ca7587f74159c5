"""futexlab's own JSON files, each of which names its format."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from futexlab.errors import FutexlabError
from futexlab.support.files import write_whole
from futexlab.support.text import decode

Model = TypeVar("Model", bound=BaseModel)


class Extensible(BaseModel):
    """Keys that a later version added survive a round trip."""

    model_config = ConfigDict(extra="allow")


class _Version(BaseModel):
    format: int


def read_json(
    path: Path, model: type[Model], newest: int, complaint: str = "is damaged", remedy: str = ""
) -> Model:
    """``complaint`` is what is said of a file that holds something else."""
    try:
        text = decode(path.read_bytes())
        if _Version.model_validate_json(text).format > newest:
            raise FutexlabError(f"{path} was written by a newer futexlab")
        return model.model_validate_json(text)
    except OSError as error:
        raise FutexlabError(f"cannot read {path}: {error.strerror}") from error
    except ValidationError as error:
        advice = f". {remedy}" if remedy else ""
        raise FutexlabError(f"{path} {complaint} ({first_fault(error)}){advice}") from error


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    return f"{where}: {first['msg']}" if where else first["msg"]


def write_json(path: Path, model: BaseModel, indent: int = 2, *, sync: bool = False) -> None:
    write_whole(path, f"{model.model_dump_json(indent=indent)}\n".encode(), sync=sync)
