"""The paper and its own values."""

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

RESPONSE_MS = {
    ("condvar", "client1"): (25.776, 33.71, 33.76),
    ("condvar", "client2"): (33.587, 38.489, 38.55),
    ("picv", "client1"): (15.379, 18.913, 18.995),
    ("picv", "client2"): (22.816, 28.938, 28.996),
}
"""Table II: the average, the 90th percentile and the maximum."""

BOUND_MS = {"client1": 19, "client2": 29}

US_PER_HELPER = 0.4
"""The slope of Figure 13, as the text gives it."""
