"""How often ``futexlab compare`` raises a false alarm, and how often it catches a regression.

    python -m benchmarks.compare_method [--reports 1000] [--seed 1] [--every-sample]

A thousand reports hold four billion samples, but a verdict looks at only a few ranks of each
repetition. The samples at those ranks are drawn from their exact joint distribution, and go
through the same code as a user's. ``--every-sample`` draws them all instead, far more slowly.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import click
import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.special import ndtr, ndtri

from futexlab.comparison.statistics import Outcome, neighbouring_ranks
from futexlab.comparison.verdicts import (
    QUANTILES,
    Judged,
    Pair,
    Settings,
    family_size,
    judge_all,
    judge_pair,
)
from futexlab.model.distribution import Distribution, Floats, nearest_rank
from futexlab.model.series import Observed, Series, SeriesKey

SERIES = 20
SAMPLES = 10_000
SIGMA = 0.2
NOISE = 0.02
SLOWDOWN = 1.1
SPIKE_SHARE = 1 / 500
SPIKE_FACTOR = 10

_RANKS = np.unique(
    [(nearest_rank(q, SAMPLES), *neighbouring_ranks(q, SAMPLES)) for q in QUANTILES.values()]
)
_GAPS = np.diff(_RANKS, prepend=0)
_LOG_GRID = np.linspace(-1, math.log(SPIKE_FACTOR) + 8 * SIGMA, 20_001)


@dataclass
class Simulator:
    rng: np.random.Generator
    repetitions: int = 10
    every_sample: bool = False

    def series(self, factor: float = 1, spikes: float = 0) -> Series:
        scales = 100 * factor * self.rng.lognormal(0, NOISE, (self.repetitions, 1))
        if self.every_sample:
            runs = [Distribution.of(row) for row in scales * self._samples(spikes)]
        else:
            runs = [Distribution(row, _GAPS) for row in scales * self._ranked_samples(spikes)]
        observed = {str(number): Observed.exactly(run) for number, run in enumerate(runs)}
        return Series(SeriesKey("simulation", "", "", "latency"), "us", observed)

    def _samples(self, spikes: float) -> Floats:
        shape = (self.repetitions, SAMPLES)
        spiked = self.rng.random(shape) < spikes
        return self.rng.lognormal(0, SIGMA, shape) * np.where(spiked, SPIKE_FACTOR, 1)

    def _ranked_samples(self, spikes: float) -> Floats:
        # Sorted uniform samples are partial sums of exponential ones over their total.
        sums = self.rng.gamma([*_GAPS, 1], size=(self.repetitions, len(_GAPS) + 1)).cumsum(axis=1)
        shares = sums[:, :-1] / sums[:, -1:]
        if not spikes:
            return np.asarray(np.exp(SIGMA * ndtri(shares)))
        plain, spiked = (ndtr((_LOG_GRID - math.log(f)) / SIGMA) for f in (1, SPIKE_FACTOR))
        return np.asarray(
            np.exp(np.interp(shares, (1 - spikes) * plain + spikes * spiked, _LOG_GRID))
        )

    def report(self) -> tuple[bool, bool, bool]:
        """Whether same against same raised an alarm, and whether each regression was caught."""
        pairs = [Pair(self.series(), self.series()) for _ in range(SERIES)]
        verdicts = {v for judged in judge_all(pairs, Settings()) for v in _verdicts(judged)}
        # A series' verdicts depend on the other nineteen only through their number.
        slow, spiky = (
            _verdicts(judge_pair(Pair(pairs[0].base, changed), Settings(), family_size(pairs)))
            for changed in (self.series(factor=SLOWDOWN), self.series(spikes=SPIKE_SHARE))
        )
        alarm = bool(verdicts & {Outcome.WORSE, Outcome.BETTER})
        return alarm, Outcome.WORSE in slow, Outcome.WORSE in spiky


def _verdicts(judged: Judged) -> set[Outcome]:
    return {change.verdict for change in judged.changes.values()}


@click.command(help=__doc__)
@click.option("--reports", type=click.IntRange(min=1), default=1000)
@click.option("--repetitions", type=click.IntRange(min=2), default=10, help="On each side.")
@click.option("--seed", type=click.IntRange(min=0), default=1)
@click.option("--every-sample", is_flag=True)
def main(reports: int, repetitions: int, seed: int, every_sample: bool) -> None:
    simulator = Simulator(np.random.default_rng(seed), repetitions, every_sample)
    steps = track(range(reports), "Simulating", console=Console(stderr=True), transient=True)
    alarms, slowdowns, spikes = np.mean([simulator.report() for _ in steps], axis=0)
    results = (
        ("same against same raises an alarm", alarms, "at most 5%", alarms <= 0.05),
        ("a 10% slowdown is caught", slowdowns, "at least 90%", slowdowns >= 0.9),
        ("a tenfold spike in 1 of 500 is caught", spikes, "at least 90%", spikes >= 0.9),
    )
    click.echo(f"{reports} reports, {SERIES} series, {repetitions} repetitions a side, seed {seed}")
    for name, share, target, met in results:
        click.echo(f"{name:<40}{share:7.1%}   {target}: {'met' if met else 'MISSED'}")
    raise SystemExit(0 if all(met for *_, met in results) else 1)


if __name__ == "__main__":
    main()
