"""Network boots on the virtual rack: what they make public, and which boards are refused."""

import base64
import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from futexlab.support import assets
from futexlab.support.files import sha256_of
from futexlab.targets.rack.card import BOOT_SCRIPT, HOST_KEY, put_files
from futexlab.targets.rack.virtual import VirtualRack
from tests.catalogue import CATALOGUE
from tests.pipeline.command import finish
from tests.rack.helpers import boot_id, inventory, on, start_playbook

# It boots the card, and knows nothing of a key.
PLAIN_SCRIPT = """
setenv bootargs console=ttyAMA0
load nvme 0:1 40400000 kernel
load nvme 0:1 50000000 initramfs.cpio
booti 40400000 50000000:${filesize} ${fdtcontroladdr}
"""


def start_deploying(rack, name, folder, **settings):
    shared = {"futexlab_tftp_folder": str(rack.folder / "tftp")}
    hosts = inventory(rack, folder / "hosts.yml", {name: settings}, **shared)
    return start_playbook("deploy.yml", hosts, futexlab_output=folder)


def deploy(*arguments, **settings):
    return finish(start_deploying(*arguments, **settings))


def published(rack):
    return [path for path in (rack.folder / "tftp").rglob("*") if path.is_file()]


def holds(data, secret):
    """A packet's end may cut through one half, but not through both."""
    halves = secret[: len(secret) // 2], secret[len(secret) // 2 :]
    return any(form in data for half in halves for form in (half, half.hex().encode()))


@pytest.fixture
def capture(rack, tmp_path):
    """Every frame to and from board-3."""
    command, dump = rack.emulator("board-3").folder / "command", tmp_path / "frames.pcap"
    original = command.read_bytes()
    command.write_bytes(original + f"\0-object\0filter-dump,id=d,netdev=net,file={dump}".encode())
    rack.power("board-3", "cycle")
    command.write_bytes(original)
    rack.wait_for("board-3")
    yield dump
    on(rack, "board-3", "rm -rf /etc/futexlab/lease /tmp/futexlab")
    dump.unlink()


def test_the_host_key_stays_on_the_board(rack, capture, tmp_path):
    emulator = rack.emulator("board-3")
    stored = base64.b64decode(on(rack, "board-3", "base64 /etc/dropbear/dropbear_ed25519_host_key"))
    private = stored[-64:-32]
    assert holds(emulator.card.read_bytes(), private)

    arguments = "a=1;reset b=${ethaddr} c=\\d"
    settings = {"futexlab_kernel_arguments": arguments, "futexlab_mac": "52-54-00-00-00-03"}
    process, seen = start_deploying(rack, "board-3", tmp_path, **settings), {}
    while process.poll() is None:
        for path in published(rack):
            try:
                if (version := (path, path.stat().st_size)) not in seen:
                    seen[version] = path.read_bytes()
            except FileNotFoundError:
                continue
        time.sleep(0.05)
    status, output = finish(process)
    assert status == 0, output
    assert published(rack) == []
    # This login checks the host key.
    command_line = on(rack, "board-3", "cat /proc/cmdline")
    assert command_line.endswith(f" {arguments}")

    folder, frames = b"".join(seen.values()), capture.read_bytes()
    public = (rack.folder / "id_ed25519.pub").read_bytes().split()[1][-32:]
    assert holds(folder, public) and holds(frames, public), "the search misses what was sent"
    for data in (folder, frames, command_line.encode(), emulator.console.read_bytes()):
        assert not holds(data, private)


def require_refusal(rack, name, folder, reason):
    before = boot_id(rack, name)
    status, output = deploy(rack, name, folder, futexlab_deploy="netboot")
    assert status and reason in output and "futexlab rack card" in output
    assert '"cause": "unfit"' in output
    assert boot_id(rack, name) == before and published(rack) == []


def test_a_board_without_our_card_is_refused_before_it_reboots(rack, leased_by_hand, tmp_path):
    require_refusal(rack, "board-1", tmp_path, "it was not started by a card")


@pytest.mark.exhaustive
def test_a_folder_that_is_not_served_is_named_as_the_cause(rack, tmp_path):
    status, output = deploy(rack, "board-3", tmp_path, futexlab_tftp_folder=str(tmp_path))
    assert status and "did not get futexlab/52:54:00:00:00:03 from 10.0.2.2" in output
    assert "futexlab_tftp_folder is its root" in output


def remove_key(card, folder):
    subprocess.run(["mdel", "-i", f"{card}@@1M", f"::{HOST_KEY}"], check=True)


def replace_script(card, folder):
    (folder / "boot.cmd").write_text(PLAIN_SCRIPT)
    command = shlex.split("mkimage -A arm -T script -C none -d boot.cmd boot.scr")
    subprocess.run(command, cwd=folder, check=True)
    put_files(card, {BOOT_SCRIPT: (folder / "boot.scr").read_bytes()})


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("change", "reason"),
    [(remove_key, "its card has no host key"), (replace_script, "it was not started by a card")],
)
def test_an_unfit_card_is_remembered_through_kexec(slim_image, tmp_path, change, reason):
    with VirtualRack.up(CATALOGUE, tmp_path / "rack", 0, 1, image=slim_image) as rack:
        rack.power("board-1", "off")
        change(rack.emulator("board-1").card, tmp_path)
        rack.power("board-1", "on")
        rack.wait_for("board-1")
        require_refusal(rack, "board-1", tmp_path, reason)
        status, output = deploy(rack, "board-1", tmp_path, futexlab_deploy="kexec")
        assert status == 0, output
        require_refusal(rack, "board-1", tmp_path, reason)


