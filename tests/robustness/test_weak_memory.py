"""Each handshake between CPUs stands for the source, and holds on Arm and on x86."""

import re
import subprocess

import pytest

from futexlab.builder import packages
from futexlab.model.platforms import ARCHITECTURES
from futexlab.support import assets
from tests.robustness.litmus.assembly import MACHINES
from tests.robustness.litmus.handshakes import ORDERS, Step, all_handshakes, parse, unpaired
from tests.robustness.litmus.herd import herd_command, possible
from tests.robustness.litmus.sources import (
    BrokenTie,
    barriers_in,
    barriers_of,
    describe,
    read_sources,
    unaccounted,
)
from tests.robustness.litmus.tso import possible_on_x86

HANDSHAKES = all_handshakes()
each_handshake = pytest.mark.parametrize("handshake", HANDSHAKES, ids=lambda each: each.name)

EXAMPLE = """
handshake example
cpu writer
  store data 1          @ a.c publish: data = 1
  store.release flag 1  @ a.c publish: &flag
cpu reader
  load flag == 1
  load data == 0
"""


@pytest.fixture(scope="module")
def sources():
    return read_sources(assets.root())


@pytest.fixture(scope="module")
def herd():
    return herd_command()


def without(sources, barrier):
    """The barrier becomes a call that orders nothing, with the same arguments."""
    text = sources[barrier.path]
    call = re.sub(r"^\w+", "unordered", text[barrier.start : barrier.end])
    return sources | {barrier.path: text[: barrier.start] + call + text[barrier.end :]}


def publish(body):
    return {"src/a.c": f"static void publish(void)\n{{\n\t{body}\n}}\n"}


@each_handshake
def test_the_source_has_its_barriers_and_may_lose_none(sources, handshake):
    barriers = list(barriers_of(sources, handshake))
    assert barriers
    for barrier in barriers:
        print("without", describe(sources, barrier))
        with pytest.raises(BrokenTie):
            list(barriers_of(without(sources, barrier), handshake))


@each_handshake
def test_it_has_a_twin_that_must_fail(handshake):
    assert len(handshake.cpus) > 1
    assert any(not step.spare for step, _ in handshake.twins())


def test_every_barrier_is_in_a_handshake_or_explained(sources):
    assert not unaccounted(sources, HANDSHAKES, unpaired())


def test_names_are_unique():
    assert len({handshake.name for handshake in HANDSHAKES}) == len(HANDSHAKES)


@pytest.mark.parametrize(
    "body",
    [
        "data = 1; smp_store_release(&flag, 1);",
        "data =\n\t\t1; __atomic_store_n(&flag, f(1),\n\t\t__ATOMIC_RELEASE);",
    ],
)
def test_a_tie_holds_whatever_the_layout(body):
    assert unaccounted(publish(body), parse(EXAMPLE), []) == []


@pytest.mark.parametrize(
    "body",
    [
        "data = 1; WRITE_ONCE(*&flag, 1);",
        "data = 1; __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);",
        "data = 1; smp_load_acquire(&flag);",
        "data = 1; smp_store_release(&other, 1);",
        "data = 1; /* smp_store_release(&flag, 1); */",
        "smp_store_release(&flag, 1); data = 1;",
        "data = 1;\n}\n\nvoid other(void)\n{\n\tsmp_store_release(&flag, 1);",
    ],
)
def test_a_weakened_or_moved_barrier_breaks_its_tie(body):
    with pytest.raises(BrokenTie, match=r"example: a\.c publish: &flag"):
        unaccounted(publish(body), parse(EXAMPLE), [])


@pytest.mark.parametrize(
    "call",
    [
        "smp_wmb()",
        "smp_mb__after_atomic()",
        "xchg(&x, 1)",
        "try_cmpxchg_release(&x, &y, 1)",
        "atomic_inc_return(&x)",
        "atomic_dec_and_test(&x)",
        "__atomic_thread_fence(__ATOMIC_SEQ_CST)",
        "__atomic_fetch_and(&x, 1, order)",
    ],
)
def test_a_new_barrier_is_noticed(call):
    changed = publish(f"data = 1; smp_store_release(&flag, 1); {call};")
    assert unaccounted(changed, parse(EXAMPLE), []) == [f"src/a.c:3: {call}"]


def test_what_orders_nothing_is_no_barrier():
    text = "atomic_fetch_or_relaxed(1, &x); atomic_set(&x, 1); __atomic_signal_fence(order);"
    assert barriers_in("a.c", text) == []


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("load.release flag == 1 @ a.c f: x", "no such operation or order"),
        ("load flag", "not the operands of load"),
        ("if store flag 1", "nothing to branch on"),
        ("spare store flag 1", "only a barrier"),
        ("fence.full", "needs a tie"),
        ("fence.full @ a.c", "a tie is"),
    ],
)
def test_a_bad_step_is_refused(line, complaint):
    with pytest.raises(ValueError, match=f"text:3: .*{complaint}"):
        parse(f"handshake bad\ncpu one\n{line}")


