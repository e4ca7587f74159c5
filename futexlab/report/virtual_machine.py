"""The tables about a virtual machine: its cores, its interrupts and its steal time."""

from __future__ import annotations

from pathlib import PurePath

from futexlab.model.findings import Cell, Number, Table
from futexlab.results.manifest import Manifest
from futexlab.results.virtual import NOTABLE_STEAL, VirtualMachine

SECTION = "virtual-machine"


def tables(manifest: Manifest) -> list[Table]:
    machine = manifest.virtual_machine
    return [_topology(machine), _interrupts(machine), _steal(manifest, machine)] if machine else []


def _topology(machine: VirtualMachine) -> Table:
    rows: list[list[Cell]] = []
    for number, host in enumerate(machine.cpus):
        sharing = {
            level: [n for n, other in enumerate(machine.cpus) if n != number and other.cpu in cpus]
            for level, cpus in host.caches.items()
        }
        shared = "; ".join(f"{level} with CPU {_listed(n)}" for level, n in sharing.items() if n)
        rows.append(
            [
                *map(str, (number, host.cpu, host.core, host.package)),
                _listed([cpu for cpu in host.siblings if cpu != host.cpu]) or "none",
                shared or ("none" if host.caches else "unknown"),
                "yes" if host.isolated else "no",
            ]
        )
    columns = "CPU", "host CPU", "core", "package", "SMT siblings", "shared caches", "isolated"
    note = (
        "Each CPU was pinned before the guest ran, and that was read back. "
        f"QEMU's other threads and futexlab ran on host CPU {_listed(machine.others_on)}"
    )
    if any(cpu in host.siblings for host in machine.cpus for cpu in machine.others_on):
        note += ", and so on the guest's cores, since no other was spare"
    return Table("topology", "Where its CPUs ran", "", columns, rows, f"{note}.")


def _interrupts(machine: VirtualMachine) -> Table:
    rows: list[list[Cell]] = [
        [f"interrupt from CPU 0 to CPU {each.to}", Number(each.median_ns), Number(each.p99_ns)]
        for each in machine.interrupts
    ] or [["interrupt: not available with one CPU", Number(None), Number(None)]]
    rows.append(["reading the counter, in a loop", Number(machine.reading_ns, 1), Number(None)])
    note = (
        "An interrupt is membarrier() while a thread spins on the other CPU, less the median "
        "while that thread sleeps. It includes sending, the host's part, the handler and the "
        "sender's seeing that it has run. It leaves out waking an idle CPU. "
        f"The counter ran at {machine.counter_mhz:,.0f} MHz. "
        "All this was measured once, in a boot before the experiments."
    )
    if machine.steal and machine.steal.is_notable:
        note += f" Steal time was up to {max(machine.steal.shares):.1%} of that boot."
    title = "Cost of an inter-processor interrupt"
    return Table("interrupts", title, "ns", ("operation", "p50", "p99"), rows, note)


def _steal(manifest: Manifest, machine: VirtualMachine) -> Table:
    cpus = manifest.board.cpus
    rows: list[list[Cell]] = []
    boots = [(PurePath(boot.console).stem, boot.steal) for boot in manifest.boots]
    for name, steal in [("before the experiments", machine.steal), *boots]:
        figures = [Number(None)] * (cpus + 2)
        if steal:
            each = [Number(1000 * seconds, 1) for seconds in steal.seconds]
            figures = [Number(1000 * steal.of_seconds), *each, Number(100 * max(steal.shares), 2)]
        rows.append([name, *figures])
    columns = "boot", "duration", *(f"CPU {cpu}" for cpu in range(cpus)), "largest, in %"
    note = (
        "How long each CPU was ready to run while the host did not run it, from the guest's "
        f"first instruction to its end. From {NOTABLE_STEAL:.0%} on, the experiment's figures say "
        "so. It leaves out the host's interrupts, work on an SMT sibling, and what is stolen "
        "from a host that is a virtual machine itself."
    )
    return Table("steal", "Steal time", "ms", columns, rows, note, detail=len(rows) > 40)


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers))
