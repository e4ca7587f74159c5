"""``futexlab rta --run``: the task set on a board."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from futexlab.cli._finish import finish
from futexlab.cli._tables import as_text
from futexlab.errors import FutexlabError
from futexlab.experiments.picv import client_server
from futexlab.experiments.schedulability import overheads, task_set
from futexlab.experiments.schedulability.confirming import require_runnable
from futexlab.experiments.schedulability.outcomes import Outcome, Seen, outcomes
from futexlab.experiments.unlisted import with_unlisted
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import TASK_SET
from futexlab.model.request import Request
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.advice import Advice
from futexlab.rta.locking.model import Costs, System, protocol_of
from futexlab.rta.locking.writing import as_toml
from futexlab.rta.model import MS
from futexlab.run.measure import measure, require_writable
from futexlab.support.terminal import printable
from futexlab.targets.base import Target

_ROWS_SHOWN = 40


@dataclass(frozen=True)
class Runner:
    catalogue: Catalogue
    target: Target
    request: Request
    results: Path
    reports: Path

    def confirm(self, advice: Advice) -> Confirmation:
        """Under the variants of the protocols that ``advice`` has compared."""
        require_runnable(advice.system)
        protocols = {outcome.candidate.protocol for outcome in advice.outcomes}
        apply = [name for name, v in self.catalogue.variants.items() if protocol_of(v) in protocols]
        if others := [name for name in self.request.variants if name not in apply]:
            raise FutexlabError(
                f"the analysis of this set does not hold for {', '.join(others)}. "
                f"It does for: {', '.join(apply)}"
            )
        request = replace(self.request, variants=self.request.variants or tuple(apply))
        done = Confirmation(replace(self, request=request)._run(TASK_SET, as_toml(advice.system)))
        if not done.all:
            reasons = dict.fromkeys(
                each.reason for board in done.boards for each in board.unsupported
            )
            why = "; ".join(reasons) or "the scenes that measure the overheads had no contention"
            raise FutexlabError(f"the set was measured under no variant: {why}")
        return done

    def run_calls(self, path: Path) -> list[str]:
        """Clients and servers have an experiment already. Returns each board's response times."""
        boards = self._run(client_server.EXPERIMENT.name, str(path))
        tables = ((client_server.analyse(board).tables[0], board.virtual) for board in boards)
        return [as_text(table, virtual, _ROWS_SHOWN) for table, virtual in tables]

    def _run(self, experiment: str, taskset: str) -> list[ExperimentResults]:
        """One for each board. All that it says goes to standard error."""
        require_writable(self.reports)
        catalogue, setting = with_unlisted(self.catalogue), f"{experiment}.taskset={taskset}"
        request = replace(self.request, experiments=(experiment,), settings=(setting,))
        done = measure(request, self.target, self.results, catalogue)
        with contextlib.redirect_stdout(sys.stderr):
            finish(done, self.reports, self.catalogue)
        runs = (open_run(board.path) for board in done.folder.boards())
        return [ExperimentResults(run, experiment, catalogue) for run in runs]


@dataclass(frozen=True)
class Confirmation:
    boards: list[ExperimentResults]

    @property
    def all(self) -> list[tuple[ExperimentResults, Outcome]]:
        return [(board, each) for board in self.boards for each in board.once(outcomes)]

    def costs(self, system: System, stored: Mapping[str, Costs]) -> dict[str, Costs]:
        """Of each variant that ran: the dearest of its boards', the file's and those ``stored``."""
        stated = [system.costs] if system.costs != Costs() else []
        known: dict[str, list[Costs]] = {}
        for _, each in self.all:
            earlier = [stored[each.variant]] if each.variant in stored else []
            known.setdefault(each.variant, stated + earlier).append(each.costs)
        return {variant: overheads.dearest(costs) for variant, costs in known.items()}

    @property
    def holds(self) -> bool:
        """Whether some response time had a bound, and none exceeded it."""
        found = [each for _, each in self.all]
        return any(each.reached for each in found) and not any(each.exceeded for each in found)

    def as_text(self, detailed: str) -> str:
        """With each task's times under the variant ``detailed``, and under any that failed."""
        parts = []
        for board in self.boards:
            found = board.once(outcomes)
            shown = [each for each in found if each.variant == detailed or each.exceeded]
            tables = task_set.responses(shown, board.time_unit("ms")), task_set.summary(found)
            parts.append(f"Measured on {board.manifest.board.label}, in {board.manifest.run}:\n")
            parts += [as_text(table, board.virtual, _ROWS_SHOWN) for table in tables if table.rows]
            parts += map(printable, task_set.conclusion(found))
        return "\n".join(parts)

    def as_json(self) -> list[dict[str, object]]:
        return [
            {
                "board": board.manifest.board.name,
                "run": board.manifest.run,
                "variant": each.variant,
                "protocol": each.protocol,
                "tasks": [_object(seen) for seen in each.tasks],
            }
            for board, each in self.all
        ]


def _object(seen: Seen) -> dict[str, object]:
    times = {
        "bound_ms": seen.bound.bound,
        "response_ms": seen.response,
        "as_written_ms": seen.as_written,
        "searched_ms": seen.searched,
        "blocking_ms": seen.blocking,
        "blocking_bound_ms": seen.blocking_bound,
    }
    return {
        "name": seen.name,
        **{key: None if ns is None else ns / MS for key, ns in times.items()},
        "share_of_bound": seen.reached,
        "jobs": seen.jobs,
        "misses": seen.misses,
    }
