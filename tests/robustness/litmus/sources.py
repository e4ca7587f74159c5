"""Finds the barriers in the C sources, and the text that each step of a handshake stands for."""

import re
from dataclasses import dataclass
from functools import cache

from tests.robustness.litmus.handshakes import LINUX

FOLDERS = ("drivers/rtfutex", "workloads/librtfutex", "workloads/preload")
# It reads the probe's rings.
ALSO = ("workloads/bench/probe.h",)

_COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_FUNCTION = re.compile(r"^(\w[^;{}#]*)^\{$.*?^\}$", re.MULTILINE | re.DOTALL)
_NAME = re.compile(r"\b(?!__attribute__|__releases|__acquires|__must_hold)(\w+)\((?!\()")

_ATOMIC = r"(?:atomic(?:64|_long)?_)"
_ORDER = r"(?:_(?P<order>acquire|release|relaxed))?"
# The name of a call, its operation, and its order unless the name or an argument gives one.
_PRIMITIVES = (
    (r"smp_mb(?:__\w+)?|kick_all_cpus_sync", "fence", "full"),
    (r"smp_(?P<order>[rw])mb", "fence", None),
    (rf"smp_(?:cond_)?load_acquire|{_ATOMIC}read_acquire|test_bit_acquire", "load", "acquire"),
    (rf"smp_store_release|{_ATOMIC}set_release|rcu_assign_pointer", "store", "release"),
    (r"smp_store_mb|set_current_state", "store", "full"),
    (r"futex_cmpxchg_value_locked", "cas", "futex"),
    (rf"{_ATOMIC}?(?:try_)?cmpxchg{_ORDER}", "cas", "full"),
    (rf"{_ATOMIC}?xchg{_ORDER}", "swap", "full"),
    (rf"{_ATOMIC}(?:fetch_[a-z]+|[a-z]+_return){_ORDER}", "add", "full"),
    (rf"{_ATOMIC}\w+_(?:and_test|unless|not_zero)|test_and_[a-z]+_bit|__sync_\w+", "add", "full"),
    (r"__atomic_thread_fence", "fence", None),
    (r"__atomic_load(?:_n)?", "load", None),
    (r"__atomic_store(?:_n)?|__atomic_clear", "store", None),
    (r"__atomic_compare_exchange(?:_n)?", "cas", None),
    (r"__atomic_exchange(?:_n)?|__atomic_test_and_set", "swap", None),
    (r"__atomic_(?:fetch_[a-z]+|[a-z]+_fetch)", "add", None),
)


@dataclass(frozen=True)
class Barrier:
    """A call that orders memory, and where it lies in its file's text."""

    path: str
    start: int
    end: int
    operation: str
    order: str


def read_sources(root):
    """The text of each file, by its path."""
    paths = [path for folder in FOLDERS for path in sorted((root / folder).rglob("*.[ch]"))]
    paths += [root / name for name in ALSO]
    return {str(path.relative_to(root)): path.read_text() for path in paths}


@cache
def blank_comments(text):
    """Strings too. They become spaces, so that everything else keeps its place."""
    return _COMMENT_OR_STRING.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def _end_of_call(code, start):
    depth = 0
    for bracket in re.compile(r"[()]").finditer(code, start):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end()
    return len(code)


@cache
def barriers_in(path, text):
    code, found = blank_comments(text), []
    for name, operation, default in _PRIMITIVES:
        for call in re.finditer(rf"\b(?:{name})\(", code):
            end = _end_of_call(code, call.start())
            order = call.groupdict().get("order") or default
            if not order:
                given = re.search(r"__ATOMIC_(\w+)", code[call.start() : end])
                order = given[1].lower() if given else "unknown"
            if order != "relaxed":
                found.append(Barrier(path, call.start(), end, operation, order))
    return sorted(found, key=lambda barrier: barrier.start)


@cache
def _functions(text):
    """Where each function begins and ends, by its name."""
    return {
        name[1]: function.span()
        for function in _FUNCTION.finditer(blank_comments(text))
        if (name := _NAME.search(function[1]))
    }


def describe(sources, barrier):
    text = sources[barrier.path]
    line = text.count("\n", 0, barrier.start) + 1
    return f"{barrier.path}:{line}: {' '.join(text[barrier.start : barrier.end].split())}"


class BrokenTie(Exception):
    pass


def _occurrences(sources, tie):
    """Each place where the tie's text begins, with the barrier that is there or None."""
    paths = [path for path in sources if f"/{path}".endswith(f"/{tie.file}")]
    if len(paths) != 1:
        raise BrokenTie(f"{tie}: {len(paths)} files have that name")
    text = sources[paths[0]]
    if tie.function not in _functions(text):
        raise BrokenTie(f"{tie}: there is no such function")
    pattern = re.compile(r"\s+".join(map(re.escape, tie.text.split())))
    for found in pattern.finditer(blank_comments(text), *_functions(text)[tie.function]):
        around = (b for b in barriers_in(paths[0], text) if b.start <= found.start() < b.end)
        yield found.start(), next(around, None)


def _fits(step, barrier):
    if step.order in ("relaxed", "dependent"):
        return not barrier
    return barrier and (barrier.operation, barrier.order) == (step.operation, step.order)


def barriers_of(sources, handshake):
    """The barriers that it stands for. One CPU's ties into a function must be in its order."""
    for steps in handshake.cpus:
        reached = {}
        for step in steps:
            if not step.tie or step.tie.file == LINUX:
                continue
            function = step.tie.file, step.tie.function
            for start, barrier in _occurrences(sources, step.tie):
                if start > reached.get(function, -1) and _fits(step, barrier):
                    break
            else:
                raise BrokenTie(
                    f"{handshake.name}: {step.tie}: "
                    f"this is gone, has moved, or is no longer {step.operation}.{step.order}"
                )
            reached[function] = start
            if barrier:
                yield barrier


def barrier_at(sources, tie):
    found = [barrier for _, barrier in _occurrences(sources, tie) if barrier]
    if len(found) != 1:
        raise BrokenTie(f"{tie}: {len(found)} barriers are there")
    return found[0]


def unaccounted(sources, handshakes, unpaired):
    known = {barrier for handshake in handshakes for barrier in barriers_of(sources, handshake)}
    known |= {barrier_at(sources, tie) for tie in unpaired}
    return [
        describe(sources, barrier)
        for path, text in sources.items()
        for barrier in barriers_in(path, text)
        if barrier not in known
    ]
