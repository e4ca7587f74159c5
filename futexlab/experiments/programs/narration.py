"""A diagnosis in words: who waited, for whom, and who ran instead."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from futexlab.experiments.programs.inversions import Case, Verdict
from futexlab.results.diagnoses import Cause, Episode, Kind, Link, Place, Runner, Sight, Thread

CAUSES = {
    Cause.INVERSION: "inversion",
    Cause.WORK: "holders' work",
    Cause.URGENT: "more urgent threads",
    Cause.SLEEP: "sleep",
    Cause.BOOST: "ceiling or boost",
    Cause.LATENCY: "lock calls and wake-ups",
    Cause.UNSEEN: "unseen",
}
UNREPLACED = {
    Kind.READING: "read-write locks",
    Kind.WRITING: "read-write locks",
    Kind.SEMAPHORE: "semaphores",
    Kind.FUTEX: "direct futex calls (as in C++'s semaphores and futures)",
}
_ALWAYS_TOLD = (Cause.INVERSION, Cause.WORK, Cause.URGENT, Cause.SLEEP)
_AWAITED = {
    Kind.MUTEX: "for a mutex",
    Kind.READING: "to read under a read-write lock",
    Kind.WRITING: "to write under a read-write lock",
    Kind.SEMAPHORE: "for a semaphore",
    Kind.CONDITION: "on a condition variable",
    Kind.FUTEX: "on a futex",
}
_RUNNERS = {
    Cause.INVERSION: "less urgent than {}",
    Cause.URGENT: "at least as urgent as {}",
    Cause.WORK: "a holder too",
    Cause.BOOST: "raised by a ceiling or a boost",
    Cause.LATENCY: "until the scheduler acted",
}
_DEADLINE = 100
_MOST_AT_ONE_DEPTH = 3
_MOST_RUNNERS = 5
_MOST_CALLERS = 3
_TOO_SMALL = 0.02


def time_of(ns: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6)):
        if ns >= size:
            return f"{ns / size:,.2f} {unit}"
    return f"{ns / 1000:.0f} us" if ns >= 500 or not ns else "under 1 us"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def who(thread: Thread) -> str:
    level = f"priority {thread.priority}" if thread.priority else "not real-time"
    level = "SCHED_DEADLINE" if thread.priority == _DEADLINE else level
    return f"{thread.name}[{thread.tid}] ({level})"


def where(place: Place, other: Place = ()) -> str:
    """A program's own wrapper gives all locks one line, so callers tell it from ``other``."""
    shared = 0
    while place != other and (
        shared < min(len(place) - 1, len(other), _MOST_CALLERS) and place[shared] == other[shared]
    ):
        shared += 1
    return " from ".join(map(str, place[: shared + 1])) or "an unknown place"


def headline(verdict: Verdict) -> str:
    waits = counted(verdict.waits, "wait")
    if verdict.inverted:
        worst = time_of(verdict.inversion)
        at_a_mutex = any(group.inverted and group.kind is Kind.MUTEX for group in verdict.groups)
        elsewhere = "" if at_a_mutex or verdict.is_inverted_at_mutexes else ", and none at a mutex"
        return f"priority inversion in {verdict.inverted:,} of {waits}, {worst} at worst{elsewhere}"
    if not verdict.is_clean:
        return f"cannot tell: up to {time_of(verdict.doubt)} of a wait could not be seen"
    return f"no priority inversion of {time_of(verdict.alarm)} or more in {waits}"


def story(case: Case) -> Iterator[str]:
    """Its lines, of which all but the first are indented."""
    episode = case.episode
    waiter, length = who(episode.waiter), time_of(episode.length)
    links = _links_worth_telling(episode)
    if episode.kind is Kind.NO_LOCK:
        yield f"{waiter} was ready for {length}, in no lock call, and did not run"
    else:
        place = where(episode.place, links[0].place if links else ())
        in_vain = ", in vain" * episode.unmet
        yield f"{waiter} waited {length} {_AWAITED[episode.kind]} in {place}{in_vain}"
    for link in links:
        yield f"  {_link(episode, link)}"
    for runner in _runners_worth_telling(episode):
        yield f"  {_runner(episode, runner)}"
    told = (c for c in CAUSES if episode.split[c] or (c in _ALWAYS_TOLD and episode.links))
    yield "  split: " + ", ".join(f"{CAUSES[c]} {time_of(episode.split[c])}" for c in told)
    if case.is_inverted:
        yield from (f"  no variant replaces {name}" for name in unreplaced_in([case]))
    when = f"{(episode.since - case.run.started) / 1e9:.3f} s into repetition {case.run.repetition}"
    if case.is_inverted:
        yield f"  at {when}; {case.inverted:,} of {case.waits:,} like it had inversion"
    else:
        yield f"  at {when}; the worst of {case.waits:,} like it"


