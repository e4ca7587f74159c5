"""What a target does to a boot's process while it runs. Most do nothing."""

from __future__ import annotations

import subprocess

from futexlab.results.virtual import Steal
from futexlab.support.processes import Command


class Supervisor:
    """One for each boot."""

    descriptors: tuple[int, ...] = ()
    """For the process to inherit."""
    trouble: str | None = None
    """Why the boot cannot go on, or does not count."""

    def command(self, plain: Command) -> Command:
        return plain

    def begin(self, process: subprocess.Popen[bytes]) -> None:
        pass

    def has_ended(self) -> bool:
        """Whether the board has, although its process is still there."""
        return False

    def steal(self) -> Steal | None:
        """It is asked before the process is ended."""
        return None

    def close(self) -> None:
        pass
