"""``futexlab eval`` as far as it goes without an emulator."""

import os
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.results.folder import create_folder
from futexlab.results.manifest import Manifest
from tests.pipeline.command import only_run, run_eval, sample_counts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target=qemu-arm46"], "unknown target 'qemu-arm46'. Did you mean 'qemu-arm64'?"),
        (["--variants=prio-inherit,nonesuch"], "unknown variant 'nonesuch'"),
        (["--experiments=nonesuch"], "unknown experiment 'nonesuch'"),
        (["--profile=huge"], "'huge' is not one of"),
        (["--repeats=0"], "0 is not in the range"),
        (["--kernel-src=absent"], "absent does not exist"),
        (["--kernel-src=.", "--target=host"], "takes no kernel source"),
        (["--kernel=7.3", "--target=host"], "takes no kernel source"),
        (["--kernel=v7.3.8"], "a series of Linux, such as 7.3, not 'v7.3.8'"),
        (["--kernel=5.15"], "needs Linux 6.1 or later, not 5.15"),
        (["--kernel=7.3", "--kernel-src=."], "give one of them"),
        (["--patch=absent.patch"], "absent.patch: No such file"),
        (["--flavour=debug+fast"], "unknown flavour 'fast'"),
        (["--flavour=preempt-rt", "--target=qemu-armv7"], "not for qemu-armv7"),
        (["--reports=/proc/nowhere"], "cannot write to /proc/nowhere"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FUTEXLAB_CACHE", str(tmp_path / "cache"))
    result = CliRunner().invoke(main, ["eval", *arguments])
    assert result.exit_code != 0
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_missing_permission_on_the_host_is_named(tmp_path):
    prefix = ["prlimit", "--rtprio=0", "--memlock=65536"]
    if os.geteuid() == 0:
        prefix += ["setpriv", "--bounding-set=-sys_nice,-ipc_lock", "--inh-caps=-all"]
    status, output = run_eval(tmp_path, "--target=host", "--experiments=demo", prefix=prefix)
    assert status == 1
    assert "no permission to use real-time priorities" in output
    assert "lock memory" in output


def test_a_run_on_the_host_lists_what_it_cannot_do(tmp_path):
    arguments = "--target=host", "--experiments=demo,demo-wide", "--repeats=2"
    status, output = run_eval(tmp_path, *arguments)
    if "no permission" in output:
        pytest.skip("needs real-time priorities")
    run = only_run(tmp_path)
    assert status == 0, output
    assert "Unsupported in demo-wide: all: needs" in output
    assert sample_counts(run) == {"demo": 6}
    assert (tmp_path / "results" / "latest").resolve() == run.path


def test_runs_of_the_same_second_get_folders_of_their_own(tmp_path):
    now = datetime.now(UTC)
    assert len({create_folder(tmp_path, now, "host", "smoke") for _ in range(3)}) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "newer futexlab"), ('{"format": 1}', "run: Field"), ("{", "Invalid JSON")],
)
def test_an_unreadable_manifest_is_named(tmp_path, text, message):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(FutexlabError, match=message):
        Manifest.read(tmp_path / "manifest.json")
