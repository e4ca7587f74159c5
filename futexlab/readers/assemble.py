"""Joins the readings of one file, or of a folder of files, into series."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from futexlab.model import units
from futexlab.model.reading import ReadError, Reading
from futexlab.model.series import Observed, Series, SeriesKey


def assemble(readings: Iterable[Reading]) -> list[Series]:
    """Labels that differ only in letter case are one label."""
    grouped: dict[SeriesKey, list[Reading]] = defaultdict(list)
    for reading in readings:
        grouped[reading.key.folded()].append(reading)
    return [_series(group) for group in grouped.values()]


def _series(readings: Sequence[Reading]) -> Series:
    spellings: Counter[SeriesKey] = Counter()
    for reading in readings:
        spellings[reading.key] += reading.observed.n
    key = spellings.most_common(1)[0][0]
    unit = units.finest([reading.unit for reading in readings])
    readings = [_converted(reading, unit) for reading in readings]
    notes = [note for reading in readings for note in reading.notes]
    if len(spellings) > 1:
        notes.append("taken as one series: " + "; ".join(map(str, spellings)))
    threads = _pooled_by(readings, lambda reading: reading.thread)
    if idle := [name for name, observed in threads.items() if not observed.n]:
        notes.append(f"no samples from thread {', '.join(idle)}")
    return Series(
        key,
        unit,
        runs=_pooled_by(readings, lambda reading: reading.run),
        threads=threads,
        notes=tuple(dict.fromkeys(notes)),
        resolution=max(reading.resolution for reading in readings),
        judged=all(reading.judged for reading in readings),
        pooled_runs=sum(reading.pooled_runs or 0 for reading in readings) or None,
        facts=tuple(sorted({fact for reading in readings for fact in reading.facts})),
    )


def _converted(reading: Reading, unit: str) -> Reading:
    factor = units.factor(reading.unit, unit)
    if factor is None:
        raise ReadError(f"{reading.key} has values both in {unit!r} and in {reading.unit!r}")
    if factor == 1:
        return reading
    observed = reading.observed.scaled(factor)
    return replace(reading, unit=unit, observed=observed, resolution=reading.resolution * factor)


def _pooled_by(
    readings: Sequence[Reading], name_of: Callable[[Reading], str | None]
) -> dict[str, Observed]:
    parts = defaultdict(list)
    for reading in readings:
        if (name := name_of(reading)) is not None:
            parts[name].append(reading.observed)
    return {name: Observed.pooled(observed) for name, observed in parts.items()}
