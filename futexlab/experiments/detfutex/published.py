"""The paper, and the figures that its text states."""

from typing import NamedTuple

from futexlab.model.experiment import Paper
from futexlab.model.findings import Number, Table

PAPER = Paper(
    key="detfutex",
    authors="Alexander Zuepke and Robert Kaiser",
    title="Deterministic Futexes: Addressing WCET and Bounded Interference Concerns",
    year=2019,
    platform="i.MX6 SABRE Lite (4 Cortex-A9 at 996 MHz), Linux 4.14.59-rt37 and PikeOS 5.0.2",
)

USUAL_REQUEUE_US, MOST_INTERFERENCE_US = 8, 400
INTERFERENCE_OVER_USUAL = MOST_INTERFERENCE_US / USUAL_REQUEUE_US


class Wake(NamedTuple):
    """Over all the numbers of waiters."""

    min: float
    mean: float
    max: float


WAKE_US = {"same": Wake(1.131, 1.844, 3.510), "distinct": Wake(1.400, 2.273, 3.574)}

REQUEUE = Table(
    key="published-requeue",
    title="Requeuing one thread on Linux",
    unit="µs",
    columns=("situation", "time"),
    rows=(
        ("without interference", Number(USUAL_REQUEUE_US)),
        ("most interference from the other process, about", Number(MOST_INTERFERENCE_US)),
    ),
    note="Section III-C. Figures 1 and 7 give the rest only as plots.",
    published=True,
)

WAKE = Table(
    key="published-wake",
    title="Waking one thread on PikeOS",
    unit="µs",
    columns=("waiters", "min", "mean", "max"),
    rows=(
        ("on the same futex", *(Number(us, 3) for us in WAKE_US["same"])),
        ("on distinct futexes", *(Number(us, 3) for us in WAKE_US["distinct"])),
    ),
    note="Section VI-A, over all the numbers of waiters in Figure 6.",
    published=True,
)
