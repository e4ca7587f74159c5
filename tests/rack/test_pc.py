"""An emulated PC in the virtual rack: as itself, and in the place of a real one."""

import json
import shutil

import pytest

from futexlab.builder.cache import Cache
from futexlab.builder.remote import for_rack
from futexlab.targets.rack.virtual import VirtualRack
from tests.catalogue import CATALOGUE
from tests.pipeline.command import run_eval, sample_counts
from tests.rack.helpers import boot_id, inventory, on, only_run, roles, run

pytestmark = pytest.mark.exhaustive
EMULATED = CATALOGUE.boards["qemu-x86_64"]
CLOCK_RATES = EMULATED.architecture.emulation.counting
PC = "board-1"


@pytest.fixture
def rack(board, tmp_path):
    board(EMULATED.name)
    with VirtualRack.up(CATALOGUE, tmp_path / "rack", 1, 0, EMULATED.name) as rack:
        yield rack


def rebuild(rack, smp, *first_devices):
    """Gives the PC other CPUs, and devices that it finds before its own."""
    file = rack.emulator(PC).folder / "command"
    qemu, *options = file.read_text().split("\0")
    options[options.index("-smp") + 1] = smp
    file.write_text("\0".join([qemu, *first_devices, *options]))
    rack.power(PC, "cycle")
    rack.wait_for(PC)


def test_an_emulated_pc_joins_by_kexec_and_measures(rack, tmp_path):
    before = boot_id(rack, PC)
    status, output = run_eval(
        tmp_path,
        *("--target=rack", f"--inventory={rack.inventory}", "--profile=smoke"),
        *("--experiments=building-blocks", "--variants=futex"),
    )
    assert status == 0, output
    folder = only_run(tmp_path).board(PC)
    manifest = folder.manifest()
    assert manifest.complete and manifest.unit == "instructions"
    assert sample_counts(folder)["building-blocks"] > 0
    assert {check.outcome for check in manifest.checks} - {"skipped"} == {"passed"}
    assert {boot.boot_id for boot in manifest.boots} == {boot_id(rack, PC)} != {before}
    expected = {"deploy": "kexec", "machine": "x86_64", "clocksource": "tsc", "irq_cpus": "3"}
    assert manifest.setup.items() >= expected.items()
    assert set(CLOCK_RATES) <= set(manifest.setup["cmdline"].split())
    assert folder.console_log.read_text().count("Run /init") == 1


def test_a_pc_is_measured_on_as_many_cpus_as_asked_through_the_port_with_the_cable(
    rack, board, tmp_path
):
    """It has sockets for CPUs that are not there, and its first port leads nowhere."""
    unplugged = "-netdev", "hubport,id=none,hubid=0", "-device", "virtio-net-pci,netdev=none"
    rebuild(rack, "3,maxcpus=8", *unplugged)
    built = for_rack(Cache.default(), board(EMULATED.name).image, EMULATED)
    image = shutil.copytree(built.folder, tmp_path / "image")
    manifest = json.loads((image / "manifest.json").read_text())
    (image / "manifest.json").write_text(json.dumps(manifest | {"board": "pc-x86_64"}))
    settings = {
        "futexlab_board": "pc-x86_64",
        "futexlab_image": str(image),
        "futexlab_cpus": 2,
        "futexlab_kernel_arguments": " ".join(CLOCK_RATES),
    }
    status, output = run(tmp_path, inventory(rack, tmp_path / "hosts.yml", {PC: settings}))
    assert status == 0, output
    folder = only_run(tmp_path).board(PC)
    manifest = folder.manifest()
    assert sample_counts(folder) == {"demo": 3}
    assert (manifest.board.cpus, manifest.unit) == (2, "cycles")
    expected = {"cpus_online": "0-2", "irq_cpus": "2", "irq_cpus_spare": "yes"}
    expected |= {"cpus": "2", "ethernet_ports": "eth1"}
    assert manifest.setup.items() >= expected.items()
    assert "Nehalem" in manifest.setup["cpu_model"]
    assert len(on(rack, PC, "pidof udhcpc").split()) == 1


def test_missing_cpus_and_shared_cores_are_refused(rack, tmp_path):
    rebuild(rack, "2,threads=2")
    settings = {"futexlab_board": "pc-x86_64", "futexlab_output": str(tmp_path / "out")}
    hosts = inventory(rack, tmp_path / "hosts.yml", {PC: settings})
    status, output = roles(hosts, "lease", "tune")
    assert status and "it has 2 CPUs instead of 4. Set futexlab_cpus" in output
    status, output = roles(hosts, "tune", futexlab_cpus=2)
    assert status and "its CPUs 0-1 share a core" in output
    status, output = roles(hosts, "tune", futexlab_cpus=1)
    assert status == 0 and on(rack, PC, "cat /sys/devices/system/cpu/online") == "0", output
    assert (
        json.loads((tmp_path / "out" / "tuning.json").read_text())["fair_server_runtime_ns"] == "0"
    )


def test_a_pc_without_a_further_core_has_no_spare(rack, tmp_path):
    rebuild(rack, "2,maxcpus=8")
    settings = {"futexlab_board": "pc-x86_64", "futexlab_output": str(tmp_path / "out")}
    hosts = inventory(rack, tmp_path / "hosts.yml", {PC: settings})
    status, output = roles(hosts, "lease", "tune", futexlab_cpus=2)
    assert status == 0, output
    tuning = json.loads((tmp_path / "out" / "tuning.json").read_text())
    assert (tuning["irq_cpus"], tuning["irq_cpus_spare"]) == ("1", "no")
