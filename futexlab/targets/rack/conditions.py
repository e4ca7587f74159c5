"""Temperature, throttling and interrupts, from what a board read before and after each job."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from futexlab.results.manifest import Conditions
from futexlab.results.records import Cpu

_READING = re.compile(r"(\S+/(\w+)) (-?\d+) ?(.*)")
# The thermal framework's cooling devices also include fans, which slow nothing down.
_SLOWS_CPUS = re.compile("cpufreq|idle|processor", re.IGNORECASE)
_COUNTERS = ("total_trans", "core_throttle_count", "package_throttle_count")
# A clock that is measured never reads the same twice. A step down is larger.
CLOCK_NOISE = 0.02


def conditions_of(readings: str, logins: int, cpus: Sequence[Cpu] = ()) -> Conditions:
    """``readings`` has "PATH VALUE TYPE;" for each, in the order in which they were taken."""
    series: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for found in filter(None, map(_READING.fullmatch, readings.split(";"))):
        path, name, value, kind = found.groups()
        if "cooling_device" not in path or _SLOWS_CPUS.search(kind):
            series[name][path].append(int(value))

    def every(name: str) -> list[int]:
        return [value for values in series[name].values() for value in values]

    rates, pairs = _counter_rates(cpus).values(), counted_and_nominal(cpus)
    slow = [pair[0] for pair in pairs if _falls_short(pair)]
    signs = [
        *(state > 0 for state in every("cur_state")),
        # It may have come and gone within a job.
        *(counts[-1] > counts[0] for name in _COUNTERS for counts in series[name].values()),
        # A Raspberry Pi's firmware slows it down when its supply is low.
        *(alarm > 0 for alarm in every("in0_lcrit_alarm")),
        *map(_varies, series["scaling_cur_freq"].values()),
        *map(_varies, rates),
        bool(slow),
    ]
    # Firmware may throttle an ARM CPU throughout, and Linux's own readings would not show it.
    is_pc = any(cpu.constant_rate for cpu in cpus)
    # A PC that stays below its highest rate may be held there, or only have its turbo off.
    policies = zip(
        series["scaling_cur_freq"].values(), series["scaling_max_freq"].values(), strict=False
    )
    at_full_rate = [not _falls_short((min(found), max(most))) for found, most in policies]
    linux_knows = is_pc and bool(at_full_rate) and all(at_full_rate)
    millidegrees = every("temp") + every("temp1_input")
    interrupts: Counter[int] = Counter()
    for cpu in cpus:
        if cpu.interrupts is not None:
            interrupts[cpu.number] += cpu.interrupts
    return Conditions(
        max_celsius=max(millidegrees) / 1000 if millidegrees else None,
        min_cpu_khz=min(every("scaling_cur_freq") + slow, default=None),
        min_counter_khz=min(map(min, rates), default=None),
        throttled=any(signs) or (False if pairs or linux_knows else None),
        interrupts=dict(interrupts) or None,
        logins=logins,
    )


def counted_and_nominal(cpus: Sequence[Cpu]) -> list[tuple[int, int]]:
    """The counter's rate and the one that it should have, in kHz, where both are known."""
    return [(c.counter_khz, c.nominal_khz) for c in cpus if c.counter_khz and c.nominal_khz]


def _counter_rates(cpus: Sequence[Cpu]) -> dict[int, list[int]]:
    rates = defaultdict(list)
    for cpu in cpus:
        if cpu.counter_khz is not None:
            rates[cpu.number].append(cpu.counter_khz)
    return rates


def _varies(khz: Sequence[int]) -> bool:
    return _falls_short((min(khz), max(khz)))


def _falls_short(rates: tuple[int, int]) -> bool:
    found, expected = rates
    return found < (1 - CLOCK_NOISE) * expected
