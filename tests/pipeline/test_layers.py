"""Choosing what a layer holds."""

from pathlib import Path

import pytest

from futexlab.builder import cpio
from futexlab.builder.elf import linkage_of
from futexlab.builder.rootfs import with_libraries, with_old_places
from futexlab.errors import FutexlabError

PROGRAM = Path("/bin/true").read_bytes()
ENTRIES = {
    "usr/bin/wanted": cpio.link("/usr/bin/real"),
    "usr/bin/real": cpio.file(PROGRAM),
    "usr/bin/other": cpio.file(PROGRAM),
    "lib/any-linux-gnu/libc.so.6": cpio.link("libc-2.so"),
    "lib/any-linux-gnu/libc-2.so": cpio.file(b"odd"),
    "lib/any-linux-gnu/libm.so.6": cpio.file(b""),
}


def test_a_kept_file_brings_what_it_links_to_and_nothing_else():
    left_out = ENTRIES.keys() - with_libraries(ENTRIES, ["usr/bin/w*"]).keys()
    assert left_out == {"usr/bin/other", "lib/any-linux-gnu/libm.so.6"}


def test_packages_that_moved_to_usr_are_found_in_their_old_places():
    moved = {name.replace("lib/", "usr/lib/"): entry for name, entry in ENTRIES.items()}
    moved |= {name: cpio.file(b"") for name in ("usr/sbin/kexec", "usr/lib64/ld.so", "bin/other")}
    entries = with_old_places(moved)
    assert entries["lib64/ld.so"] == cpio.link("/usr/lib64/ld.so")
    assert entries["bin/other"] == cpio.file(b"")
    assert with_libraries(entries, ["sbin/kexec"]).keys() == {"sbin/kexec", "usr/sbin/kexec"}
    assert not {"bin", "sbin", "lib", "lib64"} & entries.keys()


def test_packages_from_before_that_move_stay_as_they_are():
    assert with_old_places(ENTRIES) == ENTRIES


def test_a_pattern_without_a_match_is_an_error():
    with pytest.raises(FutexlabError, match="no file like usr/bin/absent"):
        with_libraries(ENTRIES, ["usr/bin/absent"])


def test_an_archive_tells_its_names():
    folders = {"usr", "usr/bin", "lib", "lib/any-linux-gnu"}
    assert cpio.contents(cpio.archive(ENTRIES)).keys() == ENTRIES.keys() | folders


@pytest.mark.parametrize("data", [b"", b"#!/bin/sh\n", PROGRAM[:100]])
def test_what_is_not_a_whole_program_has_no_linkage(data):
    assert linkage_of(data) is None
