"""One board of a rack."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version

from futexlab.builder.cache import Cache
from futexlab.builder.image import Image
from futexlab.builder.remote import for_rack
from futexlab.model.catalogue import Catalogue
from futexlab.model.plan import Plan
from futexlab.model.platforms import series_of_release
from futexlab.results.manifest import BoardInfo
from futexlab.targets.base import Machine, Provenance, Work
from futexlab.targets.rack.control import Control, Lease
from futexlab.targets.rack.driver import RackDriver
from futexlab.targets.rack.inbox import Inbox
from futexlab.targets.rack.inventory import Settings

_SHARED_BOOT = (
    "The repetitions shared a boot, so intervals leave out how much the figures vary between boots."
)
_VIRTUAL = (
    "This is a board of the virtual rack. It counts instructions, but idles by the host's clock, "
    "so times and maxima vary with the host's load."
)
_NO_CONSOLE = "The board has no console setting, so its console log is empty."


class RackBoard(Machine):
    why_no_further_kernel = "the board's image has another (FLAVOUR=preempt-rt picks one)"

    def __init__(
        self,
        catalogue: Catalogue,
        settings: Settings,
        address: str,
        image: Image,
        lease: Callable[[], Lease],
        add_layers: bool,
    ) -> None:
        """A resumed run's image has its layers already."""
        self.name = settings.name
        self.settings = settings
        self.image = image
        self.has_variants = "unpatched" not in image.manifest.kernel.flavour.split("+")
        self.is_preempt_rt = image.is_preempt_rt
        self.takes_layers = image.manifest.builder == "default"
        self.board = BoardInfo.of(settings.description)
        self._sources = catalogue.sources
        self._address = address
        self._lease = lease
        self._add_layers = add_layers

    @property
    def series(self) -> str | None:
        return series_of_release(self.image.manifest.kernel.release)

    def unit(self, plan: Plan) -> str:
        return "instructions" if self.board.emulated else "cycles"

    @property
    def environment(self) -> dict[str, str]:
        """That of its jobs."""
        emulated = {"FUTEXLAB_EMULATED": "1", "FUTEXLAB_TURNS": "1"} if self.board.emulated else {}
        return {
            "FUTEXLAB_UNIT": self.unit(Plan(())),
            "FUTEXLAB_DISK": self.settings.disk,
        } | emulated

    def ready_for(self, plans: Sequence[Plan]) -> Provenance:
        settings = self.settings
        if self._add_layers:
            layers = [layer for plan in plans for layer in plan.layers]
            self.image = for_rack(Cache.default(), self.image, settings.description, layers)
        built = self.image.manifest
        notes = {
            _SHARED_BOOT: not settings.boot_each_plan and not settings.boot_each_repetition,
            _VIRTUAL: self.board.emulated,
            _NO_CONSOLE: not settings.has_console,
            f"The image was built for {built.board}.": built.board != settings.board,
        }
        return Provenance(
            built.kernel,
            built.versions | {"build_id": built.build_id, "ansible-core": version("ansible-core")},
            built.checksums,
            [note for note, applies in notes.items() if applies],
            {"inventory_name": settings.name, "deploy": settings.method},
        )

    @contextmanager
    def use(self, work: Work) -> Iterator[RackDriver]:
        inbox = Inbox(work, self.environment)
        control = Control(self.settings, self._lease(), inbox.folder, work)
        driver = RackDriver(control, self.image.folder, work, inbox)
        try:
            # A killed run's board may have finished its plans since.
            inbox.store_finished()
            if work.waiting or work.shares:
                with control.connected(self._address, self._sources):
                    yield driver
            else:
                yield driver
        finally:
            inbox.close()
