"""The series that a user names, as ``experiment / variant / case / metric``."""

from __future__ import annotations

import csv
import difflib
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import MADE_BY, RT
from futexlab.model.series import SeriesKey
from futexlab.support.choices import require_known
from futexlab.support.terminal import printable

_MOST_SUGGESTED = 12
_MOST_RUNS_ASKED = 10
_FORM = "A series is named 'EXPERIMENT / VARIANT / CASE / METRIC', as `futexlab compare` prints it"


def _words(*parts: str) -> tuple[str, ...]:
    """Alike for a comparison's name, and for a row of a summary or of its CSV file."""
    return tuple(word for part in parts for word in re.findall(r"[^\s/,]+", part.casefold()))


@dataclass(frozen=True)
class SeriesName:
    experiment: str
    variant: str
    rest: tuple[str, ...]
    """The words of its case and its metric. Only a run shows which of those there are."""

    @classmethod
    def parse(cls, text: str, catalogue: Catalogue) -> SeriesName:
        if not (words := _words(text)):
            raise FutexlabError(f"--series is empty. {_FORM}")
        experiments = {n.casefold(): e for n, e in catalogue.experiments.items()}
        if words[0] in MADE_BY:
            raise FutexlabError(f"a series of `{MADE_BY[words[0]]}` cannot be bisected")
        try:
            require_known("experiment", words[:1], experiments)
            experiment = experiments[words[0]]
            variants = {v.casefold(): v for v in experiment.variants_of(catalogue.variants)}
            if len(words) < 2:
                raise FutexlabError(f"{text!r} names no variant of {', '.join(variants)}")
            plain = words[1].removesuffix(RT)
            require_known(f"variant of {experiment.name}", [plain], variants)
        except FutexlabError as error:
            raise FutexlabError(f"{error}\n{_FORM}") from error
        return cls(experiment.name, variants[plain] + RT * words[1].endswith(RT), words[2:])

    def __str__(self) -> str:
        return " / ".join(filter(None, (self.experiment, self.variant, " ".join(self.rest))))

    def among(self, keys: Collection[SeriesKey]) -> SeriesKey:
        """The case or the metric may be left out, if that leaves one series."""
        whole = [key for key in keys if _words(key.case, key.metric) == self.rest]
        found = whole or [k for k in keys if self.rest in ((), _words(k.case), _words(k.metric))]
        if len(found) == 1:
            return found[0]
        if found:
            raise FutexlabError(_listed(f"'{self}' could be any of {len(found)} series", found))
        if not keys:
            raise FutexlabError(f"{self.experiment} takes no samples of {self.variant}")

        def likeness(key: SeriesKey) -> float:
            theirs = " ".join(_words(key.case, key.metric))
            return difflib.SequenceMatcher(None, " ".join(self.rest), theirs).ratio()

        nearest = sorted(keys, key=likeness, reverse=True)
        raise FutexlabError(_listed(f"there is no series '{self}'. The nearest are", nearest))

    def doubt(self, results: Path) -> str | None:
        """Only a warning, since the options of stored runs may have given other cases."""
        keys: set[SeriesKey] = set()
        for summary in sorted(results.glob("*/summary.csv"))[-_MOST_RUNS_ASKED:]:
            with suppress(OSError, ValueError, csv.Error), summary.open(encoding="utf-8") as file:
                rows = (row for row in csv.reader(file) if len(row) > len(SeriesKey._fields))
                own = (row for row in rows if row[:2] == [self.experiment, self.variant])
                keys.update(SeriesKey(*row[:4]) for row in own)
        try:
            if keys:
                self.among(sorted(keys))
        except FutexlabError as error:
            return f"Warning: by the runs in {results}, {error}\nThe first boot will decide."
        return None


def _listed(title: str, keys: Sequence[SeriesKey]) -> str:
    more = [f"... and {len(keys) - _MOST_SUGGESTED} more"] * (len(keys) > _MOST_SUGGESTED)
    return "\n  ".join([f"{title}:", *(printable(str(k)) for k in keys[:_MOST_SUGGESTED]), *more])
