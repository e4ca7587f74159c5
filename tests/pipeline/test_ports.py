"""What a tree gets of ours, by its series. The "kernel" is the one of test_kernel_build.py."""

import subprocess
from pathlib import Path

import pytest

from futexlab.builder import kconfig, lttng
from futexlab.builder.cache import Cache
from futexlab.builder.kernel import KernelBuild
from futexlab.builder.ports import patches_for
from futexlab.builder.source_facts import why_no_preempt_rt
from futexlab.builder.tree import KernelTree
from futexlab.errors import FutexlabError
from futexlab.model.kernels import KernelChoice, Patch
from futexlab.model.platforms import ARCHITECTURES
from futexlab.support import assets
from futexlab.support.files import read_files, write_if_changed
from futexlab.targets import open_target
from tests.catalogue import CATALOGUE
from tests.pipeline.test_kernel_build import BOARD, MAKEFILE, lab, patch  # noqa: F401

# ruff: noqa: F811


def be(lab, series):
    version, level = series.split(".")
    lab.write("linux/Makefile", MAKEFILE.replace("= 6", f"= {version}").replace("12", level, 1))


@pytest.fixture
def unpatched(lab):
    lab.write("ours/kernel-configs/base.config", "CONFIG_RTFUTEX=y\n")
    lab.write("ours/kernel-configs/unpatched.config", "# CONFIG_RTFUTEX is not set\n")
    return ["unpatched"]


@pytest.mark.parametrize("series", ["6.1", "6.13", "9.0"])
def test_a_series_without_a_port_gets_no_hooks_and_no_variants(lab, unpatched, series):
    assert "hooked sched\nCONFIG_TINY=y\nCONFIG_RTFUTEX=y" in lab.build()
    be(lab, series)
    assert "stock sched\nCONFIG_TINY=y\n# CONFIG_RTFUTEX is not set" in lab.build()


def test_only_the_ported_families_are_built(lab):
    for folder in ("detfutex", "pcp", "probe", "sched"):
        lab.write(f"ours/drivers/rtfutex/{folder}/file.c", f"{folder}\n")
    lab.write("ours/drivers/rtfutex/Makefile", "top\n")
    assert "pcp\n" in lab.build()
    be(lab, "7.3")
    assert set(lab.build().split()[:5]) == {"top", "driver", "detfutex", "probe", "sched"}
    assert "pcp" not in lab.build()


def test_hooks_that_do_not_apply_point_to_the_flavour_that_builds(lab, unpatched):
    lab.write_patch("0", patch("kernel/task.h", "stock task", "hooked task"))
    lab.write("linux/kernel/task.h", "newer task\n")
    with pytest.raises(FutexlabError, match=r"0\.patch does not apply(?s:.*)FLAVOUR=unpatched"):
        lab.build()
    assert "stock sched\nnewer task\n" in lab.build(flavours=unpatched)


def test_going_to_the_unpatched_flavour_and_back_touches_no_header(lab, unpatched):
    lab.write_patch("0", patch("kernel/task.h", "stock task", "hooked task"))
    lab.write("linux/kernel/task.h", "stock task\n")
    lab.build()
    before = lab.cached("kernel/task.h").stat().st_mtime_ns
    assert "stock sched" in lab.build(flavours=unpatched)
    lab.write("ours/drivers/rtfutex/core/core.c", "edited\n")
    assert "hooked sched" in lab.build()
    assert lab.cached("kernel/task.h").stat().st_mtime_ns == before


def test_the_first_form_that_applies_is_taken_and_a_users_patch_goes_on_top(lab):
    be(lab, "6.1")
    for form, old in enumerate(("older fork", "stock fork", "stock fork"), 1):
        lab.write_patch(f"fix.{form}", patch("kernel/fork.c", old, f"form {form}"), "any")
    assert "form 2\n" in lab.build()
    lab.write("mine.patch", patch("kernel/fork.c", "form 2", "mine"))
    assert "mine\n" in lab.build(patches=[lab.linux.parent / "mine.patch"])


def test_a_users_patch_may_change_the_makefile_but_not_its_series(lab):
    def require(line):
        lab.write("mine.patch", f"--- a/Makefile\n+++ b/Makefile\n@@ -2 +2,2 @@\n{line}+# mine\n")
        choice = KernelChoice(None, lab.linux, (Patch.read(lab.linux.parent / "mine.patch"),))
        KernelBuild(lab.cache, BOARD, choice).require_applicable()

    require("-PATCHLEVEL = 12\n+PATCHLEVEL = 12\n")
    with pytest.raises(FutexlabError, match=r"turn Linux 6\.12 into another series"):
        require("-PATCHLEVEL = 12\n+PATCHLEVEL = 13\n")