@pytest.mark.exhaustive
@pytest.mark.parametrize("board_type", ["qemu-arm64", "qemu-armv7"])
def test_the_methods_follow_each_other_in_any_order(board, tmp_path, board_type):
    image = board(board_type).image.folder
    with VirtualRack.up(CATALOGUE, tmp_path / "rack", 0, 1, board_type, image) as rack:
        for method in ("kexec", "netboot", "netboot", "kexec", "kexec", "netboot"):
            status, output = deploy(rack, "board-1", tmp_path, futexlab_deploy=method)
            assert status == 0, output
            assert on(rack, "board-1", "ls /sys/block | grep -v ^ram") == "vda"


@pytest.mark.exhaustive
def test_an_images_own_u_boot_and_card_are_used(slim_image, tmp_path):
    image = shutil.copytree(slim_image, tmp_path / "image")
    shutil.copy(image / "kernel", image / "Image")
    shutil.copy(image / "initramfs.cpio", image / "rootfs.cpio")
    (tmp_path / "config").write_text('BR2_ARCH="aarch64"\n')
    subprocess.run(
        [assets.root() / "buildroot-external/board/common/post-image.sh", image, "ttyAMA0 own"],
        env={"BINARIES_DIR": image, "BUILD_DIR": tmp_path, "BR2_CONFIG": tmp_path / "config"}
        | {"PATH": f"{os.environ['PATH']}:/usr/sbin"},
        check=True,
    )
    debians = Path("/usr/lib/u-boot/qemu_arm64/u-boot.bin").read_bytes()
    (image / "u-boot.bin").write_bytes(debians.replace(b"U-Boot 20", b"Theirs 20"))
    manifest = json.loads((image / "manifest.json").read_text())
    manifest["checksums"] |= {n: sha256_of(image / n) for n in ("u-boot.bin", "sdcard.img")}
    (image / "manifest.json").write_text(json.dumps(manifest))

    with VirtualRack.up(CATALOGUE, tmp_path / "rack", 0, 1, image=image) as rack:
        assert "Theirs 20" in rack.emulator("board-1").console.read_text()
        assert on(rack, "board-1", "cat /proc/cmdline").startswith("console=ttyAMA0 own,")
        status, output = deploy(rack, "board-1", tmp_path)
        assert status == 0, output
