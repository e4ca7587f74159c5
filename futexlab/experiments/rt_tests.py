"""The kernel's own latencies, as the programs of rt-tests measure them."""

from __future__ import annotations

from futexlab.experiments import plots
from futexlab.layers import Layer
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import Experiment, Job, Option, PlanContext, whole_number
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults

LOADS = ("idle", "hackbench")
SAMPLING = ("cyclictest", "signaltest")
SUMMARISING = ("ptsematest", "pmqtest")
TOOLS = (*SAMPLING, *SUMMARISING, "pi_stress")
LAYER = Layer(
    ("rt-tests",),
    keep=tuple(f"usr/bin/{name}" for name in (*TOOLS, "hackbench")),
    in_buildroot=True,
)
_LOOPS = Option("loops", "Cycles of each program, about 1 ms each", whole_number(1, 10_000_000))
_QUANTILES = {"p50": 0.5, "p99": 0.99, "p99.9": 0.999}

METHOD = """\
The unmodified programs of rt-tests run one after another on the first CPU, on an idle system \
and under hackbench. They use stock system calls only, so they show what the patch costs \
programs that use none of its locks. To see that cost, repeat the run with FLAVOUR=unpatched \
and give both runs to `futexlab compare`.

cyclictest times wake-ups from a timer, and signaltest a signal's round trip between two \
threads. Both give every sample. ptsematest times the hand-over of a mutex and pmqtest a \
message, and they give only a minimum, a mean and a maximum. All but cyclictest cut each sample \
to whole microseconds. pi_stress times nothing: it must resolve all its priority inversions.

On an emulated board hackbench shares the measured CPU, and an instruction takes 16 ns. These \
times count instructions, and say nothing about any hardware."""


def plan(context: PlanContext) -> list[Job]:
    by_profile = context.by_profile(smoke=50, default=1000, paper=100_000)
    loops = int(str(context.options.get("loops", by_profile)))
    jobs = []
    for load in context.variants:
        for tool in TOOLS:
            delay = context.rng(f"delay of {tool} {load}").randrange(20_000)
            args = ("--tool", tool, "--load", load, "--loops", str(loops), "--delay-us", str(delay))
            jobs.append(Job(load, "fl-rt-tests", args, 2 + loops / 800, part=tool, layers=(LAYER,)))
    return jobs


def analyse(results: ExperimentResults) -> Findings:
    curves = {
        tool: {load: results.distribution(load, tool, "latency") for load in results.variants}
        for tool in SAMPLING
    }
    curves = {tool: of_tool for tool, of_tool in curves.items() if any(of_tool.values())}

    def draw(canvas: plots.Canvas) -> None:
        axes = canvas.subplots(1, len(curves), sharey=True, squeeze=False)[0]
        for ax, (tool, of_tool) in zip(axes, curves.items(), strict=True):
            plots.tail(ax, of_tool, "us")
            ax.set_title(tool)

    figures = [Figure("latency-tails", "Latencies", "us", draw)] if curves else []
    return Findings(METHOD, tables=[_latencies(results), _inversions(results)], figures=figures)


def _latencies(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = []
    for tool in (*SAMPLING, *SUMMARISING):
        for load in results.variants:
            if samples := results.distribution(load, tool, "latency"):
                rows.append([tool, load, *_from_samples(samples)])
            elif figures := _from_summaries(results, load, tool):
                rows.append([tool, load, *figures])
    columns = ["program", "load", "n", "min", "mean", *_QUANTILES, "max"]
    note = "ptsematest and pmqtest keep no samples, so their quantiles are unknown."
    return Table("latency", "Latencies", "us", columns, rows, note)


def _from_samples(samples: Distribution) -> list[Number]:
    quantiles = map(samples.quantile, _QUANTILES.values())
    figures = (samples.min, samples.mean, *quantiles, samples.max)
    return [Number(samples.n), *(Number(figure, 2) for figure in figures)]


def _from_summaries(results: ExperimentResults, load: str, tool: str) -> list[Number]:
    """Each repetition gave one figure of each kind, from the same number of cycles."""
    least, mean, most = (
        results.distribution(load, tool, f"{kind}-latency") for kind in ("min", "mean", "max")
    )
    if not (least and mean and most):
        return []
    figures = (least.min, mean.mean, *(None for _ in _QUANTILES), most.max)
    return [Number(results.count(load, tool, "cycles")), *(Number(f, 2) for f in figures)]


def _inversions(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = [
        [load, Number(results.count(load, "pi_stress", "inversions"))] for load in results.variants
    ]
    title = "Priority inversions that pi_stress saw resolved"
    return Table("pi-stress", title, "count", ["load", "inversions"], rows)


EXPERIMENTS = [
    Experiment(
        name="rt-tests",
        title="Kernel latencies by rt-tests",
        paper=None,
        variants=LOADS,
        plan=plan,
        analyse=analyse,
        order=90,
        options=(_LOOPS,),
        # Slow enough for whole microseconds to tell paths apart, and for load to be cheap.
        time_shift=4,
    )
]
