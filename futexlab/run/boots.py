"""Running boots side by side, so that whatever happens no board is left running."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from futexlab.run.interrupts import interrupts_deferred
from futexlab.support.progress import Step, step
from futexlab.targets.base import Target
from futexlab.targets.session import Boot, Outcome, Session

_POLL_SECONDS = 0.1
# Waking up on a machine that is being measured disturbs it.
_POLL_SECONDS_UNEMULATED = 0.5


def run_boots(
    target: Target,
    boots: Sequence[Boot],
    on_end: Callable[[Boot, Outcome], None],
    on_start: Callable[[Boot], None] = lambda boot: None,
    successor: Callable[[Boot, Outcome], Boot | None] = lambda boot, outcome: None,
) -> None:
    """A boot that fails does not stop the others. Every boot that started gets its ``on_end``.

    ``successor`` may give a further boot for what one has left undone.
    """
    waiting = sorted(boots, key=_effort, reverse=True)
    running: list[Session] = []
    total, done = sum(len(boot.plan.tasks) for boot in boots), 0

    def end(session: Session, stopped_because: str | None = None) -> Outcome:
        outcome = session.finish(stopped_because)
        on_end(session.boot, outcome)
        return outcome

    with (
        step(f"Running on {target.board.name}") as progress,
        interrupts_deferred() as interrupted,
        ExitStack() as cleanup,
    ):
        try:
            while (waiting or running) and not interrupted.is_set():
                while waiting and len(running) < target.boots_at_once(waiting[0].plan):
                    on_start(waiting[0])
                    running.append(Session(target, waiting.pop(0)))
                time.sleep(_POLL_SECONDS if target.board.emulated else _POLL_SECONDS_UNEMULATED)
                for session in [session for session in running if session.is_over()]:
                    running.remove(session)
                    done += len(session.boot.plan.tasks)
                    if further := successor(session.boot, end(session)):
                        waiting.insert(0, further)
                        total += len(further.plan.tasks)
                _show(progress, running, done, total)
        finally:
            for session in running:
                cleanup.callback(end, session, "stopped before its end")


def _effort(boot: Boot) -> float:
    return sum(task.seconds for task in boot.plan.tasks) / (1 << boot.plan.time_shift)


def _show(progress: Step, running: Sequence[Session], done: int, total: int) -> None:
    done += sum(session.jobs_done for session in running)
    now = [f"{s.boot.title} {s.task.variant if s.task else ''}".strip() for s in running]
    progress.update(f"{done} of {total} jobs done; {', '.join(now)}")
