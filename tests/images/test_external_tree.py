"""What can be said about buildroot-external/ without Buildroot."""

import os
import re
import subprocess

import pytest

from futexlab.builder.buildroot_config import board_options, defconfig_of
from futexlab.model.platforms import ARCHITECTURES, DEFAULT_SERIES
from futexlab.support import assets
from tests.catalogue import CATALOGUE

BOARDS = {name: board for name, board in CATALOGUE.boards.items() if not board.same_kernel_as}
TREE = assets.root() / "buildroot-external"
each_board = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)


def run(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def text_of(board, option):
    return board_options(board.name).get(option, '""').strip('"')


def test_every_defconfig_has_a_board():
    assert set((TREE / "configs").iterdir()) == {
        assets.root() / defconfig_of(b.name) for b in BOARDS.values()
    }


@each_board
def test_defconfig_agrees_with_the_description(board):
    folder = "$(BR2_EXTERNAL_FUTEXLAB_PATH)/../kernel-configs"
    fragments = text_of(board, "BR2_LINUX_KERNEL_CONFIG_FRAGMENT_FILES").split()
    assert fragments == [f"{folder}/{name}.config" for name in board.fragments]
    assert text_of(board, "BR2_LINUX_KERNEL_INTREE_DTS_NAME") == (board.device_tree or "")
    assert text_of(board, "BR2_ROOTFS_POST_IMAGE_SCRIPT_ARGS").split()[0] == board.console
    assert text_of(board, f"BR2_{board.architecture.buildroot}") == "y"


def test_the_common_part_is_common():
    parts = {
        (assets.root() / defconfig_of(board.name))
        .read_text()
        .split("# The same on every board\n")[1]
        for board in BOARDS.values()
    }
    assert len(parts) == 1


@each_board
def test_pinned_versions_have_hashes(board):
    linux = text_of(board, "BR2_LINUX_KERNEL_CUSTOM_VERSION_VALUE")
    assert linux == DEFAULT_SERIES.pinned
    assert text_of(board, f"BR2_KERNEL_HEADERS_{DEFAULT_SERIES.name.replace('.', '_')}") == "y"
    assert f"  linux-{linux}.tar.xz\n" in (TREE / "patches/linux/linux.hash").read_text()
    if uboot := text_of(board, "BR2_TARGET_UBOOT_CUSTOM_VERSION_VALUE"):
        assert f"  u-boot-{uboot}.tar.bz2\n" in (TREE / "patches/uboot/uboot.hash").read_text()
    assert text_of(board, "BR2_DOWNLOAD_FORCE_CHECK_HASHES") == "y"


def test_preempt_rt_is_offered_where_the_series_has_it():
    option = (TREE / "linux" / "Config.ext.in").read_text().split("_PREEMPT_RT\n")[1]
    offered = set(re.findall(r"BR2_(\w+)", option)) - {"LINUX_KERNEL_EXT_RTFUTEX"}
    assert offered == {ARCHITECTURES[name].buildroot for name in DEFAULT_SERIES.preempt_rt}


def test_our_packages_are_offered_on_every_architecture():
    menus = [TREE / "linux" / "Config.ext.in", *TREE.glob("package/*/Config.in")]
    text = "".join(menu.read_text().split("_PREEMPT_RT\n")[0] for menu in menus)
    (condition,) = set(re.findall(r"depends on (.*BR2_aarch64.*)", text))
    offered = condition.replace("ARM_CPU_ARMV7A", "arm").split(" || ")
    assert set(offered) == {f"BR2_{arch.buildroot}" for arch in ARCHITECTURES.values()}


def test_the_kernel_gets_the_patches_of_its_series(tmp_path):
    def patch(series):
        (tmp_path / "Makefile").write_text(
            "VERSION = {}\nPATCHLEVEL = {}\n".format(*series.split("."))
        )
        return run(
            *("make", "--silent", "-f", TREE / "linux" / "linux-ext-rtfutex.mk"),
            *(f"--eval={tmp_path}/.patched: ; $(RTFUTEX_APPLY_PATCHES)", tmp_path / ".patched"),
            *(
                "BR2_LINUX_KERNEL_EXT_RTFUTEX=y",
                "APPLY_PATCHES=echo",
                f"FUTEXLAB_TOP={TREE.parent}",
            ),
        )

    patches = TREE.parent / "kernel-configs" / "patches"
    assert patch(DEFAULT_SERIES.name).stdout.splitlines() == [
        f"{tmp_path} {patches}/{DEFAULT_SERIES.name} *.patch",
        f"{tmp_path} {patches}/any *.1.patch",
    ]
    for series in ("5.4", "7.3"):
        refused = patch(series)
        assert refused.returncode and not refused.stdout
        assert f"have Linux {DEFAULT_SERIES.name}, not {series}" in refused.stderr


@each_board
def test_there_is_no_password_and_no_key(board):
    assert text_of(board, "BR2_TARGET_ENABLE_ROOT_LOGIN") == "n"
    assert text_of(board, "BR2_PACKAGE_FUTEXLAB_SYSTEM_AUTHORIZED_KEYS") == ""
    assert not list((assets.root() / "images" / "overlay").rglob("authorized_keys"))


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ('CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_C="x=1"\n', ""),
        ('CONFIG_A=y\nCONFIG_C="x=1"\n', ""),
        ('CONFIG_C="x=1"\n', "CONFIG_A: asked for y, got n"),
        ('CONFIG_A=m\nCONFIG_C="x=1"\n', "CONFIG_A: asked for y, got m"),
        ('CONFIG_A=y\nCONFIG_B=y\nCONFIG_C="x=1"\n', "CONFIG_B: asked for n, got y"),
    ],
)
def test_a_dropped_kernel_option_fails_the_build(tmp_path, config, complaint):
    texts = ['CONFIG_A=y\nCONFIG_B=y\nCONFIG_C="x=1"\n', "# CONFIG_B is not set\n", config]
    files = [tmp_path / str(number) for number in range(3)]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    result = run("awk", "-f", TREE / "linux" / "check-config.awk", *files)
    assert result.returncode == bool(complaint)
    assert complaint in result.stdout


