"""Blocking bounds with measured overheads: for random task sets, and against runs of one."""

from futexlab.experiments.schedulability import curves

EXPERIMENTS = [curves.EXPERIMENT]
