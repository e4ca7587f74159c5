"""Which playbooks touch a board that may be another's. Set answers stand in for Ansible."""

import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.plan import Plan, Task
from futexlab.targets.outcome import Boot
from futexlab.targets.rack import control
from futexlab.targets.rack.ansible import Failure, Play
from futexlab.targets.rack.driver import RackDriver
from futexlab.targets.rack.inbox import Inbox
from futexlab.targets.rack.inventory import read_inventory
from tests.catalogue import CATALOGUE

DEAD = Failure("unreachable", "it does not answer (No route to host)")
BUSY = Failure("unreachable", "it does not answer (banner exchange)", alive=True)
REFUSING = Failure("unreachable", "it does not answer (Connection refused)")
TAKEN = Failure("leased", "it is leased to Ada")
OURS = {"boot_id": "first", "was_ours": "yes"}
SWITCHED = {"power_on_command": "true", "power_off_command": "true"}


@pytest.fixture(scope="module")
def pi(tmp_path_factory):
    hosts = tmp_path_factory.mktemp("pi") / "hosts"
    given = f"futexlab_board=raspberrypi4 futexlab_tftp_folder={hosts.parent}"
    hosts.write_text(f"pi ansible_host=127.0.0.1 {given} futexlab_power_command=true\n")
    return read_inventory(hosts, CATALOGUE.boards)[0]


@pytest.fixture
def lab(pi, tmp_path, monkeypatch):
    """``lease.yml`` gets the answers in turn, and then the last again."""
    played = []

    @contextmanager
    def driver(*answers, **settings):
        left = list(answers)

        def run(playbook, limit, variables, should_stop):
            played.append(variables.get("futexlab_switch", playbook))
            answer = (left.pop(0) if left[1:] else left[0]) if playbook == "lease.yml" else {}
            if isinstance(answer, Failure):
                return Play(failures={"pi": answer})
            return Play(shown={"pi": answer}, succeeded=True)

        @contextmanager
        def ansible_for(inventory):
            yield SimpleNamespace(run=run)

        monkeypatch.setattr(control, "ansible_for", ansible_for)
        boot = Boot("demo", Plan((Task(("true",), 1),)), tmp_path / "demo.flr.zst", tmp_path)
        work = SimpleNamespace(
            folder=tmp_path, waiting=[boot], stop=threading.Event(), shares=False
        )
        work.show = work.note = lambda text: None
        inbox = Inbox(work, {})
        inbox.folder.console_log.parent.mkdir(exist_ok=True)
        own = pi.model_copy(update={"lock_folder": str(tmp_path), **settings})
        held = control.Control(own, control.Lease(tmp_path, "id", "us"), inbox.folder, work)
        with held.connected("pi", CATALOGUE.sources):
            yield RackDriver(held, tmp_path, work, inbox)

    return SimpleNamespace(driver=driver, played=played)


@pytest.mark.parametrize(
    ("answers", "settings", "cycled"),
    [
        ((DEAD, DEAD, OURS), {}, True),
        ((DEAD, TAKEN), {}, False),
        ((BUSY, DEAD), {}, False),
        ((DEAD, BUSY), {}, False),
        ((REFUSING,), {}, False),
        ((BUSY, OURS), {"exclusive": True}, True),
    ],
)
def test_at_the_start(lab, answers, settings, cycled):
    with lab.driver(*answers, **settings) as driver:
        failure = driver.control.claim()
    assert ("power.yml" in lab.played) == cycled == (failure is None)


@pytest.mark.parametrize(
    ("answer", "settings", "cycled"),
    [
        (OURS, {}, True),
        (DEAD, {}, True),
        (TAKEN, {}, False),
        (BUSY, {}, False),
        (BUSY, {"exclusive": True}, True),
    ],
)
def test_after_a_loss(lab, answer, settings, cycled):
    with lab.driver(OURS, answer, **settings) as driver:
        driver.control.claim()
        if cycled:
            assert driver.recover() == "It was power cycled"
        else:
            with pytest.raises(FutexlabError, match=r"Ada|Another controller"):
                driver.recover()
    assert ("power.yml" in lab.played) == cycled


@pytest.mark.parametrize(
    ("answer", "settings", "switched_off"),
    [
        (OURS, {}, True),
        (DEAD, {}, False),
        (BUSY, {}, False),
        (DEAD, {"exclusive": True}, True),
        (TAKEN, {"exclusive": True}, False),
    ],
)
def test_at_the_end(lab, answer, settings, switched_off):
    with lab.driver(OURS, answer, **SWITCHED, **settings) as driver:
        driver.control.claim()
    assert lab.played[0] == "on" and ("off" in lab.played) == switched_off


def test_a_board_whose_place_is_lost_is_neither_deployed_to_nor_switched_off(lab):
    def lost():
        raise FutexlabError("the place is Ada's")

    with lab.driver(OURS, **SWITCHED) as driver, pytest.raises(FutexlabError, match="Ada"):
        driver.control.require_place = lost
        driver.attempt()
    assert not {"site.yml", "off"} & {*lab.played}


@pytest.mark.parametrize(
    ("answer", "serves", "playbook"),
    [
        (OURS, "repetition 0", "measure.yml"),
        (OURS, "repetition 7", "site.yml"),
        (OURS | {"boot_id": "the card's"}, "repetition 0", "site.yml"),
        ({"boot_id": "first"}, "repetition 0", "site.yml"),
    ],
)
def test_a_resumed_run_goes_on_only_in_its_own_boot_of_that_repetition(
    lab, tmp_path, answer, serves, playbook
):
    (inbox := tmp_path / ".inbox").mkdir()
    (inbox / "serves").write_text(serves)
    for name in ("boot.json", "tuning.json"):
        (inbox / name).write_text(json.dumps({"boot_id": "first"}))
    with lab.driver(answer) as driver:
        driver.attempt()
    assert lab.played == ["lease.yml", playbook]


def test_a_switch_command_runs_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = "futexlab_power_on_command='touch on' futexlab_power_off_command='touch off'"
    (tmp_path / "hosts").write_text(f"pi ansible_host=127.0.0.1 {commands}\n")
    with control.ansible_for(tmp_path / "hosts") as ansible:
        assert ansible.run("switch.yml", variables={"futexlab_switch": "on"}).succeeded
    assert (tmp_path / "on").exists() and not (tmp_path / "off").exists()
