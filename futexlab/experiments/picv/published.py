"""The paper and its own values."""

from typing import NamedTuple

from futexlab.model.experiment import Paper

PAPER = Paper(
    key="cucinotta",
    authors="Cucinotta, Abeni, Lelli and Lipari",
    title="Improving Responsiveness of Time-Sensitive Applications by Exploiting Dynamic Task "
    "Dependencies",
    year=2018,
    platform="Intel Core i7-4790K at 4 GHz, Linux 4.10-rc3",
)

VARIANTS = ("condvar", "picv")


class Statistics(NamedTuple):
    mean: float
    p90: float
    max: float


RESPONSE_MS = {
    ("condvar", "client1"): Statistics(25.776, 33.71, 33.76),
    ("condvar", "client2"): Statistics(33.587, 38.489, 38.55),
    ("picv", "client1"): Statistics(15.379, 18.913, 18.995),
    ("picv", "client2"): Statistics(22.816, 28.938, 28.996),
}
"""Table II."""

BOUND_MS = {"client1": 19, "client2": 29}


def picv_over_condvar(client: str, statistic: str) -> float:
    condvar, picv = (float(getattr(RESPONSE_MS[v, client], statistic)) for v in VARIANTS)
    return picv / condvar


US_PER_HELPER = 0.4
"""The slope of Figure 13, as the text gives it."""
