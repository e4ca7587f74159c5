"""``schedulability``: the share of random task sets that each variant can guarantee, by load."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile

from futexlab.experiments import plots
from futexlab.experiments.claims import ClaimTest, Outcome, judge
from futexlab.experiments.clocks import SIDE_BY_SIDE
from futexlab.experiments.schedulability import overheads
from futexlab.model.experiment import Experiment
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.analysis import schedulable
from futexlab.rta.locking.drawing import draw_system
from futexlab.rta.locking.model import ACROSS_CPUS, Costs, Protocol, System

NAME = "schedulability"
LOADS = tuple(percent / 100 for percent in range(30, 100, 5))
_US = 1_000
_SETS = {"smoke": 2, "default": 20, "paper": 200}
