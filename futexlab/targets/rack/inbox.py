"""Between a board's run folder and the playbooks: plans go out, and records come in."""

from __future__ import annotations

import io
import json
import shutil
import tarfile
from collections.abc import Mapping
from pathlib import Path

from futexlab.results.rack import BoardFolder
from futexlab.targets.base import Work
from futexlab.targets.collector import Collector
from futexlab.targets.outcome import Boot, read_outcome
from futexlab.targets.rack.conditions import conditions_of

_SERVES = "serves"


def name_of(boot: Boot) -> str:
    return boot.raw.name.removesuffix(".flr.zst")


class Inbox:
    def __init__(self, work: Work, environment: Mapping[str, str]) -> None:
        self.folder = BoardFolder(work.folder)
        self.path = self.folder.inbox
        self.waiting = work.waiting
        self._work = work
        self._environment = environment

    @property
    def boot_id(self) -> str | None:
        """That of the image, once it was booted."""
        return self._facts("boot")["boot_id"] if (self.path / "boot.json").exists() else None

    @property
    def deployed(self) -> bool:
        """Whether the image was booted and tuned since the inbox was last emptied."""
        return (self.path / "tuning.json").exists()

    @property
    def serves(self) -> str | None:
        """Which plans the board's boot is for. It outlasts a killed run."""
        return (self.path / _SERVES).read_text() if (self.path / _SERVES).exists() else None

    def begin_boot(self, serves: str) -> None:
        self.empty()
        self.path.mkdir(parents=True)
        (self.path / _SERVES).write_text(serves)

    def empty(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def stream(self, boot: Boot) -> Path:
        return self.path / f"{name_of(boot)}.flr"

    def plan_file(self, boot: Boot) -> Path:
        text = boot.plan.render(self._environment)
        path = self.folder.plans / f"{name_of(boot)}.{'tar' if boot.plan.files else 'plan'}"
        path.parent.mkdir(exist_ok=True)
        if not boot.plan.files:
            path.write_bytes(text)
            return path
        with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
            for name, data in {**boot.plan.files, "plan": text}.items():
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(data), 0o755
                archive.addfile(member, io.BytesIO(data))
        return path

    def store_finished(self) -> None:
        arrived = {path.name for path in self.path.glob("*.json")}
        for boot in [boot for boot in self.waiting if f"{name_of(boot)}.json" in arrived]:
            self._store(boot)

    def close(self) -> None:
        """Keep the jobs that a plan handed over before its board was given up."""
        for boot in self.waiting:
            if self.stream(boot).exists() and self.stream(boot).stat().st_size:
                self._compress(boot)
        if not self.waiting:
            self.empty()

    def _store(self, boot: Boot) -> None:
        facts = self._facts(name_of(boot))
        damage = self._compress(boot)
        seconds = float(facts["ended"]) - float(facts["began"])
        stopped = f"the runner stopped early (exit status {facts['status']})"
        outcome = read_outcome(boot.raw, seconds, damage, lambda: stopped)
        outcome.facts = self._facts("tuning") | outcome.facts
        outcome.boot_id = self.boot_id
        cpus = [cpu for job in outcome.jobs for cpu in job.cpus]
        outcome.conditions = conditions_of(facts["conditions"], int(facts["logins"]), cpus)
        self._work.ended(boot, outcome)
        self.stream(boot).unlink()

    def _compress(self, boot: Boot) -> str | None:
        self._work.started(boot)
        collector = Collector(self.stream(boot), boot.raw, run=boot.run)
        collector.collect()
        collector.flush()
        return collector.damage

    def _facts(self, name: str) -> dict[str, str]:
        facts: dict[str, str] = json.loads((self.path / f"{name}.json").read_text())
        return facts
