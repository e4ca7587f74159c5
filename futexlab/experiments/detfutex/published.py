"""The paper, and the figures that its text states."""

from futexlab.model.experiment import Paper
from futexlab.model.findings import Number, Table

PAPER = Paper(
    key="detfutex",
    authors="Alexander Zuepke and Robert Kaiser",
    title="Deterministic Futexes: Addressing WCET and Bounded Interference Concerns",
    year=2019,
    platform="i.MX6 SABRE Lite (4 Cortex-A9 at 996 MHz), Linux 4.14.59-rt37 and PikeOS 5.0.2",
)

REQUEUE = Table(
    key="published-requeue",
    title="Requeuing one thread on Linux",
    unit="µs",
    columns=("situation", "time"),
    rows=(
        ("without interference", Number(8)),
        ("most interference from the other process, about", Number(400)),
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
        ("on the same futex", Number(1.131, 3), Number(1.844, 3), Number(3.510, 3)),
        ("on distinct futexes", Number(1.400, 3), Number(2.273, 3), Number(3.574, 3)),
    ),
    note="Section VI-A, over all the numbers of waiters in Figure 6.",
    published=True,
)
