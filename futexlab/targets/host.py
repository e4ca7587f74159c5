"""This machine, with the kernel that it is running. No system setting is changed."""

from __future__ import annotations

import json
import os
import platform
import re
import resource
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.rootfs import unpack_packages
from futexlab.builder.workloads import build_against, build_workloads
from futexlab.errors import FutexlabError
from futexlab.layers import Layer
from futexlab.model.plan import Plan
from futexlab.model.platforms import native_architecture, series_of_release
from futexlab.model.sources import OURS, Sources
from futexlab.results.manifest import BoardInfo, KernelInfo
from futexlab.support.files import sha256_of, write_if_changed
from futexlab.support.processes import Command, build_environment, version_of
from futexlab.targets import host_devices
from futexlab.targets.base import Provenance
from futexlab.targets.local import LocalTarget
from futexlab.targets.session import STREAM, TAKEN_IN

_CAP_IPC_LOCK = 14
_LOCKED_BYTES_NEEDED = 1 << 30
# Reading a program's symbols and files would disturb its next run.
_AWAIT_INTAKE = (
    f"until [ -e {TAKEN_IN} ]; do kill -0 $PPID || exit; sleep 0.05; done; rm {TAKEN_IN}"
)
_UNTUNED = (
    "The host was measured as it was found: no governor, RT bandwidth, fair server "
    "or idle state was changed."
)
_TWO_UNITS = (
    "Experiments that need the kernel's probe are in cycles of its counter, and the others in ns. "
    "On x86-64 that is the TSC, which ticks at one rate whatever the CPU's clock."
)


@dataclass(frozen=True)
class _Peer:
    """A layer's program, and the unpacked packages that it runs with."""

    program: Path
    root: Path
    versions: dict[str, str]


class HostTarget(LocalTarget):
    name = "host"
    takes_layers = True

    def __init__(self, sources: Sources = OURS) -> None:
        self._sources = sources
        self.has_variants = host_devices.VARIANTS.exists()
        self.is_preempt_rt = "PREEMPT_RT" in platform.version().split()
        self.why_no_probe = host_devices.why_no_probe()
        self._programs: Path | None = None
        self._loops: Path | None = None
        self._probing: Path | None = None
        self._peers: dict[Layer, _Peer] = {}
        self._unobtainable: dict[Layer, str] = {}
        self._not_fetched: dict[tuple[str, ...], FutexlabError] = {}
        self.board = BoardInfo(
            name="host",
            description=processor(),
            arch=platform.machine(),
            cpus=len(os.sched_getaffinity(0)),
            emulated=False,
            takes_turns=False,
        )

    @property
    def series(self) -> str | None:
        return series_of_release(platform.release()) if self.has_variants else None

    def prepare(self) -> Provenance:
        _check_permissions()
        self._programs = self._build("programs")
        return self._provenance()

    def ready_for(self, plans: Sequence[Plan]) -> Provenance:
        """Unprivileged plans need neither the rights nor most of the programs."""
        notes = []
        if all(plan.users_program for plan in plans) and (lacking := self.lacking_rights()):
            self._programs = self._build("programs")
            notes.append(f"The variants' protocol checks were left out: that {lacking}.")
        elif any(plan.tasks and not plan.unprivileged for plan in plans):
            self.prepare()
        versions = self.provide_for(plans)
        built = self._provenance()
        return replace(built, versions=built.versions | versions, notes=[*built.notes, *notes])

    def provide_for(self, plans: Iterable[Plan]) -> dict[str, str]:
        plans = list(plans)
        if any(plan.unprivileged for plan in plans):
            self._loops = self._build("loops")
        if any(plan.probed for plan in plans):
            # With a prefix, even this machine's own, they read the cycle counter.
            arch = native_architecture()
            assert arch, "no other architecture has the probe"
            self._probing = self._build("programs", arch.cross_compile)
        return super().provide_for(plans)

    def provide(self, layer: Layer) -> dict[str, str]:
        if layer.program:
            return self._peer(layer).versions
        packages.ensure(layer.packages)
        return packages.installed_versions(layer.packages)

    def lacking_rights(self) -> str | None:
        if how := host_devices.how_to_get_variants():
            return f"needs permission to use {host_devices.VARIANTS}: {how}"
        lacking = _lacking_permissions()
        return f"needs permission to {lacking}" if lacking else None

    def unobtainable(self, layer: Layer) -> str | None:
        if layer.program and layer not in self._peers and layer not in self._unobtainable:
            packages.ensure(packages.NATIVE)
            try:
                self._peer(layer)
            except (FutexlabError, OSError) as error:
                first, *others = map(str.strip, str(error).splitlines())
                self._unobtainable[layer] = " ".join(["not measured:", first, *others[-1:]])
        return self._unobtainable.get(layer)

    def unit(self, plan: Plan) -> str:
        return "cycles" if plan.probed and not plan.unprivileged else "ns"

    def launch_command(self, plan: Plan, scratch: Path, console: Path) -> Command:
        programs = self._loops if plan.unprivileged else self._programs
        programs = self._probing if self.unit(plan) == "cycles" else programs
        assert programs
        for name, data in plan.files.items():
            write_if_changed(scratch / name, data)
            (scratch / name).chmod(0o755)
        peers = [self._peers[layer] for layer in plan.layers if layer.program]
        for peer in peers:
            (scratch / f".{peer.program.name}").symlink_to(peer.root)
        folders = [programs, *(peer.program.parent for peer in peers)]
        path = ":".join([*map(str, folders), os.environ.get("PATH", os.defpath)])
        environment = {"FUTEXLAB_UNIT": self.unit(plan), "PATH": path}
        environment |= {"FUTEXLAB_BACK_TO_BACK": "1"} if plan.unprivileged else {}
        environment |= {"FUTEXLAB_BETWEEN_JOBS": _AWAIT_INTAKE} if plan.intake else {}
        (scratch / ".plan").write_bytes(plan.render(environment))
        return [programs / "fl-runner", ".plan", STREAM]

    def _build(self, goal: str, prefix: str = "") -> Path:
        packages.ensure(packages.NATIVE)
        cache = Cache.default()
        with cache.locked():
            return build_workloads(cache, prefix, sources=self._sources, goal=goal)

    def _peer(self, layer: Layer) -> _Peer:
        """Its packages are unpacked into the cache, which takes no root."""
        if layer not in self._peers:
            cache = Cache.default()
            with cache.locked():
                unpacked = self._unpacked(cache, layer.packages)
                program = build_against(cache, "", layer.program, unpacked / "root")
            versions = json.loads((unpacked / "packages.json").read_text())
            self._peers[layer] = _Peer(program, unpacked / "root", versions)
        return self._peers[layer]

    def _unpacked(self, cache: Cache, names: tuple[str, ...]) -> Path:
        """A mirror that does not answer is waited for only once."""
        if names in self._not_fetched:
            raise self._not_fetched[names]
        try:
            return unpack_packages(cache, names)
        except FutexlabError as error:
            self._not_fetched[names] = error
            raise

    def _provenance(self) -> Provenance:
        files = {path.name: path for path in _files_in(self._programs)}
        for path in (*_files_in(self._loops), *(peer.program for peer in self._peers.values())):
            files[f"loops/{path.name}"] = path
        files |= {f"probing/{path.name}": path for path in _files_in(self._probing)}
        return Provenance(
            KernelInfo(release=platform.release(), flavour="host"),
            {"gcc": version_of("gcc"), **packages.installed_versions(["libc6-dev"])},
            {name: sha256_of(path) for name, path in files.items()},
            [_UNTUNED, _TWO_UNITS] if self._probing else [_UNTUNED],
        )


