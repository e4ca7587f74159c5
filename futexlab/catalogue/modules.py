"""Experiments and readers, which Python modules declare as ``EXPERIMENTS`` and ``READERS``."""

from __future__ import annotations

import importlib
import pkgutil
import secrets
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from futexlab.catalogue.own_code import OwnModule
from futexlab.catalogue.own_variants import blaming, require_valid_name
from futexlab.errors import FutexlabError
from futexlab.model.experiment import MADE_BY, Experiment
from futexlab.model.reading import Reader
from futexlab.model.variants import Variant
from futexlab.readers import READERS

T = TypeVar("T")


def experiments_in(
    folder: Path | None, locks: Mapping[str, Variant]
) -> tuple[dict[str, Experiment], tuple[str, ...]]:
    """All by name, in the order of the run and the report, and the names of the folder's own."""
    package = importlib.import_module("futexlab.experiments")
    ours = [
        (f"futexlab/experiments/{name}", experiment)
        for name in _modules_of(package)
        for experiment in _declared(package, name, "EXPERIMENTS", Experiment)
    ]
    own = _own(folder, "experiments", Experiment, lambda module, e: module.experiment(e, locks))
    found: dict[str, Experiment] = {}
    for path, experiment in [*ours, *own]:
        with blaming(path):
            require_valid_name(experiment.name)
            if experiment.name in (*found, *MADE_BY):
                raise FutexlabError(f"there is an experiment {experiment.name} already")
        found[experiment.name] = experiment
    ordered = sorted(found.values(), key=lambda experiment: (experiment.order, experiment.name))
    return {e.name: e for e in ordered}, tuple(experiment.name for _, experiment in own)


def readers_in(folder: Path | None) -> tuple[Reader, ...]:
    """The folder's own are asked first."""
    return (*(reader for _, reader in _own(folder, "readers", Reader, OwnModule.reader)), *READERS)


def _own(
    folder: Path | None, part: str, kind: type[T], guard: Callable[[OwnModule, T], T]
) -> list[tuple[str, T]]:
    """The modules there form a package, and so may import each other with ``from . import``."""
    if not folder:
        return []
    package = ModuleType(f"futexlab_own_{secrets.token_hex(4)}")
    package.__path__ = [str(folder.absolute() / part)]
    sys.modules[package.__name__] = package
    importlib.invalidate_caches()
    found = []
    for name in _modules_of(package):
        module = OwnModule(folder.absolute(), f"{part}/{name}.py")
        with module.running():
            for each in _declared(package, name, part.upper(), kind):
                found.append((module.path, guard(module, each)))
    return found


def _modules_of(package: ModuleType) -> list[str]:
    return [module.name for module in pkgutil.iter_modules(package.__path__)]


def _declared(package: ModuleType, name: str, attribute: str, kind: type[T]) -> list[T]:
    declared = getattr(importlib.import_module(f"{package.__name__}.{name}"), attribute, [])
    if not isinstance(declared, list | tuple) or not all(isinstance(d, kind) for d in declared):
        raise FutexlabError(f"{attribute} must be a list of {kind.__name__}")
    return list(declared)
