"""Reading and writing the stream of records that one boot hands back."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from futexlab.errors import FutexlabError
from futexlab.results.records import (
    Check,
    Count,
    Cpu,
    Fact,
    FinishedJob,
    Functions,
    Record,
    Rows,
    Samples,
)

FORMAT = 1
_PREFIX = re.compile(rb"FLR1 ([0-9a-f]{8}) ([0-9a-f]{8}) ([0-9a-f]{8}) ")
PREFIX_BYTES = 32
_MAX_RECORD_BYTES = 64 << 20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_KINDS: dict[str, type[Record]] = {
    "samples": Samples,
    "count": Count,
    "rows": Rows,
    "fact": Fact,
    "check": Check,
    "functions": Functions,
}
_JOB_KEYS = ("experiment", "variant", "repetition", "role", "program", "part")

Header = dict[str, Any]


class DamageError(Exception):
    """The stream cannot be followed any further."""


class TruncatedError(DamageError):
    """The rest of a record is missing, or has not been written yet."""


def frame(header: Mapping[str, object], payload: bytes = b"") -> bytes:
    """The bytes of one record."""
    line = json.dumps(header).encode() + b"\n"
    checksum = zlib.crc32(payload, zlib.crc32(line))
    return b"FLR1 %08x %08x %08x " % (checksum, len(line), len(payload)) + line + payload


def stored_frame(header: Header, payload: bytes) -> bytes:
    """A record as it is stored: samples in byte planes, which compress better."""
    if header["kind"] != "samples" or header.get("planes") or len(payload) % 4:
        return frame(header, payload)
    planes = np.frombuffer(payload, np.uint8).reshape(-1, 4).T.tobytes()
    return frame(header | {"planes": True}, planes)


def read_frame(stream: BinaryIO) -> tuple[Header, bytes] | None:
    """The next record, or ``None`` at the end of the stream. Never reads ahead."""
    prefix = stream.read(PREFIX_BYTES)
    if not prefix:
        return None
    if len(prefix) < PREFIX_BYTES:
        raise TruncatedError("is truncated in the middle of a record")
    match = _PREFIX.fullmatch(prefix)
    if not match:
        raise DamageError("is corrupt: a record does not begin where one should")
    checksum, header_size, payload_size = (int(group, 16) for group in match.groups())
    if header_size + payload_size > _MAX_RECORD_BYTES:
        raise DamageError("is corrupt: a record has an impossible size")
    body = stream.read(header_size + payload_size)
    if len(body) < header_size + payload_size:
        raise TruncatedError("is truncated in the middle of a record")
    if zlib.crc32(body) != checksum:
        raise DamageError("is corrupt: a record does not match its checksum")
    try:
        header = json.loads(body[:header_size].decode(errors="replace"))
        header["kind"]
    except (ValueError, KeyError, TypeError) as error:
        raise DamageError("is corrupt: a record has an unreadable header") from error
    return header, body[header_size:]


def decode(header: Header, payload: bytes) -> Record | None:
    """Kinds and keys that a later version added are passed over."""
    kind = _KINDS.get(header["kind"])
    if kind is None:
        return None
    known = _known(kind, header)
    if kind is Samples:
        if header.get("planes"):
            payload = np.frombuffer(payload, np.uint8).reshape(4, -1).T.tobytes()
        known["values"] = np.frombuffer(payload, "<u4")
        known["divisor"] = known.get("divisor") or 1
    elif kind is Rows:
        known["columns"] = tuple(known["columns"].split(","))
        known["cells"] = np.frombuffer(payload, "<i8").reshape(-1, len(known["columns"]))
    return kind(**known)


def _known(kind: type[Record | Cpu], header: Header) -> Header:
    return {f.name: header[f.name] for f in fields(kind) if f.name in header}


def encode(record: Record) -> bytes:
    """A record as it is stored."""
    header = {"kind": type(record).__name__.lower(), **asdict(record)}
    if isinstance(record, Samples):
        return stored_frame(header, np.asarray(header.pop("values"), "<u4").tobytes())
    if isinstance(record, Rows):
        header["columns"] = ",".join(record.columns)
        return frame(header, np.asarray(header.pop("cells"), "<i8").tobytes())
    return frame(header)


class Bundle:
    """Iterating yields the finished jobs, one in memory at a time, up to any damage.

    Afterwards ``damage`` says what is wrong with the file, if anything.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: str | None = None
        self.facts: dict[str, str] = {}
        """The system's set-up, as the runner read it back."""
        self.run: str | None = None
        """The ``identity`` of the run that stored it, if it says."""
        self.errors: list[str] = []
        """Why the runner gave up, if it did."""
        self.unfinished: FinishedJob | None = None
        """The job that was running where the stream broke off."""

    def __iter__(self) -> Iterator[FinishedJob]:
        self.damage, self.unfinished, self.errors = None, None, []
        try:
            with self._open() as stream:
                yield from self._jobs(stream)
        except DamageError as error:
            self.damage = f"{self.path} {error}"
        except (KeyError, TypeError, ValueError) as error:
            self.damage = f"{self.path} is corrupt: a record is malformed ({error})"
        except OSError as error:
            # Arrow's complaints about the compressed stream carry no error number.
            cause = "cannot be read" if error.errno else "is truncated or corrupt"
            self.damage = f"{self.path} {cause}: {error.strerror or error}"

    def _open(self) -> BinaryIO:
        with self.path.open("rb") as file:
            compressed = file.read(len(_ZSTD_MAGIC)) == _ZSTD_MAGIC
        stream: BinaryIO = (
            pa.CompressedInputStream(pa.OSFile(str(self.path)), "zstd")
            if compressed
            else self.path.open("rb")
        )
        return stream

    def _jobs(self, stream: BinaryIO) -> Iterator[FinishedJob]:
        while found := read_frame(stream):
            header, payload = found
            kind = header["kind"]
            if kind == "begin" and header["format"] > FORMAT:
                raise FutexlabError(f"{self.path} was written by a newer futexlab")
            if kind == "begin":
                self.run = header.get("run")
            if kind == "end":
                return
            if kind == "error":
                self.errors.append(header["reason"])
            elif kind == "job":
                self.unfinished = FinishedJob(**{key: header[key] for key in _JOB_KEYS})
            elif kind == "done" and self.unfinished:
                job, self.unfinished = self.unfinished, None
                yield replace(job, status=header["status"], reason=header["reason"])
            elif kind == "cpu" and self.unfinished:
                self.unfinished.cpus.append(Cpu(**_known(Cpu, header)))
            elif record := decode(header, payload):
                self._file(record)
        raise DamageError("is truncated: it has no end record")

    def _file(self, record: Record) -> None:
        if self.unfinished:
            self.unfinished.records.append(record)
        elif isinstance(record, Fact):
            self.facts[record.name] = record.value


def compress(data: bytes) -> bytes:
    """One zstd frame. A stored bundle is a row of them, so that damage stays local."""
    packed: bytes = pa.Codec("zstd", compression_level=6).compress(data, asbytes=True)
    return packed


def write_bundle(path: Path, jobs: Iterable[FinishedJob]) -> None:
    """Store jobs as a board would have handed them over."""
    with path.open("wb") as file:
        file.write(compress(frame({"kind": "begin", "format": FORMAT})))
        for job in jobs:
            start = frame({"kind": "job"} | {key: getattr(job, key) for key in _JOB_KEYS})
            done = frame({"kind": "done", "status": job.status, "reason": job.reason})
            file.write(compress(b"".join([start, *map(encode, job.records), done])))
        file.write(compress(frame({"kind": "end"})))
