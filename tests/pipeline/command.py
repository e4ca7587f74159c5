"""Runs ``futexlab eval`` with the demo experiments, as a process of its own."""

import csv
import os
import subprocess
import sys
from pathlib import Path

from futexlab.results.folder import RunFolder
from futexlab.support import assets

DEMO = Path(__file__).parent / "demo"


def start_eval(folder, *arguments, prefix=(), **environment):
    return subprocess.Popen(
        [*prefix, sys.executable, "-m", "futexlab", "eval", f"--with={DEMO}", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(assets.root())} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    """Its exit status and output. Whatever went wrong, the user sees no traceback."""
    try:
        output = process.communicate(timeout=900)[0]
    finally:
        process.kill()
    assert "Traceback" not in output, output
    return process.returncode, output


def run_eval(folder, *arguments, **keywords):
    return finish(start_eval(folder, *arguments, **keywords))


def only_run(folder):
    (path,) = (folder / "results").glob("2*")
    return RunFolder.open(path)


def sample_counts(run):
    with run.summary_path.open() as file:
        return {row["experiment"]: int(row["n"]) for row in csv.DictReader(file)}
