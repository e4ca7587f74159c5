"""Whole runs on the virtual rack, with real Ansible, SSH, kexec and U-Boot."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
import yaml

from futexlab.targets.rack.identity import new_identity
from futexlab.targets.rack.virtual import VirtualRack
from tests.catalogue import CATALOGUE
from tests.pipeline.command import finish, run_eval, sample_counts
from tests.rack.helpers import boot_id, inventory, on, only_run, run, start_playbook


def futexlab(folder, *arguments):
    command = [sys.executable, "-m", "futexlab", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def medians(folder, rack_run, experiment):
    with (folder / "reports" / rack_run.name / experiment / "p50.csv").open() as file:
        return list(csv.DictReader(file))


def test_both_methods_boot_the_default_image_and_one_report_compares_the_boards(rack, tmp_path):
    methods = {"board-1": "kexec", "board-3": "netboot"}
    before = {name: boot_id(rack, name) for name in methods}
    hosts = inventory(rack, tmp_path / "hosts.yml", {n: {} for n in rack.names}, futexlab_image="")
    status, output = run_eval(
        tmp_path,
        *("--target=rack", f"--inventory={hosts}", "--limit=board-1,board-3", "--profile=smoke"),
        *("--experiments=building-blocks", "--variants=futex", "--repeats=2"),
    )
    assert status == 0, output
    done = only_run(tmp_path)
    assert (tmp_path / "results" / "latest").resolve() == done.path
    assert list(done.manifest().boards) == list(methods)

    for name, method in methods.items():
        folder = done.board(name)
        manifest = folder.manifest()
        assert manifest.complete and manifest.unit == "instructions"
        assert {check.outcome for check in manifest.checks} - {"skipped"} == {"passed"}
        first, second = (boot.boot_id for boot in manifest.boots)
        assert len({before[name], first, second}) == 3 and second == boot_id(rack, name)
        assert manifest.versions["build_id"] == on(rack, name, "cat /etc/futexlab/build-id")
        tuned = {"rt_runtime_us": "-1", "fair_server_runtime_ns": "0", "irq_cpus": "3"}
        assert manifest.setup.items() >= (tuned | {"deploy": method}).items()
        assert manifest.boots[0].conditions.max_celsius is None
        console = folder.console_log.read_text()
        assert "Run /init" in console and "fl-runner: start fl-building-blocks" in console
        assert ("Filename 'futexlab/" in console) == (method == "netboot")
        assert on(rack, name, "ls /etc/futexlab/lease /tmp/futexlab 2>/dev/null; true") == ""
        assert on(rack, name, "cat /sys/block/vda/stat").split()[4] == "0", "it wrote to its disk"
    assert [path for path in (rack.folder / "tftp").rglob("*") if path.is_file()] == []

    rows = medians(tmp_path, done, "building-blocks")
    assert rows and all(row["board-1"] and row["board-3"] for row in rows)
    page = tmp_path / "reports" / done.name / "index.html"
    assert "not green" not in page.read_text()
    assert page.with_name("boards").joinpath("board-3", "index.html").is_file()

    sides = [done.board(name).path for name in methods]
    compared = futexlab(tmp_path, "compare", "--json", "--no-report", *sides)
    assert json.loads(compared.stdout)["comparisons"], compared.stderr
    pooled = futexlab(tmp_path, "summary", done.path)
    assert pooled.returncode == 1 and f"one of its boards: {sides[0]}" in pooled.stderr


@pytest.fixture
def own_image(rack, tmp_path):
    """A copy of the image that the boards have on their cards."""
    original = yaml.safe_load(rack.inventory.read_text())["all"]["vars"]["futexlab_image"]
    return shutil.copytree(original, tmp_path / "image")


def test_a_board_that_boots_the_wrong_image_measures_nothing(rack, own_image, tmp_path):
    """board-1 gets an image with a false manifest. U-Boot finds none, and boots the card."""
    manifest = json.loads((own_image / "manifest.json").read_text())
    (own_image / "manifest.json").write_text(json.dumps(manifest | {"build_id": "0123abcd"}))
    hosts = {
        "board-1": {"futexlab_image": str(own_image)},
        "board-3": {"futexlab_mac": "52:54:00:00:00:ff", "futexlab_retries": 0},
    }
    status, output = run(tmp_path, inventory(rack, tmp_path / "hosts.yml", hosts))
    assert status == 1
    assert (
        f"board-1: it runs the wrong image: build {manifest['build_id']} instead of 0123" in output
    )
    boards = only_run(tmp_path).manifest().boards
    assert "wrong image: its own" in boards["board-3"].error
    assert "as 52:54:00:00:00:03, but the image was offered to 52:54:00:00:00:ff" in output
    assert all(only_run(tmp_path).board(name).manifest().boots == [] for name in hosts)
    assert not (tmp_path / "results" / "latest").exists()


def test_by_hand_a_damaged_image_is_not_booted(rack, own_image, leased_by_hand, tmp_path):
    (own_image / "kernel").write_bytes(b"not the kernel")
    before = boot_id(rack, "board-1")
    hosts = inventory(rack, tmp_path / "hosts.yml", {"board-1": {"futexlab_image": str(own_image)}})
    status, output = finish(start_playbook("deploy.yml", hosts, futexlab_output=tmp_path))
    assert status and "the kernel that it received does not match its checksum" in output
    assert boot_id(rack, "board-1") == before


def test_a_board_with_another_host_key_is_left_alone(rack, tmp_path):
    port = rack.emulator("board-1").folder.joinpath("port").read_text()
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {new_identity().public_key}\n")
    options = f"-F/dev/null -oStrictHostKeyChecking=no -oUserKnownHostsFile={tmp_path}/known"
    hosts = inventory(
        rack, tmp_path / "hosts.yml", {"board-1": {}}, ansible_ssh_common_args=options
    )
    before = boot_id(rack, "board-1")
    status, output = run(tmp_path, hosts, ANSIBLE_HOST_KEY_CHECKING="false")
    assert status == 1 and "board-1: its host key is not the one in known_hosts" in output
    assert boot_id(rack, "board-1") == before


@pytest.mark.exhaustive
def test_eight_boards(slim_image, tmp_path):
    with VirtualRack.up(CATALOGUE, tmp_path / "rack", 4, 4, image=slim_image) as rack:
        emulators = [rack.emulator(name) for name in rack.names]
        status, output = run(tmp_path, rack.inventory, "true", "--repeats=2")
    assert status == 0, output
    assert not any(emulator.pid() for emulator in emulators)
    done = only_run(tmp_path)
    names = [f"board-{number}" for number in range(1, 9)]
    assert all(sample_counts(done.board(name)) == {"demo": 6} for name in names)
    assert len({done.board(name).manifest().boots[0].boot_id for name in names}) == 8
    (row,) = medians(tmp_path, done, "demo")
    assert [row[name] for name in names] == ["20"] * 8
