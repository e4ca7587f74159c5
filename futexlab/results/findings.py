"""``findings/``: what the analysis of a user's own experiment found, for when its code is gone.

A run holds no code, so opening somebody else's runs none.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from futexlab.errors import FutexlabError
from futexlab.model.experiment import Paper
from futexlab.model.findings import Claim, Findings, Table, Verdict
from futexlab.results.integrity import checksum_of
from futexlab.results.normalise import Run
from futexlab.support.files import write_whole
from futexlab.support.stored import first_fault

_AS_OWN_CHECK = {
    Verdict.REPRODUCED: Verdict.PASSED,
    Verdict.BETTER: Verdict.PASSED,
    Verdict.NOT_REPRODUCED: Verdict.FAILED,
    Verdict.INCONCLUSIVE: Verdict.NOT_DECIDABLE,
}


def as_listed(claim: Claim) -> Claim:
    """What has no place in a paper is never "reproduced", as older runs and analyses say."""
    verdict = Verdict(claim.verdict)
    return replace(claim, verdict=_AS_OWN_CHECK.get(verdict, verdict) if claim.is_own else verdict)


@dataclass(frozen=True)
class DrawnFigure:
    key: str
    title: str
    unit: str
    note: str
    svg: str
    pdf_base64: str


@dataclass(frozen=True)
class KeptFindings:
    title: str
    paper: Paper | None
    method: str
    claims: list[Claim]
    tables: list[Table]
    figures: list[DrawnFigure]
    raw: list[str | None]
    """The checksums of the raw files that they were found in."""

    @property
    def findings(self) -> Findings:
        """Without the figures, which cannot be drawn again."""
        return Findings(self.method, [as_listed(claim) for claim in self.claims], self.tables)

    def write(self, run: Run, experiment: str) -> None:
        path = _path(run, experiment)
        path.parent.mkdir(exist_ok=True)
        data = json.dumps(asdict(self), default=_plain).encode()
        try:
            self._parse(data)  # Better to learn it now than when the folder is gone.
        except ValidationError as error:
            raise FutexlabError(first_fault(error)) from error
        write_whole(path, data)

    @classmethod
    def _parse(cls, data: bytes) -> KeptFindings:
        return TypeAdapter(cls).validate_python(json.loads(data))

    @classmethod
    def read(cls, run: Run, experiment: str) -> KeptFindings | None:
        """``None`` unless they were found in exactly the samples that the run has now."""
        path = _path(run, experiment)
        if not path.is_file():
            return None
        try:
            kept = cls._parse(path.read_bytes())
        except ValueError as error:
            raise FutexlabError(f"{path} is damaged. `report --with` makes it anew") from error
        return kept if kept.raw == raw_checksums(run) and not run.problems else None


def raw_checksums(run: Run) -> list[str | None]:
    """The manifest has none of a boot that did not end, whose file a resumed run rewrites."""
    return [b.sha256 or checksum_of(run.folder.path / b.raw) for b in run.manifest.boots]


def _plain(value: Any) -> object:
    """NumPy's numbers and arrays, and whatever else a table's rows were given as."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _path(run: Run, experiment: str) -> Path:
    return run.folder.path / "findings" / f"{Path(experiment).name}.json"
