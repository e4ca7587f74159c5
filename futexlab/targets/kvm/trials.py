"""The two guests that come before any of the user's: a few instructions, and then the image."""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from futexlab.builder.kvm_guest import DONE, build_kvm_guest
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.plan import Plan, Task
from futexlab.results.bundle import Bundle
from futexlab.results.records import Count, FinishedJob, Samples
from futexlab.results.virtual import Interrupt, VirtualMachine
from futexlab.support import processes
from futexlab.support.text import decode
from futexlab.targets.kvm.access import DEVICE, refusal
from futexlab.targets.kvm.cores import Placement
from futexlab.targets.local import LocalTarget
from futexlab.targets.outcome import Boot, Outcome
from futexlab.targets.qemu import BARE
from futexlab.targets.session import Session

FIRST_BOOT = Plan((Task(("fl-ipi", "--rounds", "2000"), seconds=1),))

_BROKEN = f"KVM does not work on this machine, although {DEVICE} opens"
_POLL_SECONDS = 0.5
_LINES_QUOTED = 5


def try_test_guest(board: Board, options: Sequence[str], cpu: int, seconds: float) -> None:
    """That a guest starts proves little: some KVMs interpret its kernel's instructions."""
    with tempfile.TemporaryDirectory(prefix="futexlab-") as scratch:
        guest, log = build_kvm_guest(board, Path(scratch)), Path(scratch, "console")
        command = ["taskset", "--cpu-list", str(cpu), board.architecture.qemu, *BARE, *options]
        command += ["-m", "64", "-serial", "stdio", "-kernel", str(guest)]
        with log.open("wb") as console:
            process = processes.start(command, console)
        try:
            process.wait(seconds)
            how = "QEMU could not run a test guest"
        except subprocess.TimeoutExpired:
            how = (
                f"a test guest that needs about a second did not finish in {seconds:g} s. "
                "Inside a virtual machine, KVM needs the hardware's nested virtualisation"
            )
        finally:
            processes.stop(process)
        if DONE not in (said := decode(log.read_bytes())):
            raise refusal(board, f"{_BROKEN}: {how}{_quoted(said)}")


def first_boot(target: LocalTarget, board: Board, placement: Placement) -> VirtualMachine:
    assert board.architecture.kvm
    with tempfile.TemporaryDirectory(prefix="futexlab-") as scratch:
        boot = Boot("first boot", FIRST_BOOT, Path(scratch, "raw"), Path(scratch, "console"))
        outcome = _run(target, boot)
        jobs, console = list(Bundle(boot.raw)), decode(boot.console.read_bytes())
    if outcome.errors and not outcome.facts:
        why = f"Linux does not boot under this machine's KVM: {outcome.errors[0]}"
        raise refusal(board, why + _quoted(console))
    if outcome.errors:
        raise FutexlabError(f"the virtual machine cannot measure: {'; '.join(outcome.errors)}")
    (job,) = jobs
    ns = _nanoseconds(job)
    return VirtualMachine(
        cpus=placement.cpus,
        others_on=placement.others_on,
        counter=board.architecture.kvm.counter,
        counter_mhz=round(job.of_kind(Count)[0].count / 1000),
        reading_ns=round(_quantile(ns["counter", "reading"], 0.5), 1),
        interrupts=[
            _interrupt(cpu, ns[str(cpu), "spinning"], ns[str(cpu), "asleep"])
            for cpu in range(1, len(placement.cpus))
        ],
        steal=outcome.steal,
    )


def _run(target: LocalTarget, boot: Boot) -> Outcome:
    session = Session(target, boot)
    try:
        while not session.is_over():
            time.sleep(_POLL_SECONDS)
    finally:
        outcome = session.finish()
    return outcome


def _nanoseconds(job: FinishedJob) -> dict[tuple[str, str], list[float]]:
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    for series in job.of_kind(Samples):
        found[series.case, series.metric] += (series.values / (series.loop or 1)).tolist()
    return found


def _interrupt(cpu: int, spinning: list[float], asleep: list[float]) -> Interrupt:
    call = _quantile(asleep, 0.5)
    median, p99 = (_quantile(spinning, share) - call for share in (0.5, 0.99))
    return Interrupt(to=cpu, median_ns=median, p99_ns=p99, call_ns=call)


def _quantile(values: list[float], share: float) -> float:
    return float(np.quantile(values, share, method="inverted_cdf"))


def _quoted(console: str) -> str:
    lines = [line for line in console.splitlines() if line.strip() and "terminating on" not in line]
    # A dump of registers follows KVM's own complaint.
    first = next((at for at, line in enumerate(lines) if line.startswith("KVM")), -_LINES_QUOTED)
    quoted = "".join(f"\n  {line.rstrip('.')}" for line in lines[first:][:_LINES_QUOTED])
    return f". The console has:{quoted}" if quoted else ""
