"""The paper, its protocols and its published figures, in cycles."""

from __future__ import annotations

from futexlab.model.experiment import Paper

PAPER = Paper(
    key="spliet",
    authors="Spliet, Vanga, Brandenburg and Dziadek",
    title=(
        "Fast on Average, Predictable in the Worst Case: Exploring Real-Time Futexes in LITMUS^RT"
    ),
    year=2014,
    platform="SABRE Lite (four Cortex-A9 at 1 GHz), LITMUS^RT 2013.1 on Linux 3.10",
)

ONE_CORE = ("glibc-normal", "prio-inherit", "prio-protect", "pcp", "pcp-du-pf", "pcp-du-bool")
THREE_CORES = ("mpcp-orig", "mpcp-new", "mpcp-du", "fmlp-orig", "fmlp-new", "fmlp-du")
GROUPS = {"one-core": ONE_CORE, "three-cores": THREE_CORES}
PCP_DU = ("pcp-du-pf", "pcp-du-bool")
BOOSTED_DU = ("mpcp-du", "fmlp-du")
DEFERRED_UPDATE = (*PCP_DU, *BOOSTED_DU)


def baseline(variant: str) -> str:
    """What the paper compares ``variant`` with."""
    return "pcp" if variant in ONE_CORE else f"{variant.partition('-')[0]}-new"


# Table 1. Average, 99th percentile and maximum of the uncontended lock and unlock, and
# then of the contended ones.
_TABLE_1 = {
    "prio-inherit": (263, 464, 7707, 301, 495, 7786, 4955, 6392, 13252, 3764, 6784, 15772),
    "prio-protect": (1604, 2236, 33271, 1221, 2001, 9027),
    "pcp": (645, 1313, 3850, 1211, 1927, 6655, 1967, 2803, 7953, 4109, 5867, 14919),
    "pcp-du-pf": (160, 661, 2384, 87, 197, 1770, 4625, 6317, 14820, 5148, 7213, 15985),
    "pcp-du-bool": (171, 453, 1974, 92, 204, 1653, 2673, 3818, 10880, 4868, 6889, 15787),
    "mpcp-orig": (1075, 1928, 5875, 1216, 1757, 7330, 1266, 2356, 12242, 4301, 7810, 20482),
    "mpcp-new": (1091, 1992, 6506, 1149, 1709, 6158, 1216, 2201, 6281, 4280, 7784, 21657),
    "mpcp-du": (214, 591, 2477, 177, 285, 1920, 1097, 2120, 5392, 2657, 7184, 18258),
    "fmlp-orig": (1363, 2209, 7491, 1181, 1716, 6574, 1441, 2504, 13109, 4203, 8061, 21223),
    "fmlp-new": (1041, 1921, 7906, 1117, 1597, 5292, 1096, 2080, 6026, 4166, 7680, 22451),
    "fmlp-du": (215, 653, 2625, 174, 279, 1875, 1059, 2064, 5570, 2335, 6524, 17991),
}

CASES = ("uncontended", "contended")
OPERATIONS = ("lock", "unlock")
STATISTICS = ("avg", "99%", "max")

_COLUMNS = [(c, o, s) for c in CASES for o in OPERATIONS for s in STATISTICS]

SAMPLES = {
    ("one-core", "uncontended"): 6_600_000,
    ("one-core", "contended"): 900_000,
    ("three-cores", "uncontended"): 12_200_000,
    ("three-cores", "contended"): 2_100_000,
}

# Section V-D reads these off Figure 1: what deferring adds to a scheduling decision.
ADDED_SCHEDULING = {"pcp-du-pf": 700, "pcp-du-bool": 700, "mpcp-du": 650, "fmlp-du": 400}


def overhead(variant: str, case: str, operation: str, statistic: str) -> float | None:
    """A cell of Table 1, or ``None`` where the paper has none."""
    cells = dict(zip(_COLUMNS, _TABLE_1.get(variant, ()), strict=False))
    return cells.get((case, operation, statistic))


def cycles(variant: str, case: str, operation: str, statistic: str) -> float:
    """A cell that Table 1 has."""
    return _TABLE_1[variant][_COLUMNS.index((case, operation, statistic))]


def pair(variant: str) -> float:
    """The average of an uncontended lock and unlock."""
    return sum(cycles(variant, "uncontended", operation, "avg") for operation in OPERATIONS)
