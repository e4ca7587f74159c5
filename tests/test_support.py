"""The plumbing that everything shares: replacing files, locking them, and terminal tables."""

import errno
import os
import subprocess

import pytest

from futexlab.support.files import replacing, write_whole
from futexlab.support.locks import locked
from futexlab.support.terminal import aligned


def _folder(path, text):
    path.mkdir()
    (path / text).touch()


KINDS = {
    "file": (lambda path, text: path.write_text(text), lambda path: path.read_text()),
    "link": (lambda path, text: path.symlink_to(text), os.readlink),
    "folder": (_folder, lambda path: "".join(p.name for p in path.iterdir())),
}


@pytest.mark.parametrize(("make", "read"), KINDS.values(), ids=KINDS)
def test_a_replacement_happens_whole_or_not_at_all(tmp_path, make, read):
    path = tmp_path / "thing"
    make(path, "old")
    with pytest.raises(OSError, match="full"), replacing(path) as draft:
        make(draft, "half")
        raise OSError(errno.ENOSPC, "full")
    assert read(path) == "old" and list(tmp_path.iterdir()) == [path]
    with replacing(path) as draft:
        make(draft, "new")
        assert read(path) == "old"
    assert read(path) == "new" and list(tmp_path.iterdir()) == [path]


def test_a_mode_replaces_the_old_files(tmp_path):
    for mode in (0o777, 0o600):
        write_whole(tmp_path / "file", b"token", mode)
        assert (tmp_path / "file").stat().st_mode & 0o777 == mode


def refuse(holder):
    raise BlockingIOError(f"<{holder}>")


def test_a_refusal_names_the_holder_and_a_child_keeps_the_lock(tmp_path):
    path = tmp_path / "lock"
    with locked(path, refuse, "Ada", as_folder=True) as descriptor:
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[descriptor])
    with child:
        for _ in range(2):
            with pytest.raises(BlockingIOError, match="<Ada>"), locked(path, refuse, "Bo"):
                pass
    with locked(path, refuse, "Bo"):
        assert path.read_text() == "Bo"


@pytest.mark.parametrize(("folder", "file"), [(0o755, 0o600), (0o775, 0o660), (0o1777, 0o666)])
def test_a_lock_is_open_to_those_who_may_write_to_its_folder(tmp_path, folder, file):
    tmp_path.chmod(folder)
    with locked(tmp_path / "lock", refuse, as_folder=True):
        assert (tmp_path / "lock").stat().st_mode & 0o777 == file


def test_locking_a_folder_does_not_change_it(tmp_path):
    with locked(tmp_path, refuse), pytest.raises(BlockingIOError), locked(tmp_path, refuse):
        pass
    assert not list(tmp_path.iterdir())


def test_a_table_keeps_every_digit_and_shows_markup_as_text(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    rows = [["[red]:x:\x1b", "", "1" * 300], ["日本", "", "2"]]
    assert aligned(["name", "empty", "n"], rows, right={"n"}).splitlines() == [
        f"name       {'n':>300}",
        f"[red]:x:\N{REPLACEMENT CHARACTER}  {'1' * 300}",
        f"日本       {'2':>300}",
    ]
