"""What a board's readings say about throttling."""

import pytest

from futexlab.results.records import Cpu
from futexlab.targets.rack.conditions import conditions_of

COOLING = "/sys/class/thermal/cooling_device0"
POLICIES = "/sys/devices/system/cpu/cpufreq/policy"
THROTTLE = "/sys/devices/system/cpu/cpu0/thermal_throttle"
ARM = [Cpu(0, counter_khz=1_499_200, nominal_khz=1_500_000)]
PC = [Cpu(0, counter_khz=2_400_000, constant_rate=1)]
FULL = f"{POLICIES}0/scaling_max_freq 3400000 ;"
STEADY = f"{POLICIES}0/scaling_cur_freq 1500000 ;" * 2


@pytest.mark.parametrize(
    ("readings", "cpus", "throttled"),
    [
        ("", [], None),
        (f"{COOLING}/cur_state 3 pwm-fan;", PC, None),
        (f"{COOLING}/cur_state 3 pwm-fan;", ARM, False),
        (f"{COOLING}/stats/total_trans 4 cpufreq-cpu0;" * 2, ARM, False),
        ("".join(f"{COOLING}/stats/total_trans {n} cpufreq-cpu0;" for n in (4, 6)), ARM, True),
        ("/sys/class/hwmon/hwmon1/in0_lcrit_alarm 1 ;", [], True),
        (f"{POLICIES}0/scaling_cur_freq 900 ;{POLICIES}4/scaling_cur_freq 1500 ;" * 2, ARM, False),
        (f"{POLICIES}0/scaling_cur_freq 1500 ;{POLICIES}0/scaling_cur_freq 900 ;", ARM, True),
        (
            f"{POLICIES}0/scaling_cur_freq 3400012 ;{POLICIES}0/scaling_cur_freq 3392871 ;" + FULL,
            PC,
            False,
        ),
        (f"{POLICIES}0/scaling_cur_freq 3400012 ;{POLICIES}0/scaling_cur_freq 3300004 ;", PC, True),
        (
            f"{THROTTLE}/core_throttle_count 7 ;{POLICIES}0/scaling_cur_freq 3400000 ;" * 2 + FULL,
            PC,
            False,
        ),
        (
            f"{THROTTLE}/core_throttle_count 7 ;{POLICIES}0/scaling_cur_freq 800000 ;" * 2 + FULL,
            PC,
            None,
        ),
        ("".join(f"{THROTTLE}/package_throttle_count {n} ;" for n in (7, 8)), PC, True),
        # Linux believes in 1.5 GHz throughout.
        (STEADY, [Cpu(0, counter_khz=1_000_000, nominal_khz=1_500_000)], True),
        (STEADY, [], None),
        (STEADY, [Cpu(0, nominal_khz=1_500_000)], None),
        # Without cpufreq only a change shows. Unlike cores are no change.
        ("", [Cpu(0, counter_khz=1_500_000), Cpu(0, counter_khz=1_000_000)], True),
        ("", [Cpu(0, counter_khz=1_500_000), Cpu(4, counter_khz=1_000_000)], None),
    ],
)
def test_throttling(readings, cpus, throttled):
    assert conditions_of(readings, 0, cpus).throttled is throttled


def test_an_amd_cpus_temperature_is_in_no_thermal_zone():
    readings = "/sys/class/thermal/thermal_zone0/temp 20000 acpitz;"
    readings += "/sys/class/hwmon/hwmon1/temp1_input 61250 ;"
    assert conditions_of(readings, 0).max_celsius == 61.25


def test_interrupts_add_up_and_uncounted_ones_are_not_zero():
    cpus = [Cpu(0, interrupts=0), Cpu(1, interrupts=2), Cpu(0, interrupts=0), Cpu(1, interrupts=5)]
    assert conditions_of("", 0, cpus).interrupts == {0: 0, 1: 7}
    assert conditions_of("", 0, ARM).interrupts is None
