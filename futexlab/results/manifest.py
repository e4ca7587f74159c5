"""``manifest.json``: what a run was asked to do, on what, and how it went."""

from __future__ import annotations

from pathlib import Path

from futexlab.model.boards import Board
from futexlab.model.catalogue import Extension
from futexlab.model.experiment import RT
from futexlab.model.request import Request
from futexlab.results.run_record import RunRecord
from futexlab.results.virtual import STOLEN, Steal, VirtualMachine
from futexlab.support.stored import Extensible

FORMAT = 1
NOT_COUNTED = "The kernel's functions were not counted: that "
"""Begins a note, whose rest is the reason."""


class BoardInfo(Extensible):
    name: str
    description: str = ""
    arch: str = ""
    cpus: int
    emulated: bool
    takes_turns: bool
    """Whether the CPUs are emulated and take turns on one clock."""
    virtual: bool = False
    """Whether it is a virtual machine, whose CPUs are real ones of its host."""

    @property
    def label(self) -> str:
        """Its name as it goes with every figure."""
        if self.virtual:
            return f"{self.name} (virtual machine)"
        return f"{self.name} (emulated)" if self.emulated else self.name

    @classmethod
    def of(cls, board: Board) -> BoardInfo:
        alike = board.model_dump(include={"name", "description", "arch", "cpus"})
        return cls(**alike, emulated=bool(board.qemu), takes_turns=bool(board.qemu))


class PatchInfo(Extensible):
    name: str
    sha256: str


class KernelInfo(Extensible):
    release: str
    flavour: str = "default"
    source: str = ""
    patches: list[PatchInfo] = []
    """The user's, in their order."""
    commit: str | None = None
    """If it was built from a commit of ``source``, and not from the files there."""

    @property
    def label(self) -> str:
        """Its name as it goes with every figure."""
        flavour = "" if self.flavour == "default" else f" ({self.flavour})"
        return self.release + flavour + "".join(f" + {patch.name}" for patch in self.patches)


class FurtherKernel(Extensible):
    """One that some boots had in place of the run's. Its keys mean what the manifest's do."""

    kernel: KernelInfo
    checksums: dict[str, str] = {}
    setup: dict[str, str] = {}


class ExperimentInfo(Extensible):
    name: str
    variants: list[str]
    """Those of its variants that the user selected, and their baselines on PREEMPT_RT."""
    unit: str = ""
    """What its counter counts. It differs from the run's when ``time_shift`` is not 0."""
    time_shift: int = 0
    side_by_side: bool = False
    """Whether each emulated CPU had a time of its own, on a board whose CPUs else take turns."""
    options: dict[str, str] = {}
    """The text of the options that the user set."""
    complete: bool = False


class Conditions(Extensible):
    """What a rack's board went through during a plan. ``None`` is what it does not offer."""

    max_celsius: float | None = None
    min_cpu_khz: int | None = None
    min_counter_khz: int | None = None
    """The cycle counter's lowest rate by the board's clock, on any CPU after any job."""
    throttled: bool | None = None
    interrupts: dict[int, int] | None = None
    """For each CPU that the jobs could use, those of devices during the jobs."""
    logins: int = 0
    """SSH sessions that began while it measured."""


class BootInfo(Extensible):
    """One repetition of one experiment, or a part of it. Paths are relative to the run's folder."""

    experiment: str
    repetition: int
    seed: int
    raw: str
    console: str
    plan_key: str | None = None
    """A digest of its plan, by which a resumed run knows that it has planned the same."""
    board: str | None = None
    """Which one ran it, if several shared the run."""
    sha256: str | None = None
    complete: bool = False
    stopped: bool = False
    """Whether futexlab ended it early. A resumed run repeats it."""
    wall_seconds: float | None = None
    kernel: KernelInfo | None = None
    """If it was not the run's own."""
    boot_id: str | None = None
    """On a rack, where one boot serves many of these."""
    conditions: Conditions | None = None
    steal: Steal | None = None
    """In a virtual machine."""

    @property
    def ended(self) -> bool:
        """Whether it ran to its end or failed, so that a resumed run does not repeat it."""
        return bool(self.sha256) and not self.stopped


class CheckInfo(Extensible):
    """A protocol check's worst outcome over the run's boots."""

    variant: str
    name: str
    outcome: str
    detail: str = ""


class Unsupported(Extensible):
    """Without a variant it is the whole experiment, and without a part the whole variant."""

    experiment: str
    variant: str | None = None
    part: str | None = None
    reason: str


class Manifest(RunRecord):
    NEWEST_FORMAT = FORMAT
    COMPLAINT = "is not a run's manifest"
    ALWAYS_WRITTEN = (*RunRecord.ALWAYS_WRITTEN, "repetitions", "traced", "experiments", "boots")

    format: int = FORMAT
    target: str
    request: Request | None = None
    given: dict[str, Path] = {}
    """The ``image``, or the ``kernel_source`` and ``patch_1`` onward, that the user named."""
    extension: Extension | None = None
    stopped_because: str | None = None
    """Why it did not run all its plans. It is among the errors, until the run is resumed."""
    board: BoardInfo
    virtual_machine: VirtualMachine | None = None
    kernel: KernelInfo
    preempt_rt: FurtherKernel | None = None
    """The kernel of the variants whose names end in ``@rt``, unless the run's own served them."""
    unit: str
    profile: str
    seed: int
    repetitions: int = 1
    traced: bool = False
    """Whether LTTng recorded the jobs, which makes them slower."""
    experiments: list[ExperimentInfo] = []
    traits: dict[str, list[str]] = {}
    """What each variant declared when it was measured."""
    boots: list[BootInfo] = []
    versions: dict[str, str] = {}
    checksums: dict[str, str] = {}
    """SHA-256 of the kernel, its config, the initramfs and the workloads."""
    setup: dict[str, str] = {}
    """The system's settings, read back on the board."""
    job_setup: dict[str, dict[str, list[str]]] = {}
    """For each ``experiment/variant``, the distinct values of each fact that its jobs read."""
    checks: list[CheckInfo] = []
    unsupported: list[Unsupported] = []
    notes: list[str] = []

    def kernel_label(self, experiment: str | None = None) -> str:
        """Every kernel behind the figures of the run, or of one experiment."""
        boots = (boot for boot in self.boots if experiment in (None, boot.experiment))
        further = next((boot.kernel for boot in boots if boot.kernel), None)
        return self.kernel.label + (f", and {further.label} for {RT}" if further else "")

    def notable_steal(self, experiment: str | None = None) -> float | None:
        """The largest share of a boot that one CPU lost to the host, if that is notable."""
        steals = (boot.steal for boot in self.boots if experiment in (None, boot.experiment))
        return max((max(s.shares) for s in steals if s and s.is_notable), default=None)

    @property
    def shares_one_clock(self) -> bool:
        """Whether a time in some experiment may include other emulated CPUs' turns."""
        return self.board.takes_turns and not all(info.side_by_side for info in self.experiments)

    @property
    def steal_warning(self) -> str | None:
        names = dict.fromkeys(boot.experiment for boot in self.boots)
        hit = [f"{name} ({share:.1%})" for name in names if (share := self.notable_steal(name))]
        return f"{STOLEN}: {', '.join(hit)}" if hit else None