def test_only_the_named_public_keys_are_installed(tmp_path):
    script = TREE / "package" / "futexlab-system" / "install-keys.sh"
    installed = tmp_path / "root" / ".ssh" / "authorized_keys"
    key = tmp_path / "key"

    key.write_text("ssh-ed25519 AAAA\n")
    assert run(script, tmp_path, key).returncode == 0
    assert installed.read_text() == key.read_text()
    assert installed.stat().st_mode & 0o777 == 0o600

    assert "no SSH key" in run(script, tmp_path, "").stderr
    assert not installed.exists()

    key.write_text("-----BEGIN OPENSSH PRIVATE KEY-----\n")
    for wrong in (key, tmp_path / "absent"):
        assert run(script, tmp_path, wrong).returncode == 1
        assert not installed.exists()


def test_the_build_id_follows_the_contents(tmp_path):
    folders = {"TARGET_DIR": tmp_path / "target", "BINARIES_DIR": tmp_path / "images"}
    for folder in folders.values():
        folder.mkdir()

    def build_id(kernel, program):
        (tmp_path / "images" / "zImage").write_text(kernel)
        (tmp_path / "target" / "program").write_text(program)
        assert run(TREE / "board/common/post-build.sh", **folders).returncode == 0
        return (tmp_path / "target/etc/futexlab/build-id").read_text()

    first = build_id("a", "b")
    assert len({first, build_id("A", "b"), build_id("a", "B")}) == 3
    assert build_id("a", "b") == first


def card_of(tmp_path, arch, tree, firmware):
    """Runs post-image.sh on files that hold their own names. Returns a reader of the card."""
    images = tmp_path / "images"
    loader = ("efi-part/EFI/BOOT/bootx64.efi", "efi-part/EFI/BOOT/grub.cfg")
    for name in ("Image", "zImage", "bzImage", "rootfs.cpio", "bone.dtb", "MLO", *loader):
        (images / name).parent.mkdir(parents=True, exist_ok=True)
        (images / name).write_text(name)
    config = tmp_path / "config"
    config.write_text(f'BR2_ARCH="{arch.buildroot}"\nBR2_LINUX_KERNEL_INTREE_DTS_NAME="{tree}"\n')
    result = run(
        *(TREE / "board/common/post-image.sh", images, "ttyX9", *firmware),
        **{"BINARIES_DIR": images, "BUILD_DIR": tmp_path, "BR2_CONFIG": config},
        PATH=f"{os.environ['PATH']}:/usr/sbin",
    )
    assert result.returncode == 0, result.stderr

    def on_card(name):
        command = ["mtype", "-i", f"{images}/sdcard.img@@1M", f"::{name}"]
        return subprocess.run(command, capture_output=True).stdout

    return on_card


@pytest.mark.parametrize("arch", ARCHITECTURES.values(), ids=ARCHITECTURES)
@pytest.mark.parametrize(("tree", "firmware"), [("", []), ("ti/omap/bone", ["MLO"])])
def test_the_card_holds_the_image(tmp_path, arch, tree, firmware):
    on_card = card_of(tmp_path, arch, tree, firmware)
    assert on_card("kernel") == arch.kernel_image.encode()
    assert on_card("initramfs.cpio") == b"rootfs.cpio"
    assert on_card("board.dtb") == (b"bone.dtb" if tree else b"")
    assert on_card("MLO") == (b"MLO" if firmware else b"")
    script, other = "boot.scr", "EFI/BOOT/grub.cfg"
    if arch.boot_command:
        assert f"; {arch.boot_command} ".encode() in on_card(script)
    else:
        script, other = other, script
    assert b"console=ttyX9," in on_card(script)
    assert not on_card(other)


def test_a_pcs_stick_has_grub_with_our_entry_in_place_of_buildroots(tmp_path):
    pc = BOARDS["pc-x86_64"]
    _, *firmware = text_of(pc, "BR2_ROOTFS_POST_IMAGE_SCRIPT_ARGS").split()
    on_card = card_of(tmp_path, pc.architecture, "", firmware)
    assert on_card("EFI/BOOT/BOOTX64.EFI") == b"efi-part/EFI/BOOT/bootx64.efi"
    named = re.findall(r"^\t(linux|initrd) /(\S+)", on_card("EFI/BOOT/grub.cfg").decode(), re.M)
    loaded = {command: on_card(name) for command, name in named}
    assert loaded == {"linux": b"bzImage", "initrd": b"rootfs.cpio"}
