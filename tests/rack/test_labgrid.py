"""Places and reservations, against a real labgrid."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from futexlab.errors import FutexlabError
from futexlab.run.driving import INTERRUPTED
from futexlab.support import assets
from futexlab.targets.rack import labgrid
from futexlab.targets.rack.ansible import ansible_for
from tests.junit.reader import Junit
from tests.pipeline.command import finish, sample_counts
from tests.rack.helpers import HOLD, Holds, inventory, on, only_run, start
from tests.rack.labgrid_lab import ME, Lab, eventually
from tests.rack.labgrid_run import settings

ENV = """\
targets:
  main:
    resources:
      RemotePlace: {name: bench}
  other:
    resources:
      RemotePlace: {name: shelf-10}
options:
  coordinator_address: !template $LG_MINE
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr(labgrid, "_users_tokens", {})
    monkeypatch.setattr(labgrid, "_renew", lambda token: None)
    for name in [name for name in os.environ if name.startswith("LG_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    with Lab(tmp_path) as lab:
        lab.start_coordinator()
        lab.start_exporter()
        ours = {"PYTHONPATH": str(assets.root()), labgrid._RUN_VARIABLE: ""}
        for name, value in (lab.environment | ours).items():
            monkeypatch.setenv(name, value)
        yield lab


@pytest.fixture
def begin(lab):
    """Starts another run, as a process group of its own."""

    def run(**variables):
        process = subprocess.Popen(
            [sys.executable, "-m", "tests.rack.labgrid_run"],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield run


def hold(board=None, stop=None, show=lambda doing: None):
    return labgrid.acquired(board or settings(), stop or threading.Event(), show)


def places(*boards):
    return [board.labgrid_place for board in labgrid.with_places(list(boards))]


def end(process):
    return process.communicate(timeout=120)[0], process.returncode


def keeper_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def power_cycle(lab, **variables):
    """Why the playbook failed, if it did."""
    (lab.folder / "hosts").write_text("board futexlab_board=qemu-arm64 ansible_host=127.0.0.1\n")
    with ansible_for(lab.folder / "hosts") as ansible:
        play = ansible.run("power.yml", None, {"futexlab_labgrid_place": "bench"} | variables)
    return None if play.succeeded else play.failures["board"].message


def test_a_place_is_reserved_and_is_given_back_after_an_error(lab):
    with pytest.raises(ZeroDivisionError), hold(settings(labgrid_wait_seconds=0)):
        shown = lab.client("-p", "bench", "show")
        assert f"acquired: {ME}" in shown and "reservation: " in shown
        raise ZeroDivisionError
    assert lab.is_idle()


def test_two_runs_of_one_user_take_turns_and_a_killed_one_gives_back(lab, begin):
    first = begin()
    assert first.stdout.readline() == "held\n"
    second = begin()
    assert "behind another run of yours" in second.stdout.readline()
    os.killpg(first.pid, signal.SIGKILL)
    assert second.stdout.readline() == "held\n"
    assert end(second) == ("", 0) and lab.is_idle()


def test_the_inventory_comes_before_the_variables(lab, monkeypatch, capsys):
    assert places(settings("pi"), settings("", "b")) == ["bench", ""]
    monkeypatch.setenv("LG_PLACE", "shelf-10")
    assert places(settings("")) == ["shelf-10"] and places(settings()) == ["bench"]
    assert places(settings(""), settings("", "b")) == ["", ""]
    assert "LG_PLACE is not used" in capsys.readouterr().err


def test_one_error_names_every_board_whose_place_is_of_no_use(lab):
    wrong = {"a": "bench", "b": "pi", "c": "shelf-1", "d": "cellar", "e": "+", "f": "+GONE"}
    with pytest.raises(FutexlabError) as refusal:
        places(*(settings(place, name) for name, place in wrong.items()))
    assert str(refusal.value).splitlines()[1:] == [
        "  b: bench is the place of a too",
        "  c: there is no place shelf-1. Did you mean shelf-10?",
        "  d: labgrid says: Error: place pattern cellar matches nothing",
        "  e: the place + needs a reservation's token in LG_TOKEN",
        "  f: the reservation GONE has expired, or never existed",
    ]


def test_labgrid_is_needed_only_for_a_place(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path)})
    assert places(settings("")) == [""]
    with pytest.raises(FutexlabError, match="labgrid-client is not installed"):
        places(settings())
    (tmp_path / "labgrid-client").touch(0o755)
    with pytest.raises(FutexlabError, match="needs microcom or telnet for the console of board"):
        places(settings())


@pytest.mark.exhaustive
class TestAtLength:
    def test_it_queues_in_order_behind_other_users(self, lab, begin):
        lab.client("-p", "bench", "acquire", user="bob")
        first = begin()
        assert "queueing for its labgrid place bench behind desk/bob" in first.stdout.readline()
        second = begin(LG_USERNAME="cy")
        assert "behind desk/bob" in second.stdout.readline()
        # Longer than a reservation lasts by itself, and than the coordinator takes to notice.
        before = lab.client("reservations").count("state: waiting")
        time.sleep(80)
        after = lab.client("reservations")
        assert before == after.count("state: waiting") == 4 and "expired" not in after
        lab.client("-p", "bench", "release", user="bob")
        assert first.stdout.readline() == "held\n" and lab.holder() == ME
        assert end(first) == ("", 0)
        assert second.stdout.readline() == "held\n" and lab.holder() == "desk/cy"
        assert end(second) == ("", 0) and lab.is_idle()

    def test_the_queue_is_left_at_the_limit_and_when_the_run_ends(self, lab, begin):
        lab.client("-p", "bench", "acquire", user="bob")
        limit = r"behind desk/bob \(futexlab_labgrid_wait_seconds is 1\)"
        with pytest.raises(FutexlabError, match=limit), hold(settings(labgrid_wait_seconds=1)):
            pytest.fail("it is bob's")
        assert lab.client("reservations") == ""
        stop = threading.Event()
        queued = hold(stop=stop, show=lambda doing: "queueing" in doing and stop.set())
        with pytest.raises(FutexlabError, match=f"^{INTERRUPTED}$"), queued:
            pytest.fail("it is bob's")
        assert lab.client("reservations") == ""
        killed = begin()
        assert "queueing" in killed.stdout.readline()
        killed.kill()
        eventually(lambda: lab.client("reservations") == "", 40)
        assert lab.holder() == "desk/bob"

    @pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
    def test_a_signal_to_all_processes_frees_the_place_only_once_the_run_ends(
        self, lab, begin, how
    ):
        run = begin()
        assert run.stdout.readline() == "held\n"
        os.kill(keeper_of(run), how)
        assert run.communicate("?\n", timeout=120)[0] == "held\n"
        assert run.returncode == 0 and lab.is_idle()

    def test_a_place_that_was_acquired_by_hand_stays_and_serves_one_run(self, lab, begin):
        lab.client("-p", "bench", "acquire")
        with hold():
            second = begin()
            assert "behind another run of yours" in second.stdout.readline()
        assert second.stdout.readline() == "held\n" and end(second) == ("", 0)
        assert lab.holder() == ME and lab.client("reservations") == ""

    def test_of_runs_that_start_together_one_has_the_place(self, lab, begin):
        runs = [begin() for _ in range(3)]
        assert [run.stdout.readline() == "held\n" for run in runs].count(True) == 1
        for run in runs:
            run.kill()
        eventually(lab.is_idle, 50)

    def test_what_a_dead_machine_left_is_released_by_the_next_run(self, lab, begin):
        run = begin()
        assert run.stdout.readline() == "held\n"
        os.kill(keeper_of(run), signal.SIGKILL)
        said, status = end(run)
        assert status == 1 and "by signal 9" in said and lab.holder() == ME
        with hold():
            pass
        assert lab.holder() == "None" and "allocated" not in lab.client("reservations")

    def test_the_users_reservation_is_waited_for_and_stays(self, lab, monkeypatch):
        lab.client("-p", "bench", "acquire", user="bob")
        token = lab.client("reserve", "--shell", "board=pi").partition("=")[2].strip()
        monkeypatch.setenv("LG_TOKEN", token)
        monkeypatch.setenv("LG_PLACE", "+")
        with pytest.raises(FutexlabError, match="has no place yet"):
            places(settings("", labgrid_wait_seconds=1))
        threading.Timer(3, lab.client, ["-p", "bench", "release"], {"user": "bob"}).start()
        (board,) = labgrid.with_places([settings("")])
        with hold(board):
            assert f"reservation: {token}" in lab.client("-p", "bench", "show")
            assert lab.holder() == ME
        left = lab.client("reservations")
        assert lab.holder() == "None" and left.count("token: ") == 1 and token in left

    def test_the_users_reservation_outlasts_a_build(self, lab):
        renewed, idle = (
            lab.client("reserve", "--shell", f"name={name}").partition("=")[2].strip()
            for name in ("bench", "shelf-10")
        )
        build = f"labgrid.with_places([settings('+{renewed}')]); __import__('time').sleep(80)"
        imports = "from tests.rack.labgrid_run import labgrid, settings"
        subprocess.run([sys.executable, "-c", f"{imports}; {build}"], check=True)
        shown = lab.client("--verbose", "places")
        assert renewed in shown and idle not in shown

    def test_an_environment_file_gives_the_coordinator_and_just_one_place(self, lab, monkeypatch):
        Path("env.yml").write_text(ENV)
        monkeypatch.setenv("LG_ENV", "env.yml")
        monkeypatch.setenv("LG_STATE", "shell")
        monkeypatch.delenv("LG_COORDINATOR")
        with pytest.raises(FutexlabError, match="needs the variable 'LG_MINE'"):
            places(settings())
        monkeypatch.setenv("LG_MINE", lab.address)
        with pytest.raises(FutexlabError, match="unplugged not found in configuration file"):
            places(settings("unplugged"))
        assert places(settings("")) == ["bench"]
        with hold():
            assert (lab.holder(), lab.holder("shelf-10")) == (ME, "None")
            assert power_cycle(lab) is None and lab.switched == ["off", "on"]
        assert lab.is_idle()

    def test_a_place_whose_exporter_is_gone_is_not_waited_for(self, lab):
        with pytest.raises(FutexlabError, match="no matching remote"), hold(settings("unplugged")):
            pytest.fail("it has no resources")
        assert lab.is_idle()

    @pytest.mark.parametrize("taker", ["bob", "another run"])
    def test_a_lost_place_is_neither_power_cycled_nor_released(self, lab, begin, taker):
        places(settings())
        own = {"futexlab_power_command": "echo >>cycled"}
        with pytest.raises(FutexlabError, match="was lost during the run"), hold() as require:
            assert power_cycle(lab, **own) is None
            # A coordinator that restarts forgets who has what.
            lab.coordinator.kill()
            lab.coordinator.wait()
            lab.start_coordinator()
            lab.start_exporter()
            if taker == "bob":
                lab.client("-p", "bench", "acquire", user="bob")
            else:
                assert "held\n" in iter((other := begin()).stdout.readline, "")
            with pytest.raises(FutexlabError, match="no longer holds"):
                require()
            assert "no longer holds" in power_cycle(lab, **own)
            assert "no longer holds" in power_cycle(lab)
        assert Path("cycled").read_text() == "\n" and not lab.switched
        assert lab.holder() == ("desk/bob" if taker == "bob" else ME)
        assert taker == "bob" or end(other) == ("", 0)

    def test_a_coordinator_that_is_away_at_the_end_is_asked_again(self, lab, capsys):
        with hold():
            lab.coordinator.send_signal(signal.SIGSTOP)
        assert "bench is not given back yet" in capsys.readouterr().err
        lab.coordinator.send_signal(signal.SIGCONT)
        eventually(lambda: lab.holder() == "None")

    def test_a_board_goes_through_a_run_with_labgrids_console_and_power(self, rack, lab, tmp_path):
        lab.console = rack.emulator("board-1").console
        lab.on_switch = lambda state: rack.power("board-1", state)
        through_labgrid = {"futexlab_power_command": "", "futexlab_console_command": ""}
        board = through_labgrid | {"futexlab_reconnect_seconds": 5}
        hosts = inventory(rack, tmp_path / "hosts.yml", {"board-1": board})
        lab.client("-p", "bench", "acquire", user="bob")

        def queued(folder):
            process = start(folder, hosts, HOLD, "--junit=junit.xml", LG_PLACE="pi")
            lab.callback(process.kill)
            assert any("behind desk/bob" in line for line in process.stdout)
            return process

        stopped = queued(tmp_path / "stopped")
        stopped.send_signal(signal.SIGHUP)
        assert finish(stopped)[0] == 130 and lab.client("reservations") == ""

        holds, process = Holds(rack, "board-1"), queued(tmp_path)
        lab.client("-p", "bench", "release", user="bob")
        holds.wait_for(1, process)
        assert lab.holder() == ME and not lab.switched
        rack.power("board-1", "off")
        holds.wait_for(2, process)
        on(rack, "board-1", "touch /tmp/go")
        status, output = finish(process)

        done = only_run(tmp_path)
        (incident,) = done.manifest().boards["board-1"].incidents
        assert status == 1 and "was power cycled" in incident, output
        assert lab.switched == ["off", "on"] and lab.is_idle()
        assert sample_counts(done.board("board-1")) == {"demo": 3}
        assert done.board("board-1").console_log.read_text(errors="replace").count("now held") >= 2
        assert incident in Junit("junit.xml", status).texts["board-1.run/complete"]
