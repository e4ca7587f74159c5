"""Runs, checks and comparisons as the test cases of a CI server."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from futexlab.comparison.statistics import Outcome
from futexlab.model.findings import Verdict
from futexlab.model.numbers import percent, readable
from futexlab.model.series import SeriesKey
from futexlab.report.rack_claims import read_claims
from futexlab.results.folder import BOARDS, RunFolder
from futexlab.results.manifest import CheckInfo, ExperimentInfo, Manifest
from futexlab.results.rack import RackFolder
from futexlab.results.records import Check
from futexlab.support.junit import Case, Result

_OF_CHECKS = {"passed": Result.PASSED, "skipped": Result.SKIPPED, "failed": Result.FAILURE}
_OF_VERDICTS = {
    Outcome.WORSE: Result.FAILURE,
    Outcome.BETTER: Result.PASSED,
    Outcome.SAME: Result.PASSED,
    Outcome.INCONCLUSIVE: Result.SKIPPED,
}
_UPHELD = (Verdict.REPRODUCED, Verdict.BETTER, Verdict.PASSED)


def of_run(run: RunFolder | RackFolder) -> Iterator[Case]:
    for name, board, _ in _boards(run):
        yield from of_board(name, board.manifest())


def of_report(run: RunFolder | RackFolder, index: Path) -> Iterator[Case]:
    for name, _, below in _boards(run):
        yield from of_claims(name, index.parent / below / index.name)


def of_board(board: str, manifest: Manifest) -> Iterator[Case]:
    if manifest.complete:
        yield Case(board, "run", "complete", text="\n".join(manifest.notes))
    else:
        why = "\n".join(manifest.errors) or "the run is incomplete"
        yield Case(board, "run", "complete", Result.ERROR, why)
    for check in manifest.checks:
        yield of_check(board, "checks", check)
    infos = {info.name: info for info in manifest.experiments}
    for name in dict.fromkeys([*infos, *(entry.experiment for entry in manifest.unsupported)]):
        yield from _of_experiment(board, manifest, infos.get(name), name)


def of_check(board: str, group: str, check: Check | CheckInfo) -> Case:
    name = f"{check.variant}: {check.name}"
    return Case(board, group, name, _OF_CHECKS[check.outcome], check.detail)


def of_claims(board: str, index: Path) -> Iterator[Case]:
    """A negative finding fails no command, so it is skipped: neither green nor red."""
    if not index.exists():
        return
    document = read_claims(index)
    for kind, claims in (("claim", document["claims"]), ("own check", document["own_checks"])):
        for claim in claims:
            result = Result.PASSED if claim["verdict"] in _UPHELD else Result.SKIPPED
            text = f"{claim['verdict']}: {claim['statement']}\n{claim['evidence']}"
            yield Case(board, claim["experiment"], f"{kind}: {claim['key']}", result, text)


def of_comparison(suite: str, group: str, document: Mapping[str, Any]) -> Iterator[Case]:
    """``document`` is the comparison as JSON."""
    for row in document["comparisons"]:
        key = SeriesKey(*(row[field] for field in SeriesKey._fields))
        if row["new_variant"] != key.variant:
            key = key._replace(variant=f"{key.variant} → {row['new_variant']}")
        name = f"{key}: {row['statistic'].replace('p999', 'p99.9')}"
        yield Case(suite, group, name, _OF_VERDICTS[row["verdict"]], _change(row))
    for side in ("base", "new"):
        for alone in document[f"only_in_{side}"]:
            why = f"not compared: it is only in {document[side]}"
            yield Case(suite, group, str(SeriesKey(**alone)), Result.SKIPPED, why)


def _boards(run: RunFolder | RackFolder) -> list[tuple[str, RunFolder, Path]]:
    """Each with the way from the run's report to its own."""
    if isinstance(run, RackFolder):
        return [(board.name, board, Path(BOARDS, board.name)) for board in run.boards()]
    return [(run.manifest().target, run, Path())]


def _of_experiment(
    board: str, manifest: Manifest, info: ExperimentInfo | None, name: str
) -> Iterator[Case]:
    boots = [boot for boot in manifest.boots if boot.experiment == name]
    unsupported = [entry for entry in manifest.unsupported if entry.experiment == name]
    seconds = sum(boot.wall_seconds or 0 for boot in boots)
    whole = [entry.reason for entry in unsupported if not entry.variant]
    lacking = {entry.variant for entry in unsupported if not entry.part}
    if info and not (info.complete or manifest.complete):
        own = [e for e in manifest.errors if e.startswith(tuple(name + end for end in ":+ "))]
        why = "\n".join(own) or manifest.stopped_because or "it did not finish"
        yield Case(board, name, "measured", Result.ERROR, why, seconds)
    elif whole or not info or (lacking and lacking.issuperset(info.variants)):
        reasons = "; ".join(dict.fromkeys(whole or (entry.reason for entry in unsupported)))
        yield Case(board, name, "measured", Result.SKIPPED, f"unsupported: {reasons}")
    else:
        yield Case(board, name, "measured", seconds=seconds)
    for entry in unsupported:
        if entry.variant:
            what = f"{entry.variant} ({entry.part})" if entry.part else entry.variant
            why = f"unsupported: {entry.reason}"
            yield Case(board, name, f"measured: {what}", Result.SKIPPED, why)


def _change(row: Mapping[str, Any]) -> str:
    text = (
        f"{row['verdict']}: {readable(row['base'])} to {readable(row['new'])} {row['unit']} "
        f"({percent(row['change'])}; interval {percent(row['low'])} to {percent(row['high'])})"
    )
    return f"{text}: {row['reason']}" if row["reason"] else text
