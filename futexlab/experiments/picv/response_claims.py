"""What Sections 5 and 6.2 claim about response times."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from futexlab.experiments import bands
from futexlab.experiments.claims import ClaimTest, Need, Outcome
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed, quotient
from futexlab.experiments.picv.bounds import RANDOM_CLAIM, Tally
from futexlab.experiments.picv.published import BOUND_MS, RESPONSE_MS, VARIANTS, picv_over_condvar
from futexlab.experiments.picv.recorded import RecordedSet, in_ms, recorded_sets
from futexlab.results.view import ExperimentResults

_NAMES = {"mean": "mean", "p90": "90th percentile", "max": "maximum"}


def _statistic(variant: str, client: str, statistic: str, results: ExperimentResults) -> float:
    found = results.distribution(variant, client, "response")
    figures = {"mean": found.mean, "p90": found.quantile(0.9), "max": found.max} if found else {}
    return needed(results, variant, figures.get(statistic))


def _response(variant: str, client: str, statistic: str) -> Quantity:
    return Quantity(
        f"{client}'s {_NAMES[statistic]}, {variant}",
        partial(_statistic, variant, client, statistic),
        bands.near(getattr(RESPONSE_MS[variant, client], statistic)),
        in_ms,
    )


def _gain(client: str, statistic: str) -> Quantity:
    def find(results: ExperimentResults) -> float:
        condvar, picv = (_statistic(v, client, statistic, results) for v in VARIANTS)
        return quotient(picv, condvar)

    band = bands.ratio(picv_over_condvar(client, statistic))
    return Quantity(f"{client}'s {_NAMES[statistic]}, picv / condvar", find, band, in_ms)


def _share_of_bound(client: str) -> Quantity:
    def find(results: ExperimentResults) -> float:
        shares = []
        for run in recorded_sets(results, "picv", "taskset"):
            if (bound := run.bounds()[client]) is None:
                raise UnfitError(f"With this board's overheads, {client} has no bound")
            shares.append(run.worst[client] / bound)
        return needed(results, "picv", max(shares, default=None))

    band = bands.at_most(1, RESPONSE_MS["picv", client].max / BOUND_MS[client], is_ratio=True)
    return Quantity(f"{client}'s maximum / bound", find, band, in_ms, guarantee=True)


def _against_stated_bounds(results: ExperimentResults) -> str:
    maxima = [
        f"{client} reached {found.max:.3f} ms against {bound}"
        for client, bound in BOUND_MS.items()
        if (found := results.distribution("picv", client, "response"))
    ]
    text = "The bounds here hold the measured execution times and overheads. Without them, "
    return text + ", and ".join(maxima) if maxima else ""


def _distribution(client: str, remark: str = "") -> PaperClaim:
    without, helped = (RESPONSE_MS[variant, client] for variant in VARIANTS)
    return PaperClaim(
        f"responses-{client}",
        "Table II and Figure 9",
        f"picv cuts {client}'s mean response time by {1 - picv_over_condvar(client, 'mean'):.0%}, "
        "and lowers its 90th percentile.",
        f"The mean falls from {without.mean} to {helped.mean} ms, and the 90th percentile from "
        f"{without.p90} to {helped.p90} ms",
        [
            *(_response(v, client, statistic) for statistic in ("mean", "p90") for v in VARIANTS),
            _gain(client, "mean"),
        ],
        remark=remark,
    )


CLAIMS = (
    PaperClaim(
        "maxima-picv",
        "Tables I and II",
        "Under picv each client's longest response comes close to its bound, and stays within it.",
        "18.995 ms against a bound of 19, and 28.996 against 29",
        [
            *(_response("picv", client, "max") for client in BOUND_MS),
            *map(_share_of_bound, BOUND_MS),
        ],
        remark=_against_stated_bounds,
    ),
    PaperClaim(
        "maxima-condvar",
        "Table II and Section 6.2",
        "picv cuts client1's longest response by 44%, and client2's by 25%.",
        "From 33.76 to 18.995 ms, and from 38.55 to 28.996 ms",
        [
            *(_response("condvar", client, "max") for client in BOUND_MS),
            *(_gain(client, "max") for client in BOUND_MS),
        ],
    ),
    _distribution("client1"),
    _distribution(
        "client2", "All tasks start together here. The paper does not say how its own are phased."
    ),
    RANDOM_CLAIM,
    PaperClaim(
        "unpinned",
        "Section 6.2",
        "The gains are similar with more tasks that may run on any CPU.",
        "No task set and no figures",
        untested="The paper gives nothing to run or to compare with, and our tasks share one CPU",
    ),
    PaperClaim(
        "partitioned",
        "Section 5",
        "The bounds also hold on several CPUs, if each client calls only servers on its own.",
        "Argued from the analysis of one CPU, and not measured",
        untested="We run task sets on one CPU only",
    ),
    PaperClaim(
        "simulation",
        "Section 1.1",
        "The protocol was first evaluated in a scheduling simulator, on remote procedure calls.",
        "No figures here: they are in Cucinotta's workshop paper of 2013",
        untested="We run no simulator",
    ),
    PaperClaim(
        "conclusion",
        "Section 8",
        "In a synthetic scenario, picv cuts the most urgent task's longest response by 31%.",
        "31%",
        untested="The paper shows no scenario with that result. Its Table II gives 44%, which "
        "maxima-condvar tests",
    ),
)


def _own_set_is_bounded(_: ExperimentResults, runs: Sequence[RecordedSet]) -> Outcome:
    tally = Tally.of(runs)
    evidence = f"{tally.describe().capitalize()}."
    unbounded = dict.fromkeys(n for run in runs for n, b in run.bounds().items() if b is None)
    if unbounded:
        evidence += f" The set is not schedulable: there is no bound for {', '.join(unbounded)}."
    return None if unbounded and not tally.exceeded else not tally.exceeded, evidence


OWN_CHECK = ClaimTest(
    "own-set",
    "Under picv no response time of this task set exceeds the bound of the work that ran.",
    _own_set_is_bounded,
    [Need(recorded_sets, "picv", "taskset")],
)
