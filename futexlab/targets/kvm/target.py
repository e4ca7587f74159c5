"""A virtual machine whose CPUs each have a core of this machine."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from futexlab.builder import packages
from futexlab.model.boards import KVM
from futexlab.model.plan import Plan, Task
from futexlab.results.manifest import BoardInfo, FurtherKernel
from futexlab.support.processes import Command
from futexlab.support.progress import step
from futexlab.targets.base import Provenance
from futexlab.targets.host import processor
from futexlab.targets.kvm import access, trials
from futexlab.targets.kvm.cores import place
from futexlab.targets.kvm.pinning import Pinning
from futexlab.targets.local import LocalTarget
from futexlab.targets.qemu import Processors, QemuTarget
from futexlab.targets.session import Timeout
from futexlab.targets.supervisor import Supervisor


class KvmTarget(LocalTarget):
    """``guest`` gives the image and the devices. Nothing of its emulated CPUs is used."""

    name = KVM
    why_no_plugin = "needs emulated CPUs, whose instructions the emulator's plugin counts"
    large_files = QemuTarget.large_files
    # Together they stay below a minute.
    test_guest_seconds = 15
    first_boot_seconds = 40

    def __init__(self, guest: QemuTarget) -> None:
        self._guest = guest
        self._description = board = guest.description
        self.require_kvm()
        self.has_variants = guest.has_variants
        self.takes_layers = guest.takes_layers
        self.can_trace = guest.can_trace
        self.is_preempt_rt = guest.is_preempt_rt
        self.why_no_further_kernel = guest.why_no_further_kernel
        self.placement = place(board.cpus, os.sched_getaffinity(0))
        cpus = len(self.placement.cpus)
        self.board = BoardInfo(
            name=KVM,
            description=f"{cpus} virtual CPU{'s' * (cpus > 1)} on {processor()}",
            arch=board.arch,
            cpus=cpus,
            emulated=False,
            takes_turns=False,
            virtual=True,
        )

    @property
    def series(self) -> str | None:
        return self._guest.series

    def require_kvm(self) -> None:
        access.require_device(self._description)

    def processors(self) -> Processors:
        kvm, model = self._description.architecture.kvm, self._description.qemu
        assert kvm and model
        machine = ",".join([model.machine, *kvm.machine])
        # Or the host would find each page of memory while the guest waits.
        options = "-machine", machine, "-accel", "kvm", "-cpu", kvm.cpu, "-mem-prealloc"
        return Processors(self.board.cpus, options)

    @property
    def given(self) -> dict[str, Path]:
        return self._guest.given

    def prepare(self) -> Provenance:
        board, placement = self._description, self.placement
        packages.ensure([board.architecture.qemu_package])
        with step("Trying KVM"):
            options, core = self.processors().options, placement.cpus[0]
            trials.try_test_guest(board, options, core.cpu, self.test_guest_seconds)
        built = self._guest.prepare()
        with step("Booting the virtual machine, to try its counter and its interrupts"):
            machine = trials.first_boot(self, board, placement)
        assert self._guest.image
        built_for = self._guest.image.manifest.board
        notes = [f"The image was built for {built_for}."] if built_for != board.name else []
        return replace(built, notes=notes, virtual_machine=machine)

    def provide_for(self, plans: Iterable[Plan]) -> dict[str, str]:
        return self._guest.provide_for(plans)

    def provide_preempt_rt(self) -> FurtherKernel:
        return self._guest.provide_preempt_rt()

    def why_so_few_cpus(self) -> str:
        if self.board.cpus == self._description.cpus:
            return ""
        return ": each needs a core of this machine to itself"

    def unit(self, plan: Plan) -> str:
        return "cycles"

    def timeout(self, plan: Plan, task: Task | None) -> Timeout:
        if plan is trials.FIRST_BOOT and not task:
            return Timeout(self.first_boot_seconds)
        return super().timeout(plan, task)

    def launch_command(self, plan: Plan, scratch: Path, console: Path) -> Command:
        environment = {"FUTEXLAB_UNIT": self.unit(plan), "FUTEXLAB_VIRTUAL": "1"}
        return self._guest.command(plan, scratch, console, self.processors(), environment)

    def supervisor(self) -> Supervisor:
        return Pinning(self.placement)
