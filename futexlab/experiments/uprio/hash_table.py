"""``hash-table``: the cost of an operation as contention grows (the paper's Figure 1)."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from futexlab.experiments import bands
from futexlab.experiments.claims import judge
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed, quotient
from futexlab.experiments.uprio import buckets, costs, published
from futexlab.experiments.uprio.buckets import BANDS, Buckets
from futexlab.model import variants
from futexlab.model.experiment import Experiment, Job, Option, PlanContext, arguments, whole_number
from futexlab.model.findings import Findings, Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

DISTRIBUTIONS = ("uniform", "square", "cube")
_MOST_JOBS, _LEAST_VALUES = 8, 2**13

METHOD = """\
{threads} SCHED_FIFO threads, one on each core, draw random values from a common pool and add \
each to one of {buckets} buckets ({distribution} distribution). Each bucket has its own mutex, \
which is held for {hold} ns of work. A large pool is split among eight processes, each with a \
table and a seed of its own. Every variant gets the same values, and a run fails unless every \
bucket ends with the right count and sum. Without locks, {spoilt} buckets ended wrong in all.

An operation's cost is the thread's own time on its CPU from lock to unlock; time asleep is taken \
out. It is contended if the thread slept, or if another left the bucket while it asked. The \
references are the same work with no lock, and with one thread. A mutex that needs a ceiling \
gets one just above the threads."""

_INDUCED = """

Contention here is induced. Emulated CPUs take turns, so each thread ends its turn after every \
operation, and inside its hold a number of times that the seed and the bucket decide. That number \
grows in eight steps, and each bucket gives one point for each step. Those turns are taken out of \
the cost. An operation in which a CPU's turn ends for another reason is set apart, and that \
includes every wait that spins. So the costs compare at equal contention, but the contention says \
nothing about real cores."""


def _distribution(text: str) -> str:
    if text not in DISTRIBUTIONS:
        raise ValueError(f"it takes one of {', '.join(DISTRIBUTIONS)}")
    return text


OPTIONS = (
    Option("buckets", "buckets in the table (64)", whole_number(1, 4096)),
    Option("threads", "threads, one a CPU (4, or every CPU)", whole_number(1, 64)),
    Option("hold", "nanoseconds of work under the lock (1000)", whole_number(0, 10**6)),
    Option("distribution", "uniform, square or cube (square)", _distribution),
    Option("values", "values in the pool (by profile)", whole_number(16, 2**24)),
)


def _settings(cpus: int, options: Mapping[str, object]) -> dict[str, object]:
    return {"buckets": 64, "threads": min(4, cpus), "hold": 1000, "distribution": "square"} | dict(
        options
    )


