"""A boot's working folder, which does not outlive futexlab even if that is killed."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# Its input ends when we close it or die. A job that is still dying may add a file meanwhile.
_SWEEP = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'


class Scratch:
    def __init__(self, parent: Path) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=".boot-", dir=parent)).resolve()
        self._sweeper = subprocess.Popen(
            ["/bin/sh", "-c", _SWEEP, self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    @contextmanager
    def nameless(self, names: Iterable[str]) -> Iterator[list[int]]:
        """Descriptors for a child to inherit, to which links of these names then lead it.

        The files' room is free when the child ends, even if the sweeper dies with the machine.
        """
        with ExitStack() as stack:
            descriptors = []
            for path in (self.path / name for name in names if (self.path / name).exists()):
                descriptors.append(os.open(path, os.O_RDWR))
                stack.callback(os.close, descriptors[-1])
                path.unlink()
                path.symlink_to(f"/proc/self/fd/{descriptors[-1]}")
            yield descriptors

    def remove(self) -> None:
        self._sweeper.communicate()
