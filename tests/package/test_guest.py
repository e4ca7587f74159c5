"""docs/kernel-package.md from building to removing, in a Debian guest under QEMU."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from futexlab.builder import kconfig, packages
from futexlab.builder.cache import Cache
from futexlab.builder.package_config import debians_config, read_config
from futexlab.builder.source import open_source
from futexlab.model.platforms import ARCHITECTURES, DEFAULT_SERIES
from tests.catalogue import CATALOGUE
from tests.package.guest import Guest, cut_down, run, with_futexlab

PC = ARCHITECTURES["x86_64"]
HERE = Path(__file__).parent
pytestmark = [
    pytest.mark.board,
    pytest.mark.exhaustive,
    pytest.mark.skipif(os.geteuid() or not PC.is_native, reason="the guest needs root on x86-64"),
]


def build_packages(folder):
    cache = Cache.default()
    packages.ensure([*packages.KERNEL, DEFAULT_SERIES.debian_source, PC.qemu_package, "zstd"])
    with cache.locked():
        linux = open_source(cache).checkout().path
        debians = debians_config(cache, PC)
        (folder / "config").write_text(kconfig.render(cut_down(read_config(debians, PC), linux)))
    options = f"--kernel-config={folder / 'config'}", f"--output={folder / 'built'}"
    run(sys.executable, "-m", "futexlab", "kernel-package", *options)
    (built,) = (folder / "built").iterdir()
    return Path(shutil.move(built, folder / "packages"))


def steps_of(output):
    """The scripts print each step between `=== name` and `=== status`."""
    found = re.findall(r"^=== (\S+)\n(.*?)^=== (\d+)$", output, re.MULTILINE | re.DOTALL)
    return {name: (int(status), text.strip()) for name, text, status in found}


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    files = [build_packages(folder), with_futexlab(folder), HERE / "steps.sh"]
    guest = Guest(folder)
    guest.install()
    cpus = {"install": 1, "use": 2, "remove": 1, "afterwards": 1}
    output = "".join(
        guest.boot(f". ./steps.sh; boot_to_{name}", files, cpus=count)
        for name, count in cpus.items()
    )
    guest.disk.unlink()
    print(output)
    return steps_of(output)


def succeeded(steps, name):
    status, text = steps[name]
    assert status == 0, text
    return text


def test_it_is_installed_beside_debians_and_grub_starts_it(steps):
    assert "0 to remove" in succeeded(steps, "install")
    assert "futexlab" not in succeeded(steps, "kernel-before")
    assert succeeded(steps, "kernel").endswith("-futexlab")


@pytest.mark.parametrize("user", ["root", "member"])
def test_every_variant_passes_its_checks(steps, user):
    output = succeeded(steps, f"check-{user}")
    passed = re.findall(r"^(\S+) +[1-9]\d* passed, 0 failed", output, re.MULTILINE)
    assert sorted(passed) == sorted(CATALOGUE.variants)


def test_others_are_refused_and_told_how_to_join(steps):
    assert succeeded(steps, "modes").splitlines() == ["660 root rtfutex", "660 root rtfutex-probe"]
    status, text = steps["check-other"]
    assert status == 1
    assert 'sudo adduser "$USER" rtfutex`' in text
    assert succeeded(steps, "program-root") == succeeded(steps, "program-member") == "Success"
    assert succeeded(steps, "program-other") == "Permission denied"


def test_the_probe_works_once_it_is_granted(steps):
    assert 'sudo adduser "$USER" rtfutex-probe' in steps["probe-before"][1]
    assert re.search(r"^lock-hold,futex,.*,cycles,", succeeded(steps, "probe"), re.MULTILINE)
    assert "Permission denied" in steps["probe-revoked"][1]


def test_the_probe_is_refused_where_threads_have_other_numbers(steps):
    assert "run outside a container" in steps["probe-contained"][1]


def test_a_module_builds_against_the_headers_and_loads(steps):
    assert "hello" in succeeded(steps, "module").splitlines()[-1]


def test_removing_it_leaves_debians_kernel_and_nothing_else(steps):
    assert succeeded(steps, "kernel-chosen") == succeeded(steps, "kernel-before")
    succeeded(steps, "remove")
    assert succeeded(steps, "kernel-afterwards") == succeeded(steps, "kernel-before")
    assert steps["left"][1] == ""
