"""What a manifest records of a virtual machine and its host."""

from __future__ import annotations

from futexlab.support.stored import Extensible

NOTABLE_STEAL = 0.01
"""From this share of a boot on, a 99th percentile may be the host's doing."""
STOLEN = (
    "the host kept a virtual CPU waiting for this share of a boot (steal time), "
    "so means, tails and maxima may be the host's doing"
)


class HostCpu(Extensible):
    """One of the host's hardware threads, by Linux's numbers."""

    cpu: int
    core: int
    package: int
    siblings: list[int]
    """All the threads of its core."""
    caches: dict[str, list[int]]
    """For each level of data cache, such as ``L2``, the CPUs that share it."""
    isolated: bool


class Interrupt(Extensible):
    """An inter-processor interrupt from the guest's CPU 0, until that sees it handled."""

    to: int
    median_ns: float
    p99_ns: float
    call_ns: float
    """The median of the same system call without an interrupt. The two above are less this."""


class Steal(Extensible):
    """How long each of the guest's CPUs was ready to run while the host did not run it."""

    seconds: list[float]
    of_seconds: float
    """From the guest's first instruction to its end."""

    @property
    def shares(self) -> list[float]:
        return [stolen / self.of_seconds for stolen in self.seconds]

    @property
    def is_notable(self) -> bool:
        return max(self.shares) >= NOTABLE_STEAL


class VirtualMachine(Extensible):
    cpus: list[HostCpu]
    """Where each of the guest's CPUs is pinned."""
    others_on: list[int]
    """The host's CPUs for QEMU's other threads and for futexlab."""
    counter: str
    """What its cycles are, in words."""
    counter_mhz: float
    reading_ns: float
    """How long one reading of the counter takes."""
    interrupts: list[Interrupt]
    steal: Steal | None = None
    """In the boot that measured these."""
