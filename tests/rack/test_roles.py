"""The roles, in playbooks that are run by hand."""

import json

import pytest
import yaml

from futexlab.model.plan import Plan, Task
from futexlab.results.bundle import Bundle
from futexlab.results.records import Samples
from futexlab.targets.rack.conditions import conditions_of
from tests.pipeline.demo.experiments.demo import RECORDS, emit, samples
from tests.rack.helpers import inventory, on, roles, wait_until

pytestmark = pytest.mark.usefixtures("leased_by_hand")


@pytest.fixture
def hosts(rack, tmp_path):
    more = {"futexlab_output": str(tmp_path / "out")}
    return inventory(rack, tmp_path / "hosts.yml", {"board-1": more})


def plan(folder, name, *scripts):
    path = folder / f"{name}.plan"
    path.write_bytes(Plan(tuple(Task(("sh", "-c", s), 200) for s in scripts)).render({}))
    return path


def collected(folder, name):
    bundle = Bundle(folder / "out" / f"{name}.flr")
    jobs = list(bundle)
    assert not bundle.damage and [job.reason for job in jobs if job.status != "ok"] == []
    return jobs, json.loads((folder / "out" / f"{name}.json").read_text())


def conditions(folder, name):
    jobs, facts = collected(folder, name)
    return conditions_of(facts["conditions"], 0, [cpu for job in jobs for cpu in job.cpus])


def test_a_lease_excludes_others_until_it_has_expired(rack, hosts):
    assert roles(hosts, "lease", futexlab_lease_id="a", futexlab_lease_holder="Ada's run")[0] == 0
    status, output = roles(hosts, "lease", futexlab_lease_id="b")
    assert status and "it is leased to Ada's run, for" in output

    assert roles(hosts, "lease", futexlab_lease_id="a", futexlab_lease_seconds=1)[0] == 0
    age = "echo $(($(cut -d. -f1 /proc/uptime) - $(cat /etc/futexlab/lease.renewed)))"
    wait_until(lambda: int(on(rack, "board-1", age)) >= 1)
    assert roles(hosts, "lease", futexlab_lease_id="b", futexlab_lease_holder="Bo's run")[0] == 0
    status, output = roles(hosts, "tune", futexlab_lease_id="a")
    assert status and "it is leased to Bo's run" in output


def test_measuring_is_silent_survives_a_dropped_connection_and_bounds_its_memory(hosts, tmp_path):
    packets = "$(cat /sys/class/net/eth0/statistics/[rt]x_packets)"
    silence = f'until before={packets}; sleep 4; [ "$before" = "{packets}" ]; do :; done'
    # Every dropbear but the first serves a connection.
    drop = "kill -9 $(pidof dropbear | tr ' ' '\\n' | grep -vx $(cat /var/run/dropbear.pid))"
    piece = emit(samples(*range(250)), to="piece")
    many = f"[ -e piece ] || {piece}; for _ in $(seq 40); do cat piece; done >>{RECORDS}"
    bounded = f"[ $(stat -c %s ../records) -lt 70000 ] && {{ {many}; }}"
    plans = [
        plan(tmp_path, "quiet", silence),
        plan(tmp_path, "dropped", emit(samples(1)), drop, emit(samples(2))),
        plan(tmp_path, "long", *[bounded] * 5),
    ]
    status, output = roles(hosts, "lease", "measure", futexlab_plans=plans, futexlab_buffer_kib=64)
    assert status == 0, output

    def values(name):
        jobs, _ = collected(tmp_path, name)
        return [value for job in jobs for s in job.of_kind(Samples) for value in s.values]

    assert collected(tmp_path, "quiet")[1]["logins"] == "0"
    assert values("dropped") == [1, 2]
    assert values("long") == [*range(250)] * 200


