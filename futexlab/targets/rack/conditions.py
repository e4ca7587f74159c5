"""Temperature and throttling, from what a board read before and after each job."""

from __future__ import annotations

import re
from collections import defaultdict

from futexlab.results.manifest import Conditions

_READING = re.compile(r"(\S+/(\w+)) (-?\d+) ?(.*)")
# The thermal framework's cooling devices also include fans, which slow nothing down.
_SLOWS_CPUS = re.compile("cpufreq|idle|processor", re.IGNORECASE)
_COUNTERS = ("total_trans", "core_throttle_count", "package_throttle_count")
# An x86 CPU's clock is measured, and so never reads the same twice. A step down is larger.
_CLOCK_NOISE = 0.02


def conditions_of(readings: str, logins: int) -> Conditions:
    """``readings`` has "PATH VALUE TYPE;" for each, in the order in which they were taken."""
    series: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for found in filter(None, map(_READING.fullmatch, readings.split(";"))):
        path, name, value, kind = found.groups()
        if "cooling_device" not in path or _SLOWS_CPUS.search(kind):
            series[name][path].append(int(value))

    def every(name: str) -> list[int]:
        return [value for values in series[name].values() for value in values]

    signs = [
        *(state > 0 for state in every("cur_state")),
        # It may have come and gone within a job.
        *(counts[-1] > counts[0] for name in _COUNTERS for counts in series[name].values()),
        # A Raspberry Pi's firmware slows it down when its supply is low.
        *(alarm > 0 for alarm in every("in0_lcrit_alarm")),
        *(min(khz) < (1 - _CLOCK_NOISE) * max(khz) for khz in series["scaling_cur_freq"].values()),
    ]
    millidegrees = every("temp") + every("temp1_input")
    return Conditions(
        max_celsius=max(millidegrees) / 1000 if millidegrees else None,
        min_cpu_khz=min(every("scaling_cur_freq"), default=None),
        throttled=any(signs) if signs else None,
        logins=logins,
    )
