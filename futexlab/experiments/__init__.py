"""What to measure, and what the samples mean. This is all that an experiment needs to import.

Every module or package here that defines ``EXPERIMENTS``, a list of :class:`Experiment`, is
found by itself.
"""

from futexlab.experiments import plots
from futexlab.layers import Layer
from futexlab.model.experiment import Experiment, Job, Option, Paper, PlanContext
from futexlab.model.findings import Claim, Figure, Findings, Number, Table, Verdict
from futexlab.model.variants import Variant, mutex_variants
from futexlab.results.view import ExperimentResults

__all__ = [
    "Claim",
    "Experiment",
    "ExperimentResults",
    "Figure",
    "Findings",
    "Job",
    "Layer",
    "Number",
    "Option",
    "Paper",
    "PlanContext",
    "Table",
    "Variant",
    "Verdict",
    "mutex_variants",
    "plots",
]
