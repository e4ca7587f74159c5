import pytest

from futexlab.builder.cache import Cache
from futexlab.builder.workloads import build_workloads
from futexlab.errors import FutexlabError
from futexlab.support import assets
from futexlab.support.files import read_files, write_if_changed

MAKEFILE = b"""programs: $(patsubst %.c,$(O)/bin/%,$(wildcard *.c))
$(O)/bin/%: %.c ../drivers/rtfutex/include/abi.h
	! grep error: $<
	mkdir -p $(@D) && cat $^ > $@ && printf %s '$(CFLAGS)' >> $@
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "ours"
    monkeypatch.setattr(assets, "root", lambda: root)
    monkeypatch.setenv("CFLAGS", "-O0")
    write_if_changed(root / "workloads/Makefile", MAKEFILE)
    write_if_changed(root / "workloads/a.c", b"a")
    write_if_changed(root / "workloads/b.c", b"b")
    write_if_changed(root / "drivers/rtfutex/include/abi.h", b"1")
    return root


def build(root):
    return read_files(build_workloads(Cache(root.parent / "cache"), ""))


def test_the_programs_follow_their_sources_and_not_the_environment(root):
    assert build(root) == {"a": b"a1", "b": b"b1"}
    write_if_changed(root / "drivers/rtfutex/include/abi.h", b"2")
    assert build(root) == {"a": b"a2", "b": b"b2"}
    (root / "workloads/b.c").unlink()
    assert build(root) == {"a": b"a2"}
    write_if_changed(root / "workloads/Makefile", b"CFLAGS = -O3\n" + MAKEFILE)
    assert build(root) == {"a": b"a2-O3"}


def test_a_failed_build_shows_the_complaint_and_is_not_cached(root):
    write_if_changed(root / "workloads/a.c", b"a.c:1: error: planted\n")
    for _ in range(2):
        with pytest.raises(FutexlabError, match=r"a\.c:1: error: planted"):
            build(root)