def unreplaced_in(cases: Sequence[Case]) -> list[str]:
    kinds = (link.wait_kind for case in cases for link in case.chain)
    return list(dict.fromkeys(UNREPLACED[kind] for kind in kinds if kind in UNREPLACED))


def _links_worth_telling(episode: Episode) -> list[Link]:
    """Each is followed by those that it waited for."""

    def below(waiter: int, depth: int) -> Iterator[Link]:
        own = [link for link in episode.links if (link.waiter, link.depth) == (waiter, depth)]
        own.sort(key=lambda link: (link.inversion, link.ns), reverse=True)
        own = own[:_MOST_AT_ONE_DEPTH]
        own = own[:1] + [link for link in own[1:] if link.ns >= _TOO_SMALL * episode.delay]
        for number, link in enumerate(own):
            yield link
            if all(link.holder.tid != other.holder.tid for other in own[:number]):
                yield from below(link.holder.tid, depth + 1)

    return list(below(episode.waiter.tid, 0))


def _link(episode: Episode, link: Link) -> str:
    place = where(link.place, link.wait_place)
    if link.kind is Kind.SIGNAL:
        verb = {Kind.SEMAPHORE: "posted", Kind.FUTEX: "woken"}.get(link.wait_kind, "signalled")
        held = f"to be {verb} by {who(link.holder)}, in {place}"
    else:
        what = "its mutex " * (link.wait_kind is Kind.CONDITION)
        held = f"{what}held by {who(link.holder)}, taken in {place}"
    if link.depth:
        waiting = f"{_AWAITED[link.wait_kind]} in {where(link.wait_place, link.place)}"
        held = f"{episode.names[link.waiter]} waited {waiting}, {held}"
    return f"{'  ' * min(link.depth, 4)}{held}: {time_of(link.ns)}"


def _runners_worth_telling(episode: Episode) -> list[Runner]:
    ranked = sorted(episode.runners, key=lambda runner: runner.ns, reverse=True)
    worst = next((runner for runner in ranked if runner.cause is Cause.INVERSION), None)
    return [r for r in ranked if r is worst or r.ns >= _TOO_SMALL * episode.delay][:_MOST_RUNNERS]


def _runner(episode: Episode, runner: Runner) -> str:
    why = _RUNNERS[runner.cause].format(episode.waiter.name)
    why = "which spun in its lock call" if runner.thread.tid == episode.waiter.tid else why
    why += f" for the mutex taken in {where(runner.place)}" if runner.place else ""
    instead = f"ran instead of {episode.names[runner.instead_of]}"
    return f"{instead}: {who(runner.thread)}, {why}: {time_of(runner.ns)}"


def blind_spots(verdicts: Sequence[Verdict]) -> Iterator[str]:
    runs = [run for verdict in verdicts for run in verdict.runs]
    for sight, obstacle in dict.fromkeys((run.sight, run.obstacle) for run in runs):
        if sight is Sight.OWN_SWITCHES:
            yield (
                "Not seen: other processes, wake-ups, and raised priorities. So a thread that a "
                "ceiling keeps from waking goes unnoticed. futexlab saw only the program's own "
                f"switches, since {obstacle}. Root, outside a container, sees all."
            )
        elif sight is Sight.NOTHING:
            yield (
                "Not seen: which threads ran. futexlab saw only waits and holders, since "
                f"{obstacle}. With kernel.perf_event_paranoid at 2 it sees the program's threads, "
                "and as root all."
            )
    for verdict in verdicts:
        sums: Counter[str] = Counter()
        for run in verdict.runs:
            sums.update(lost=run.lost, overruns=run.overruns, readings=run.readings)
        under = f"Under {verdict.variant}"
        if sums["lost"]:
            longest = time_of(max(run.longest_lost for run in verdict.runs))
            yield (
                f"{under} the buffer was full, and {sums['lost']:,} waits and holds were lost, the "
                f"shortest first. The longest lost wait of a real-time thread took {longest}."
            )
        if sums["overruns"]:
            times = counted(sums["overruns"], "time")
            yield f"{under} the buffer of a CPU's scheduling events was full {times}."
        if sums["readings"]:
            times = counted(sums["readings"], "time")
            yield f"{under} fl-run emptied its buffers {times}, and took a CPU for that."


def diagnosis(verdicts: Sequence[Verdict], most: int | None) -> list[str]:
    """The lines for all variants. Of each it tells the ``most`` worst cases, or all."""
    lines = []
    for verdict in verdicts:
        lines.append(f"Under {verdict.variant}: {headline(verdict)}.")
        for case in verdict.cases[:most]:
            lines += [f"  {line}" for line in story(case)]
        if most and verdict.cases[most:]:
            lines.append(f"  and {len(verdict.cases) - most} more in the report")
        lines.append("")
    spots = list(blind_spots(verdicts))
    return [*lines, *spots, ""] if spots else lines
