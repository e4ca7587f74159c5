"""The kernel builder, on a tree of a few files whose "kernel" is their concatenation."""

import os
import shutil
import subprocess

import pytest

from futexlab.builder import kbuild
from futexlab.builder.cache import Cache
from futexlab.builder.kernel import KernelBuild
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.kernels import KernelChoice, Patch
from futexlab.model.platforms import KERNEL_SERIES
from futexlab.support import assets
from futexlab.support.files import read_files, write_if_changed

MAKEFILE = """VERSION = 6
PATCHLEVEL = 12
tinyconfig:
	test ! -e .config
	mkdir -p $(O) && echo CONFIG_TINY=y > $(O)/.config
olddefconfig:
	sed -i /CONFIG_UNKNOWN/d $(O)/.config
Image:
	mkdir -p $(O)/arch/arm64/boot $(O)/include/config
	cat $$(find kernel drivers -type f | sort) $(O)/.config > $(O)/arch/arm64/boot/Image
	echo 6.12.0 > $(O)/include/config/kernel.release
	touch $(O)/System.map
	echo built >> $(O)/builds
mrproper:
	rm -f .config
"""
BOARD = Board(name="toy", description="", arch="arm64", cpus=1, fragments=("base",))


def patch(name, old, new):
    return f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{old}\n+{new}\n"


class Lab:
    def __init__(self, folder):
        self.linux, self.ours = folder / "linux", folder / "ours"
        self.cache = Cache(folder / "cache")
        self.compiler = "gcc 12"
        self.write("linux/Makefile", MAKEFILE)
        self.write("linux/Kconfig", "")
        self.write("linux/kernel/sched.c", "stock sched\n")
        self.write("linux/kernel/fork.c", "stock fork\n")
        self.write("ours/kernel-configs/base.config", "CONFIG_SMP=y\n")
        self.write_patch("1", patch("kernel/sched.c", "stock sched", "hooked sched"))
        self.write("ours/drivers/rtfutex/core/core.c", "driver\n")

    def write(self, name, text):
        write_if_changed(self.linux.parent / name, text.encode())

    def write_patch(self, name, text, series="6.12"):
        self.write(f"ours/kernel-configs/patches/{series}/{name}.patch", text)

    def build(self, source=None, flavours=(), patches=()):
        choice = KernelChoice(source=source or self.linux, patches=tuple(map(Patch.read, patches)))
        kernel = KernelBuild(self.cache, BOARD, choice, flavours).kernel()
        return kernel.image.read_text()

    def cached(self, name):
        (path,) = self.cache.path.glob(f"linux/*/{name}")
        return path


@pytest.fixture
def lab(tmp_path, monkeypatch):
    lab = Lab(tmp_path)
    monkeypatch.setattr(assets, "root", lambda: lab.ours)
    monkeypatch.setattr(kbuild, "version_of", lambda tool: lab.compiler)
    return lab


def test_an_unchanged_tree_is_not_built_again_but_a_new_compiler_counts(lab):
    assert lab.build() == "driver\nstock fork\nhooked sched\nCONFIG_TINY=y\nCONFIG_SMP=y\n"
    lab.build()
    assert lab.cached(".build-toy/builds").read_text() == "built\n"
    lab.compiler = "gcc 13"
    lab.build()
    assert lab.cached(".build-toy/builds").read_text() == "built\n" * 2


def test_changed_added_and_removed_driver_files_are_noticed(lab):
    lab.build()
    source = lab.ours / "drivers/rtfutex/core/core.c"
    before = source.stat()
    source.write_text("DRIVER\n")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    lab.write("ours/drivers/rtfutex/new/new.c", "newcomer\n")
    assert lab.build().startswith("DRIVER\nnewcomer\n")
    shutil.rmtree(lab.ours / "drivers/rtfutex/core")
    assert lab.build().startswith("newcomer\n")
    assert not (lab.cached("drivers/rtfutex") / "core").exists()


def test_a_changed_patch_touches_only_the_files_whose_result_differs(lab):
    lab.build()
    untouched = lab.cached("kernel/sched.c").stat().st_mtime_ns
    lab.write_patch("2", patch("kernel/fork.c", "stock fork", "hooked fork"))
    assert "hooked fork\nhooked sched" in lab.build()
    assert lab.cached("kernel/sched.c").stat().st_mtime_ns == untouched
    (lab.ours / "kernel-configs/patches/6.12/1.patch").unlink()
    assert "hooked fork\nstock sched" in lab.build()


