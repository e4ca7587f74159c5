"""The target `host` on a packaged kernel. Plain files stand in for its devices."""

import errno
import os
from dataclasses import replace

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.results.records import Samples
from futexlab.run.oneoff import run_plans
from futexlab.run.planning import plan_repetition
from futexlab.run.selection import select
from futexlab.targets import host_devices, open_target
from tests.catalogue import CATALOGUE


@pytest.fixture
def devices(tmp_path, monkeypatch):
    for name in ("VARIANTS", "PROBE", "USER_COUNTER"):
        monkeypatch.setattr(host_devices, name, tmp_path / name)
    monkeypatch.setattr("platform.release", lambda: "6.12.0-futexlab")
    host_devices.VARIANTS.touch()
    host_devices.PROBE.touch()
    return host_devices


def planned(experiment):
    request = Request("smoke", (experiment,))
    (selection,) = select(request, CATALOGUE.experiments, CATALOGUE.variants)
    host = open_target(CATALOGUE, "host")
    repetition = plan_repetition(selection, 0, request, host, CATALOGUE.variants)
    return host.unit(repetition.plan), {entry.reason for entry in repetition.unsupported}


def test_only_the_probes_experiments_count_cycles(devices):
    assert planned("lock-hold") == ("cycles", set())
    assert planned("building-blocks") == ("ns", set())
    devices.PROBE.unlink()
    assert planned("lock-hold")[1] == {"needs the futexlab kernel's probe"}


def test_a_closed_counter_keeps_them_from_running(devices):
    devices.USER_COUNTER.write_text("N\n")
    (reason,) = planned("lock-hold")[1]
    assert f"echo 1 > {devices.USER_COUNTER}" in reason
    devices.USER_COUNTER.write_text("Y\n")
    assert planned("lock-hold") == ("cycles", set())


@pytest.mark.parametrize(
    ("group", "advice"),
    [(1, '`sudo adduser "$USER" daemon`'), (0, "install rtfutex-access")],
)
def test_a_user_without_the_rights_is_told_how_to_get_them(devices, monkeypatch, group, advice):
    class Device(type(devices.PROBE)):
        def stat(self, **keywords):
            return os.stat_result((0, 0, 0, 0, 0, group, 0, 0, 0, 0))

    def refuse(path, *arguments, plain=os.open, **keywords):
        if isinstance(path, Device):
            raise OSError(errno.EACCES, "")
        return plain(path, *arguments, **keywords)

    for name in ("VARIANTS", "PROBE"):
        monkeypatch.setattr(devices, name, Device("/nowhere", name))
    monkeypatch.setattr(os, "open", refuse)
    host = open_target(CATALOGUE, "host")
    assert advice in host.why_no_probe
    assert advice in host.lacking_rights()
    with pytest.raises(FutexlabError, match="no permission to use /nowhere/VARIANTS") as refusal:
        host.prepare()
    assert advice in str(refusal.value)


def test_the_programs_count_in_the_unit_that_the_target_states(board):
    if board("host").board.arch != "x86_64":
        pytest.skip("a stock kernel lets programs read the cycle counter only on x86-64")
    host = board("host")
    plan = Plan((Task(("fl-building-blocks", "--variant", "prio-inherit", "--loops", "10"), 1),))
    plans = {"ns": plan, "cycles": replace(plan, probed=True)}
    for unit, result in run_plans(host, plans).items():
        assert not result.errors, result.output
        assert host.unit(plans[unit]) == unit
        assert {samples.unit for samples in result.jobs[0].of_kind(Samples)} == {unit}
