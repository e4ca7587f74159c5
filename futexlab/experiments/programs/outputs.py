"""The series in the files that a program has written, as records of its run."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from futexlab.errors import FutexlabError
from futexlab.model import units
from futexlab.model.distribution import Floats
from futexlab.model.reading import NotResultsError
from futexlab.model.series import Series
from futexlab.readers import Hints, read_file
from futexlab.results.records import Fact, Record, Samples

UNREAD = "unread file"
"""The fact that names a file which looks like results, and says why it has no series."""
_MOST_FILES = 200
_MOST_SAMPLES = 50_000_000
_PIECE = 1 << 20
_LARGEST = 2**32 - 1


def records_of(folder: Path, hints: Hints) -> Iterator[Record]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    if len(files) > _MOST_FILES:
        yield Fact(UNREAD, f"all after the first {_MOST_FILES}")
    for path in files[:_MOST_FILES]:
        name = str(path.relative_to(folder))
        try:
            found = read_file(path, hints)
        except FutexlabError as error:
            if not isinstance(error.__cause__, NotResultsError):
                yield Fact(UNREAD, f"{name}: {str(error).removeprefix(f'{path}: ')}")
            continue
        for series in found:
            yield from _records(name, series)


def _records(name: str, series: Series) -> Iterator[Record]:
    """One run of the program is one repetition, whatever its file says."""
    key, observed = series.key, series.pooled()
    labels = " ".join(filter(None, (key.variant, key.case)))
    case = f"{name} ({labels})" if labels else name
    known = observed.known()
    if not series.judged:
        yield Fact(UNREAD, f"{name}: in {key.metric}, neither more nor less is better")
    elif known.n == observed.n <= _MOST_SAMPLES:
        yield from _samples(case, key.metric, series.unit, np.repeat(known.values, known.counts))
    else:
        for what, value in (("mean", observed.mean), ("max", observed.quantile(1))):
            if value is not None:
                yield from _samples(case, f"{key.metric}-{what}", series.unit, np.array([value]))


def _samples(case: str, metric: str, unit: str, values: Floats) -> Iterator[Record]:
    """A record holds 32 bits and a divisor, which keeps nine digits of the largest value."""
    if not len(values):
        return
    # Or one repetition with a value above 4.29 s would need another unit than the rest.
    if units.canonical(unit) == "ns":
        values, unit = values / 1000, "us"
    if values.min() < 0 or values.max() > _LARGEST:
        yield Fact(UNREAD, f"{case}: {metric} has values below 0 or above {_LARGEST:,}")
        return
    divisor = 1
    while 10 * divisor * max(values.max(), 1) <= _LARGEST and not _are_whole(values * divisor):
        divisor *= 10
    whole = np.rint(values * divisor).astype(np.uint32)
    for start in range(0, len(whole), _PIECE):
        yield Samples(case, metric, unit, whole[start : start + _PIECE], divisor=divisor)


def _are_whole(values: Floats) -> bool:
    return bool(np.allclose(values, np.rint(values), rtol=1e-12, atol=0))
