"""Building this folder's programs, and running them through ``futexlab run``."""

import contextlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

import futexlab
from futexlab.cli.main import main
from futexlab.experiments.programs.inversions import verdicts

HERE = Path(__file__).parent
MS = 1_000_000
ARM64 = "aarch64-linux-gnu-"


def build(folder, source, *flags, prefix=""):
    compiler = prefix + ("g++" if str(source).endswith(".cpp") else "gcc")
    options = ["-g", "-O2", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls", *flags]
    subprocess.run([compiler, *options, HERE / source, "-o", folder / "app"], check=True)


def line_of(tag, source="scenes.c"):
    lines = (HERE / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"at: {tag} */"))
    return number


@dataclass
class Ran:
    status: int
    output: str
    folder: Path

    @property
    def results(self):
        return futexlab.load(self.folder).experiment("program")

    def verdict(self, variant="glibc-normal"):
        (found,) = (each for each in verdicts(self.results) if each.variant == variant)
        return found

    def cases(self, waiter, variant="glibc-normal"):
        return [case for case in self.verdict(variant).cases if case.episode.waiter.name == waiter]

    def worst(self, waiter, variant="glibc-normal"):
        return self.cases(waiter, variant)[0].episode


def run(folder, *options, arguments="", variants="glibc-normal"):
    before = set(folder.glob("results/2*"))
    words = ["run", "--variants", variants, *options, "--", "./app", *arguments.split()]
    with contextlib.chdir(folder):
        done = CliRunner().invoke(main, words, catch_exceptions=False)
    print(done.output)
    made = set(folder.glob("results/2*")) - before
    return Ran(done.exit_code, done.output, made.pop() if made else None)


def on_host(folder, *options, **more):
    return run(folder, "--target", "host", *options, **more)
