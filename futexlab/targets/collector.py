"""Moving a board's records into the raw file while it runs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from futexlab.results.bundle import (
    DamageError,
    Header,
    TruncatedError,
    compress,
    read_frame,
    stored_frame,
)
from futexlab.results.traces.stored import TraceWriter
from futexlab.support.files import remove_whole

_BATCH_BYTES = 8 << 20

ToStore = Callable[[Header, bytes], bytes]
"""Gives what goes into the raw file for one of the board's records."""


class Collector:
    """Each job is on disk soon after it ends, so even killing futexlab does not lose it."""

    def __init__(
        self,
        stream: Path,
        raw: Path,
        traces: Path | None = None,
        run: str | None = None,
        to_store: ToStore = stored_frame,
    ) -> None:
        """The file names its ``run``, since a killed one has no checksum to know it by."""
        self._stamp = {"run": run} if run else {}
        self.jobs_begun = 0
        self.jobs_done = 0
        self.damage: str | None = None
        self._stream = stream
        self._raw = raw
        self._traces = TraceWriter(traces) if traces else None
        self._to_store = to_store
        self._offset = 0
        self._batch = bytearray()
        raw.write_bytes(b"")
        if traces:
            remove_whole(traces)

    def collect(self) -> bool:
        """Store the whole records that have arrived. Returns whether there were any."""
        if self.damage or not self._stream.exists():
            return False
        before = self._offset
        with self._stream.open("rb") as stream:
            stream.seek(self._offset)
            try:
                while found := read_frame(stream):
                    self._offset = stream.tell()
                    if self._traces and self._traces.take(*found):
                        continue
                    header, payload = found
                    stamp = self._stamp if header["kind"] == "begin" else {}
                    self._batch += self._to_store(header | stamp, payload)
                    self._note(header["kind"])
            except TruncatedError:
                pass
            except DamageError as error:
                self.damage = f"the board's stream of records {error}"
        return self._offset > before

    def flush(self) -> None:
        if not self._batch:
            return
        with self._raw.open("ab", buffering=0) as raw:
            whole = raw.tell()
            rest = memoryview(compress(bytes(self._batch)))
            try:
                while rest:
                    rest = rest[raw.write(rest) :]
            except OSError as error:
                raw.truncate(whole)
                raise OSError(error.errno, error.strerror, str(self._raw)) from error
        self._batch.clear()

    def _note(self, kind: str) -> None:
        self.jobs_begun += kind == "job"
        self.jobs_done += kind == "done"
        if kind in ("done", "end") or len(self._batch) > _BATCH_BYTES:
            self.flush()
