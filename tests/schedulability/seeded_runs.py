"""Seeded systems on a booted kernel, each under every variant that applies, against its bounds."""

import random
from dataclasses import dataclass

from futexlab.experiments.schedulability import confirming
from futexlab.model.plan import Plan, Task
from futexlab.results.records import Samples
from futexlab.rta.locking.analysis import analyse, obstacle, schedulable
from futexlab.rta.locking.drawing import draw_system
from futexlab.rta.locking.model import PROTOCOLS, Costs, protocol_of
from futexlab.rta.model import MS
from futexlab.run.oneoff import run_plans
from tests.catalogue import CATALOGUE

US = 1_000
BOOTS = 2


@dataclass(frozen=True)
class Response:
    seed: int
    variant: str
    task: str
    share_of_bound: float


def system_of(seed):
    """Half share their locks between CPUs. Of the others, half nest them."""
    rng, local = random.Random(seed), seed % 2
    while True:
        system = draw_system(
            rng,
            cpus=rng.randint(1, 2) if local else rng.randint(2, 4),
            tasks_per_cpu=rng.randint(3, 4) if local else rng.randint(1, 2),
            load=rng.uniform(0.15, 0.55),
            locks=rng.randint(2, 4) if local else rng.randint(1, 2),
            periods=[ms * MS for ms in (1, 2, 4, 5, 10)],
            section=range(20 * US, 300 * US),
            most_sections=2,
            share=0.75,
            local=bool(local),
            nested=seed % 4 == 3,
        )
        protocols = [each for each in PROTOCOLS if not obstacle(system, each)]
        if all(schedulable(system, protocol, Costs()) for protocol in protocols):
            return system, protocols


def responses(target, seeds, costs):
    """Each task's longest, under each variant of ``costs``. No protocol check comes first."""
    tasks, bounds = [], {}
    for seed in seeds:
        system, protocols = system_of(seed)
        for protocol in protocols:
            variants = [v for v in costs if protocol_of(CATALOGUE.variants[v]) == protocol]
            if not variants:
                continue
            margin = confirming.EMULATED_MARGIN
            played = confirming.trials(system, protocol, random.Random(seed), margin, effort=1)
            for variant in variants:
                for each in analyse(system, protocol, costs[variant]):
                    bounds[seed, variant, each.task.name] = each.bound
                for job in confirming.jobs(variant, system, played):
                    tasks.append(Task((job.program, *job.args), job.seconds, "", variant, seed))

    longest = {}
    plans = {f"part {n}": Plan(tuple(tasks[n::BOOTS]), side_by_side=True) for n in range(BOOTS)}
    for title, result in run_plans(target, plans).items():
        assert not result.errors
        for task, job in zip(plans[title].tasks, result.jobs, strict=True):
            for series in job.of_kind(Samples):
                if series.metric.endswith("response"):
                    key = task.repetition, task.variant, series.case
                    ns = float(series.values.max()) * MS / series.divisor
                    longest[key] = max(ns, longest.get(key, 0))
    assert longest.keys() == bounds.keys()
    return [Response(*key, longest[key] / bound) for key, bound in bounds.items() if bound]
