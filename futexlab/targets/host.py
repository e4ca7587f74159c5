"""This machine, with the kernel that it is running. No system setting is changed."""

from __future__ import annotations

import os
import platform
import re
import resource
import subprocess
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.workloads import build_workloads
from futexlab.errors import FutexlabError
from futexlab.layers import Layer
from futexlab.model.plan import Plan
from futexlab.model.sources import OURS, Sources
from futexlab.results.manifest import BoardInfo, KernelInfo
from futexlab.support.files import sha256_of, write_if_changed
from futexlab.support.processes import Command, version_of
from futexlab.targets.base import Provenance
from futexlab.targets.local import LocalTarget
from futexlab.targets.session import STREAM

_CAP_IPC_LOCK = 14
_LOCKED_BYTES_NEEDED = 1 << 30
_UNTUNED = (
    "The host was measured as it was found: no governor, RT bandwidth, fair server "
    "or idle state was changed."
)


class HostTarget(LocalTarget):
    name = "host"
    takes_layers = True

    def __init__(self, sources: Sources = OURS) -> None:
        self._sources = sources
        self.has_variants = Path("/dev/rtfutex").exists()
        self.has_probe = Path("/dev/rtfutex-probe").exists()
        self._programs: Path | None = None
        self.board = BoardInfo(
            name="host",
            description=_processor(),
            arch=platform.machine(),
            cpus=len(os.sched_getaffinity(0)),
            emulated=False,
            takes_turns=False,
        )

    def prepare(self) -> Provenance:
        _check_permissions()
        packages.ensure(packages.NATIVE)
        cache = Cache.default()
        with cache.locked():
            self._programs = build_workloads(cache, "", sources=self._sources)
        return Provenance(
            KernelInfo(release=platform.release(), flavour="host"),
            {"gcc": version_of("gcc"), **packages.installed_versions(["libc6-dev"])},
            {path.name: sha256_of(path) for path in sorted(self._programs.iterdir())},
            [_UNTUNED],
        )

    def provide(self, layer: Layer) -> dict[str, str]:
        packages.ensure(layer.packages)
        return packages.installed_versions(layer.packages)

    def unit(self, plan: Plan) -> str:
        return "ns"

    def launch_command(self, plan: Plan, scratch: Path, console: Path) -> Command:
        assert self._programs
        for name, data in plan.files.items():
            write_if_changed(scratch / name, data)
            (scratch / name).chmod(0o755)
        path = f"{self._programs}:{os.environ.get('PATH', os.defpath)}"
        (scratch / ".plan").write_bytes(plan.render({"FUTEXLAB_UNIT": "ns", "PATH": path}))
        return [self._programs / "fl-runner", ".plan", STREAM]


def _processor() -> str:
    found = re.search(r"^[Mm]odel(?: name)?\s*: (\D.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return found[1] if found else platform.machine()


def _check_permissions() -> None:
    lacking = []
    if subprocess.run(["chrt", "--fifo", "99", "true"], capture_output=True).returncode:
        lacking.append("use real-time priorities up to 99 (rtprio)")
    if not _may_lock_memory():
        lacking.append("lock memory (memlock)")
    if lacking:
        raise FutexlabError(
            f"no permission to {' or to '.join(lacking)} on this machine. Run as root, or "
            "set rtprio to 99 and memlock to unlimited in /etc/security/limits.conf."
        )


def _may_lock_memory() -> bool:
    found = re.search(r"^CapEff:\s*(\w+)", Path("/proc/self/status").read_text(), re.M)
    if found and int(found[1], 16) >> _CAP_IPC_LOCK & 1:
        return True
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0]
    return limit == resource.RLIM_INFINITY or limit >= _LOCKED_BYTES_NEEDED
