"""The target ``kvm`` with parallel emulated CPUs in KVM's place. Its figures mean nothing.

``python -m tests.kvm.stand_in BOARD eval --target kvm`` runs any command that way.
"""

import sys
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from futexlab.cli.main import main
from futexlab.model.plan import Plan
from futexlab.targets.kvm.target import KvmTarget


class StandIn(KvmTarget):
    test_guest_seconds = first_boot_seconds = 300

    def __init__(self, guest):
        super().__init__(guest)
        self.board.description = f"EMULATED IN A TEST: {self.board.description}"

    def require_kvm(self):
        pass

    def processors(self):
        return replace(self._guest.processors(Plan((), parallel=True)), count=self.board.cpus)


@contextmanager
def standing_in(board, target=StandIn):
    """As if this machine could run that board's image under KVM."""
    with (
        mock.patch("futexlab.targets.KvmTarget", target),
        mock.patch("futexlab.targets.require_native_board", lambda boards: boards[board]),
    ):
        yield


if __name__ == "__main__":
    with standing_in(sys.argv[1]):
        main(sys.argv[2:], prog_name="futexlab")
