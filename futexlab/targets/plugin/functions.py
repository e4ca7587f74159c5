"""Adding what each kernel function ran to a job's records, on their way into the raw file.

The counting is done by workloads/qemu-plugin/functions/.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from futexlab.results.bundle import Header, encode
from futexlab.results.records import Functions
from futexlab.targets.collector import ToStore
from futexlab.targets.plugin.architecture import Site
from futexlab.targets.plugin.code import Kernel, TraceError
from futexlab.targets.plugin.symbols import Function, kernel_symbols

FOLDER = ".functions"
"""Where in a boot's scratch folder that plugin reads and writes."""
# The ``enum role`` of map.h.
_ENTERS, _INTERRUPTS, _RETURNS, _BEGINS_SWITCH, _SWITCHES, _STARTS_THREAD = range(1, 7)
_NEW_THREAD = "ret_from_fork"
# Pieces that the compiler has split off. To enter one is no further call of the function.
_PIECES = {"cold", "part"}


class KernelMap:
    """A function goes by its name in the source, which two builds have in common.

    So ``f``, ``f.isra.0``, ``f.cold`` and another file's static ``f`` are one.
    """

    def __init__(self, arch: str, system_map: str) -> None:
        kernel = Kernel.of(arch, kernel_symbols(system_map))
        self._functions = sorted([*kernel.symbols.functions, *_unnamed_vectors(kernel)])
        self._sizes: dict[str, int] = defaultdict(int)
        for function in self._functions:
            self._sizes[_in_source(function)] += function.end - function.start
        try:
            self._rules = list(_rules(kernel))
        except KeyError as missing:
            raise TraceError(f"the kernel has no symbol {missing.args[0]}") from None

    def for_plugin(self) -> bytes:
        numbers = [len(self._functions), len(self._rules)]
        numbers += [address for f in self._functions for address in (f.start, f.end)]
        numbers += [number for site, role in self._rules for number in (*site, role)]
        return np.array(numbers, np.uint64).tobytes()

    def record_of(self, counted: bytes, with_others: bool) -> Functions:
        counts = np.frombuffer(counted, np.uint64).reshape(len(self._functions), 2)
        ran: dict[str, list[tuple[Function, int, int]]] = defaultdict(list)
        for index in np.flatnonzero(counts[:, 0]).tolist():
            function, (instructions, calls) = self._functions[index], counts[index].tolist()
            ran[_in_source(function)].append((function, instructions, calls))
        names = sorted(ran)
        return Functions(
            names,
            [sum(instructions for _, instructions, _ in ran[name]) for name in names],
            [_calls(ran[name]) for name in names],
            [self._sizes[name] for name in names],
            {name: size for name, size in self._sizes.items() if with_others and name not in ran},
        )


@lru_cache(maxsize=4)
def kernel_map(arch: str, system_map: Path) -> KernelMap:
    """Of an image, which never changes."""
    return KernelMap(arch, system_map.read_text())


class FunctionRecords:
    def __init__(self, folder: Path, kernel: KernelMap, to_store: ToStore) -> None:
        """``to_store`` deals with the board's own records."""
        folder.mkdir()
        (folder / "map").write_bytes(kernel.for_plugin())
        self._folder = folder
        self._kernel = kernel
        self._others = to_store
        self._jobs = 0
        self._is_first = True

    def to_store(self, header: Header, payload: bytes) -> bytes:
        if header["kind"] == "job":
            self._jobs += header["role"] == "measure"
            self._is_first &= not header["repetition"]
        counted, own = self._folder / str(self._jobs - 1), b""
        # A check has no file, and nor has a job that its checks kept from running.
        if header["kind"] == "done" and counted.exists():
            own = encode(self._kernel.record_of(counted.read_bytes(), self._is_first))
            self._is_first = False
            counted.unlink()
        return own + self._others(header, payload)


def _unnamed_vectors(kernel: Kernel) -> list[Function]:
    """ARMv7's are a copy, which is not in the map."""
    names = kernel.symbols.names_of(np.array([each.start for each in kernel.vectors], np.uint64))
    unnamed = (vector for vector, name in zip(kernel.vectors, names, strict=True) if not name)
    return [Function(vector.start, vector.end, "vectors") for vector in unnamed]


def _rules(kernel: Kernel) -> Iterator[tuple[Site, int]]:
    architecture, functions = kernel.architecture, kernel.symbols.by_name
    switch = functions[architecture.switch]
    for vector in kernel.vectors:
        yield Site.at(vector.start), _INTERRUPTS if vector.is_interrupt else _ENTERS
    for name in architecture.further_entries:
        yield Site.at(functions[name].start), _ENTERS
    for site in architecture.returns(functions):
        yield site, _RETURNS
    yield Site.at(switch.start), _BEGINS_SWITCH
    yield Site(switch.start, switch.end), _SWITCHES
    yield Site.at(functions[_NEW_THREAD].start), _STARTS_THREAD


def _in_source(function: Function) -> str:
    return function.name.partition(".")[0] or function.name


def _calls(parts: Sequence[tuple[Function, int, int]]) -> int:
    """Where the head of a function was inlined, its callers call a piece."""
    whole = sum(calls for f, _, calls in parts if _PIECES.isdisjoint(f.name.split(".")[1:]))
    return whole or max(calls for _, _, calls in parts)
