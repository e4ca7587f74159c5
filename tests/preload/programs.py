"""Compiling a pthreads program of this folder, and booting it with the preloadable library."""

import subprocess
from pathlib import Path

from futexlab.experiments.programs.launch import Launch
from futexlab.model.plan import Plan, Task
from futexlab.model.platforms import ARCHITECTURES
from futexlab.run.oneoff import run_plans
from futexlab.support import assets
from tests.catalogue import CATALOGUE

EVERY = set(CATALOGUE.variants)
PCP = {name for name in EVERY if name.startswith("pcp")}


def launch(variant, scenarios, samples=0, **settings):
    return Launch("posix", ("./posix", *scenarios.split()), 1, **settings).job(variant, samples)


def boot_source(source, target, folder, jobs, flags=(), parallel=False):
    """The finished jobs under the keys that ``jobs`` has, and the console's text."""
    compiler = f"{ARCHITECTURES[target.board.arch].cross_compile}gcc"
    options = ["-O1", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", *flags]
    options += [f"-I{assets.root()}/workloads/preload", "-o", folder / "posix"]
    subprocess.run([compiler, *options, Path(__file__).with_name(source)], check=True)
    tasks = tuple(Task((job.program, *job.args), 1, limit=20) for job in jobs.values())
    plan = Plan(tasks, files={"posix": (folder / "posix").read_bytes()}, parallel=parallel)
    result = run_plans(target, {"preload": plan})["preload"]
    print(result.output)
    return dict(zip(jobs, result.jobs, strict=True)), result.output


def failures(jobs):
    return {key: job.reason for key, job in jobs.items() if job.status != "ok"}
