"""The paper, and the values that it gives in section 7."""

from futexlab.model.experiment import Paper
from futexlab.model.findings import Number, Table

PAPER = Paper(
    key="fusyn",
    authors="Pérez-González",
    title="I would hate user space locking if it weren't that sexy…",
    year=2004,
    platform="two Pentium III at 850 MHz, fusyn 2.3",
)

VARIANT = "fulock-pi"
"""The fulock that the claims are tested on. The paper names a protocol only for Figure 7."""

LOAD_US = {"idle": 60, "net-load": 110, "disk-load": 130}
LOAD_SLOWDOWN = {case: us / LOAD_US["idle"] for case, us in LOAD_US.items() if case != "idle"}
FEW_WAITERS_US = 18
MANY_WAITERS_US = 50
MANY_WAITERS_GROWTH = MANY_WAITERS_US / FEW_WAITERS_US
_ERROR_US = 10


def _table(key: str, title: str, values: dict[str, int], note: str) -> Table:
    base = next(iter(values.values()))
    return Table(
        key=f"{key}-published",
        title=title,
        unit="µs",
        columns=("case", "hand-over", "±", "ratio"),
        rows=[
            (case, Number(value), Number(_ERROR_US), Number(value / base, 2))
            for case, value in values.items()
        ],
        note=note,
        published=True,
        beside=key,
    )


LOAD = _table(
    "load",
    "Serialized ownership change under load",
    LOAD_US,
    "The paper's clock resolved 10 µs. It puts the jitter that fusyn adds to NPTL's at 1 µs "
    "idle and 0.3 µs loaded, and calls those two figures no more than a hint.",
)

WAITERS = _table(
    "waiters",
    "Ownership change against the number of waiters",
    {"1 to 10 waiters": FEW_WAITERS_US, "2,000 waiters": MANY_WAITERS_US},
    "Figures 8 and 9. The paper does not say why its idle figure here differs from the other.",
)
