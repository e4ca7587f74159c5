"""An emulated board."""

from __future__ import annotations

import json
import os
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from futexlab.builder import cpio, lttng, packages
from futexlab.builder.cache import Cache
from futexlab.builder.image import INITRAMFS, KERNEL, SYMBOLS, Image, build_image, needed_packages
from futexlab.builder.kernel import KernelBuild
from futexlab.builder.plugin import (
    PluginRefusedError,
    build_plugin,
    plugin_option,
    side_by_side_option,
)
from futexlab.builder.rootfs import ARCHIVE, build_layer
from futexlab.builder.source import series_chosen
from futexlab.builder.source_facts import why_no_preempt_rt
from futexlab.layers import Layer
from futexlab.model.boards import Board
from futexlab.model.kernels import DEFAULT_KERNEL, KernelChoice
from futexlab.model.plan import Plan, Task
from futexlab.model.platforms import series_of_release
from futexlab.model.sources import OURS, Sources
from futexlab.results.manifest import BoardInfo, FurtherKernel
from futexlab.support.processes import Command, version_of
from futexlab.targets.base import Provenance
from futexlab.targets.collector import ToStore
from futexlab.targets.local import LocalTarget
from futexlab.targets.plugin import functions
from futexlab.targets.plugin.code import TraceError
from futexlab.targets.plugin.records import FOLDER, PluginRecords
from futexlab.targets.session import STREAM, Timeout

BARE = ("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none")
_MOST_EMULATORS = 8
_DISK = "disk"
_DISK_BYTES = 256 << 20
# Twice the largest block of the page allocator.
_MOST_BALLAST_BYTES = 8 << 20
# For KASAN's shadow and quarantine, and kmemleak's records.
_DEBUG_MIB = 512
_DEBUG_SLOWDOWN = 10
# Host CPU seconds for one of the board's, with room to spare. An idle board still has its ticks.
_SLOWEST_BUSY, _SLOWEST_IDLE = 100, 3


@dataclass(frozen=True)
class Processors:
    """What a guest runs on."""

    count: int
    options: tuple[str, ...]
    """QEMU's machine, CPU and accelerator."""
    kernel_arguments: tuple[str, ...] = ()


