"""Tries every execution of a handshake on x86, whose model is small enough to need no herd7.

Each CPU's stores wait in a buffer, and reach memory in order. A load sees its own CPU's buffer
first. A locked instruction or a fence waits until that buffer is empty. Every update is locked,
and so is a fully ordered store, which GCC and Linux make an exchange.
"""

from tests.robustness.litmus.handshakes import Step


def _instructions(steps):
    for step in steps:
        if step.operation == "lock":
            yield Step("swap", place=step.place, value=1, reads=0)
        elif step.operation == "unlock":
            yield Step("store", place=step.place, value=0)
        elif step.operation == "store" and step.order in ("seq_cst", "full"):
            yield Step("swap", place=step.place, value=step.value)
        elif step.operation != "call":
            yield step


def _moves(code, done, buffer, memory):
    """What one CPU can do next, without reading another value than the handshake's."""
    if buffer:
        yield done, buffer[1:], memory | dict(buffer[:1])
    if done == len(code):
        return
    step = code[done]
    seen = (memory | dict(buffer)).get(step.place, 0)
    if step.reads not in (None, seen):
        return
    if step.operation == "store":
        yield done + 1, (*buffer, (step.place, step.value)), memory
    elif step.operation == "load" or (step.operation == "fence" and not buffer):
        yield done + 1, buffer, memory
    elif not buffer:
        value = step.value + seen if step.operation == "add" else step.value
        yield done + 1, buffer, memory | {step.place: value}


def possible_on_x86(handshake):
    codes = [list(_instructions(steps)) for steps in handshake.cpus]
    end = tuple((len(code), ()) for code in codes)
    waiting, tried = [(((0, ()),) * len(codes), handshake.initially)], set()
    while waiting:
        cpus, memory = waiting.pop()
        if (state := (cpus, frozenset(memory.items()))) in tried:
            continue
        tried.add(state)
        if cpus == end and all(memory.get(p, 0) == v for p, v in handshake.at_last.items()):
            return True
        for n, code in enumerate(codes):
            for done, buffer, after in _moves(code, *cpus[n], memory):
                waiting.append(((*cpus[:n], (done, buffer), *cpus[n + 1 :]), after))
    return False
