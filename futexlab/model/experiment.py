"""What an experiment declares, and what it is given to plan with."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, TypeVar

from futexlab.layers import Layer
from futexlab.model.findings import Findings
from futexlab.model.plan import Intake
from futexlab.model.variants import Rule, Variant

PROGRAM = "program"
"""What a run of the user's own program is filed under."""
TASK_SET = "task-set"
"""The same for the user's own task set."""
MADE_BY = {PROGRAM: "futexlab run", TASK_SET: "futexlab rta --run"}
"""The experiments that are no part of ``futexlab eval``."""
FAILURE = "failure"
"""The fact that says how that program ended, unless it was with status 0."""
RT = "@rt"
"""Ends the name of a variant that ran on a PREEMPT_RT kernel as a baseline for the others."""
Profile = Literal["smoke", "default", "paper"]
T = TypeVar("T")


@dataclass(frozen=True)
class Paper:
    """A paper whose evaluation is reproduced. It heads a part of the report."""

    key: str
    authors: str
    title: str
    year: int
    platform: str
    """The hardware and kernel behind its published values."""


@dataclass(frozen=True)
class Job:
    """One run of one program on the board. Its records are filed under ``variant``."""

    variant: str
    program: str
    args: tuple[str, ...]
    seconds: float
    """About how long it takes by the board's clock. Time limits derive from this."""
    cpus: int = 1
    """With fewer CPUs than this, the job is reported as unsupported."""
    needs_probe: bool = False
    """Whether it needs the kernel's probe, which a stock kernel lacks."""
    part: str = ""
    """What to call it when only some of a variant's jobs are unsupported."""
    layers: tuple[Layer, ...] = ()
    """Debian packages that it needs. Only boots with such a job load them."""
    outside_io: bool = False
    """Whether it uses the network or a disk. Such jobs get a boot apart from the others."""
    needs_plugin: bool = False
    """Whether the emulator's plugin traces it. Only boots with such a job load that."""
    preempt_rt: bool = False
    """Whether it needs a PREEMPT_RT kernel. :meth:`on_preempt_rt` makes such a job."""
    limit: int | None = None
    """The seconds after which it is killed, instead of those that follow from ``seconds``."""

    def on_preempt_rt(self) -> Job:
        """The same job as a paper's baseline, filed under its variant's name with ``RT``."""
        return replace(self, variant=self.variant + RT, preempt_rt=True)

    @property
    def runs(self) -> str:
        """What its first ``--variant`` names, which need not be what it is filed under."""
        words = (word for arg in self.args for word in arg.split("=", 1))
        return next((name for flag, name in pairwise(words) if flag == "--variant"), "")


def arguments(**options: object) -> tuple[str, ...]:
    """A program's command line: ``up_to=8`` gives ``--up-to 8``."""
    pairs = ((f"--{name.replace('_', '-')}", str(value)) for name, value in options.items())
    return tuple(word for pair in pairs for word in pair)


@dataclass(frozen=True)
class Option:
    """A setting of one experiment: ``futexlab eval --set EXPERIMENT.NAME=VALUE``."""

    name: str
    help: str
    parse: Callable[[str], object]
    """Turns the user's text into a value, or raises ``ValueError`` with the reason."""


def whole_number(low: int, high: int) -> Callable[[str], int]:
    """A parser for an :class:`Option`."""

    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and low <= int(text) <= high):
            raise ValueError(f"it takes a whole number from {low:,} to {high:,}")
        return int(text)

    return parse


@dataclass(frozen=True)
class PlanContext:
    """One repetition of one experiment on one board."""

    profile: Profile
    seed: int
    """This repetition's own seed."""
    variants: tuple[str, ...]
    """The experiment's variants that the user selected."""
    cpus: int
    takes_turns: bool
    """Whether the CPUs are emulated and take turns on one clock."""
    options: Mapping[str, object] = field(default_factory=dict)
    """The parsed values of the options that the user set."""
    locks: Mapping[str, Variant] = field(default_factory=dict)
    """Every lock variant by name, with its traits."""

    def rng(self, purpose: str) -> random.Random:
        """A generator that depends on the seed and ``purpose`` alone."""
        return random.Random(f"{self.seed}/{purpose}")

    def by_profile(self, *, smoke: T, default: T, paper: T) -> T:
        return {"smoke": smoke, "default": default, "paper": paper}[self.profile]


@dataclass(frozen=True)
class Experiment:
    """An experiment's plan and analysis. The pipeline interleaves its jobs in seeded order."""

    name: str
    title: str
    paper: Paper | None
    variants: tuple[str | Rule, ...]
    plan: Callable[[PlanContext], Sequence[Job]]
    analyse: Callable[[Any], Findings]
    """Gets an ``ExperimentResults``, and must cope with any subset of the variants and cases."""
    order: int = 100
    """Position among the experiments, in the run and in the report."""
    options: tuple[Option, ...] = ()
    time_shift: int = 0
    """An emulated instruction takes 2**time_shift ns. Above 0, only times are measured."""
    memory_mib: int = 512
    """How much memory an emulated board gets."""
    outside_io: bool = False
    """Whether all its jobs use the network or a disk, so that a seed does not fix the result."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Put into the folder in which its jobs run."""
    users_program: bool = False
    """Whether its jobs are a user's program. If one never ends, the others get a new boot."""
    host_plan: Callable[[PlanContext], Sequence[Job]] | None = None
    """Further jobs for the host alone, in their order. Their programs are those of ``make loops``,
    which need no right, no check and no kernel of ours. An emulated run has them too, apart."""
    intake: Intake | None = None
    side_by_side: bool = False
    """Whether time must pass as if emulated CPUs ran side by side, and not add up their work."""
    one_cpu: bool = False
    """Whether an emulator boots no other CPU, whose housekeeping would pass on the same clock."""

    def variants_of(self, locks: Mapping[str, Variant]) -> tuple[str, ...]:
        """The names that ``variants`` stands for, given these lock variants."""
        names: list[str] = []
        for each in self.variants:
            names += [each] if isinstance(each, str) else [n for n in locks if each(locks[n])]
        return tuple(dict.fromkeys(names))