def test_a_patch_that_does_not_apply_is_named_and_does_no_harm(lab):
    lab.build()
    lab.write_patch("2", patch("kernel/fork.c", "other fork", "hooked fork"))
    with pytest.raises(FutexlabError, match=r"2\.patch does not apply(?s:.*)kernel/fork\.c"):
        lab.build()
    lab.write_patch("2", patch("kernel/sched.c", "hooked sched", "twice hooked"))
    assert "stock fork\ntwice hooked" in lab.build()


def test_a_dropped_option_fails_every_build_by_name(lab):
    lab.write("ours/kernel-configs/base.config", "CONFIG_SMP=y\nCONFIG_UNKNOWN=y\n")
    for _ in range(2):
        with pytest.raises(FutexlabError, match="CONFIG_UNKNOWN: asked for y, got n"):
            lab.build()


def test_a_mistyped_fragment_line_is_refused(lab):
    lab.write("ours/kernel-configs/base.config", "CONFIG_SMP y\n")
    with pytest.raises(FutexlabError, match=r"base\.config, line 1"):
        lab.build()


def test_a_flavour_overrides_the_board(lab):
    lab.write("ours/kernel-configs/up.config", "# CONFIG_SMP is not set\n")
    assert lab.build(flavours=["up"]).endswith("CONFIG_TINY=y\n# CONFIG_SMP is not set\n")
    assert lab.build().endswith("CONFIG_SMP=y\n")


def test_the_copy_follows_the_users_edits(lab):
    lab.build()
    lab.write("linux/kernel/sched.c", "stock sched\nedited\n")
    (lab.linux / "kernel/fork.c").unlink()
    assert lab.build().startswith("driver\nhooked sched\nedited\n")


def test_a_tree_that_was_built_in_works_and_stays_as_it_was(lab, tmp_path):
    lab.write("linux/.config", "CONFIG_MINE=y\n")
    lab.write("linux/kernel/fork.o", "object\n")
    lab.write("elsewhere/Kconfig", "")
    (lab.linux / "drivers").symlink_to(tmp_path / "elsewhere")

    def snapshot():
        paths = [*lab.linux.rglob("*"), *(tmp_path / "elsewhere").rglob("*")]
        return {path: path.lstat().st_ctime_ns for path in paths}

    before = snapshot()
    assert lab.build().startswith("driver\nstock fork\nhooked sched\nCONFIG_TINY")
    assert snapshot() == before


def test_a_tarball_builds_like_its_tree_and_a_replaced_one_is_noticed(lab, tmp_path):
    def pack():
        subprocess.run(["tar", "-czf", "linux.tar.gz", "linux"], cwd=tmp_path, check=True)
        return tmp_path / "linux.tar.gz"

    assert lab.build(pack()) == lab.build()
    lab.write("linux/kernel/fork.c", "newer fork\n")
    assert "newer fork" in lab.build(pack())


def test_a_source_gets_the_patches_of_its_own_series(lab, monkeypatch):
    monkeypatch.setitem(KERNEL_SERIES, "6.120", KERNEL_SERIES["6.12"])
    lab.write_patch("1", patch("kernel/fork.c", "stock fork", "ported fork"), series="6.120")
    assert "stock fork\nhooked sched" in lab.build()
    lab.write("linux/Makefile", MAKEFILE.replace("= 12", "= 120"))
    assert "ported fork\nstock sched" in lab.build()


def test_a_flavour_brings_the_architectures_own_fragments(lab):
    lab.write("ours/kernel-configs/debug.config", "CONFIG_DEBUG=y\n")
    lab.write("ours/kernel-configs/debug-arm64.config", "CONFIG_COMPAT=y\n")
    assert lab.build(flavours=["debug"]).endswith("CONFIG_DEBUG=y\nCONFIG_COMPAT=y\n")
    assert "COMPAT" not in lab.build()


def test_other_sources_are_refused_by_name(lab, tmp_path):
    lab.write("notes.txt", "no archive")
    for source, message in (
        (tmp_path / "absent", "absent does not exist"),
        (lab.ours, "ours is not a Linux source tree"),
        (tmp_path / "notes.txt", "notes.txt"),
    ):
        with pytest.raises(FutexlabError, match=message):
            lab.build(source)
    lab.write("linux/Makefile", MAKEFILE.replace("= 12", "= 0"))
    with pytest.raises(
        FutexlabError, match=r"is Linux 6\.0, but futexlab needs Linux 6\.1 or later"
    ):
        lab.build()


def test_editors_leftovers_are_no_input(lab):
    lab.write("ours/drivers/rtfutex/core/core.c~", "")
    lab.write("ours/drivers/rtfutex/core/.core.c.swp", "")
    assert list(read_files(lab.ours / "drivers")) == ["rtfutex/core/core.c"]
