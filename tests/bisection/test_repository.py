"""The user's repository, in whatever state, and the work tree that follows its commits."""

import pytest

from futexlab.builder.cache import Cache
from futexlab.builder.git import Clone, GitError
from futexlab.builder.source import GitCommit
from tests.bisection.repository import fingerprint, git, makefile

SLOW = {"slow": 0.05}


def _dirty_and_bisecting(lab, monkeypatch):
    linux = lab.linux
    linux.git("bisect", "start", "HEAD", "HEAD~2")
    linux.write("traits/slow_uncommitted", "5")
    linux.write("Makefile", "half edited")
    return linux.path


def _bare(lab, monkeypatch):
    git(lab.path, "clone", "--quiet", "--bare", lab.linux.path, "home/bare.git")
    return lab.path / "home/bare.git"


def _linked(lab, monkeypatch):
    lab.linux.git("worktree", "add", "--quiet", lab.path / "home/linked")
    return lab.path / "home/linked"


def _shallow(lab, monkeypatch):
    git(lab.path, "clone", "--quiet", "--depth=4", f"file://{lab.linux.path}", "home/shallow")
    return lab.path / "home/shallow"


def _configured(lab, monkeypatch):
    home = lab.path / "home"
    for name in ("post-checkout", "reference-transaction", "post-index-change", "monitor"):
        (home / name).write_text(f"#!/bin/sh\ntouch {home}/ran\nexit 1\n")
        (home / name).chmod(0o755)
    (home / "attributes").write_text("* filter=spoil\n")
    settings = (
        f"[core]\nhooksPath={home}\nfsmonitor={home}/monitor\nattributesFile={home}/attributes\n"
        'autocrlf=true\n[filter "spoil"]\nsmudge=echo spoilt\n[log]\nshowSignature=true\n'
        "[color]\nui=always\n"
    )
    (home / ".gitconfig").write_text(settings)
    with (lab.linux.path / ".git/config").open("a") as file:
        file.write(settings)
    monkeypatch.setenv("HOME", str(home))
    # As in a hook, or in `git rebase --exec`.
    monkeypatch.setenv("GIT_DIR", str(lab.linux.path / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(lab.linux.path / ".git/index"))
    return lab.linux.path


@pytest.mark.parametrize("state", [_dirty_and_bisecting, _bare, _linked, _shallow, _configured])
def test_the_repository_is_only_read(lab, monkeypatch, state):
    commits = lab.linux.line(5, {3: SLOW})
    (lab.path / "home").mkdir()
    repository = state(lab, monkeypatch)
    before = fingerprint(lab.linux.path) | fingerprint(lab.path / "home")
    outcome = lab.bisect(good="main~3", bad="main", repository=repository)
    assert outcome.exit_code == 0 and lab.json["commit"] == commits[3], outcome.output
    assert fingerprint(lab.linux.path) | fingerprint(lab.path / "home") == before


def test_what_is_no_range_of_a_repository_is_refused(lab, monkeypatch):
    commits = lab.linux.line(6, {})
    shallow = _shallow(lab, monkeypatch)
    lab.linux.git("switch", "--quiet", "--orphan", "other")
    alien = lab.linux.commit()
    refusals = {
        "has no commit 'v9'": {"good": "v9"},
        "has no commit 'main:Makefile'": {"good": "main:Makefile"},
        "are the same commit": {"good": "main", "bad": commits[5]},
        "have no common history": {"good": "main", "bad": alien},
        "`git fetch --unshallow`": {"bad": "main", "repository": shallow},
        "a folder inside one": {"repository": lab.linux.path / "kernel"},
        "there is no such folder": {"repository": lab.path / "nowhere"},
        "is not a Linux source tree": {"good": alien, "bad": lab.linux.commit()},
    }
    for said, arguments in refusals.items():
        outcome = lab.bisect(**arguments)
        assert outcome.exit_code == 2 and said in outcome.stderr
    monkeypatch.chdir(lab.linux.path)
    assert "would lie in your repository" in lab.bisect(bad="main").stderr
    assert not lab.flavours


def _files(tree):
    found = (p for p in tree.rglob("*") if ".futexlab" not in p.parts and not p.is_dir())
    return {str(path.relative_to(tree)): path.read_text() for path in found}


def test_a_checkout_writes_only_the_files_that_differ(lab):
    linux, cache = lab.linux, Cache.default()
    linux.write("hooked.c", "stock\n")
    first = linux.commit(changed=1, removed=1)
    second = linux.commit(changed=2, removed=None)
    tree = GitCommit(cache, linux.path, first).checkout()
    tree.lay_over({}, {"hooked.c": b"hooked\n"})
    before = fingerprint(tree.path)
    linux.git("worktree", "add", "--quiet", lab.path / "linked")
    assert GitCommit(cache, lab.path / "linked", second).checkout().path == tree.path
    after = fingerprint(tree.path)
    touched = {path for path in before | after if before.get(path) != after.get(path)}
    names = {str(p.relative_to(tree.path)) for p in touched if not p.is_dir()}
    expected = {"traits/changed", "traits/removed", "kernel/2.c"}
    assert {name for name in names if not name.startswith(".futexlab")} == expected
    assert _files(tree.path)["hooked.c"] == "hooked\n"


def test_a_commit_that_changes_a_patched_file_gives_it_a_new_original(lab):
    linux, cache = lab.linux, Cache.default()
    for value in (1, 2):
        tree = GitCommit(cache, linux.path, linux.commit(hooked=value)).checkout()
        tree.lay_over({}, {"traits/hooked": b"hooked\n"})
    tree.lay_over({}, {})
    assert _files(tree.path)["traits/hooked"] == "2"


def test_an_interrupted_checkout_is_mended_whichever_commit_comes_next(lab, monkeypatch):
    linux, cache = lab.linux, Cache.default()
    first = linux.commit(changed=1, kind=1)
    expected = _files(GitCommit(cache, linux.path, first).checkout().path)
    (linux.path / "traits/kind").unlink()
    linux.write("traits/kind/now-a-folder", "")
    second, check_out = linux.commit(changed=2), Clone.check_out

    def interrupted(*arguments):
        check_out(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Clone, "check_out", interrupted)
        GitCommit(cache, linux.path, second).checkout()
    assert _files(GitCommit(cache, linux.path, first).checkout().path) == expected


def test_no_link_leads_the_build_out_of_its_tree(lab):
    linux = lab.linux
    (linux.path / "outer").symlink_to(lab.path)
    (linux.path / "inner").symlink_to("kernel")
    tree = GitCommit(Cache.default(), linux.path, linux.commit()).checkout().path
    assert (tree / "inner").is_symlink() and not (tree / "outer").is_symlink()


@pytest.mark.parametrize("missing", ["Makefile", "kernel/sys.c"])
def test_nothing_is_fetched_into_a_partial_clone(lab, missing):
    for text in ("# old\n", "# new\n"):
        lab.linux.write(missing, makefile("6.12") + text)
        lab.linux.commit()
    commits = lab.linux.commits
    lab.linux.git("config", "uploadpack.allowFilter", "true")
    git(lab.path, "clone", "--quiet", "--filter=blob:none", f"file://{lab.linux.path}", "partial")
    before = fingerprint(lab.path / "partial")
    with pytest.raises(GitError, match="is a partial clone"):
        GitCommit(Cache.default(), lab.path / "partial", commits[1]).checkout()
    assert fingerprint(lab.path / "partial") == before
