"""The card's boot script in a real U-Boot: on a bad network, and with other boards' settings."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from futexlab.builder import cpio, packages
from futexlab.support import assets
from futexlab.support.files import sha256_of
from futexlab.targets.rack.card import assemble_card, boot_script, personalise, put_files
from futexlab.targets.rack.identity import new_identity
from tests.catalogue import CATALOGUE
from tests.rack.u_boot import MAC, boot, machine

BOARD = CATALOGUE.boards["qemu-arm64"]
ARGUMENTS = r"""console=ttyAMA0 a=1; reset; b="${ethaddr} $fl_why" c='x' d=\; e=\\n #f && g=ü"""
# What the boards' U-Boots define, moved to QEMU's memory.
SABRE_LITE = {"loadaddr": "0x42000000", "fdt_high": "0xffffffffffffffff"}
MAINLINE_SABRE_LITE = SABRE_LITE | {
    "kernel_addr_r": "0x42000000",
    "ramdisk_addr_r": "0x43000000",
    "fdt_addr_r": "0x48000000",
}
TI = {
    "kernel_addr_r": "0x42000000",
    "fdt_addr_r": "0x48000000",
    "ramdisk_addr_r": "0x48080000",
    "bootm_size": "0x10000000",
}
_UDP, _TFTP = 34, 42


