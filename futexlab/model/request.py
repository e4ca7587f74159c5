"""What the user asks to have measured."""

from __future__ import annotations

from dataclasses import dataclass

from futexlab.model.experiment import Profile


@dataclass(frozen=True)
class Request:
    profile: Profile = "default"
    experiments: tuple[str, ...] = ()
    """Empty means all."""
    variants: tuple[str, ...] = ()
    """Empty means all."""
    seed: int = 1
    repeats: int = 1
    settings: tuple[str, ...] = ()
    """Each is ``EXPERIMENT.NAME=VALUE``."""
    trace_buffer_kib: int | None = None
    """If given, LTTng traces the jobs, with this much room for each CPU's events."""
    share: bool = False
    """Whether a rack's boards of one type share the run, instead of each running all of it."""
    phased: bool = False
    """Whether an emulated board's jobs start at times, and on memory, that the seed decides.

    Else a job that draws nothing meets the ticks at the same places in every repetition, and
    any change of the kernel moves them all alike, which looks like a change of the tail."""
    count_functions: bool = False
    """Whether an emulator counts what each of the kernel's functions runs."""
