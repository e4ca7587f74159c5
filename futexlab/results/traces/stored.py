"""A run's traces on disk: ``traces/<experiment>.<repetition>/<job>/``."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel

from futexlab.results.bundle import Header
from futexlab.results.pieces import append_piece
from futexlab.support.stored import read_json, write_json

FORMAT = 1
_INDEX = "job.json"
_CTF = "kernel"


class Sample(BaseModel):
    """One of a series' highest samples. Its times are nanoseconds of the board's uptime."""

    case: str
    metric: str
    unit: str
    value: float
    tid: int
    began: int
    ended: int


class TracedJob(BaseModel):
    format: int = FORMAT
    experiment: str
    variant: str
    repetition: int
    part: str = ""
    status: str = ""
    threads: dict[int, str] = {}
    worst: list[Sample] = []


class TraceWriter:
    """Takes the records that belong to traces out of one boot's stream."""

    def __init__(self, folder: Path) -> None:
        self._boot = folder
        self._number = 0
        self._job: TracedJob | None = None

    def take(self, header: Header, payload: bytes) -> bool:
        """Returns whether the record is ours alone, and stays out of the raw file."""
        kind, job = header["kind"], self._job
        if kind == "job":
            self._number += 1
            self._job = TracedJob.model_validate(header)
        elif job and kind == "done" and self._folder.is_dir():
            job.status = header["status"]
            write_json(self._folder / _INDEX, job)
        elif job and kind == "file":
            append_piece(self._folder / _CTF, header["path"], payload)
        elif job and kind == "thread":
            job.threads[header["tid"]] = header["name"]
        elif job and kind == "worst":
            job.worst.append(Sample(**header, value=header["sample"] / header["divisor"]))
        return kind in ("file", "thread", "worst")

    @property
    def _folder(self) -> Path:
        return self._boot / f"{self._number:03}"


def traced_jobs(traces: Path) -> dict[Path, TracedJob]:
    """By the folder of their CTF trace."""
    indexes = sorted(traces.glob(f"*/*/{_INDEX}"))
    return {index.with_name(_CTF): read_json(index, TracedJob, FORMAT) for index in indexes}
