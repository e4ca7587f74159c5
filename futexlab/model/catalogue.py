"""All that can be measured, and measured on. ``futexlab.catalogue`` fills it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from futexlab.model.boards import Board
from futexlab.model.experiment import Experiment
from futexlab.model.reading import Reader
from futexlab.model.sources import OURS, Sources
from futexlab.model.variants import Variant


@dataclass(frozen=True)
class Extension:
    """The user's folder, as a run records it."""

    name: str
    sha256: str
    variants: tuple[str, ...] = ()
    experiments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Catalogue:
    variants: Mapping[str, Variant]
    """In the order of their numbers."""
    experiments: Mapping[str, Experiment]
    """In the order of the run and the report."""
    boards: Mapping[str, Board]
    readers: tuple[Reader, ...] = ()
    sources: Sources = OURS
    extension: Extension | None = None
