"""A user's patches, as git and diff write them and as people save them, on a toy kernel."""

import subprocess

import pytest

from futexlab.builder import image
from futexlab.builder.patching import ClashError
from futexlab.errors import FutexlabError
from futexlab.model.kernels import KernelChoice, Patch
from tests.pipeline.test_kernel_build import BOARD, lab, patch  # noqa: F401

WAKE = "".join(f"line {number}\n" for number in range(1, 10))
HOOK = "--- a/kernel/wake.c\n+++ b/kernel/wake.c\n@@ -3,2 +3,3 @@\n line 3\n+hook\n line 4\n"


@pytest.fixture
def repo(lab):  # noqa: F811
    """Its tree is a git repository, and has a longer file with a hook of ours in it."""
    lab.write("linux/kernel/wake.c", WAKE)
    lab.write_patch("2", HOOK)

    def git(*words):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", *words]
        alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "PATH": "/usr/bin:/bin"}
        return subprocess.check_output(command, cwd=lab.linux, env=alone)

    def diff(files, *options):
        """What git says of these changes, which it then takes back."""
        for name, text in files.items():
            if text is None:
                (lab.linux / name).unlink()
            else:
                lab.write(f"linux/{name}", text)
        git("add", "--all")
        git("commit", "--message=Größer: a change")
        said = git("format-patch", "--stdout", "-1", *options)
        git("reset", "--hard", "HEAD~")
        return said

    def save(data, name="mine.patch"):
        (path := lab.linux.parent / name).write_bytes(data)
        return path

    git("init")
    git("add", "--all")
    git("commit", "--message=stock")
    lab.diff, lab.save = diff, save
    return lab


def test_patches_go_on_top_in_their_order_and_come_off_again(repo):
    stock = repo.build()
    first = repo.save(patch("kernel/sched.c", "hooked sched", "faster").encode(), "z.patch")
    second = repo.save(patch("kernel/sched.c", "faster", "fastest").encode(), "a.patch")
    assert repo.build(patches=[first, second]) == stock.replace("hooked sched", "fastest")
    with pytest.raises(FutexlabError, match=r"a\.patch does not apply"):
        repo.build(patches=[second, first])
    repo.write("ours/drivers/rtfutex/core/core.c", "DRIVER\n")
    assert repo.build() == stock.replace("driver", "DRIVER")


def test_a_patch_may_change_our_drivers(repo):
    mine = repo.save(patch("drivers/rtfutex/core/core.c", "driver", "tuned").encode())
    assert repo.build(patches=[mine]).startswith("tuned\n")


SAVED = {
    "as it is": lambda data: data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: data[data.index(b"diff --git") :].decode().encode("utf-8-sig"),
    "PowerShell": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda data: data[: data.index(b"\n-- \n")],
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("options", [[], ["--no-prefix"]])
def test_a_patch_for_stock_linux_is_merged_with_the_hook_in_its_context(repo, saved, options):
    mine = repo.save(saved(repo.diff({"kernel/wake.c": WAKE.replace("line 6", "mine")}, *options)))
    assert "line 3\nhook\nline 4\nline 5\nmine\nline 7\n" in repo.build(patches=[mine])


def test_plain_diff_without_a_leading_folder_applies(repo):
    text = (
        "--- kernel/fork.c.orig\t2020\n+++ kernel/fork.c\t2021\n@@ -1 +1 @@\n-stock fork\n+mine\n"
    )
    assert "mine\nhooked sched" in repo.build(patches=[repo.save(text.encode())])


def test_new_renamed_and_deleted_files_are_so_until_the_patch_is_gone(repo):
    stock = repo.build()
    moved = repo.diff({"kernel/fork.c": None, "kernel/zü.c": "stock fork\n"})
    assert b"rename from" in moved
    added = repo.diff({"kernel/new/a.c": "newcomer\n"})
    built = repo.build(patches=[repo.save(moved + added)])
    assert built.startswith("driver\nnewcomer\nhooked sched\n")
    assert "line 9\nstock fork\n" in built
    assert "fork" not in repo.build(patches=[repo.save(repo.diff({"kernel/fork.c": None}))])
    repo.compiler = "another, so that it builds again"
    assert repo.build() == stock


def test_a_clash_with_a_hook_is_told_from_a_patch_that_does_not_apply(repo):
    harmless = repo.save(patch("kernel/fork.c", "stock fork", "mine").encode(), "other.patch")
    mine = repo.save(repo.diff({"kernel/wake.c": WAKE.replace("line 4\n", "mine\nline 4\n")}))
    with pytest.raises(ClashError, match=r"^the patch \S+mine\.patch cannot.*kernel/wake\.c"):
        repo.build(patches=[harmless, mine])


def test_the_patch_at_fault_is_named_though_an_earlier_one_needs_merging(repo):
    merged = repo.save(repo.diff({"kernel/wake.c": WAKE.replace("line 6", "mine")}))
    wrong = repo.save(patch("kernel/fork.c", "other", "mine").encode(), "wrong.patch")
    with pytest.raises(FutexlabError, match=r"wrong\.patch does not apply(?s:.*)kernel/fork\.c"):
        repo.build(patches=[merged, wrong])


@pytest.mark.parametrize(
    "text",
    [
        patch("kernel/fork.c", "older fork", "stock fork"),
        patch("kernel/absent.c", "a", "b"),
        patch("kernel/fork.c", "stock fork", "mine").replace("-1 +1", "-1,5 +1,5"),
        "--- /dev/null\n+++ b/../outside.c\n@@ -0,0 +1 @@\n+text\n",
        "--- /dev/null\n+++ b/kernel/fork.c\n@@ -0,0 +1 @@\n+text\n",
    ],
    ids=["applied already", "no such file", "cut short", "outside the tree", "exists"],
)
def test_one_that_does_not_apply_is_refused_before_anything_is_built(repo, text):
    choice = KernelChoice(source=repo.linux, patches=(Patch.read(repo.save(text.encode())),))
    with pytest.raises(FutexlabError, match=r"mine\.patch does not apply"):
        image.build_image(repo.cache, BOARD, choice)
    assert {path.name for path in repo.cache.path.iterdir()} == {"lock", "linux"}
    assert not list(repo.cache.path.glob("linux/*/.build-*"))


def test_what_is_no_patch_is_refused_by_name(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "letter").write_text("Subject: [PATCH 0/2] Only the cover\n")
    for name, why in (("empty", "not a patch"), ("letter", "not a patch"), ("gone", "No such")):
        with pytest.raises(FutexlabError, match=f"{name}.*{why}"):
            Patch.read(tmp_path / name)
