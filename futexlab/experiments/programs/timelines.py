"""An episode as a lane for each thread: drawn for the report, and written for Perfetto."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from futexlab.experiments import plots
from futexlab.experiments.programs.inversions import Case, Verdict
from futexlab.experiments.programs.narration import CAUSES, story, time_of, where, who
from futexlab.model.findings import Download, Figure
from futexlab.results.diagnoses import Activity, Cause, Episode, Kind, Span

_BLACK, _ORANGE, _SKY, _GREEN, _BLUE, _RED, _PURPLE = plots.PALETTE
_COLOURS = {
    CAUSES[Cause.INVERSION]: _RED,
    CAUSES[Cause.WORK]: _GREEN,
    CAUSES[Cause.URGENT]: _SKY,
    CAUSES[Cause.SLEEP]: "#999999",
    CAUSES[Cause.BOOST]: _PURPLE,
    CAUSES[Cause.LATENCY]: _ORANGE,
    CAUSES[Cause.UNSEEN]: _BLACK,
    "running": _BLUE,
    "ready": "#f3dfae",
    "asleep": "#dddddd",
}
_MOST_LANES = 8


class Bar(NamedTuple):
    since: int
    until: int
    what: str
    cpu: int | None


class Lane(NamedTuple):
    tid: int
    label: str
    bars: list[Bar]


def _bars(episode: Episode, span: Span) -> Iterator[tuple[int, str, int | None]]:
    waiter = episode.waiter.tid
    yield waiter, CAUSES[span.cause], None
    if span.last != waiter and span.activity is not Activity.UNKNOWN:
        yield span.last, str(span.activity), span.cpu
    if span.runner and span.runner != waiter:
        yield span.runner, str(Activity.RUNNING), span.cpu


def lanes(episode: Episode) -> list[Lane]:
    """The waiter's comes first, and says what its time went to. The others follow by priority."""
    threads = {link.holder.tid: link.holder for link in episode.links}
    threads |= {runner.thread.tid: runner.thread for runner in episode.runners}
    threads[episode.waiter.tid] = episode.waiter
    bars: dict[int, list[Bar]] = {episode.waiter.tid: []}
    for span in episode.spans:
        for tid, what, cpu in _bars(episode, span):
            own = bars.setdefault(tid, [])
            goes_on = own and own[-1][1:] == (span.since, what, cpu)
            own.append(Bar(own.pop().since if goes_on else span.since, span.until, what, cpu))
    waiter, *others = (tid for tid in bars if tid in threads)
    others.sort(key=lambda tid: -threads[tid].priority)
    return [Lane(tid, who(threads[tid]), bars[tid]) for tid in (waiter, *others)]


def _title(episode: Episode) -> str:
    if episode.kind is Kind.NO_LOCK:
        return f"{episode.waiter.name} is ready for {time_of(episode.length)}"
    return f"{episode.waiter.name} waits {time_of(episode.length)} in {where(episode.place)}"


def figure(variant: str, number: int, case: Case) -> Figure:
    episode = case.episode
    first, *others = lanes(episode)
    busiest = sorted(others, key=lambda lane: sum(bar.since - bar.until for bar in lane.bars))
    shown = [first, *(lane for lane in others if lane in busiest[: _MOST_LANES - 1])]

    def draw(canvas: plots.Canvas) -> None:
        ax = canvas.subplots()
        for what, colour in _COLOURS.items():
            label: str | None = what
            for row, lane in enumerate(shown):
                bars = [bar for bar in lane.bars if bar.what == what]
                ranges = [
                    ((b.since - episode.since) / 1e6, (b.until - b.since) / 1e6) for b in bars
                ]
                if ranges:
                    ax.broken_barh(ranges, (row - 0.35, 0.7), color=colour, lw=0, label=label)
                    label = None
        ax.set_yticks(range(len(shown)), [lane.label for lane in shown])
        ax.set(xlim=(0, episode.length / 1e6), ylim=(len(shown) - 0.5, -0.5))
        ax.set_xlabel("ms since the wait began")
        ax.grid(visible=False, axis="y")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, handlelength=1.2)

    note = (
        "The first lane shows what the wait went to. Other threads are shown while they mattered."
    )
    is_whole = sum(span.until - span.since for span in episode.spans) == episode.length
    note += "" if is_whole else " The shortest stretches are left out."
    title = f"Under {variant}, {_title(episode)}"
    return Figure(f"{variant}-{number}", title, "ms", draw, note, (9.0, 1.5 + 0.35 * len(shown)))


def _events(pid: int, variant: str, case: Case) -> Iterator[dict[str, object]]:
    episode = case.episode

    def stretch(tid: int, name: str, since: int, until: int, **args: object) -> dict[str, object]:
        times = {"ts": (since - episode.since) / 1000, "dur": (until - since) / 1000}
        return {"ph": "X", "pid": pid, "tid": tid, "name": name, **times, "args": args}

    title = _title(episode)
    yield {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": f"{variant}: {title}"}}
    for number, lane in enumerate(lanes(episode)):
        # Perfetto wants a thread's ID to be in one process only.
        tid = 1000 * pid + number
        yield {
            "ph": "M",
            "pid": pid,
            "tid": tid,
            "name": "thread_name",
            "args": {"name": lane.label},
        }
        if not number:
            told = "\n".join(story(case))
            yield stretch(
                tid, title, episode.since, episode.until, diagnosis=told, at=episode.since
            )
        for bar in lane.bars:
            on = {} if bar.cpu is None else {"cpu": bar.cpu}
            yield stretch(tid, bar.what, bar.since, bar.until, **on)


def perfetto(verdicts: Sequence[Verdict]) -> Download | None:
    """Chrome's trace event format. Each episode is a process, and begins at 0."""
    cases = [(verdict.variant, case) for verdict in verdicts for case in verdict.cases]
    events = [event for pid, each in enumerate(cases, 1) for event in _events(pid, *each)]
    data = json.dumps({"displayTimeUnit": "ns", "traceEvents": events}).encode()
    return Download("perfetto", "json", "The episodes, for Perfetto", data) if cases else None