def test_only_the_architecture_that_needs_a_change_misses_it(lab):
    lab.write_patch("fix.1", patch("arch/x86/poke.c", "old", "new"), "any")
    assert "hooked sched" in lab.build()
    lab.write_patch("fix.1", patch("arch/arm64/poke.c", "old", "new"), "any")
    with pytest.raises(FutexlabError, match=r"fix\.1\.patch does not apply(?s:.*)needs that"):
        lab.build()


@pytest.mark.parametrize(
    ("menu", "makefile"),
    [
        ('#\nmenu "Device Drivers"\n', "#\n\n\nobj-y\t\t\t\t+= irqchip/\n"),
        ('#\nmenu "Drivers"\n', "#\nobj-y += all/\n"),
    ],
)
def test_the_driver_gets_into_any_trees_build(tmp_path, menu, makefile):
    write_if_changed(tmp_path / "drivers/Kconfig", menu.encode())
    write_if_changed(tmp_path / "drivers/Makefile", makefile.encode())
    tree, ours = KernelTree(tmp_path), read_files(assets.root() / "kernel-configs/patches")
    changed = tree.overlay(patches_for(tree, "9.0", ARCHITECTURES["arm64"], ours, hooks=True), {})
    assert changed["drivers/Kconfig"].count(b'\nsource "drivers/rtfutex/Kconfig"\n') == 1
    assert changed["drivers/Makefile"].count(b"+= rtfutex/\n") == 1


def test_a_config_line_follows_the_trees_options_and_is_still_checked(lab):
    lab.write(
        "ours/kernel-configs/base.config",
        "CONFIG_UNKNOWN=y\n"
        "# without UNKNOWN: # CONFIG_UNKNOWN is not set\n"
        "# with NEW: CONFIG_NEW=y\n"
        "# without PCI: this is prose\n",
    )
    assert lab.build().endswith("CONFIG_TINY=y\n")
    lab.write("linux/lib/Kconfig.debug", "menuconfig NEW\n")
    assert lab.build().endswith("CONFIG_TINY=y\nCONFIG_NEW=y\n")
    lab.write("linux/Kconfig", "config UNKNOWN\n")
    with pytest.raises(FutexlabError, match="CONFIG_UNKNOWN: asked for y, got n"):
        lab.build()
    lab.write("ours/kernel-configs/base.config", "\n# with NEW: CONFIG_NEW y\n")
    with pytest.raises(FutexlabError, match=r"base\.config, line 2"):
        lab.build()


def test_preempt_rt_is_not_lazy_where_it_could_be():
    lines = kconfig.read_fragments(["base", "preempt-rt"])
    assert kconfig.resolve(lines, {"ARCH_HAS_PREEMPT_LAZY"})["CONFIG_PREEMPT"] == "y"
    assert kconfig.resolve(lines, ())["CONFIG_PREEMPT"] == "n"


def test_whether_there_is_preempt_rt_is_known_before_a_build(lab, tmp_path):
    def why(board="qemu-arm64", **choice):
        return why_no_preempt_rt(lab.cache, KernelChoice(**choice), CATALOGUE.boards[board])

    assert why() is None and why(version="7.3") is None
    assert "not for qemu-armv7" in why("qemu-armv7")
    assert why(version="6.1") == "Linux 6.1 has no preempt-rt for qemu-arm64, which is arm64"
    assert not lab.cache.path.exists()
    real_time = Patch(Path("rt.patch"), b"+\tselect ARCH_SUPPORTS_RT\n")
    assert why(version="6.1", patches=(real_time,)) is None
    lab.write("linux/arch/arm/Kconfig", "\tselect ARCH_SUPPORTS_RT if SMP\n")
    subprocess.run(["tar", "-cf", "linux.tar", "linux"], cwd=tmp_path, check=True)
    for source in (lab.linux, tmp_path / "linux.tar"):
        assert why("qemu-armv7", source=source) is None
        assert "has no preempt-rt" in why(source=source)


def test_a_flavour_that_the_series_lacks_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("FUTEXLAB_CACHE", str(tmp_path / "cache"))
    with pytest.raises(FutexlabError, match=r"Linux 6\.1 has no preempt-rt"):
        open_target(CATALOGUE, None, KernelChoice("6.1"), ["preempt-rt"])
    assert not Cache.default().path.exists()


def test_a_variant_that_builds_on_an_unported_family_says_so():
    target = open_target(CATALOGUE, None, KernelChoice("7.3"))
    reasons = {name: target.why_lacking(each) for name, each in CATALOGUE.variants.items()}
    running = {name for name, why in reasons.items() if not why}
    assert {name for name in running if not CATALOGUE.variants[name].stock} == {"detfutex"}
    assert reasons["detfutex-pp"].startswith("builds on the family uprio, which needs")
    assert not open_target(CATALOGUE, None).why_lacking(CATALOGUE.variants["detfutex-pp"])


def test_a_series_that_lttng_does_not_know_is_refused():
    lttng.require_traceable("6.2")
    with pytest.raises(FutexlabError, match=r"Linux 7\.3 cannot be traced"):
        lttng.require_traceable("7.3")