class QemuTarget(LocalTarget):
    takes_layers = True
    can_trace = True
    emulator_per_plan = True
    why_no_plugin: str | None = None
    large_files = (INITRAMFS, _DISK)

    def __init__(
        self,
        board: Board,
        sources: Sources = OURS,
        kernel: KernelChoice = DEFAULT_KERNEL,
        flavours: Sequence[str] = (),
    ) -> None:
        assert board.qemu
        self.name = board.name
        self.description = board
        self._sources = sources
        self._model = board.qemu
        self._emulation = board.architecture.emulation
        self._kernel = kernel
        self._flavours = flavours
        self.has_variants = "unpatched" not in flavours
        self.is_preempt_rt = "preempt-rt" in flavours
        self.image: Image | None = None
        self._preempt_rt_image: Image | None = None
        self._layers: dict[Layer, Path] = {}
        self._tracer = b""
        self._plugin: Path | None = None
        self._counter: Path | None = None
        self.board = BoardInfo.of(board)

    @property
    def given(self) -> dict[str, Path]:
        source = {"kernel_source": self._kernel.source} if self._kernel.source else {}
        return source | {
            f"patch_{n}": patch.path for n, patch in enumerate(self._kernel.patches, 1)
        }

    @cached_property
    def series(self) -> str | None:
        if self.image:
            return series_of_release(self.image.manifest.kernel.release)
        return series_chosen(Cache.default(), self._kernel)

    @cached_property
    def why_no_further_kernel(self) -> str | None:  # type: ignore[override]
        return why_no_preempt_rt(Cache.default(), self._kernel, self.description)

    def prepare(self) -> Provenance:
        board = self.description
        emulator = board.architecture.qemu_package
        packages.ensure([*needed_packages(board, self._kernel), emulator])
        self.image = build_image(
            Cache.default(), board, self._kernel, self._flavours, self._sources
        )
        built = self.image.manifest
        versions = built.versions | {"qemu": version_of(board.architecture.qemu)}
        return Provenance(built.kernel, versions, built.checksums)

    def provide(self, layer: Layer) -> dict[str, str]:
        if not self.takes_layers:
            return super().provide(layer)
        packages.ensure(packages.ROOTFS)
        cache = Cache.default()
        with cache.locked():
            folder = build_layer(cache, self.description.architecture.debian, layer)
        self._layers[layer] = folder / ARCHIVE
        versions = json.loads((folder / "packages.json").read_text())
        return {name: versions[name] for name in layer.packages if name in versions}

    def provide_tracer(self) -> dict[str, str]:
        packages.ensure(lttng.HOST_PACKAGES)
        cache = Cache.default()
        with cache.locked():
            build = KernelBuild(
                cache, self.description, self._kernel, self._flavours, self._sources
            )
            self._tracer, version = lttng.build_tracer(cache, build)
        return {lttng.PACKAGE: version}

    def provide_preempt_rt(self) -> FurtherKernel:
        flavours = sorted([*self._flavours, "preempt-rt"])
        self._preempt_rt_image = build_image(
            Cache.default(), self.description, self._kernel, flavours, self._sources
        )
        built = self._preempt_rt_image.manifest
        return FurtherKernel(kernel=built.kernel, checksums=built.checksums)

    def provide_plugin(self) -> None:
        """If QEMU refuses it, the jobs that need it say so, and end as unsupported."""
        packages.ensure(packages.NATIVE)
        cache = Cache.default()
        try:
            with cache.locked():
                self._plugin = build_plugin(cache, self.description.architecture.qemu)
        except PluginRefusedError as refusal:
            self.why_no_plugin = str(refusal)

    def provide_counter(self) -> None:
        packages.ensure(packages.NATIVE)
        cache = Cache.default()
        try:
            with cache.locked():
                counter = build_plugin(cache, self.description.architecture.qemu, "functions")
            self._kernel_map(Plan(()))
            self._counter = counter
        except (PluginRefusedError, TraceError) as refusal:
            self.why_no_counter = str(refusal)

    def to_store(self, plan: Plan, scratch: Path) -> ToStore:
        others = self._traced_to_store(plan, scratch)
        if not self._counter_for(plan):
            return others
        folder = scratch / functions.FOLDER
        return functions.FunctionRecords(folder, self._kernel_map(plan), others).to_store

    def _kernel_map(self, plan: Plan) -> functions.KernelMap:
        return functions.kernel_map(self.description.arch, self._image_for(plan) / SYMBOLS)

    def _counter_for(self, plan: Plan) -> Path | None:
        """Counting slows the emulator, and a network or a disk would seem the faster for it."""
        wanted = plan.count_functions and not (plan.parallel or plan.outside_io)
        return self._counter if wanted else None

    def _traced_to_store(self, plan: Plan, scratch: Path) -> ToStore:
        if not self._plugin_for(plan):
            return super().to_store(plan, scratch)
        (scratch / FOLDER).mkdir()
        files = cpio.contents(self._initramfs(plan, self._environment(plan)))
        symbols = self._image_for(plan) / SYMBOLS
        return PluginRecords(scratch / FOLDER, self.description.arch, symbols, files).to_store

    def unit(self, plan: Plan) -> str:
        if plan.parallel:
            return self._emulation.parallel_unit
        return "ns" if plan.time_shift else "instructions"

    def boots_at_once(self, plan: Plan) -> int:
        # A counting emulator uses one host CPU, and its results do not depend on the load.
        return 1 if plan.parallel else min(len(os.sched_getaffinity(0)), _MOST_EMULATORS)

    def timeout(self, plan: Plan, task: Task | None) -> Timeout:
        factor = _DEBUG_SLOWDOWN if "debug" in self._flavours else 1
        if plan.parallel:
            wall_seconds = super().timeout(plan, task).wall_seconds
            return Timeout(factor * plan.slow_clock * wall_seconds)
        slowdown = max(_SLOWEST_BUSY / 2**plan.time_shift, _SLOWEST_IDLE)
        cpu_seconds = factor * (60 + (slowdown * task.seconds if task else 0))
        return Timeout(wall_seconds=30 * cpu_seconds, cpu_seconds=cpu_seconds)

    def launch_command(self, plan: Plan, scratch: Path, console: Path) -> Command:
        return self.command(plan, scratch, console, self.processors(plan), self._environment(plan))

    def processors(self, plan: Plan) -> Processors:
        model = "-machine", self._model.machine, "-cpu", self._cpu(plan)
        options = *model, *self._clock(plan), *self._emulation.options
        return Processors(self.board.cpus, options, tuple(self._kernel_arguments(plan)))

    def command(
        self,
        plan: Plan,
        scratch: Path,
        console: Path,
        processors: Processors,
        environment: Mapping[str, str],
    ) -> Command:
        """Boots its image with its devices, on any processors. ``environment`` is for the jobs."""
        (scratch / INITRAMFS).write_bytes(self._initramfs(plan, environment))
        plugin, counter = self._plugin_for(plan), self._counter_for(plan)
        cpus = min(processors.count, plan.most_cpus or processors.count)
        # With -no-reboot, a panic ends the boot at once.
        arguments = [f"console={self._model.console}", "panic=-1", "oops=panic", "printk.time=1"]
        arguments += [*processors.kernel_arguments, *plan.kernel_arguments]
        bus = self.description.architecture.virtio
        # In QEMU's options a comma is written twice.
        log = str(console.resolve()).replace(",", ",,")
        return [
            self.description.architecture.qemu,
            *BARE,
            *processors.options,
            *("-smp", str(cpus), "-m", str(self._memory_mib(plan))),
            *(plugin_option(plugin, FOLDER) if plugin else ()),
            *(plugin_option(counter, functions.FOLDER) if counter else ()),
            *(side_by_side_option(self._plugin) if plan.side_by_side and self._plugin else ()),
            *("-kernel", self._image_for(plan) / KERNEL, "-initrd", INITRAMFS),
            *("-append", " ".join(arguments)),
            *("-chardev", f"file,id=console,append=on,path={log}", "-serial", "chardev:console"),
            # A file never makes the guest wait, as a pipe would, so runs stay repeatable.
            *("-chardev", f"file,id=results,path={STREAM}"),
            *("-device", f"virtio-serial-{bus},max_ports=2"),
            *("-device", "virtserialport,chardev=results,name=futexlab.results"),
            *(_outside_devices(scratch, bus) if plan.outside_io else ()),
            # LTTng's daemon waits for entropy.
            *(("-device", f"virtio-rng-{bus}") if plan.traced and not plan.outside_io else ()),
        ]

    def _image_for(self, plan: Plan) -> Path:
        image = self._preempt_rt_image if plan.preempt_rt and not self.is_preempt_rt else self.image
        assert image
        return image.folder

    def _initramfs(self, plan: Plan, environment: Mapping[str, str]) -> bytes:
        files = {f"root/{name}": data for name, data in plan.files.items()}
        files["etc/futexlab/plan"] = plan.render(environment)
        if plan.phase_seed is not None:
            # Another kernel leaves the boot with other pages free. So must another repetition.
            size = random.Random(plan.phase_seed).randrange(_MOST_BALLAST_BYTES)
            files["etc/futexlab/ballast"] = bytes(size)
        extra = cpio.archive({name: cpio.file(data) for name, data in files.items()})
        extra += self._tracer if plan.traced else b""
        parts = [self._image_for(plan) / INITRAMFS, *(self._layers[each] for each in plan.layers)]
        return b"".join(part.read_bytes() for part in parts) + extra

    def _plugin_for(self, plan: Plan) -> Path | None:
        return self._plugin if plan.plugin and not self._plugin_obstacle(plan) else None

    def _plugin_obstacle(self, plan: Plan) -> str | None:
        if self.unit(plan) != "instructions":
            return "needs emulated CPUs that take turns and count instructions"
        if plan.traced:
            return "cannot be counted under LTTng, whose instructions would be among the lock's"
        return self.why_no_plugin

    def _memory_mib(self, plan: Plan) -> int:
        return plan.memory_mib + (_DEBUG_MIB if "debug" in self._flavours else 0)

    def _environment(self, plan: Plan) -> dict[str, str]:
        turns = {} if plan.parallel else {"FUTEXLAB_TURNS": "1"}
        if plan.side_by_side and self._plugin:
            turns = {"FUTEXLAB_SIDE_BY_SIDE": "1"}
        elif plan.side_by_side:
            turns["FUTEXLAB_SIDE_BY_SIDE"] = f"to run CPUs side by side, it {self.why_no_plugin}"
        plugin = {"FUTEXLAB_PLUGIN": self._plugin_obstacle(plan) or "1"} if plan.plugin else {}
        return {"FUTEXLAB_UNIT": self.unit(plan), "FUTEXLAB_EMULATED": "1"} | turns | plugin

    def _cpu(self, plan: Plan) -> str:
        if not (plan.parallel and plan.slow_clock > 1 and self._emulation.slow_cpu):
            return self._model.cpu
        return f"{self._model.cpu},{self._emulation.slow_cpu.format(slowdown=plan.slow_clock)}"

    def _clock(self, plan: Plan) -> tuple[str, ...]:
        if plan.parallel:
            return "-accel", "tcg,thread=multi"
        return "-icount", f"shift={plan.time_shift},sleep=off"

    def _kernel_arguments(self, plan: Plan) -> list[str]:
        # QEMU translates a program again for each address that it is loaded at.
        arguments = ["norandmaps"]
        if plan.parallel:
            # QEMU can miss a patch to code that another CPU is running.
            arguments.append("rtfutex.keep_hooks=1")
            arguments += [a.format(slowdown=plan.slow_clock) for a in self._emulation.parallel]
        else:
            # Real-time threads may starve RCU for long, and its report would be measured.
            arguments.append("rcupdate.rcu_cpu_stall_suppress=1")
            # If one instant wakes several idle CPUs, the host's timing can decide which is first.
            arguments.append("skew_tick=1")
            arguments += self._emulation.counting
        return arguments


def _outside_devices(scratch: Path, bus: str) -> tuple[str, ...]:
    """A network card that reaches only the emulator itself, an empty disk and entropy."""
    with (scratch / _DISK).open("wb") as disk:
        disk.truncate(_DISK_BYTES)
    return (
        *("-netdev", "user,id=net,restrict=on", "-device", f"virtio-net-{bus},netdev=net"),
        *("-drive", f"if=none,id=disk,format=raw,cache=unsafe,file={_DISK}"),
        *("-device", f"virtio-blk-{bus},drive=disk", "-device", f"virtio-rng-{bus}"),
    )
