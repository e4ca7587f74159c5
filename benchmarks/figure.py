"""A measured figure beside its target."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    """In the target's own terms: a ratio, if the target is one. NaN if it could not be measured."""
    target: float
    unit: str = ""
    """Such as "of glibc-normal"."""
    at_least: bool = False
    """Whether more is better."""
    detail: str = ""
    """What the value was worked out from."""

    @property
    def met(self) -> bool:
        return self.value >= self.target if self.at_least else self.value <= self.target
