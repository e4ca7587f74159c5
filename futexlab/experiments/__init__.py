"""What to measure, and what the samples mean. This is all that an experiment needs to import.

Every module or package here that defines ``EXPERIMENTS``, a list of :class:`Experiment`, is
found by itself.
"""

from futexlab.experiments import bands, plots
from futexlab.experiments.claims import ClaimTest, Need, judge
from futexlab.experiments.ledger import PaperClaim, Quantity
from futexlab.layers import Layer
from futexlab.model.experiment import Experiment, Job, Option, Paper, PlanContext
from futexlab.model.findings import Figure, Findings, Number, Table
from futexlab.model.variants import Variant, mutex_variants
from futexlab.results.view import ExperimentResults

__all__ = [
    "ClaimTest",
    "Experiment",
    "ExperimentResults",
    "Figure",
    "Findings",
    "Job",
    "Layer",
    "Need",
    "Number",
    "Option",
    "Paper",
    "PaperClaim",
    "PlanContext",
    "Quantity",
    "Table",
    "Variant",
    "bands",
    "judge",
    "mutex_variants",
    "plots",
]
