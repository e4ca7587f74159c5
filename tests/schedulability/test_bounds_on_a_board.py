"""No response time on a booted kernel exceeds its bound, unless the kernel grants wrongly."""

import pytest

import futexlab
from futexlab.experiments.schedulability import overheads
from futexlab.rta.locking.model import protocol_of
from tests.catalogue import CATALOGUE
from tests.robustness.planted import Bug
from tests.schedulability.seeded_runs import responses

SEEDS = range(200)
ORDER = "lock->protocol == RTFUTEX_MP_MPCP ? self->base : 0"
WRONG_ORDERS = {
    "mpcp-du": Bug("least urgent first", "mp/queue.c", ORDER, "99 - self->base", ""),
    "fmlp-du": Bug("by priority", "mp/queue.c", ORDER, "self->base", ""),
}


@pytest.fixture(scope="module")
def costs(smoke_eval):
    results = futexlab.load(smoke_eval("schedulability").path).experiment("schedulability")
    found = overheads.measured(results)
    assert found.keys() == {name for name, v in CATALOGUE.variants.items() if protocol_of(v)}
    return found


def exceeded(found):
    late = [each for each in found if each.share_of_bound > 1]
    shares = sorted(each.share_of_bound for each in found)
    print(f"{len(late)} of {len(found)} exceeded, in {len({each.seed for each in late})} sets")
    print(f"median {shares[len(shares) // 2]:.1%}, most {shares[-1]:.1%}", *late, sep="\n")
    return late


@pytest.mark.parametrize(
    "seeds", [SEEDS[:4], pytest.param(SEEDS, marks=pytest.mark.exhaustive)], ids=len
)
def test_no_response_time_exceeds_its_bound(board, costs, seeds):
    found = responses(board(), seeds, costs)
    assert not exceeded(found)
    assert {each.variant for each in found} == costs.keys()
    assert len({each.seed for each in found}) == len(seeds)
    assert max(each.share_of_bound for each in found) > 0.9


@pytest.mark.exhaustive
@pytest.mark.parametrize(("variant", "bug"), WRONG_ORDERS.items(), ids=WRONG_ORDERS)
def test_the_same_sets_catch_a_wrong_grant_order(costs, flawed_board, variant, bug):
    assert exceeded(responses(flawed_board, SEEDS, {variant: costs[variant]}))