def _files_in(folder: Path | None) -> list[Path]:
    return sorted(folder.iterdir()) if folder else []


def processor() -> str:
    """On arm64 /proc/cpuinfo has only numbers, whose names lscpu knows."""
    text = Path("/proc/cpuinfo").read_text()
    if shutil.which("lscpu"):
        text += subprocess.run(
            ["lscpu"], capture_output=True, text=True, env=build_environment()
        ).stdout
    found = re.search(r"^[Mm]odel(?: name)?\s*: +(.*[A-Za-z].*)", text, re.M)
    return found[1] if found else platform.machine()


def _lacking_permissions() -> str:
    lacking = []
    if subprocess.run(["chrt", "--fifo", "99", "true"], capture_output=True).returncode:
        lacking.append("use real-time priorities up to 99 (rtprio)")
    if not _may_lock_memory():
        lacking.append("lock memory (memlock)")
    return " or to ".join(lacking)


def _check_permissions() -> None:
    if how := host_devices.how_to_get_variants():
        raise FutexlabError(
            f"no permission to use {host_devices.VARIANTS}: {how}. "
            "Without it, --experiments fast-path times the fast paths alone."
        )
    if lacking := _lacking_permissions():
        raise FutexlabError(
            f"no permission to {lacking} on this machine. Run as root, or "
            "set rtprio to 99 and memlock to unlimited in /etc/security/limits.conf. "
            "Without them, --experiments fast-path times the fast paths alone."
        )


def _may_lock_memory() -> bool:
    found = re.search(r"^CapEff:\s*(\w+)", Path("/proc/self/status").read_text(), re.M)
    if found and int(found[1], 16) >> _CAP_IPC_LOCK & 1:
        return True
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    if limit == resource.RLIM_INFINITY:
        return True
    # Under any limit, detfutex refuses shared futexes.
    return limit >= _LOCKED_BYTES_NEEDED and not host_devices.VARIANTS.exists()
