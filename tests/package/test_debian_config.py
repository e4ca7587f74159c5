"""Debian's own configurations, as `make kernel-package` changes them."""

import pytest

from futexlab.builder import kconfig, packages
from futexlab.builder.cache import Cache
from futexlab.builder.package_config import debians_config, read_config
from futexlab.builder.package_kernel import PackagedKernel
from futexlab.model.platforms import ARCHITECTURES, DEFAULT_SERIES

pytestmark = pytest.mark.board
exhaustive = pytest.mark.exhaustive


def debians(cache, name, preempt_rt):
    arch = ARCHITECTURES[name]
    tools = *packages.KERNEL, *packages.cross_toolchain(arch), *arch.kernel_packages
    packages.ensure([*tools, "libssl-dev", DEFAULT_SERIES.debian_source])
    given = read_config(debians_config(cache, arch), arch)
    return given, PackagedKernel(cache, arch, given, preempt_rt=preempt_rt)


@pytest.mark.parametrize(
    ("name", "preempt_rt"),
    [("arm64", False), ("x86_64", True), pytest.param("armv7", False, marks=exhaustive)],
)
def test_it_gets_our_drivers_keeps_its_own_and_gains_no_test_code(name, preempt_rt):
    cache = Cache.default()
    with cache.locked():
        given, kernel = debians(cache, name, preempt_rt)
        ours, others = kernel.changes()
        config = kconfig.parse((kernel.output(kernel.configured_tree()) / ".config").read_text())
    on = {option.removeprefix("CONFIG_") for option, value in config.items() if value == "y"}
    assert {"RTFUTEX", "RTFUTEX_PROBE", "RTFUTEX_RESTRICTED", "PREEMPTION", "CGROUPS"} < on
    assert not {"KUNIT", "FAULT_INJECTION", "DEBUG_INFO", "ARM_PMU"} & on
    assert ("PREEMPT_RT" in on) == preempt_rt
    assert ("CONFIG_ARM_PMU: y -> n" in ours) == (name != "x86_64")
    assert "CONFIG_DEBUG_INFO: y -> n" in others
    lost = [option for option, value in given.items() if value == "m" and option not in config]
    assert all(f"{option}: m -> n" in others for option in lost)
    assert len(lost) < 10, lost


@exhaustive
@pytest.mark.parametrize("name", ["x86_64", "arm64"])
def test_the_drivers_and_the_patched_files_compile_under_it(name):
    cache = Cache.default()
    with cache.locked():
        archive, *_ = debians(cache, name, False)[1].compile_ours()
        assert b"probe/counter.o" in archive.read_bytes()
