"""The experiments that a command of their own runs. A report needs them for their analysis."""

from __future__ import annotations

from dataclasses import replace

from futexlab.experiments.programs import experiment as program
from futexlab.experiments.schedulability import task_set
from futexlab.model.catalogue import Catalogue


def with_unlisted(catalogue: Catalogue) -> Catalogue:
    unlisted = {each.name: each for each in (program.EXPERIMENT, task_set.EXPERIMENT)}
    return replace(catalogue, experiments={**catalogue.experiments, **unlisted})
