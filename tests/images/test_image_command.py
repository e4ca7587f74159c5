"""``futexlab image``, with a mock in Buildroot's place."""

import base64
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from futexlab.builder import board_image, packages
from futexlab.builder.buildroot import source_files
from futexlab.builder.image import Image
from futexlab.cli.main import main
from tests.images.libraries import armv7_library

BLOB = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(32)
KEY = f"ssh-ed25519 {base64.b64encode(BLOB).decode()} a comment\n"


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FUTEXLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(packages, "ensure", lambda names: None)
    for folder in ("buildroot", ".ssh"):
        Path(folder).mkdir()
    shutil.copy(Path(__file__).with_name("mock-buildroot.mk"), "buildroot/Makefile")
    Path(".ssh/id_ed25519.pub").write_text(KEY)


def invoke(*arguments, status=0):
    result = CliRunner().invoke(main, ["image", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def build(*arguments, board="sabrelite", status=0):
    return invoke("--board", board, "--buildroot", "buildroot", *arguments, status=status)


def goals_since_last_time():
    log = Path("cache/buildroot/sabrelite/output/goals")
    goals = set(log.read_text().split())
    log.unlink()
    return goals - {"defconfig", "all", "show-info"}


def test_the_image_has_its_files_and_a_manifest():
    build()
    manifest = Image.open(Path("images/sabrelite")).manifest
    assert set(manifest.checksums) == {
        *("kernel", "board.dtb", "initramfs.cpio", "sdcard.img"),
        *("kernel.config", "buildroot.config"),
    }
    assert (manifest.board, manifest.builder, manifest.build_id) == (
        "sabrelite",
        "buildroot",
        "made",
    )
    assert manifest.kernel.release == manifest.versions["linux"] == "6.12.1"
    assert manifest.versions["buildroot"] == "2026.02.1"
    assert "host-m4" not in manifest.versions
    assert Path("images/sabrelite/initramfs.cpio").read_text() == KEY
    assert [path.name for path in Path("buildroot").iterdir()] == ["Makefile"]


@pytest.mark.parametrize("board", ["raspberrypi4", "pc-x86_64"])
def test_preempt_rt_is_not_for_armv7(board):
    build("--flavour", "preempt-rt", board=board)
    image = Image.open(Path(f"images/{board}-preempt-rt"))
    assert image.manifest.kernel.flavour == "preempt-rt"
    assert "RTFUTEX_PREEMPT_RT=y" in (image.folder / "buildroot.config").read_text()
    assert "arm64, x86_64 only" in build("--flavour", "preempt-rt", status=1)


@pytest.mark.parametrize("arguments", [(), ("--board", "sabrelite"), ("--buildroot", "absent")])
def test_without_buildroot_it_says_where_to_get_one(arguments):
    assert "2026.02.x release from https://buildroot.org" in invoke(*arguments, status=1)


def test_bad_requests_are_refused_by_name():
    assert "Did you mean 'sabrelite'" in build(board="sabre-lite", status=1)
    assert "raspberrypi4" in invoke("--buildroot", "buildroot", status=1)
    Path("options").write_text("BR2_A=y\nrm -r\n")
    assert "options, line 2" in build("--config", "options", status=1)
    Path("buildroot/Makefile").write_text("export BR2_VERSION := 2024.02\n")
    assert "is Buildroot 2024.02" in build(status=1)
    assert not Path("cache").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("-----BEGIN OPENSSH PRIVATE KEY-----\n", "is a private key"),
        ("# nothing\n", "holds no public SSH key"),
        (KEY + KEY[:40], "line 2"),
        (KEY.replace("ssh-ed25519", "ssh-rsa"), "line 1"),
    ],
)
def test_only_public_keys_are_taken(text, complaint):
    Path("key").write_text(text)
    assert complaint in build("--ssh-key", "key", status=1)


def test_only_a_real_board_needs_a_key():
    shutil.rmtree(".ssh")
    assert "SSH_KEY" in build(status=1)
    assert "no SSH server" in build(board="qemu-armv7")


def test_only_an_emulated_board_may_have_a_console_shell():
    option = "BR2_PACKAGE_FUTEXLAB_SYSTEM_CONSOLE_SHELL=y"
    build()
    assert option not in Path("images/sabrelite/buildroot.config").read_text()
    build(board="qemu-armv7")
    shutil.rmtree(".ssh")
    assert "from scratch" not in build(board="qemu-armv7")
    assert option in Path("images/qemu-armv7/buildroot.config").read_text()


