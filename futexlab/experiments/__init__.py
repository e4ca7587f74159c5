"""The experiments. Each module or package here that defines ``EXPERIMENTS`` is found by itself."""

from __future__ import annotations

import importlib
import pkgutil

from futexlab.model.experiment import Experiment


def all_experiments() -> dict[str, Experiment]:
    """Every experiment by name, in the order of the run and the report."""
    found: list[Experiment] = []
    for info in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{info.name}")
        found.extend(getattr(module, "EXPERIMENTS", ()))
    by_name = {e.name: e for e in sorted(found, key=lambda e: (e.order, e.name))}
    if len(by_name) < len(found):
        raise ValueError(f"two experiments share a name: {sorted(e.name for e in found)}")
    return by_name
