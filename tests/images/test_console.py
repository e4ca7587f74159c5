"""Only an image that was built to have one has a shell on its console."""

import subprocess
import time

import pytest

from futexlab.builder import cpio
from futexlab.builder.buildroot_config import board_options
from futexlab.builder.cache import Cache
from futexlab.builder.image import CONSOLE_SHELL, INITRAMFS, KERNEL
from futexlab.builder.rootfs import ARCHIVE, build_rootfs
from futexlab.model.sources import OURS
from futexlab.targets.qemu import BARE
from tests.images.test_external_tree import TREE, each_board

OPTION = "BR2_PACKAGE_FUTEXLAB_SYSTEM_CONSOLE_SHELL"
QUESTION, ANSWER = "echo answer $((6 * 7))", "answer 42"


def archive_of(files):
    entries = {name: cpio.file(data) for name, data in files.items()}
    return cpio.archive(entries | {"dev/console": cpio.CONSOLE})


def typed_at(target, initramfs, folder, last_words):
    """The console of a boot at which a command is typed, until a while after ``last_words``."""
    (folder / INITRAMFS).write_bytes(initramfs)
    console = folder / "console"
    model = target.description.qemu
    command = [
        *(target.description.architecture.qemu, *BARE, "-machine", model.machine),
        *("-cpu", model.cpu, "-m", "512", "-serial", "stdio", "-initrd", folder / INITRAMFS),
        *("-kernel", target.image.folder / KERNEL, "-append", f"console={model.console} panic=-1"),
    ]
    with (
        console.open("wb") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, bufsize=0) as emulator,
    ):
        try:
            deadline = time.monotonic() + 120
            while time.monotonic() < deadline:
                # QEMU's port never interrupts again if it fills up before Linux has opened it.
                if b"Run /init" in console.read_bytes():
                    emulator.stdin.write(f"{QUESTION}\n".encode())
                time.sleep(0.3)
                if last_words.encode() in console.read_bytes():
                    deadline = min(deadline, time.monotonic() + 1.5)
        finally:
            emulator.kill()
    said = console.read_text(errors="replace")
    assert QUESTION in said, "the terminal did not echo, so nothing was typed"
    return said


def test_an_emulated_boards_default_image_has_a_shell(board, tmp_path):
    initramfs = (board().image.folder / INITRAMFS).read_bytes()
    assert ANSWER in typed_at(board(), initramfs, tmp_path, ANSWER)


def test_a_key_closes_that_shell(board, tmp_path):
    initramfs = (board().image.folder / INITRAMFS).read_bytes()
    initramfs += archive_of({"root/.ssh/authorized_keys": b"ssh-ed25519 AAAA\n"})
    console = typed_at(board(), initramfs, tmp_path, "waiting for an Ethernet port")
    assert "waiting for an Ethernet port" in console and ANSWER not in console


def test_the_overlay_alone_has_no_shell_even_without_a_key(board, tmp_path):
    """That is what Buildroot installs."""
    target, cache = board(), Cache.default()
    with cache.locked():
        rootfs = build_rootfs(cache, target.description.architecture.debian)
    initramfs = (rootfs / ARCHIVE).read_bytes() + archive_of(OURS.below("images/overlay/", ""))
    console = typed_at(target, initramfs, tmp_path, "nobody can log in")
    assert "nobody can log in" in console and ANSWER not in console


@each_board
def test_no_defconfig_asks_for_a_shell(board):
    assert OPTION not in board_options(board.name)


def test_no_menu_turns_the_shell_on():
    menus = "\n".join(path.read_text() for path in TREE.rglob("Config*.in"))
    _, entry = menus.split(OPTION)
    assert "default" not in entry.partition("\thelp\n")[0]


@pytest.mark.parametrize("value", ["y", ""])
def test_buildroot_marks_the_image_exactly_when_asked(tmp_path, value):
    marker = tmp_path / CONSOLE_SHELL
    marker.parent.mkdir(parents=True)
    if not value:
        marker.touch()  # Left by an earlier build.
    package = TREE / "package" / "futexlab-system"
    hooks = "$(foreach hook,$(FUTEXLAB_SYSTEM_TARGET_FINALIZE_HOOKS),$($(hook));)"
    command = ["make", "-f", package / "futexlab-system.mk", f"--eval=finalize: ; {hooks}"]
    settings = f"FUTEXLAB_SYSTEM_PKGDIR={package}", f"TARGET_DIR={tmp_path}", f"{OPTION}={value}"
    subprocess.run([*command, *settings, "finalize"], check=True)
    assert marker.exists() == bool(value)
