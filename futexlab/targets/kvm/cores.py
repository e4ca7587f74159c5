"""Choosing a core of the host for each of the guest's CPUs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from futexlab.results.virtual import HostCpu

DEVICES = Path("/sys/devices")

Kind = tuple[int, bool, str]
"""What tells a big core from a little one. The faster sorts last."""


@dataclass(frozen=True)
class Placement:
    cpus: list[HostCpu]
    others_on: list[int]
    """For every other thread. Only if nothing else is left are they among ``cpus``."""


def place(most: int, allowed: Collection[int], devices: Path = DEVICES) -> Placement:
    """As many as possible, up to ``most``, on cores of one kind.

    Among those, isolated cores come first, and then cores with a cache or a package in common.
    """
    threads = [_describe(cpu, devices) for cpu in sorted(allowed)]
    # CPU 0 gets most of the host's interrupts, so its core is the last to be taken.
    by_merit = sorted(threads, key=lambda t: (not t.isolated, 0 in t.siblings, t.cpu))
    cores: dict[tuple[int, ...], HostCpu] = {}
    for thread in by_merit:
        cores.setdefault(tuple(thread.siblings), thread)
    kinds = {core.cpu: _kind(core.cpu, devices) for core in cores.values()}

    def merit(chosen: list[HostCpu]) -> tuple[object, ...]:
        last_caches = {_last_cache(core) for core in chosen}
        return (
            len(chosen),
            sum(core.isolated for core in chosen),
            kinds[chosen[0].cpu],
            -len({core.package for core in chosen}),
            -len(last_caches),
            all(0 not in core.siblings for core in chosen),
        )

    best = max((group[:most] for group in _groups(list(cores.values()), kinds)), key=merit)
    return Placement(sorted(best, key=lambda core: core.cpu), _left_over(threads, best))


def _groups(cores: Sequence[HostCpu], kinds: dict[int, Kind]) -> Iterator[list[HostCpu]]:
    """The cores of each kind: all of them, those of each package, and those of each cache."""
    for depth in range(3):
        groups = defaultdict(list)
        for core in cores:
            groups[kinds[core.cpu], (core.package, _last_cache(core))[:depth]].append(core)
        yield from groups.values()


def _last_cache(core: HostCpu) -> tuple[int, ...]:
    return tuple(core.caches[max(core.caches)]) if core.caches else ()


def _left_over(threads: Sequence[HostCpu], taken: Sequence[HostCpu]) -> list[int]:
    free = [thread for thread in threads if thread not in taken]
    spare = [thread for thread in free if all(thread.siblings != t.siblings for t in taken)]
    # Linux does not balance threads among isolated CPUs.
    best = [thread for thread in spare if not thread.isolated] or spare or free or threads
    return [thread.cpu for thread in best]


def _describe(cpu: int, devices: Path) -> HostCpu:
    folder = devices / "system" / "cpu" / f"cpu{cpu}"
    topology = folder / "topology"
    return HostCpu(
        cpu=cpu,
        core=int((topology / "core_id").read_text()),
        package=int((topology / "physical_package_id").read_text()),
        siblings=_numbers((topology / "thread_siblings_list").read_text()),
        caches={
            f"L{_optional(cache / 'level')}": _numbers(_optional(cache / "shared_cpu_list"))
            for cache in sorted(folder.glob("cache/index*"))
            if _optional(cache / "type") in ("Data", "Unified")
        },
        isolated=cpu in _numbers(_optional(folder.parent / "isolated")),
    )


def _kind(cpu: int, devices: Path) -> Kind:
    """An arm64 guest's counter runs on one model of core only."""
    folder = devices / "system" / "cpu" / f"cpu{cpu}"
    model = _optional(folder / "regs" / "identification" / "midr_el1")
    # Without a model, capacities differ between equal cores, by how far each may boost.
    capacity = int(_optional(folder / "cpu_capacity") or 0) if model else 0
    return capacity, cpu not in _numbers(_optional(devices / "cpu_atom" / "cpus")), model


def _optional(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""


def _numbers(text: str) -> list[int]:
    """Of a list such as 0-3,8."""
    spans = (part.split("-") for part in text.strip().split(",") if part)
    return [cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)]
