"""A short plan that tries a rack's board, and what its outcome says about that board."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from futexlab.model.plan import Plan, Task
from futexlab.results.manifest import Conditions
from futexlab.results.records import FinishedJob
from futexlab.targets.outcome import Outcome
from futexlab.targets.rack.conditions import CLOCK_NOISE, counted_and_nominal
from futexlab.targets.rack.inventory import Settings

Status = Literal["ok", "warning", "FAILED", "not checked"]

_LOAD_SECONDS = 30
_EMULATED_LOAD_SECONDS = 1
# A Raspberry Pi throttles from 80 °C, and half a minute of load does not warm it up fully.
_WARM_CELSIUS = 70
_SLEEP, _LOAD, _DISK = "sleep", "load", "disk"


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    detail: str = ""
    remedy: str = ""


def checkup_plan(settings: Settings) -> Plan:
    board = settings.description
    load = _EMULATED_LOAD_SECONDS if board.qemu else _LOAD_SECONDS
    each_cpu = f"for cpu in $(seq 0 {board.cpus - 1}); do taskset -c $cpu"
    scripts = {
        _SLEEP: f"{each_cpu} sleep 0.1 || exit; done",
        # The runner ends what is left of a job.
        _LOAD: f"{each_cpu} sh -c 'while :; do :; done' & done; sleep {load}",
    }
    if settings.disk:
        scripts[_DISK] = '[ -b "$FUTEXLAB_DISK" ] && head -c 512 "$FUTEXLAB_DISK" >/dev/null'
    return Plan(tuple(Task(("sh", "-c", text), load, part=part) for part, text in scripts.items()))


def judge(settings: Settings, outcome: Outcome) -> list[Finding]:
    jobs = {job.part: job for job in outcome.jobs}
    conditions = outcome.conditions or Conditions()
    findings = [
        _counter(jobs[_SLEEP]),
        _clock(
            settings, jobs[_SLEEP], outcome.facts.get("clocksource", "not available"), conditions
        ),
        _tuning(outcome.facts),
        _temperature(conditions),
    ]
    findings += [_disk(settings, jobs[_DISK])] if settings.disk else []
    told = {f"{part}: {job.reason}" for part, job in jobs.items() if part != _LOAD}
    if errors := [error for error in outcome.errors if error not in told]:
        remedy = "See its console log. A weak power supply shows under load."
        findings.append(Finding("load", "FAILED", "; ".join(errors), remedy))
    return findings


def _mhz(khz: int) -> str:
    return f"{khz / 1000:,.0f} MHz"


def _counter(job: FinishedJob) -> Finding:
    rates = [cpu.counter_khz for cpu in job.cpus if cpu.counter_khz is not None]
    if not rates:
        remedy = "Build its image anew with `make image`, and give it no rtfutex.user_counter=0."
        return Finding("counter", "FAILED", "the runner could not read it", remedy)
    if stuck := [str(cpu.number) for cpu in job.cpus if not cpu.counter_khz]:
        remedy = (
            "Some ARM chips count only while their debug unit has its clock, and firmware may "
            "forbid counting. Boot the card that `futexlab rack card` writes, with its boot loader."
        )
        return Finding("counter", "FAILED", f"it stands still on CPU {', '.join(stuck)}", remedy)
    return Finding("counter", "ok", f"it advances on every CPU, at {_mhz(min(rates))}")


def _clock(settings: Settings, job: FinishedJob, source: str, conditions: Conditions) -> Finding:
    if "jiffies" in source or source == "not available":
        remedy = "Add the driver of its timer to its fragment in kernel-configs/."
        return Finding("clock", "FAILED", f"its clock source is {source}", remedy)
    if job.status != "ok" and all(cpu.counter_khz != 0 for cpu in job.cpus):
        remedy = "Look for its timers in /proc/interrupts: each must count on its own CPU."
        return Finding("clock", "FAILED", f"a sleep on each CPU failed: {job.reason}", remedy)
    pairs = counted_and_nominal(job.cpus)
    for counted, nominal in pairs:
        if abs(counted / nominal - 1) > CLOCK_NOISE:
            detail = f"by {source}, a CPU runs at {_mhz(counted)} instead of {_mhz(nominal)}"
            remedy = (
                "Its firmware slows it down, or its timer has another rate than Linux was told. "
                "Check its power supply and cooling, and the clock settings of its boot loader."
            )
            return Finding("clock", "FAILED", detail, remedy)
    if pairs:
        return Finding("clock", "ok", f"by {source}, its CPUs run at their {_mhz(pairs[0][1])}")
    is_pc = any(cpu.constant_rate for cpu in job.cpus)
    if settings.description.qemu or (is_pc and conditions.throttled is not None):
        return Finding("clock", "ok", f"{source} wakes every CPU")
    if is_pc and conditions.min_cpu_khz:
        remedy = "Turn turbo and power limits off in its firmware, and check its supply."
        detail = f"a CPU runs at {_mhz(conditions.min_cpu_khz)}, below its highest rate"
        return Finding("clock", "warning", detail, remedy)
    remedy = "Add its cpufreq driver to its kernel, or throttling may go unnoticed."
    return Finding("clock", "warning", "the rate of its CPUs could not be compared", remedy)


def _tuning(facts: dict[str, str]) -> Finding:
    spare = "spare" if facts["irq_cpus_spare"] == "yes" else "not spare: they are counted"
    detail = f"governor {facts['governor']}; interrupts on CPU {facts['irq_cpus']} ({spare})"
    return Finding("tuning", "ok", detail)


def _temperature(conditions: Conditions) -> Finding:
    celsius = conditions.max_celsius
    heat = "it has no sensor" if celsius is None else f"{celsius:.0f} °C under load"
    remedy = "Give it a heat sink or a fan, and its maker's power supply."
    if conditions.throttled:
        slowed = f" to {_mhz(conditions.min_cpu_khz)}" if conditions.min_cpu_khz else ""
        return Finding("temperature", "FAILED", f"it was throttled{slowed}; {heat}", remedy)
    if celsius is None:
        return Finding("temperature", "not checked", heat)
    if celsius >= _WARM_CELSIUS:
        return Finding("temperature", "warning", f"{heat}; a night will make it hotter", remedy)
    return Finding("temperature", "ok", heat)


def _disk(settings: Settings, job: FinishedJob) -> Finding:
    if job.status == "ok":
        return Finding("disk", "ok", f"{settings.disk} can be read")
    remedy = "Its kernel needs that disk's driver. /proc/partitions lists the disks that it has."
    return Finding("disk", "FAILED", f"{settings.disk} cannot be read", remedy)
