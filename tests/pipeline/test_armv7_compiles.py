"""The drivers and the patched files compile for ARMv7, without building that kernel."""

import re
import shutil
import subprocess

import pytest

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.image import needed_packages
from futexlab.builder.kernel import KernelBuild
from futexlab.errors import FutexlabError
from futexlab.model.platforms import DEFAULT_SERIES
from futexlab.support import assets
from tests.catalogue import CATALOGUE

pytestmark = pytest.mark.board

BOARD = CATALOGUE.boards["qemu-armv7"]
# What 64-bit code needs and this kernel lacks. Otherwise only the linker would say so.
UNLINKABLE = re.compile(r"\b(?:__aeabi_u?ldivmod|__bad_\w+|__(?:get|put)_user_bad)\b")
TOO_WIDE = """--- a/kernel/futex/pi.c
+++ b/kernel/futex/pi.c
@@ -1,0 +2 @@
+long too_wide = 1LL << 32;
"""


def compiled_symbols():
    packages.ensure(needed_packages(BOARD))
    cache = Cache.default()
    with cache.locked():
        objects = KernelBuild(cache, BOARD).compile_ours()
        command = [f"{BOARD.architecture.cross_compile}nm", *objects]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Of our sources, to build from. The next build restores the cache's source tree."""
    for folder in ("drivers", "kernel-configs"):
        shutil.copytree(assets.root() / folder, tmp_path / folder)
    monkeypatch.setattr(assets, "root", lambda: tmp_path)
    return tmp_path


def test_they_compile_without_a_warning():
    symbols = compiled_symbols()
    for defined in ("rtfutex_set_floor", "rt_mutex_setprio", "rt_sched_class", "do_futex"):
        assert re.search(rf" [TRD] {defined}$", symbols, re.MULTILINE), defined
    assert not UNLINKABLE.findall(symbols)


def test_a_warning_in_a_patched_file_is_an_error(copy):
    (copy / "kernel-configs" / "patches" / DEFAULT_SERIES.name / "9999.patch").write_text(TOO_WIDE)
    with pytest.raises(FutexlabError, match="Werror=overflow"):
        compiled_symbols()


def test_a_64_bit_division_is_noticed(copy):
    with (copy / "drivers" / "rtfutex" / "core" / "sleep.c").open("a") as source:
        source.write("static u64 __used divide(u64 a, u64 b) { return a / b; }\n")
    assert UNLINKABLE.findall(compiled_symbols()) == ["__aeabi_uldivmod"]
