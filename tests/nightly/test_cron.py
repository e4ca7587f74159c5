"""Debian's cron starts a real night, in namespaces that hide the machine's own crontabs."""

import os
import shlex
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

from futexlab.builder.cache import Cache
from futexlab.builder.rootfs import unpack_alone
from futexlab.nightly.folder import NightlyFolder
from futexlab.support import assets, processes
from tests.junit.reader import Junit
from tests.nightly.test_schedule import ODD

pytestmark = [
    pytest.mark.exhaustive,
    pytest.mark.skipif(os.geteuid() != 0, reason="cron runs only as root"),
]

# The package is only unpacked, since installing it would start a cron for the whole machine.
ISOLATED = """
set -e
mount -t overlay overlay -o lowerdir=etc:/etc /etc
mount -t overlay overlay -o lowerdir=sbin:/usr/sbin /usr/sbin
for folder in /etc/cron.d /var/spool /run; do mount -t tmpfs -o mode=755 tmpfs $folder; done
mkdir -p /var/spool/cron/crontabs
touch ready
exec "$0" -f
"""
OTHERS = "0 0 1 1 * true\n"


class Cron:
    def __init__(self, folder, package):
        self.mail = folder / "mail"
        self._path = f"{package}/usr/bin:{os.environ['PATH']}"
        for name in ("etc/cron.d", "sbin"):
            (folder / name).mkdir(parents=True)
        (folder / "etc/crontab").touch()
        (folder / "sbin/sendmail").write_text(f"#!/bin/sh\ncat >>{shlex.quote(str(self.mail))}\n")
        (folder / "sbin/sendmail").chmod(0o755)
        command = ["unshare", "--mount", "--pid", "--mount-proc", "--kill-child"]
        command += ["env", "-i", "PATH=/usr/bin:/bin", "sh", "-c", ISOLATED]
        with (folder / "log").open("wb") as log:
            self.process = processes.start([*command, package / "usr/sbin/cron"], log, cwd=folder)
        self.wait_until((folder / "ready").exists, 30)

    def shell(self, command):
        inside = ["nsenter", f"--target={self.process.pid}", "--mount", "sh", "-c", command]
        return subprocess.check_output(inside, env={"PATH": self._path}, text=True)

    def wait_until(self, condition, seconds):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline
            assert not self.mail.exists(), self.mail.read_text()
            time.sleep(0.5)


@pytest.fixture
def cron(tmp_path, monkeypatch):
    monkeypatch.delenv("TZ", raising=False)
    time.tzset()
    package, _ = unpack_alone(Cache.default(), "bookworm", "cron")
    started = Cron(tmp_path / "cron", package)
    yield started
    processes.stop(started.process, 0)


def test_cron_starts_a_night_and_its_hourly_start_leaves_it_be(board, cron, tmp_path):
    board()
    home = tmp_path / f"{ODD} µ"
    home.mkdir()
    folder, junit = NightlyFolder.at(home / "nightly"), home / "50% done.xml"

    def install(minutes):
        """For the next minute that leaves time to do so, and that many more."""
        at = datetime.now() + timedelta(minutes=minutes + 1, seconds=20)
        night = "--profile=smoke", "--experiments=lock-overhead", "--variants=pcp", "--repeats=2"
        command = [sys.executable, "-m", "futexlab", "nightly", f"--schedule={at:%H:%M}", *night]
        command += [f"--junit={junit.name}", "--before=env >'%env'", "--notify=cat >told"]
        variables = {"PYTHONPATH": str(assets.root()), "LG_USERNAME": "a %n", "NOT_KEPT": "1"}
        said = subprocess.check_output(command, cwd=home, env=os.environ | variables, text=True)
        cron.shell(said.partition("Or with cron:\n")[2])
        assert cron.shell("crontab -l") == OTHERS + (folder.path / "schedule/crontab").read_text()

    cron.shell(f"printf %s {shlex.quote(OTHERS)} | crontab -")
    install(0)
    cron.wait_until(junit.exists, 150)
    cron.wait_until(lambda: b"still going" not in junit.read_bytes(), 900)
    read = Junit(junit, 0)
    assert read.results["qemu-arm64.lock-overhead/measured"] == "passed"
    (night,) = folder.load().nights
    assert night.status == "good" and night.name in folder.page.read_text()
    variables = (home / "%env").read_text().splitlines()
    assert "LG_USERNAME=a %n" in variables and "NOT_KEPT=1" not in variables

    written = junit.stat().st_mtime_ns
    install(30)
    lock = (folder.path / "lock").read_text()
    cron.wait_until(lambda: (folder.path / "lock").read_text() != lock, 150)
    time.sleep(5)
    assert len(folder.load().nights) == 1 and junit.stat().st_mtime_ns == written
    assert not (home / "told").exists() and not cron.mail.exists()
