"""A holder that sleeps is waited out, unless PCP keeps out the thread that it waits for."""

import re

import pytest

from tests.preload.programs import EVERY, PCP, boot_source, failures, launch

pytestmark = pytest.mark.concurrent

HOLDERS = (
    "holder_joins",
    "holder_polls",
    "holder_polls_slowly",
    "holder_joins_amid_signals",
    "holder_joins_trier",
    "holder_joins_timed_trier",
    "holder_polls_trier",
)
SCENARIOS = {
    " ".join(HOLDERS): EVERY - PCP,
    "holder_naps": PCP,
    "holder_naps_as_nobody": PCP,
    "holder_naps_through_a_stop": PCP,
    "waiter_changes_priority": PCP,
}


@pytest.fixture(scope="module")
def booted(board, tmp_path_factory):
    jobs = {
        (variant, scenarios): launch(variant, scenarios)
        for scenarios, variants in [*SCENARIOS.items(), *((holder, PCP) for holder in HOLDERS)]
        for variant in sorted(variants)
    }
    return boot_source("holders.c", board(), tmp_path_factory.mktemp("holders"), jobs)


@pytest.mark.parametrize("scenarios", SCENARIOS)
def test_it_ends_well(booted, scenarios):
    jobs = {key[0]: job for key, job in booted[0].items() if key[1] == scenarios}
    assert jobs.keys() == SCENARIOS[scenarios]
    assert not failures(jobs)


@pytest.mark.parametrize("scenario", HOLDERS)
@pytest.mark.parametrize("variant", sorted(PCP))
def test_pcp_names_a_holder_that_waits_for_the_thread_that_it_blocks(booted, variant, scenario):
    job = booted[0][variant, scenario]
    assert job.status == "unsupported"
    mutex = r"the mutex at \w+ \((posix\+\w+)\)"
    named = re.search(rf"thread (\d+) .* holds {mutex}.* thread (\d+) .* from {mutex}", job.reason)
    assert named, job.reason
    assert named[1] != named[3]
    assert named[2] != named[4]
