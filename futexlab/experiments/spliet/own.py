"""The user's own locks in ``lock-overhead``.

They get tables apart. In Table 1 their sample counts would cut the others', and move the claims.
"""

from __future__ import annotations

from collections.abc import Mapping

from futexlab.experiments.spliet import table
from futexlab.experiments.spliet.published import CASES, GROUPS
from futexlab.model.experiment import Option
from futexlab.model.findings import Table
from futexlab.results.view import ExperimentResults

_BASELINES = {"one-core": "prio-inherit", "three-cores": "mpcp-new"}


def _parse_group(text: str) -> str:
    if text not in GROUPS:
        raise ValueError(f"it is {' or '.join(GROUPS)}")
    return text


GROUP = Option(
    "own", "The task sets for your own locks: one-core (default) or three-cores.", _parse_group
)


def _group(options: Mapping[str, object]) -> str:
    return str(options.get(GROUP.name, "one-core"))


def groups(variants: tuple[str, ...], options: Mapping[str, object]) -> dict[str, tuple[str, ...]]:
    """The paper's, with the user's own among ``variants`` added to the chosen one."""
    own = [name for name in variants if not any(name in group for group in GROUPS.values())]
    return GROUPS | {_group(options): (*GROUPS[_group(options)], *own)}


def tables(results: ExperimentResults) -> list[Table]:
    group = _group(results.options)
    members = groups(results.variants, results.options)[group]
    shown = [variant for variant in members if variant in results.variants]
    if set(shown) <= set(GROUPS[group]):
        return []
    overheads, baseline = table.Overheads(results, {group: members}), _BASELINES[group]
    changes = f"Changes are against {baseline}." if baseline in shown else ""
    return [
        Table(
            key=f"own-{case}",
            title=f"Your locks, {case} case: {table.GROUP_TITLES[group].lower()}",
            unit=results.counter_unit,
            columns=table.COLUMNS,
            rows=table.rows_of(overheads.get, shown, case, 1, baseline),
            note=table.sizes_note(overheads, case) + changes,
        )
        for case in CASES
    ]
