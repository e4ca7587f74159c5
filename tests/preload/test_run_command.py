"""``futexlab run``, and the library by hand."""

import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from futexlab.builder.cache import Cache
from futexlab.builder.workloads import build_workloads
from futexlab.cli.main import main
from futexlab.model.lock_names import LockCase
from futexlab.model.platforms import ARCHITECTURES
from futexlab.results.normalise import open_run
from futexlab.support import assets
from futexlab.targets.qemu import QemuTarget
from futexlab.targets.session import Timeout

HERE = Path(__file__).parent
(NATIVE,) = (name for name, each in ARCHITECTURES.items() if each.is_native)
POSIX = ("-D_GNU_SOURCE", f"-I{assets.root()}/workloads/preload", HERE / "posix.c")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(compiler, *arguments):
    subprocess.run([compiler, "-g", "-O1", *arguments, "-o", "app"], check=True)


def build_empty(*flags):
    Path("empty.c").write_text("int main(void) { return 0; }\n")
    build("gcc", "empty.c", *flags)


def run(*arguments):
    return CliRunner().invoke(main, ["run", *arguments], catch_exceptions=False)


def rows(output, word):
    """Of the table of locks."""
    return [line.split() for line in output.splitlines() if line.startswith(word)]


@pytest.mark.concurrent
@pytest.mark.parametrize(
    ("target", "compiler"),
    [
        ("qemu-arm64", "aarch64-linux-gnu-gcc"),
        pytest.param("qemu-x86_64", "x86_64-linux-gnu-gcc", marks=pytest.mark.exhaustive),
    ],
)
def test_a_program_is_copied_to_a_board_and_its_locks_are_named(board, target, compiler):
    board(target)
    build(compiler, *POSIX)
    options = "--target", target, "--variants", "fulock-pi,fmlp-du"
    done = run(*options, "--", "./app", "exclusion", "nesting")
    assert done.exit_code == 1
    assert "fmlp-du cannot run app: the program nests mutexes" in done.output
    assert "app did not run under fmlp-du" in done.output
    ((*_, variant, acquisitions, contended),) = (
        row[:6] for row in rows(done.output, "add_slowly (posix.c:")
    )
    assert (variant, acquisitions) == ("fulock-pi", "61")
    assert int(contended) > 0
    (page,) = Path("reports").glob("2*/index.html")
    assert "add_slowly (posix.c:" in page.read_text()


@pytest.mark.parametrize("text", [[], ["again and again"]])
@pytest.mark.concurrent
def test_a_program_that_never_ends_costs_only_its_own_variant(board, monkeypatch, text):
    def timeout(self, plan, task):
        looping = task and task.role == "measure" and task.variant == "futex"
        return Timeout(600, cpu_seconds=4 if looping else 200)

    board()
    monkeypatch.setattr(QemuTarget, "timeout", timeout)
    build("aarch64-linux-gnu-gcc", HERE / "endless.c")
    done = run("--variants", "futex,fulock-pi,prio-inherit", "--", "./app", "futex", *text)
    assert done.exit_code == 1
    (error,) = (line for line in done.stderr.splitlines() if "the program did not end" in line)
    assert "app under futex" in error and ("still printing" in error) == bool(text)
    assert "silent" not in done.output
    (folder,) = Path("results").glob("2*")
    assert len(open_run(folder).manifest.boots) == 2
    counts = open_run(folder).store.counts
    for name in ("runs", "acquisitions"):
        assert sorted(c.variant for c in counts if c.name == name) == ["fulock-pi", "prio-inherit"]


def test_std_mutex_goes_through_the_library_on_the_host(board):
    board("host")
    build("g++", HERE / "standard.cpp")
    done = run("--target", "host", "--variants", "futex", "--", "./app")
    assert done.exit_code == 0, done.output
    ((*_, acquisitions),) = (row[:5] for row in rows(done.output, "play (standard.cpp:"))
    assert int(acquisitions) >= 200


def test_a_program_that_the_variant_cannot_have_affected_is_not_a_result(board):
    board("host")
    build_empty()
    done = run("--target", "host", "--variants", "futex", "--samples", "0", "--", "./app")
    assert done.exit_code == 1
    assert "app used no pthread mutex" in done.output


@pytest.mark.parametrize(
    ("flags", "arguments", "message"),
    [
        (["-static"], ["--target", "host", "./app"], "app is statically linked"),
        (["-static-pie"], ["--target", "host", "./app"], "app is statically linked"),
        ([], ["--target", "qemu-armv7", "./app"], "but qemu-armv7 is armhf"),
        ([], ["--target", "qemu-armv7", "./app"], f"run it with --target qemu-{NATIVE}."),
        ([], ["./empty.c"], "empty.c is neither an ELF program nor a script"),
        ([], ["absent"], "there is no program absent"),
        ([], ["--variants", "fulok", "./app"], "fulok"),
    ],
)
def test_what_cannot_work_is_refused_before_any_build(flags, arguments, message):
    build_empty(*flags)
    done = run("--variants", "futex", *arguments)
    assert done.exit_code == 1
    assert message in done.output
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("settings", "scenario", "status", "message"),
    [
        ({"RTFUTEX_VARIANT": "prio-inherit"}, "forking", 0, ""),
        ({"RTFUTEX_VARIANT": "futex"}, "inherit", 77, "futex cannot run app: the program asks for"),
        ({"RTFUTEX_VARIANT": "fulok"}, "types", 71, "'fulok', which is not a variant"),
        ({"RTFUTEX_VARIANT": "futex", "RTFUTEX_CEILING": "x"}, "types", 71, "not a number"),
        ({}, "types", 71, "set RTFUTEX_VARIANT"),
    ],
)
def test_the_library_works_without_futexlab(settings, scenario, status, message):
    build("gcc", *POSIX)
    cache = Cache.default()
    with cache.locked():
        library = build_workloads(cache, "") / "librtfutex-preload.so"
    environment = os.environ | settings | {"LD_PRELOAD": str(library)}
    done = subprocess.run(
        ["./app", scenario], env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == status, done.stderr
    assert message in done.stderr


def test_only_a_lock_s_case_is_parsed_as_one():
    case = "my app: libc++.so+0x1f #9+"
    assert LockCase.parse(case) == LockCase(case, "my app", "libc++.so+0x1f", "#9+")
    assert LockCase.parse("my app") is None
