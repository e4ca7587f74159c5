"""The comparison, the advice and the command."""

import json
from dataclasses import replace
from importlib import resources

import pytest
from click.testing import CliRunner

from benchmarks import analysis as benchmark
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.rta.locking import shortening
from futexlab.rta.locking.advice import advise, candidates
from futexlab.rta.locking.analysis import analyse
from futexlab.rta.locking.explain import comparison_text
from futexlab.rta.locking.model import Costs
from futexlab.rta.locking.writing import as_toml
from tests.catalogue import CATALOGUE
from tests.schedulability.systems import US, drawn, held, system_of, task

VARIANTS = CATALOGUE.variants.values()
LOCAL = system_of(
    task("a", 0, 9, 1000, 100, held("x", 10)), task("b", 0, 5, 9000, 100, held("x", 50))
)


def queue(deadline, *others):
    """The first task needs 110, and waits for the others' sections."""
    return system_of(
        task("a", 0, 90, 10_000, 100, held("x", 10), deadline=deadline),
        *(task(f"t{n}", n, 80 - n, 10_000, 100, *own) for n, own in enumerate(others, 1)),
    )


def advice_on(system, measured=None):
    return advise(system, candidates(system, VARIANTS, measured))


@pytest.fixture
def rta(tmp_path):
    def run(system, *options):
        (path := tmp_path / "set.toml").write_text(as_toml(system))
        return CliRunner().invoke(main, ["rta", *options, str(path)])

    return run


def test_the_only_schedulable_protocol_is_recommended(rta):
    system = queue(150, [held("x", 40)], [held("x", 30)])
    result = rta(system)
    assert result.exit_code == 0
    assert "Recommended: mpcp-du" in result.output
    assert "Without measured costs, mpcp-du ties with mpcp-orig, mpcp-new" in result.output
    assert "Not schedulable under fmlp: a deadline may be missed by a." in result.output
    assert "pcp does not apply: it needs each lock to stay on one CPU" in result.output
    assert rta(system, "--protocol", "fmlp").exit_code == 1

    found = json.loads(rta(system, "--json").output)
    assert (found["format"], found["protocol"], found["recommended"]) == (1, "mpcp", "mpcp-du")
    assert [each["tasks"][0]["bound_ms"] for each in found["candidates"]] == [0.15, None]
    assert list(found["not_applicable"]) == ["pcp", "ceiling", "inherit"]
    assert found["tasks"][0]["blockers"] == [
        {"task": "t1", "lock": "x", "remote": True, "sections": 1, "time_ms": 0.04}
    ]


def test_a_tie_goes_to_the_stock_kernel():
    text = comparison_text(advice_on(LOCAL))
    assert "Recommended: prio-inherit, under the inherit analysis.\n" in text
    assert "because it runs on a stock kernel and has a fast path in user space." in text


def test_measured_costs_outweigh_traits():
    advice = advice_on(LOCAL, {"prio-inherit": Costs(lock=9 * US), "pcp": Costs(lock=US)})
    assert [outcome.candidate.label for outcome in advice.outcomes] == ["pcp", "prio-inherit"]
    assert [variant.name for variant in advice.tied] == ["pcp"]
    assert advice.obstacles["mpcp"] == "none of its variants was measured"


def test_costs_within_the_noise_decide_nothing():
    advice = advice_on(LOCAL, {"pcp-du-bool": Costs(lock=1020), "pcp": Costs(lock=1000)})
    assert [variant.name for variant in advice.tied] == ["pcp-du-bool", "pcp"]
    assert "most slack" not in comparison_text(advice)


def test_the_file_s_overheads_are_shown_beside_the_plain_bound(rta):
    system = replace(LOCAL, costs=Costs(release=5 * US))
    assert "without overheads" in rta(system, "--protocol", "pcp").output
    assert "without overheads" not in rta(LOCAL, "--protocol", "pcp").output
    first = json.loads(rta(system, "--protocol", "pcp", "--json").output)["tasks"][0]
    assert (first["bound_without_overheads_ms"], first["bound_ms"]) == (0.16, 0.17)


def test_what_cannot_be_analysed_has_status_2(rta):
    result = rta(queue(900, [held("x", 1)]), "--protocol", "inherit")
    assert (result.exit_code, "inherit does not apply" in result.output) == (2, True)
    result = rta(queue(900, [held("x", 1, held("y", 1))]))
    assert (result.exit_code, "no protocol applies" in result.output) == (2, True)
    clients = resources.files("futexlab.rta") / "example.toml"
    result = CliRunner().invoke(main, ["rta", "--protocol", "pcp", str(clients)])
    assert (result.exit_code, "has clients and servers" in result.output) == (2, True)
    with pytest.raises(FutexlabError, match="none of its variants was measured"):
        advice_on(LOCAL, {})


@pytest.mark.parametrize(
    ("system", "sentence"),
    [
        (
            queue(150, [held("x", 5), held("x", 70)], [held("x", 30)]),
            "Shorten section 2 of t1, in x, by 0.03 ms, from 0.07 to 0.04 ms",
        ),
        (
            queue(150, [held("x", 60), held("x", 70)]),
            "Shorten every section of t1 in x to at most 0.04 ms",
        ),
        (
            queue(150, [held("x", 60)], [held("x", 70)]),
            "Shorten every section in x to at most 0.04 ms",
        ),
        (
            system_of(
                task("a", 0, 9, 9000, 100, held("x", 1), held("y", 1), deadline=202),
                task("b", 1, 5, 9000, 0, held("x", 200)),
                task("c", 2, 4, 9000, 0, held("y", 200)),
            ),
            "Shorten every section to 25.4% of its length",
        ),
        (queue(101, [held("x", 60)]), "although it is without any"),
        (queue(99, [held("x", 60)]), "not schedulable even without its sections"),
    ],
)
def test_the_advice_names_the_least_that_must_be_shortened(rta, system, sentence):
    result = rta(system)
    assert result.exit_code == 1
    assert sentence in result.output


def test_following_the_advice_makes_random_systems_schedulable():
    kinds = set()
    for seed in range(60):
        system = drawn(seed, "mpcp" if seed % 4 else "inherit", load=(0.6, 0.85))
        found = advice_on(system).remedy
        if found and found.cuts:
            kinds.add(found.kind)
            assert found.complete
            assert all(bound.bound for bound in analyse(found.system, found.under, Costs()))
            left = sum(each.demand for each in found.system.tasks)
            assert left == sum(each.demand for each in system.tasks) - found.saved
    assert kinds == {"section", "lock", "all"}


def test_a_search_that_runs_out_of_work_says_so(monkeypatch):
    monkeypatch.setattr(shortening, "_MOST_WORK", 1)
    assert "limit of work" in comparison_text(advice_on(queue(150, [held("x", 60)])))


def test_the_benchmark_s_sets_have_the_promised_size():
    for system in map(benchmark.system_of, benchmark.SETS):
        assert (len(system.tasks), len(system.cpus)) == (100, 8)
