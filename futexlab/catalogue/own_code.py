"""Calling a user's Python code, so that its mistakes are errors that name its file."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from futexlab.errors import FutexlabError
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Findings
from futexlab.model.reading import Output, Reader, ReadError, Reading
from futexlab.model.variants import Variant

T = TypeVar("T")


@dataclass(frozen=True)
class OwnModule:
    folder: Path
    path: str

    @contextmanager
    def running(self) -> Iterator[None]:
        # Byte code goes by a file's size and second, and could be older than the hashed source.
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        except ReadError:
            raise
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, FutexlabError) else f"{type(error).__name__}: "
            raise FutexlabError(f"{self._where(error)}: {kind}{error}") from error
        finally:
            sys.dont_write_bytecode = before

    def experiment(self, declared: Experiment, locks: Mapping[str, Variant]) -> Experiment:
        """The same, with its plan and its analysis guarded."""
        declared = _valid([declared], Experiment, "EXPERIMENTS")[0]

        def guarded(plan: Callable[[PlanContext], object], context: PlanContext) -> list[Job]:
            with self.running():
                jobs = _valid(plan(context), Job, "the plan")
                for job in jobs:
                    if job.variant in locks and job.runs not in ("", job.variant):
                        raise FutexlabError(f"a job of {job.variant} has --variant {job.runs}")
                return jobs

        def analyse(results: Any) -> Findings:
            with self.running():
                if not isinstance(findings := declared.analyse(results), Findings):
                    raise FutexlabError("the analysis must return Findings")
                return findings

        return replace(
            declared,
            variants=declared.variants_of(locks),
            plan=partial(guarded, declared.plan),
            host_plan=declared.host_plan and partial(guarded, declared.host_plan),
            analyse=analyse,
        )

    def reader(self, declared: Reader) -> Reader:
        def read(output: Output) -> list[Reading]:
            with self.running():
                found = declared.read(output)
                if not isinstance(found, list) or not all(isinstance(r, Reading) for r in found):
                    raise FutexlabError("a reader must return a list of Reading, or an empty one")
                return found

        return replace(declared, read=read)

    def _where(self, error: BaseException) -> str:
        """The user's innermost line. futexlab itself may be installed in the same folder."""
        part = self.folder / Path(self.path).parts[0]
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if Path(frame.filename).is_relative_to(part):
                return f"{Path(frame.filename).relative_to(self.folder)}: line {frame.lineno}"
        return self.path


def _valid(values: object, kind: type[T], what: str) -> list[T]:
    """Python would take a string for a tuple of letters."""
    config = ConfigDict(revalidate_instances="always")
    adapter: TypeAdapter[list[T]] = TypeAdapter(list[kind], config=config)  # type: ignore[valid-type]
    try:
        return adapter.validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        field = f"{kind.__name__}.{first['loc'][1]}" if first["loc"][1:] else what
        raise FutexlabError(f"{field}: {first['msg']}, not {first['input']!r:.60}") from error
