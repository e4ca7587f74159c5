"""Reading a trace through babeltrace2's bindings, which exist only for the system's own Python."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.results.traces import scan
from futexlab.results.traces.scan import Event, Gap, Trace, Window
from futexlab.support.processes import build_environment

PACKAGE = "python3-bt2"
_PYTHON = "/usr/bin/python3"


def read_trace(path: Path, cpus: int, windows: Sequence[Window] = ()) -> Trace:
    answer = subprocess.run(
        [_PYTHON, "-I", scan.__file__],
        input=json.dumps([str(path.resolve()), cpus, windows]),
        capture_output=True,
        errors="replace",
        env=build_environment(),
    )
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise FutexlabError(f"babeltrace2 cannot read the trace {path}: {cause}")
    events, gaps, around = json.loads(answer.stdout)
    kept = {(began, ended): [Event(*row) for row in rows] for began, ended, rows in around}
    return Trace(events, [Gap(*gap) for gap in gaps], kept)
