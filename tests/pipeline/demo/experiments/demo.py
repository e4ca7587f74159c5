"""Experiments made of shell commands, which go wrong in every way that a real one can."""

import numpy as np

from futexlab.model.experiment import Experiment, Job, Option
from futexlab.model.findings import Findings
from futexlab.results.bundle import frame

RECORDS = "/proc/self/fd/$FUTEXLAB_RECORD_FD"


def emit(data, to=RECORDS):
    """A shell command that hands over these bytes as its records."""
    escaped = "".join(f"\\{byte:03o}" for byte in data)
    return f"printf '{escaped}' >>{to}"


def samples(*values):
    header = {"kind": "samples", "case": "idle", "metric": "cost", "unit": "ns"}
    return frame(header, np.array(values, "<u4").tobytes())


def _plan(context):
    """Whatever the order of the two jobs, the first succeeds and the second runs ``then``."""
    first = f"touch seen; {emit(samples(10, 20, 30))}"
    script = f"if [ -e seen ]; then {context.options.get('then', 'true')}; else {first}; fi"
    return [Job("shell", "sh", ("-c", script), seconds=context.options.get("seconds", 1))] * 2


def _wide(context):
    return [Job("shell", "true", (), seconds=1, cpus=context.cpus + 1)]


def _analyse(results):
    return Findings("Nothing is measured.")


THEN = Option("then", "What the second job runs.", str)
SECONDS = Option("seconds", "How long each job is planned to take.", float)
EXPERIMENTS = [
    Experiment("demo", "Demo", None, ("shell",), _plan, _analyse, options=(THEN, SECONDS)),
    Experiment("demo-other", "Another demo", None, ("shell",), _plan, _analyse, options=(THEN,)),
    Experiment("demo-wide", "Too wide", None, ("shell",), _wide, _analyse),
]