@each_handshake
def test_x86_forbids_it(handshake):
    assert not possible_on_x86(handshake)


@pytest.mark.parametrize(
    ("store", "allowed"),
    [
        ("store {} 1", True),
        ("store.release {} 1 @ a.c f: x", True),
        ("lock l{0}\nstore {0} 1\nunlock l{0}", True),
        ("store {0} 1\nload {0} == 1", True),
        ("store.seq_cst {} 1 @ a.c f: x", False),
        ("store {} 1\nfence.full @ a.c f: x", False),
        ("store {0} 1\nlock l{0}", False),
        ("add {} 1", False),
    ],
)
def test_x86_lets_a_load_pass_a_store_unless_something_is_locked(store, allowed):
    cpus = (f"cpu\n{store.format(mine)}\nload {other} == 0" for mine, other in ("xy", "yx"))
    (handshake,) = parse("\n".join(["handshake both-miss", *cpus]))
    assert possible_on_x86(handshake) == allowed


def test_the_plain_unlock_needs_its_interrupt_s_barrier_on_x86_too():
    (handshake,) = (h for h in HANDSHAKES if h.name == "fulock-asym-interrupt-before-the-look")
    needed = [step.tie.function for step, twin in handshake.twins() if possible_on_x86(twin)]
    assert needed == ["order_accesses"]


def test_x86_keeps_stores_in_order_and_loads_too():
    assert not possible_on_x86(parse(EXAMPLE)[0].unordered())
    assert possible_on_x86(parse(EXAMPLE.replace("data == 0", "data == 1"))[0])


@pytest.mark.exhaustive
@each_handshake
def test_arm_forbids_it_and_allows_its_twins(herd, tmp_path, handshake):
    twins, unordered = list(handshake.twins()), handshake.unordered()
    tests = [handshake, unordered, *(twin for _, twin in twins)]
    somewhere = set()
    for name, machine in MACHINES.items():
        (tmp_path / name).mkdir()
        allowed = possible(herd, tests, machine, tmp_path / name)
        assert handshake.name not in allowed, f"a barrier is missing on {name}"
        assert unordered.name in allowed, f"it cannot fail on {name}"
        somewhere |= allowed
    for step, twin in twins:
        assert (twin.name in somewhere) != step.spare, step.tie


@pytest.mark.exhaustive
def test_a_test_that_herd_cannot_read_is_an_error(herd, tmp_path):
    class Misspelt(MACHINES["arm64"]):
        load_acquire = "LDRA"

    reader = EXAMPLE.replace("load flag == 1", "load.acquire flag == 1 @ a.c f: x")
    with pytest.raises(RuntimeError, match="did not judge"):
        possible(herd, parse(reader), Misspelt, tmp_path)


BUILTINS = {
    "load": "return __atomic_load_n(x, {})",
    "store": "__atomic_store_n(x, y, {}); return 0",
    "add": "return __atomic_fetch_add(x, y, {})",
    "swap": "return __atomic_exchange_n(x, y, {})",
    "cas": "return __atomic_compare_exchange_n(x, &y, 1, 0, {}, __ATOMIC_RELAXED)",
}
COMPILERS = {
    "arm64": ("arm64", "-march=armv8-a", "-mno-outline-atomics"),
    "arm64-lse": ("arm64", "-march=armv8.1-a"),
    "armv7": ("armhf", "-marm"),
}


def memory_instructions(lines):
    """Without the stack's. ARMv8.1 has no LDAPR, which is the weaker of the two."""
    names = (line.split()[0].upper() for line in lines if line.strip() and "[sp" not in line)
    accesses = (name for name in names if re.match("LD|ST|CAS|SWP|DMB", name))
    return [name.replace("LDAPR", "LDAR") for name in accesses]


@pytest.mark.exhaustive
@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("operation", BUILTINS)
def test_the_instructions_are_the_compilers(machine, operation):
    debian, *flags = COMPILERS[machine]
    (architecture,) = (each for each in ARCHITECTURES.values() if each.debian == debian)
    packages.ensure(packages.cross_toolchain(architecture))
    gcc = [f"{architecture.cross_compile}gcc", *flags, "-O2", "-S", "-o-", "-xc", "-"]
    for order in set(ORDERS[operation]) - {"dependent", "full", "futex"}:
        body = BUILTINS[operation].format(f"__ATOMIC_{order.upper()}")
        source = f"int f(int *x, int y) {{ {body}; }}"
        compiled = subprocess.run(gcc, input=source, capture_output=True, text=True, check=True)
        ours = MACHINES[machine](0, [Step(operation, order, "x", value=1, reads=0)]).code
        assert memory_instructions(ours) == memory_instructions(compiled.stdout.splitlines()), order
