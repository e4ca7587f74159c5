"""``anatomy``: what one lock and unlock consist of, counted by the emulator's plugin."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.fast_path_time import BARE
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.variants import mutex_variants
from futexlab.results.view import ExperimentResults

PROGRAM = "fl-anatomy"
KERNEL = "kernel"
METRICS = (
    "instructions",
    "atomics",
    "barriers",
    "ordered-accesses",
    "kernel-entries",
    "switches",
    "cache-lines",
)
BY_FUNCTION = METRICS[:4]
_TITLES = {
    "uncontended": "An uncontended pair",
    "contended": "A hand-over on one core",
    "uncontended-shared": "An uncontended pair through librtfutex.so",
    "contended-shared": "A hand-over through librtfutex.so",
}
_DRAWN = ("uncontended", "contended")
_LARGEST = 4

METHOD = """\
A plugin of the emulator traces every instruction and every access to data. The locks, the code \
around them and the cases are fast-path's. An uncontended sample is one lock and one unlock. A \
contended one is a lock that blocks plus the unlock that wakes it, on one core, without what other \
threads ran meanwhile. fast-path's probe is off, so a context switch is shorter than there. Each \
trace is checked against the board's own counter. A sample is set apart if an interrupt arrived \
or another CPU ran.

On ARM an atomic is a load-exclusive with its store, or one LSE instruction. Barriers are dmb, dsb \
and isb. Loads, stores and atomics that acquire or release are counted apart, as ordered accesses.

On x86-64 an atomic is an instruction with the lock prefix, or xchg with memory. Barriers are the \
fences, and the locked instruction on the stack that changes nothing, which Linux and GCC use in \
place of mfence. Every load acquires and every store releases, so none is counted as an ordered \
access. A string instruction with rep counts once for each repetition and once more to end, as it \
does on the emulator's counter.

A kernel entry is a system call or a fault. A switch is one of the two threads leaving the CPU. \
Cache lines are the distinct 64-byte lines of data, stacks included, by physical address. A line \
that both user space and the kernel touch is one.

These are counts, not costs: the emulator has no caches and no pipeline. A function includes what \
was inlined into it, and not what it calls."""

Profile = dict[tuple[str, str], Counter[str]]
"""The metrics of each file and function."""


def plan(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=3, default=9, paper=99)
    return [
        Job(
            variant,
            PROGRAM,
            arguments(variant=variant, rounds=rounds),
            seconds=0.5,
            needs_probe=True,
            needs_plugin=True,
        )
        for variant in context.variants
    ]


def profile(results: ExperimentResults, variant: str, case: str) -> Profile:
    """Of the sample with the median number of instructions, the largest function first."""
    samples: dict[tuple[object, int], Profile] = defaultdict(lambda: defaultdict(Counter))
    for name in results.tables(variant, case):
        metric, _, file = name.partition(" in ")
        for job, table in results.rows(variant, case, name).groupby("job"):
            # A function that only another job has run is missing, and not zero.
            rows = table.drop(columns=["run", "job"]).fillna(0).to_dict("records")
            for number, row in enumerate(rows):
                for function, count in row.items():
                    if count:
                        samples[job, number][file, str(function)][metric] = int(count)
    median = results.median(variant, case, "instructions")
    found = next((each for each in samples.values() if _by_file(each).total() == median), {})
    return dict(sorted(found.items(), key=lambda item: (-item[1]["instructions"], item[0])))


def _profiles(results: ExperimentResults) -> dict[str, dict[str, Profile]]:
    """By case and variant, the fewest instructions first."""
    found = {}
    for case in _TITLES:
        totals = {v: results.median(v, case, "instructions") for v in results.variants}
        ranked = sorted((total, variant) for variant, total in totals.items() if total is not None)
        if ranked:
            found[case] = {variant: profile(results, variant, case) for _, variant in ranked}
    return found


def _by_file(functions: Profile) -> Counter[str]:
    files: Counter[str] = Counter()
    for (file, _), counts in functions.items():
        files[file] += counts["instructions"]
    return files


def _counts(results: ExperimentResults, case: str, profiles: dict[str, Profile]) -> Table:
    rows: list[list[Cell]] = [
        [variant, *(Number(results.median(variant, case, metric)) for metric in METRICS)]
        for variant in profiles
    ]
    columns = ("lock", *METRICS)
    return Table(
        case, _TITLES[case], "counts", columns, rows, "Medians.", detail=case not in _DRAWN
    )


def _files(*cases: dict[str, Profile]) -> list[str]:
    """The program, its libraries, and the kernel."""
    files = {file for profiles in cases for each in profiles.values() for file, _ in each}
    return sorted(files, key=lambda file: (file == KERNEL, file != PROGRAM, file))


def _where(case: str, profiles: dict[str, Profile]) -> Table:
    files = _files(profiles)
    rows: list[list[Cell]] = []
    for variant, functions in profiles.items():
        largest = list(functions.items())[:_LARGEST]
        named = ", ".join(f"{name} {counts['instructions']:,}" for (_, name), counts in largest)
        rows.append([variant, *(Number(_by_file(functions)[file]) for file in files), named])
    return Table(
        f"{case}-files",
        f"{_TITLES[case]}: where the instructions go",
        "instructions",
        ("lock", *files, "largest functions"),
        rows,
        note=f"Of the median sample. An inline fast path is in {PROGRAM}.",
        detail=case not in _DRAWN,
    )


def _functions(case: str, profiles: dict[str, Profile]) -> Table:
    return Table(
        f"{case}-functions",
        f"{_TITLES[case]}: every function",
        "counts",
        ("lock", "in", "function", *BY_FUNCTION),
        [
            [variant, *place, *(Number(counts[metric]) for metric in BY_FUNCTION)]
            for variant, functions in profiles.items()
            for place, counts in functions.items()
        ],
        note='Of the median sample. "(below f)" is code without a symbol that a call of f ran.',
        detail=True,
    )


def _draw(profiles: dict[str, Profile], files: list[str], canvas: plots.Canvas) -> None:
    """``files`` are those of all cases, so that each keeps its colour."""
    ax = canvas.subplots()
    left = [0] * len(profiles)
    for number, file in enumerate(files, 1):
        widths = [_by_file(functions)[file] for functions in profiles.values()]
        colour = plots.PALETTE[number % len(plots.PALETTE)]
        ax.barh(list(profiles), widths, left=left, color=colour, label=file)
        left = [start + width for start, width in zip(left, widths, strict=True)]
    ax.invert_yaxis()
    ax.set_xlabel("instructions of the median sample")
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def analyse(results: ExperimentResults) -> Findings:
    cases = _profiles(results)
    return Findings(
        method=METHOD,
        tables=[
            table
            for case, profiles in cases.items()
            for table in (
                _counts(results, case, profiles),
                _where(case, profiles),
                _functions(case, profiles),
            )
        ],
        figures=[
            Figure(
                case,
                _TITLES[case],
                "instructions",
                partial(_draw, profiles, _files(*cases.values())),
                size=(9, 1.2 + len(profiles) / 6),
            )
            for case, profiles in cases.items()
            if case in _DRAWN
        ],
    )


EXPERIMENTS = [
    Experiment(
        "anatomy",
        "What a lock and unlock consist of",
        None,
        (*mutex_variants(), BARE),
        plan,
        analyse,
        order=76,
    )
]
