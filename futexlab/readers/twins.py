"""Finds the runs that were saved more than once, as a histogram and as JSON, say."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from futexlab.model import units
from futexlab.model.reading import Form, Reading, most_unprinted
from futexlab.model.series import Observed, SeriesKey
from futexlab.model.summary import natural_order

Account = list[Reading]
"""What one output says about one metric in one run, thread by thread."""

_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999)


def count_once(readings: Sequence[Reading]) -> tuple[list[Reading], list[tuple[str, str]]]:
    """Keeps each run's most exact account. Also returns the names of the runs that were one.

    Two runs may well agree by chance, so only accounts in different forms are ever one run.
    """
    if len({reading.form for reading in readings}) < 2:
        return list(readings), []
    accounts: dict[tuple[SeriesKey, str | None, Form], Account] = defaultdict(list)
    for reading in readings:
        accounts[reading.key, reading.run, reading.form].append(reading)
    runs: list[list[Account]] = []
    by_extremes: dict[object, list[list[Account]]] = defaultdict(list)
    for account in accounts.values():
        candidates = by_extremes[account[0].key, _extremes(account)]
        run = next((c for c in candidates if all(_are_one(account, a) for a in c)), None)
        if run is None:
            candidates.append(run := [])
            runs.append(run)
        run.append(account)
    joined = [(str(run[0][0].run), str(other[0].run)) for run in runs for other in run[1:]]
    return [reading for run in runs for reading in best(run)], joined


def best(accounts: Sequence[Account]) -> Account:
    """The most exact, with what the others know about the system and about an early end."""
    chosen = min(accounts, key=_vagueness)
    others = [reading for account in accounts if account is not chosen for reading in account]
    facts = tuple(dict.fromkeys(fact for reading in others for fact in reading.facts))
    stops = tuple(dict.fromkeys(note for reading in others for note in reading.stops))
    totals = [sum(reading.observed.n for reading in account) for account in (chosen, *accounts)]
    if unprinted := max(totals) - totals[0]:
        stops += (f"the log ends {unprinted:,} sample(s) before the run did",)
    return [replace(r, facts=r.facts + facts, notes=r.notes + stops) for r in chosen]


def _vagueness(account: Account) -> tuple[int, int, bool]:
    unknown = sum(r.observed.quantile(q) is None for r in account for q in _QUANTILES)
    # JSON has the mean with decimals.
    return unknown, -sum(r.observed.n for r in account), account[0].form is not Form.JSON


def _threads(account: Account) -> list[Reading]:
    return sorted(account, key=lambda reading: natural_order(reading.thread or ""))


def _extremes(account: Account) -> tuple[float | None, ...]:
    def scaled(reading: Reading, q: float) -> float | None:
        value = reading.observed.quantile(q)
        return None if value is None else round(value * (units.factor(reading.unit, "ns") or 1), 3)

    return tuple(scaled(reading, q) for reading in _threads(account) for q in (0, 1))


def _are_one(first: Account, second: Account) -> bool:
    forms = {first[0].form, second[0].form}
    if len(forms) == 1 or first[0].unit != second[0].unit:
        return False
    pairs = zip(_threads(first), _threads(second), strict=True)
    return all(_agree(a.observed, b.observed, Form.RUNNING in forms) for a, b in pairs)


def _agree(first: Observed, second: Observed, may_stop_short: bool) -> bool:
    slack = most_unprinted(max(first.n, second.n)) if may_stop_short else 0
    if abs(first.n - second.n) > slack:
        return False
    # Text rounds the mean down, and the last cycles move it a little.
    if first.mean is not None and second.mean is not None:
        drift = abs(first.n - second.n) / max(first.n, second.n) * abs(first.mean)
        if abs(first.mean - second.mean) > 1 + drift:
            return False
    return first.n != second.n or all(
        _overlap([first.bounds(q), second.bounds(q)]) for q in _QUANTILES
    )


def _overlap(bounds: Iterable[tuple[float, float] | None]) -> bool:
    known = [span for span in bounds if span]
    return not known or max(low for low, _ in known) <= min(high for _, high in known)
