"""The drivers and the patched files compile for ARMv7 and x86-64, with no kernel built."""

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

# What 64-bit code needs and this kernel lacks. Otherwise only the linker would say so.
UNLINKABLE = re.compile(r"\b(?:__aeabi_u?ldivmod|__bad_\w+|__(?:get|put)_user_bad)\b")
TOO_WIDE = """--- a/kernel/futex/pi.c
+++ b/kernel/futex/pi.c
@@ -1,0 +2 @@
+long too_wide = 1LL << 32;
"""


def compiled_symbols(name="qemu-armv7"):
    board = CATALOGUE.boards[name]
    packages.ensure(needed_packages(board))
    cache = Cache.default()
    with cache.locked():
        objects = KernelBuild(cache, board).compile_ours()
        command = [f"{board.architecture.cross_compile}nm", *objects]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Of our sources, to build from. The next build restores the cache's source tree."""
    for folder in ("drivers", "kernel-configs"):
        shutil.copytree(assets.root() / folder, tmp_path / folder)
    monkeypatch.setattr(assets, "root", lambda: tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["qemu-armv7", "qemu-x86_64"])
def test_they_compile_without_a_warning(name):
    symbols = compiled_symbols(name)
    ours = "rtfutex_set_floor", "rtfutex_events_start"
    for defined in (*ours, "rt_mutex_setprio", "rt_sched_class", "do_futex"):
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