def test_tuning_is_read_back_and_temperature_is_recorded(rack, hosts, tmp_path):
    """An emulated board has no idle states, turbo or sensors, so it gets plain files instead."""
    cpus, thermal = "/sys/devices/system/cpu", "/sys/class/thermal"
    cpu = f"{cpus}/cpu1"
    on(
        rack,
        "board-1",
        f"mount -t tmpfs none {cpus} && mkdir {cpus}/intel_pstate && echo 0-3 >{cpus}/online && "
        f"echo 0 >{cpus}/intel_pstate/no_turbo && mount -t tmpfs none /sys/class && "
        f"mkdir -p {cpu}/cpuidle/state1 {thermal}/thermal_zone0 {thermal}/cooling_device0 && "
        f"echo 0 >{cpu}/cpuidle/state1/disable && cd {thermal} && "
        "echo 41000 >thermal_zone0/temp && "
        "echo 0 >cooling_device0/cur_state && echo cpufreq-cpu0 >cooling_device0/type",
    )
    try:
        heat = f"cd {thermal}; echo 85500 >thermal_zone0/temp; echo 2 >cooling_device0/cur_state"
        # The emulated counter runs at 1 GHz, as a Raspberry Pi 4 does that Linux set to 1.5.
        believe = f"mkdir -p {cpu}/cpufreq; echo %d >{cpu}/cpufreq/scaling_cur_freq"
        plans = [
            plan(tmp_path, "cool", believe % 1_000_000, "true"),
            plan(tmp_path, "slowed", believe % 1_500_000),
            plan(tmp_path, "hot", believe % 1_000_000, heat),
        ]
        status, output = roles(
            hosts, "lease", "tune", "measure", futexlab_plans=plans, futexlab_irq_cpus="1,2"
        )
        assert status == 0, output
        tuning = json.loads((tmp_path / "out" / "tuning.json").read_text())
        assert (tuning["deep_idle_states_disabled"], tuning["irq_cpus"]) == ("1", "1-2")
        assert (tuning["intel_no_turbo"], tuning["cpufreq_boost"]) == ("1", "not available")
        irq = "$(awk -F: '/virtio/ { print $1 + 0; exit }' /proc/interrupts)"
        assert on(rack, "board-1", f"cat /proc/irq/{irq}/smp_affinity_list") == "1-2"
        seen = [conditions(tmp_path, name) for name in ("cool", "slowed", "hot")]
        assert [(c.max_celsius, c.throttled) for c in seen] == [
            (41, False),
            (41, True),
            (85.5, True),
        ]
        assert seen[1].min_cpu_khz == pytest.approx(1_000_000, rel=0.001)

        on(rack, "board-1", f"ln -sf /dev/null {cpu}/cpuidle/state1/disable")
        status, output = roles(hosts, "tune")
        assert status and "state1/disable was set to 1, but reads nothing" in output
    finally:
        on(rack, "board-1", f"umount -l {cpus} /sys/class")


def test_a_timer_keeps_its_cpu_and_the_devices_interrupts_are_counted(rack, hosts, tmp_path):
    """The random number generator's interrupt stands in for a BeagleBoard-X15's timer."""
    rng = "$(basename /sys/bus/virtio/drivers/virtio_rng/virtio*)"
    irq = on(rack, "board-1", f'awk -F: "/{rng}/ {{ print \\$1 + 0 }}" /proc/interrupts')
    affinity, name = f"/proc/irq/{irq}/smp_affinity_list", f"/sys/kernel/irq/{irq}/actions"
    on(
        rack,
        "board-1",
        f"echo percpu-dmtimer >/tmp/name; mount --bind /tmp/name {name}; echo 0 >{affinity}",
    )
    disk = yaml.safe_load(hosts.read_text())
    disk = (disk["all"]["vars"] | disk["all"]["hosts"]["board-1"]).get("futexlab_disk", "/dev/vda")
    read = f"for _ in $(seq 20); do head -c 512 {disk} >/dev/null; done"
    ticks = "for _ in $(seq 20); do head -c 512 /dev/hwrng >/dev/null; done"
    plans = [plan(tmp_path, "busy", read), plan(tmp_path, "ticking", ticks)]

    def tuned(**settings):
        status, output = roles(hosts, "lease", "tune", "measure", futexlab_plans=plans, **settings)
        assert status == 0, output
        return json.loads((tmp_path / "out" / "tuning.json").read_text())

    try:
        tuning = tuned()
        assert on(rack, "board-1", f"cat {affinity}") == "0" and irq in tuning["timer_irqs"].split()
        assert (tuning["irq_cpus"], tuning["irq_cpus_spare"]) == ("3", "no")
        assert tuning["ethernet_ports_threaded"] == "eth0"
        thread = "$(dirname $(grep -l ^napi/ /proc/[0-9]*/comm | head -n 1))/status"
        assert on(rack, "board-1", f"grep Cpus_allowed_list {thread}").split()[1] == "3"
        busy, ticking = (conditions(tmp_path, name).interrupts for name in ("busy", "ticking"))
        assert busy[3] >= 20 and [busy[cpu] for cpu in range(3)] == [0, 0, 0]
        assert ticking[0] == 0 and ticking[3] < 20
    finally:
        on(rack, "board-1", f"umount {name}")

    tuning = tuned(futexlab_cpus=3)
    assert on(rack, "board-1", f"cat {affinity}") == "3"
    assert (tuning["irq_cpus"], tuning["irq_cpus_spare"]) == ("3", "yes")
    assert conditions(tmp_path, "busy").interrupts == {0: 0, 1: 0, 2: 0}
    on(rack, "board-1", "rm /tmp/futexlab.tuned")
