"""Nights with several boards, each of which has references of its own."""

import shutil
from datetime import UTC, datetime

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.request import Request
from futexlab.report.rack import write_rack_report
from futexlab.results.folder import create_folder
from futexlab.results.rack import BoardState, RackFolder, RackManifest
from tests.catalogue import CATALOGUE
from tests.nightly.fake_eval import COSTS, write_run

SLOW = {"costs": COSTS | {"pcp": 1100}}
DEAD = {"costs": {}, "error": "it does not answer"}


def rack_of(**boards):
    def write(results, seed=0):
        started = datetime.now(UTC)
        rack = RackFolder(create_folder(results, started, "rack", "smoke").absolute())
        for name, run in boards.items():
            shutil.move(write_run(results / "draft", seed=seed, **run), rack.board(name).path)
        state = BoardState(type="qemu-arm64", deploy="kexec", image="image", build_id="1")
        rack.write(
            RackManifest(
                run=rack.name,
                started=started,
                inventory="lab.yml",
                request=Request(),
                lease_id="1",
                boards=dict.fromkeys(boards, state),
            )
        )
        return rack.path

    return write


def last_good(lab):
    return {name: lab.names.index(b.last_good.name) for name, b in lab.state.boards.items()}


def test_each_board_is_judged_against_itself(lab):
    assert lab.night(write=rack_of(a={}, b=SLOW, c={})).exit_code == 0
    assert lab.night(write=rack_of(a=SLOW, b=SLOW, c=DEAD, new={})).exit_code == 2
    assert ": failure on c; regression on a\n" in lab.told[0]
    assert lab.result(board="c").errors == ["it does not answer"]
    assert last_good(lab) == {"a": 0, "b": 1, "c": 0, "new": 1}

    assert "incomplete on c" in lab.call("--pin", "latest").output
    assert lab.call("--accept", "latest").exit_code == 0
    assert last_good(lab) == {"a": 1, "b": 1, "c": 0, "new": 1}
    assert lab.night(write=rack_of(a=SLOW, b=SLOW, c={})).exit_code == 0


def test_a_racks_run_is_pinned_for_the_chosen_boards(lab):
    lab.night(write=rack_of(a=SLOW, b=SLOW))
    release = rack_of(a={}, b={})(lab.path / "results")
    assert lab.call("--pin", str(release), "--board", "b").exit_code == 0
    lab.night(write=rack_of(a=SLOW, b=SLOW))
    assert ": regression on b\n" in lab.told[0]


def test_the_report_of_a_pruned_rack_run_is_not_replaced_by_an_emptier_one(lab):
    for _ in range(3):
        lab.night("--keep-nights", "1", write=rack_of(a={}))
    run = (lab.folder.path / lab.result(1, "a").run).parent.parent
    page = lab.path / "reports" / run.name / "index.html"
    page.parent.mkdir(parents=True)
    page.write_text("made while there were samples")
    with pytest.raises(FutexlabError, match="the samples of a are gone"):
        write_rack_report(run, lab.path / "reports", CATALOGUE)
    assert page.read_text() == "made while there were samples"


def test_a_bad_inventory_is_refused_before_it_is_scheduled(lab):
    (lab.path / "lab.ini").write_text("a ansible_host=127.0.0.1 futexlab_board=toaster\n")
    outcome = lab.call("--schedule", "02:00", "--target", "rack", "--inventory", "lab.ini")
    assert outcome.exit_code == 2 and "a: unknown board type 'toaster'" in outcome.output
    assert "go together" in lab.call("--schedule", "02:00", "--target", "rack").output
    assert not lab.folder.path.exists()
