"""The two sides of a comparison: what they hold, which series match, and what differs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from futexlab.comparison.verdicts import Pair
from futexlab.errors import FutexlabError
from futexlab.model import units
from futexlab.model.experiment import PROGRAM
from futexlab.model.lock_names import by_function
from futexlab.model.series import Series, SeriesKey
from futexlab.readers import Hints
from futexlab.readers.sources import Source, open_source
from futexlab.results.manifest import Manifest

# These differ between any two runs, and say nothing about why their results might.
_INCIDENTAL = ("run", "started", "finished", "boots")
# These repeat other entries, or follow from the checksums, and older runs lack them.
_REPEATED = ("request", "given", "stopped_because", "traits")


@dataclass(frozen=True)
class Side:
    name: str
    source: Source
    variant: str | None
    series: list[Series]

    @property
    def short_name(self) -> str:
        stem = self.source.path.resolve().name
        return f"{stem}:{self.variant}" if self.variant else stem

    def facts(self) -> dict[str, str]:
        """The manifest's entries, or what other tools' files say about their system."""
        if self.source.manifest is None:
            pairs = {fact for series in self.series for fact in series.facts}
            return {n: "; ".join(sorted(v for m, v in pairs if m == n)) for n, _ in sorted(pairs)}
        manifest = self.source.manifest.model_dump(mode="json", exclude={*_INCIDENTAL, *_REPEATED})
        manifest["experiments"] = {info.pop("name"): info for info in manifest["experiments"]}
        manifest["checks"] = {
            f"{c['variant']}/{c['name']}": c["outcome"] for c in manifest["checks"]
        }
        manifest["unsupported"] = {
            "/".join(filter(None, (u["experiment"], u["variant"], u["part"]))): u["reason"]
            for u in manifest["unsupported"]
        }
        if machine := self.source.manifest.virtual_machine:
            # What its first boot measured differs between any two runs.
            cpus = {str(number): cpu.model_dump() for number, cpu in enumerate(machine.cpus)}
            manifest["virtual_machine"] = {"cpus": cpus, "others_on": machine.others_on}
        return dict(_flattened(manifest))


class Difference(NamedTuple):
    name: str
    base: str | None
    new: str | None


class Matching(NamedTuple):
    pairs: list[Pair]
    only_base: list[SeriesKey]
    only_new: list[SeriesKey]


def open_side(argument: str, hints: Hints) -> Side:
    """``argument`` is a path, or ``PATH:VARIANT`` for one of its variants."""
    path, variant = _split(argument)
    source = open_source(path, hints)
    source.raise_problems()
    series = [
        replace(series, threads={})
        for series in source.series()
        if series.judged and any(run.n for run in series.runs.values())
    ]
    series = _with_locks_by_function(series, source.manifest)
    if not series:
        raise FutexlabError(f"{path} holds no samples to compare")
    if variant is not None:
        present = _variants(series)
        series = [s for s in series if s.key.variant.casefold() == variant.casefold()]
        if not series:
            listed = ", ".join(filter(None, present)) or "none"
            raise FutexlabError(f"{path} has no samples of {variant}. Its variants: {listed}")
    return Side(argument, source, variant, series)


def match(base: Side, new: Side) -> Matching:
    """Two sides with one variant each are matched whatever their variants are called."""
    _check_comparable(base, new)
    ignore_variant = len(_variants(base.series)) == len(_variants(new.series)) == 1
    before, after = (
        {(s.key._replace(variant="") if ignore_variant else s.key).folded(): s for s in side.series}
        for side in (base, new)
    )
    pairs = [
        Pair(before[key], _in_unit_of(before[key], after[key])) for key in before if key in after
    ]
    if not pairs:
        raise FutexlabError(
            f"cannot compare: no series is on both sides. {base.name} has {_examples(base)}; "
            f"{new.name} has {_examples(new)}. PATH:VARIANT picks one variant of a side."
        )
    return Matching(
        pairs,
        [series.key for key, series in before.items() if key not in after],
        [series.key for key, series in after.items() if key not in before],
    )


def differences(base: Side, new: Side) -> list[Difference]:
    before, after = base.facts(), new.facts()
    return [
        Difference(name, before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    ]


def _with_locks_by_function(series: list[Series], manifest: Manifest | None) -> list[Series]:
    """A stored run may name its program's locks by their offsets, which a rebuild changes."""
    setups = manifest.job_setup.values() if manifest else ()
    facts = {name: v[0] for own in setups for name, v in own.items()}
    names = by_function((s.key.case for s in series if s.key.experiment == PROGRAM), facts)
    return [replace(s, key=s.key._replace(case=names.get(s.key.case, s.key.case))) for s in series]


def _split(argument: str) -> tuple[Path, str | None]:
    colons = [at for at, character in enumerate(argument) if character == ":" and at]
    if not Path(argument).exists():
        for at in reversed(colons):
            if Path(argument[:at]).exists():
                return Path(argument[:at]), argument[at + 1 :]
    return Path(argument), None


def _check_comparable(base: Side, new: Side) -> None:
    if base.source.traced != new.source.traced:
        traced, other = (base, new) if base.source.traced else (new, base)
        raise FutexlabError(
            f"cannot compare: {traced.name} was traced, which slows it down, and {other.name} "
            "was not"
        )
    before, after = base.source.manifest, new.source.manifest
    if before is None or after is None:
        return
    if units.factor(before.unit, after.unit) is None:
        raise FutexlabError(
            f"cannot compare {before.unit} ({base.name}) with {after.unit} ({new.name})"
        )
    if before.board.virtual != after.board.virtual:
        virtual, other = (base, new) if before.board.virtual else (new, base)
        raise FutexlabError(
            f"cannot compare: {virtual.name} comes from a virtual machine, whose figures include "
            f"its host's doings, and {other.name} does not"
        )
    if before.board.emulated != after.board.emulated:
        raise FutexlabError(
            "cannot compare an emulated board with a real one: emulated time counts instructions"
        )


def _in_unit_of(base: Series, new: Series) -> Series:
    factor = units.factor(new.unit, base.unit)
    if factor is None:
        raise FutexlabError(f"cannot compare {base.unit} with {new.unit} for {base.key}")
    if factor == 1:
        return new
    runs = {name: run.scaled(factor) for name, run in new.runs.items()}
    return replace(new, unit=base.unit, runs=runs, resolution=new.resolution * factor)


def _variants(series: Iterable[Series]) -> list[str]:
    return sorted({s.key.variant for s in series})


def _examples(side: Side) -> str:
    more = f" and {len(side.series) - 2} more" if len(side.series) > 2 else ""
    return ", ".join(f"'{series.key}'" for series in side.series[:2]) + more


def _flattened(entries: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in entries.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value not in (None, []):
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            yield f"{prefix}{name}", text