def offer(image, tftp):
    """As the role futexlab_deploy does."""
    (tftp / "futexlab/lab").mkdir(parents=True)
    (tftp / "futexlab/lab/identity.cpio").write_bytes(cpio.archive({}))
    checksums = {path.name: sha256_of(path) for path in image.iterdir()}
    task = {"root": tftp, "folder": "futexlab/lab", "image": image, "checksums": checksums}
    task = json.dumps(task | {"mac": MAC, "arguments": ARGUMENTS}, default=str)
    plugins = assets.root() / "playbooks/roles/futexlab_deploy/action_plugins"
    subprocess.run(
        [Path(sys.executable).with_name("ansible"), "localhost", "-mfutexlab_tftp", f"-a{task}"],
        env=os.environ | {"ANSIBLE_ACTION_PLUGINS": str(plugins), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        check=True,
    )
    return tftp


@pytest.fixture(scope="module")
def image(board, tmp_path_factory):
    """The real kernel, and a device tree that can be told from the one that U-Boot has."""
    packages.ensure(packages.U_BOOT)
    folder = tmp_path_factory.mktemp("image")
    shutil.copy(board().image.folder / "kernel", folder)
    (folder / "initramfs.cpio").write_bytes(cpio.archive({"init": cpio.file(b"")}))
    dump = [BOARD.architecture.qemu, "-nodefaults", "-display", "none", *machine(BOARD)]
    # With firmware, the machine has other devices.
    dump += ["-bios", "initramfs.cpio"]
    subprocess.run([*dump, "-machine", "dumpdtb=board.dtb"], cwd=folder, check=True)
    tree = (folder / "board.dtb").read_bytes().replace(b"dummy-virt", b"given-tree")
    (folder / "board.dtb").write_bytes(tree[:4] + (1 << 16).to_bytes(4) + tree[8 : 1 << 16])
    return folder


@pytest.fixture(scope="module")
def offered(image, tmp_path_factory):
    return offer(image, tmp_path_factory.mktemp("tftp"))


@pytest.fixture
def card(image, tmp_path):
    assemble_card(tmp_path / "card.img", image, BOARD)
    personalise(tmp_path / "card.img", image, new_identity())
    return tmp_path / "card.img"


def command_line(console):
    found = re.search(r"Kernel command line: (.*)", console)
    assert found, console
    return found[1]


def ports(frame):
    is_udp = frame[12:14] == b"\x08\x00" and frame[23] == 17
    return [int.from_bytes(frame[at : at + 2]) for at in (_UDP, _UDP + 2)] if is_udp else [0, 0]


def block(frame):
    is_data = ports(frame)[0] == 69 and frame[_TFTP : _TFTP + 2] == b"\0\3"
    return int.from_bytes(frame[_TFTP + 2 : _TFTP + 4]) if is_data else 0


def altered(frame, at, data):
    """Without a UDP checksum."""
    return frame[:40] + bytes(2) + frame[42:at] + data + frame[at + len(data) :]


def no_next_server(frame):
    return altered(frame, _TFTP + 20, bytes(4)) if ports(frame)[0] == 67 else frame


def lost_if(condition):
    return lambda frame: None if condition(frame) else frame


def flipped(frame):
    return altered(frame, 99, bytes([frame[99] ^ 1])) if block(frame) == 100 else frame


def slow(*values, **options):
    return pytest.param(*values, marks=pytest.mark.exhaustive, **options)


@pytest.mark.parametrize(
    ("cable", "why"),
    [
        slow(lost_if(lambda frame: True), "no-dhcp", id="no DHCP"),
        pytest.param(no_next_server, "no-server", id="no next-server"),
        pytest.param(lost_if(lambda frame: ports(frame)[1] == 69), "no-entry", id="silent server"),
        slow(lost_if(lambda frame: frame[12:14] == b"\x08\x06"), "no-entry", id="server down"),
        slow(lost_if(lambda frame: block(frame) > 100), "no-file", id="broken off"),
        pytest.param(flipped, "damaged", id="flipped bit"),
    ],
)
def test_on_a_bad_network_the_card_boots_soon_and_says_why(card, offered, cable, why):
    console, seconds = boot(BOARD, card, offered, environment=SABRE_LITE, cable=cable)
    assert f" futexlab.card={why},{MAC}," in command_line(console)
    assert seconds < 45


def test_without_a_port_the_card_boots_with_its_own_tree(card, image):
    put_files(card, {"board.dtb": (image / "board.dtb").read_bytes()})
    console, _ = boot(BOARD, card, None, environment=SABRE_LITE)
    assert command_line(console) == "console=ttyAMA0,115200 futexlab.card=no-dhcp,,"
    assert "given-tree" in console


@pytest.mark.parametrize(
    ("name", "harm", "why"),
    [
        ("initramfs.cpio", lambda path: os.truncate(path, 1000), "damaged"),
        slow("board.dtb", lambda path: os.truncate(path, 1000), "damaged"),
        slow("initramfs.cpio", lambda path: os.truncate(path, 0), "damaged"),
        ("kernel", Path.unlink, "no-file"),
    ],
)
def test_an_incomplete_image_is_not_booted(card, offered, tmp_path, name, harm, why):
    tftp = shutil.copytree(offered, tmp_path / "tftp")
    harm(tftp / "futexlab/lab" / name)
    console, _ = boot(BOARD, card, tftp, environment=SABRE_LITE)
    assert f" futexlab.card={why}," in command_line(console)
    assert "dummy-virt" in console, "the card's kernel got the network's device tree"


def test_a_card_without_a_key_boots_nothing_from_the_network(image, offered, tmp_path):
    assemble_card(tmp_path / "card.img", image, BOARD)
    console, _ = boot(BOARD, tmp_path / "card.img", offered, environment=SABRE_LITE)
    assert " futexlab.card=no-key," in command_line(console)


@pytest.mark.parametrize(
    "u_boot",
    [{}, {"environment": SABRE_LITE}, {"environment": TI, "without": "setexpr"}],
    ids=["defaults", "no addresses", "no setexpr"],
)
def test_the_networks_image_boots_and_its_arguments_stay_text(card, offered, u_boot):
    console, _ = boot(BOARD, card, offered, **u_boot)
    assert command_line(console) == ARGUMENTS
    assert "given-tree" in console and "Unknown command" not in console


@pytest.mark.exhaustive
@pytest.mark.parametrize("environment", [SABRE_LITE, MAINLINE_SABRE_LITE, TI])
def test_there_is_room_for_a_large_initramfs(card, image, tmp_path, environment):
    large = shutil.copytree(image, tmp_path / "large")
    os.truncate(large / "initramfs.cpio", 140 << 20)
    console, _ = boot(BOARD, card, offer(large, tmp_path / "tftp"), environment=environment)
    assert command_line(console) == ARGUMENTS and "given-tree" in console


def test_an_image_with_a_host_key_is_not_offered(tmp_path, capfd):
    (tmp_path / "image").mkdir()
    (tmp_path / "image/initramfs.cpio").write_bytes(new_identity().archive)
    with pytest.raises(subprocess.CalledProcessError):
        offer(tmp_path / "image", tmp_path / "tftp")
    assert "has a private host key" in capfd.readouterr().out
    assert not list((tmp_path / "tftp").rglob("initramfs.cpio"))


@pytest.mark.exhaustive
def test_after_a_kernel_that_u_boot_refuses_the_card_boots(card, image, tmp_path):
    wrong = shutil.copytree(image, tmp_path / "wrong")
    (wrong / "kernel").write_text("no kernel" * 100)
    console, _ = boot(BOARD, card, offer(wrong, tmp_path / "tftp"), environment=SABRE_LITE)
    assert " futexlab.card=no-boot," in command_line(console)


def test_the_virtual_racks_script_is_what_mkimage_makes(tmp_path):
    ours = boot_script(BOARD)
    assert b"@" not in ours[72:]
    (tmp_path / "boot.cmd").write_bytes(ours[72:])
    command = ["mkimage", "-A", "arm", "-T", "script", "-C", "none", "-d", "boot.cmd", "boot.scr"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"SOURCE_DATE_EPOCH": "0"}, check=True)
    assert (tmp_path / "boot.scr").read_bytes() == ours
