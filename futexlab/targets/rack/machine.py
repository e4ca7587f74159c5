"""A rack's board, as far as plans depend on it. futexlab.targets.rack runs them."""

from __future__ import annotations

from futexlab.builder.image import ImageManifest
from futexlab.model.boards import Board
from futexlab.model.plan import Plan
from futexlab.results.manifest import BoardInfo
from futexlab.targets.base import Machine

RACK = "rack"
# Wall-clock seconds for one of an emulated board's, on a host that several of them share.
_EMULATION_SLOWDOWN = 300


class RackBoard(Machine):
    has_probe = True
    # An emulator's speed was fixed when it was started.
    shifts_time = False

    def __init__(self, board: Board, image: ImageManifest) -> None:
        self.has_variants = "unpatched" not in image.kernel.flavour.split("+")
        self.takes_layers = image.builder == "default"
        self.board = BoardInfo(
            name=board.name,
            description=board.description,
            arch=board.arch,
            cpus=board.cpus,
            emulated=bool(board.qemu),
            takes_turns=bool(board.qemu),
        )

    def unit(self, plan: Plan) -> str:
        return "instructions" if self.board.emulated else "cycles"

    def render(self, plan: Plan) -> bytes:
        emulated = {"FUTEXLAB_EMULATED": "1", "FUTEXLAB_TURNS": "1"} if self.board.emulated else {}
        return plan.render({"FUTEXLAB_UNIT": self.unit(plan)} | emulated)

    def silent_seconds(self, plan: Plan, hears_each_job: bool) -> float:
        """After how long a silence the board has hung."""
        slowdown = _EMULATION_SLOWDOWN if self.board.emulated else 0
        limits = [task.limit_seconds + slowdown * task.seconds for task in plan.tasks]
        return 120 + (max(limits) if hears_each_job else sum(limits))
