"""Small outputs of each tool, laid out by the formats in its source, and ways to read them."""

import json

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.summary import summarise
from futexlab.readers import Hints, read_results


def rows(text, name="log", unit=None):
    """The row for all threads of each series."""
    return [summarise(series)[0] for series in read_results(text, name, Hints(unit=unit))]


def first(text, **options):
    return rows(text, **options)[0]


def by_metric(text):
    return {row.key.metric: row for row in rows(text)}


def brief(row):
    return row.n, row.figures["min"], row.figures["max"]


def noted(row, words):
    return any(words in note for note in row.notes)


def refused(text, words):
    with pytest.raises(FutexlabError, match=words):
        read_results(text, "log")


def without(text, words):
    assert words in text
    return "".join(line for line in text.splitlines(keepends=True) if words not in line)


def timerlat_hist(columns, entries=20, width=1, unit="us", summary=True):
    """``columns`` has the samples under each heading."""

    def line(label, cell):
        return f"{label:<6}" + "".join(f"{cell(s):>9} " for s in columns.values()) + "\n"

    word = {"us": "microseconds", "ns": "nanoseconds"}[unit]
    text = f"# RTLA timerlat histogram\n# Time unit is {word} ({unit})\n# Duration:   0 00:00:05\n"
    text += "Index" + "".join(f"   {name}" for name in columns) + "\n"
    filled = {value // width for samples in columns.values() for value in samples}
    for index in sorted(filled & set(range(entries))):
        text += line(index * width, lambda s, index=index: sum(v // width == index for v in s))
    text += line("over:", lambda s: sum(v // width >= entries for v in s))
    if summary:
        text += line("count:", len) + line("min:", lambda s: min(s, default="-"))
        text += line("avg:", lambda s: sum(s) // len(s) if s else "-")
        text += line("max:", lambda s: max(s, default="-"))
    return text


def timerlat_top(seconds, cpus, unit="us"):
    """``cpus`` has a count, and (min, avg, max) for the interrupt, the thread and user space."""
    kinds = ["IRQ", "Thread", "Ret user"][: len(next(iter(cpus.values()))) - 1]
    text = f"{'Timer Latency':>50}\n  0 00:{seconds // 60:02}:{seconds % 60:02}   "
    text += "".join(f"|{f'{kind} Timer Latency ({unit})':^40}" for kind in kinds)
    text += "\nCPU COUNT     " + " |      cur       min       avg       max" * len(kinds) + "\n"
    for cpu, (n, *groups) in cpus.items():
        cells = (" ".join(f"{value:>9}" for value in (group[0], *group)) for group in groups)
        text += f"{cpu:3} #{n:<9} |" + " |".join(cells) + "\n"
    return text


def oslat(cores, size=6, width=1, shifted=False, bias=0):
    """In version 2.6 a sample goes into the bucket above its label's: ``shifted``."""

    def line(label, cell, end=""):
        return f"{label:>12}:\t" + "".join(f" {cell(s)}" for s in cores.values()) + f"{end}\n"

    def label(value):
        steps = max(value - bias, 1)
        return bias + (min(steps // width if shifted else steps - 1, size - 1) + 1) * width

    text = f"Global bias set to {bias} (us)\n" if bias else ""
    text += f"        Core:\t {' '.join(map(str, cores))}\n"
    text += line("Counter Freq", lambda _: 2100, " (MHz)")
    for index in range(1, size + 1):
        edge, end = bias + index * width, " (including overflows)" * (index == size)
        text += line(f"{edge:03} (us)", lambda s, e=edge: sum(label(v) == e for v in s), end)
    text += line("Minimum", min, " (us)")
    text += line("Average", lambda s: f"{sum(s) / len(s) + shifted:.3f}", " (us)")
    text += line("Maximum", max, " (us)") + line("Max-Min", lambda s: max(s) - min(s), " (us)")
    return text + line("Duration", lambda _: "2.001", " (sec)")


def pairs(*figures, pid=410, timeouts=None):
    """Each pair is (cycles, min, avg, max)."""
    middle = "" if timeouts is None else f"TO {timeouts}, "
    text = ""
    for i, (n, *_) in enumerate(figures):
        text += f"#{2 * i}: ID{pid + 2 * i}, P90, CPU{i}, I500; "
        text += f"#{2 * i + 1}: ID{pid + 2 * i + 1}, P90, CPU{i}, {middle}Cycles {n}\n"
    for i, (_, least, mean, most) in enumerate(figures):
        text += f"#{2 * i + 1} -> #{2 * i}, Min {least:4}, Cur {mean:4}, "
        text += f"Avg {mean:4}, Max {most:4}\n"
    return text


def jitter_status(*threads, pid=77):
    return "".join(
        f"T:{i:2} ({pid + i:5}) A:{i:2} C:{len(s):10} Min:{min(s):10} "
        f"Avg:{sum(s) / len(s):8.2f} Max:{max(s):10} \n"
        for i, s in enumerate(threads)
    )


def jitter_json(*threads, resolution=1000):
    cpus = {
        str(i): {
            "histogram": {str(v): s.count(v) for v in sorted(s) if v < 10**6 // resolution},
            "count": len(s),
            "min": min(s),
            "max": max(s),
            "avg": round(sum(s) / len(s), 2),
        }
        for i, s in enumerate(threads)
    }
    system = {"release": "6.6.0-rt", "cpus_online": 2, "resolution_in_ns": resolution}
    return json.dumps({"version": 3, "sysinfo": system, "cpu": cpus}, indent=2) + "\n"


def rteval_report(cores, command="cyclictest -i100 -qmu -h 3500 -p95 -t2 -a0,1"):
    def statistics(samples):
        figures = {
            "Mean": sum(samples) / len(samples),
            "Median": 0.0,
            "Mode": samples[0],
            "Range": max(samples) - min(samples),
            "Min": min(samples),
            "Max": max(samples),
            "Mean Absolute Dev": 1.5e-05,
            "Std.dev": 0.25,
        }
        text = f"          Statistics: \n            Samples:           {len(samples)}\n"
        return text + "".join(f"            {k + ':':19}{v}us\n" for k, v in figures.items()) + "\n"

    text = "   rteval (v3.9) report\n  ======================\n   Measurements: \n"
    text += f"       Latency test\n          Command: {command}\n\n          System:  (2 cores)\n"
    text += statistics([value for samples in cores.values() for value in samples])
    for core, samples in cores.items():
        text += f"          CPU core {core}       Priority: 95\n{statistics(samples)}"
    return text + "  ======================\n"


def rteval_xml(cores, size=100):
    def place(tag, attributes, samples):
        kept = [value for value in samples if value < size]
        figures = {"minimum": min(kept), "maximum": max(samples), "mean": sum(kept) / len(kept)}
        text = f"<{tag} {attributes}>\n<statistics><samples>{len(kept)}</samples>\n"
        text += "".join(f'<{name} unit="us">{value}</{name}>\n' for name, value in figures.items())
        text += "</statistics><histogram>\n"
        text += "".join(f'<bucket index="{v}" value="{kept.count(v)}"/>\n' for v in set(kept))
        return text + f"</histogram></{tag}>\n"

    body = place("system", 'description=""', [v for samples in cores.values() for v in samples])
    body += "".join(place("core", f'id="{core}"', samples) for core, samples in cores.items())
    test = f'<cyclictest command_line="cyclictest -qmu -h {size}">\n{body}</cyclictest>'
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<rteval version="3.9"><Measurements>{test}</Measurements></rteval>\n'
    )


def benchmark(name, real_time, **more):
    entry = {"name": name, "run_name": name, "run_type": "iteration", "iterations": 5000}
    return entry | {"real_time": real_time, "cpu_time": real_time / 2, "time_unit": "ns"} | more


def benchmarks(*entries):
    context = {"host_name": "rig", "mhz_per_cpu": 1500}
    return json.dumps({"context": context, "benchmarks": entries}, indent=2) + "\n"


HWLAT = """hwlatdetect:  test duration 30 seconds
   detector: tracer
   parameters:
        Latency threshold: 15us
        Sample window:     1000000us

Starting test
test finished
Max Latency: 212us
Samples recorded: 3
Samples exceeding threshold: 9
SMIs during run: 4
ts: 1650000003.000000125, inner:16, outer:21, cpu:0
ts: 1650000009.000000250, inner:212, outer:0, cpu:1
ts: 1650000011.000000375, inner:0, outer:18, cpu:1
"""
PI_STRESS = """Starting PI Stress Test
Number of thread groups: 2
Current Inversions: 4100
Stopping test
Total inversion performed: 8765
Test Duration: 0 days, 0 hours, 0 minutes, 3 seconds
"""
MIGRATE = """Iter:      0       1
   0:    20110      35
 len:    40110   20035
 loops: 51000   52000

   1:    20090     148
 len:    40090   20148
 loops: 51500   52500

Parent pid: 300
 Task 0 (prio 2) (pid 301):
   Max: 20110 us
   Min: 20090 us
   Tot: 40201 us
   Avg: 20100 us

 Task 1 (prio 3) (pid 302):
   Max: 148 us
   Min: 35 us
   Tot: 183 us
   Avg: 91 us
"""
XENOMAI_ROWS = """== Sampling period: 1000 us
== Test mode: periodic user-mode task
== All results in microseconds
warming up...
RTT|  00:00:01  (periodic user-mode task, 1000 us period, priority 99)
RTH|----lat min|----lat avg|----lat max|-overrun|---msw|---lat best|--lat worst
RTD|      2.500|      3.000|      7.125|       0|     0|      2.500|      7.125
RTD|      2.250|      3.200|     41.750|       2|     1|      2.250|     41.750
RTD|      2.750|      3.100|      6.000|       2|     1|      2.250|     41.750
"""
XENOMAI_HISTOGRAM = """---|--param|----range-|--samples
HSD|    min|   2 -  3 |        3
---|--param|----range-|--samples
HSD|    avg|   2 -  3 |     1200
HSD|    avg|   3 -  4 |     1790
HSD|    avg|   7 -  8 |       19
HSD|    avg|  41 - 42 |        1
HSH|--param|--samples-|--average--|---stddev--
HSS|    min|         3|      2.000|      0.000
HSS|    avg|      3010|      2.639|      0.912
"""
XENOMAI_END = """---|-----------|-----------|-----------|--------|------|-------------------------
RTS|      2.250|      3.105|     41.750|       2|     1|    00:00:03/00:00:03
"""
XENOMAI_PLOT = """# 00:00:03 (in-kernel timer handler, 100 us period, priority 99)
# ----lat min|----lat avg|----lat max|-overrun|---msw|
#       1.100|      1.400|      2.700|       0|     0|
# Xenomai version: Xenomai/cobalt v3.2
1 1
1.25 901
1.75 100
2.25 1
2.75 2
3 1
"""

IRQ, THREAD = [1] * 95 + [2] * 5, [4] * 90 + [7] * 9 + [333]
CORES = {2: [1] * 197 + [2, 4, 58], 3: [1] * 99 + [3]}
TOP = {0: (6000, (0, 1, 12), (2, 4, 29)), 1: (5990, (1, 1, 8), (3, 5, 164))}
# Each with the n, minimum and maximum of its first series.
EXAMPLES = {
    "timerlat-hist": (timerlat_hist({"IRQ-002": IRQ, "Thr-002": THREAD}), (100, 4, 333)),
    "timerlat-top": (timerlat_top(6, TOP), (11990, 2, 164)),
    "oslat": ("oslat V 2.30\n" + oslat(CORES), (300, 1, 58)),
    "pairs": (pairs((900, 2, 4, 31), (700, 3, 6, 275)), (1600, 2, 275)),
    "rt-migrate-test": (MIGRATE, (4, 35, 20110)),
    "pi_stress": (PI_STRESS, (1, 8765, 8765)),
    "hwlatdetect": (HWLAT, (3, 18, 212)),
    "rteval": (rteval_report(CORES), (300, 1, 58)),
    "rteval-xml": (rteval_xml(CORES), (300, 1, 58)),
    "jitterdebugger": (jitter_status(IRQ, THREAD), (200, 1, 333)),
    "jitterdebugger-json": (jitter_json(IRQ, THREAD), (200, 1, 333)),
    "xenomai": (XENOMAI_ROWS + XENOMAI_HISTOGRAM + XENOMAI_END, (3010, 2.25, 41.75)),
    "xenomai-plot": (XENOMAI_PLOT, (1000, 1.1, 2.7)),
    "google-benchmark": (benchmarks(benchmark("BM", 20.5), benchmark("BM", 31)), (2, 20.5, 31)),
}