@pytest.mark.parametrize(
    ("board", "has_it"),
    [("qemu-arm64", True), ("qemu-armv7", True), ("qemu-x86_64", False), ("raspberrypi4", False)],
)
def test_an_emulated_arm_board_brings_its_u_boot(board, has_it):
    for _ in ("a first image", "one in its place"):
        build(board=board)
    assert ("u-boot.bin" in Image.open(Path("images", board)).manifest.checksums) == has_it


def test_the_manifest_has_the_instruction_sets_that_were_built(tmp_path):
    """The mock builds A32, although the defconfig asks for Thumb-2."""
    libraries = Path("buildroot/target/usr/lib")
    libraries.mkdir(parents=True)
    (libraries / "librtfutex.so.1").write_bytes(armv7_library(tmp_path, "-marm"))
    (libraries / "libc.so.6").write_bytes(armv7_library(tmp_path, "-mthumb"))
    (libraries / "libhost.so").symlink_to((libraries / "librtfutex.so.1").resolve())
    build()
    recorded = Image.open(Path("images/sabrelite")).manifest.instruction_sets
    assert recorded == {"kernel": "a32", "workloads": "a32", "libraries": "thumb-2"}


def test_a_dropped_option_is_named():
    Path("options").write_text("BR2_UNKNOWN=y\n")
    assert "BR2_UNKNOWN: asked for y, got n" in build("--config", "options", status=1)


def test_a_failed_build_keeps_the_last_image():
    build()
    Path("options").write_text("BR2_BROKEN=y\n")
    assert "a.c: error: broken" in build("--config", "options", status=1)
    assert Image.open(Path("images/sabrelite")).manifest.board == "sabrelite"


def test_a_failure_shows_its_own_step_and_no_earlier_one():
    Path("options").write_text("BR2_BROKEN=y\n")
    error = build("--config", "options", status=1).partition("Error: ")[2]
    assert "failed at numactl 2 Building:" in error and "\n  a.c: error: broken" in error
    assert "Harmless" not in error


def test_a_users_file_is_not_replaced():
    build()
    Path("images/sabrelite/notes").write_text("mine")
    assert "holds notes" in build(status=1)
    assert Path("images/sabrelite/notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("edited", "redone"),
    [
        (None, set()),
        ("workloads/runner/main.c", {"librtfutex-dirclean", "futexlab-workloads-dirclean"}),
        ("images/overlay/init", {"futexlab-system-dirclean"}),
        (
            "buildroot-external/package/futexlab-system/futexlab-system.mk",
            {"futexlab-system-dirclean", "busybox-dirclean"},
        ),
        ("images/lttng/rtfutex.h", {"lttng-modules-dirclean"}),
        ("drivers/rtfutex/core/new.c", {"linux-clean-for-rebuild", "lttng-modules-dirclean"}),
        (
            "kernel-configs/patches/9.9/0009-new.patch",
            {"linux-dirclean", "linux-clean-for-rebuild", "lttng-modules-dirclean"},
        ),
    ],
)
def test_an_edit_rebuilds_what_it_touches(monkeypatch, edited, redone):
    build()
    edits = {edited: b"edited"} if edited else {}
    monkeypatch.setattr(board_image, "source_files", lambda sources: source_files(sources) | edits)
    build()
    assert goals_since_last_time() == redone


def test_new_options_start_over_but_a_new_key_does_not():
    build()
    Path("key").write_text(f'from="127.0.0.1" {KEY}')
    assert "from scratch" not in build("--ssh-key", "key")
    assert Path("images/sabrelite/initramfs.cpio").read_text() == Path("key").read_text()
    Path("options").write_text("# BR2_PACKAGE_KEXEC is not set\n")
    assert "from scratch" in build("--config", "options")
    assert "BR2_PACKAGE_KEXEC=y" not in Path("images/sabrelite/buildroot.config").read_text()


@pytest.mark.parametrize(
    ("level", "refusal"),
    [(12, None), (18, "is Linux 6.18, but board images are built from Linux 6.12 only")],
)
def test_only_a_tarball_of_the_default_series_is_taken(level, refusal):
    Path("linux/arch").mkdir(parents=True)
    Path("linux/arch/Makefile").touch()
    Path("linux/Kconfig").touch()
    Path("linux/Makefile").write_text(f"VERSION = 6\nPATCHLEVEL = {level}\n")
    tarball = shutil.make_archive("linux", "xztar", base_dir="linux")
    output = build("--kernel-src", tarball, status=bool(refusal))
    assert (refusal or "Image: ") in output
    assert Path("cache/buildroot/sabrelite/output").exists() != bool(refusal)