def plan(context: PlanContext) -> list[Job]:
    settings = _settings(context.cpus, context.options)
    pool = settings.pop("values", context.by_profile(smoke=2**12, default=2**16, paper=2**24))
    values, hold, threads = (int(str(n)) for n in (pool, settings["hold"], settings["threads"]))
    count, rng = max(1, min(_MOST_JOBS, values // _LEAST_VALUES)), context.rng("pool")
    parts = [((values + number) // count, rng.getrandbits(63)) for number in range(count)]
    # The fewer the buckets, the more operations block.
    each_ns = hold + 3000 + 15_000 * min(1, threads / int(str(settings["buckets"])))
    return [
        Job(
            variant,
            "fl-hash-table",
            arguments(variant=variant, values=size, seed=seed, **settings),
            seconds=0.05 + size * each_ns / 1e9,
            cpus=threads,
        )
        for variant in context.variants
        for size, seed in parts
    ]


def _method(results: ExperimentResults) -> str:
    first = next(iter(results.variants), "")
    spoilt = results.count(first, "no-lock", "wrong buckets", run=next(iter(results.runs), None))
    text = METHOD.format(spoilt=readable(spoilt), **_settings(results.cpus, results.options))
    return text + _INDUCED if results.takes_turns else text


def _papers_three(results: ExperimentResults) -> dict[str, Buckets]:
    return {variant: Buckets(results, variant) for variant in published.VARIANTS}


def _quiet_overhead(results: ExperimentResults, variant: str) -> float:
    """What the mutex adds to an operation, in the least contended buckets."""
    bare = needed(results, variant, results.mean(variant, "no-lock", "operation"))
    band = results.once(_papers_three)[variant].band(*BANDS[0])
    if not band:
        raise UnfitError(f"{variant} has no bucket with enough operations at so little contention")
    if band.cost <= bare:
        raise UnfitError(f"{variant} costs no more than the reference without a lock")
    return band.cost - bare


def _slept(results: ExperimentResults, variant: str) -> float:
    return needed(results, variant, results.once(_papers_three)[variant].percent("slept"))


def _less(
    name: str,
    figure: Callable[[ExperimentResults, str], float],
    hardware: str,
    measured_in: str = "",
) -> list[Quantity]:
    """The text gives Figure 1's order and no values, so each step need only be a difference."""

    def step(variant: str, base: str) -> Quantity:
        return Quantity(
            f"{name}, {variant} / {base}",
            lambda results: quotient(figure(results, variant), figure(results, base)),
            bands.at_most(1 / bands.SAME, is_ratio=True),
            measured_in,
            hardware,
        )

    return [step("futex", "monitor"), step("monitor", "syscall")]


CLAIMS = (
    PaperClaim(
        "low-contention",
        "Figure 1",
        f"In buckets with little contention (here up to {BANDS[0][1]}%), futex adds less to an "
        "operation than monitor, and monitor less than syscall.",
        "That order. The text gives no values",
        _less("overhead at low contention", _quiet_overhead, costs.UNWEIGHED),
    ),
    PaperClaim(
        "second-chance",
        "Figure 1 and the end of Section 8",
        "A second look in the kernel spares some sleeps: threads sleep less often under monitor "
        "than under syscall, and least under futex.",
        "Less contention under monitor than under syscall, and least under futex. The text gives "
        "no values",
        _less(
            "sleeps in the hash table",
            _slept,
            "It takes a holder that leaves while another core is entering the kernel. "
            "Here contention is induced",
            "shares of operations",
        ),
    ),
)


def _operations_table(results: ExperimentResults, by_variant: dict[str, Buckets]) -> Table:
    cases = ("no-lock", "no-contention", "uncontended", "contended")
    return Table(
        key="operations",
        title=f"Mean cost of an operation, and {buckets.axis_title(results)}",
        unit=results.counter_unit,
        columns=("variant", *cases, "% contended", "% slept", "% of contended timed"),
        rows=[
            (
                variant,
                *(Number(results.mean(variant, case, "operation")) for case in cases),
                Number(found.percent("contended"), 1),
                Number(found.percent("slept"), 1),
                Number(found.percent("timed_contended", "contended"), 1),
            )
            for variant, found in by_variant.items()
        ],
        note="Where few contended operations could be timed, their mean describes only those few.",
    )


def _bands_table(results: ExperimentResults, by_variant: dict[str, Buckets]) -> Table:
    def cell(found: Buckets, low: int, high: int) -> Number:
        band = found.band(low, high)
        return Number(band.cost if band else None)

    return Table(
        key="bands",
        title=f"Mean cost of an operation, by its bucket's {buckets.axis_title(results)}",
        unit=results.counter_unit,
        columns=("variant", *(f"{low} to {high}%" for low, high in BANDS)),
        rows=[(v, *(cell(found, *ends) for ends in BANDS)) for v, found in by_variant.items()],
    )


def analyse(results: ExperimentResults) -> Findings:
    by_variant = {variant: Buckets(results, variant) for variant in results.variants}
    return Findings(
        method=_method(results),
        claims=judge(results, CLAIMS),
        tables=[_operations_table(results, by_variant), _bands_table(results, by_variant)],
        figures=buckets.figures(results, by_variant),
    )


EXPERIMENT = Experiment(
    name="hash-table",
    title="A shared hash table under contention",
    paper=published.PAPER,
    variants=variants.mutex_variants(without="one_cpu"),
    plan=plan,
    analyse=analyse,
    order=22,
    options=OPTIONS,
)
