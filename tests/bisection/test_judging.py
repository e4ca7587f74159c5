"""How often repeated looks go wrong, on drawn repetitions."""

import numpy as np

from futexlab.bisection.judging import DIFFERENT, Scale, Verdict, compared, verdict_of
from futexlab.comparison.statistics import Outcome
from futexlab.comparison.verdicts import Settings, judge_pair
from futexlab.model.series import Observed, Series, SeriesKey

SETTINGS = Settings(tolerance=0)


def series(values):
    runs = {str(number): Observed.of([value]) for number, value in enumerate(values)}
    return Series(SeriesKey("e", "v", "c", "m"), "ns", runs)


def test_looking_again_and_again_raises_no_more_false_alarms_than_the_confidence_allows():
    random, trials, careful, careless = np.random.default_rng(1), 200, 0, 0
    for _ in range(trials):
        base, new = random.lognormal(7, 0.05, (2, 32))
        looks = [
            compared(series(base[: 4 << n]), series(new[: 4 << n]), SETTINGS, n) for n in range(4)
        ]
        careful += any(each.changes["p50"].verdict in DIFFERENT for each in looks)
        plain = (judge_pair(each.pair, SETTINGS, 1) for each in looks)
        careless += any(each.changes["p50"].verdict in DIFFERENT for each in plain)
    # A series has four statistics, each with a quarter of the risk.
    assert careful <= 0.05 / 4 * trials + 2 and careless > 0.05 * trials


def test_a_count_that_rises_from_zero_is_followed():
    none, some = series([0] * 4), series([2] * 4)
    ends = compared(none, some, Settings(), 0).changes["p50"]
    assert ends.verdict is Outcome.WORSE
    scale = Scale("p50", ends)

    def verdict(commit):
        pairs = (none, commit), (commit, some)
        return verdict_of(*(scale.gap(compared(*pair, Settings(), 0)) for pair in pairs))

    assert (verdict(none), verdict(some)) == (Verdict.GOOD, Verdict.BAD)
