"""Targets: boards that take plans and return records."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from futexlab.builder.source import locate_source
from futexlab.errors import FutexlabError
from futexlab.model.boards import KVM
from futexlab.model.catalogue import Catalogue
from futexlab.model.kernels import DEFAULT_KERNEL, KernelChoice, Patch
from futexlab.model.platforms import series_of_release
from futexlab.results.manifest import Manifest
from futexlab.results.rack import RACK, RackManifest
from futexlab.support.choices import require_known
from futexlab.targets.base import Target
from futexlab.targets.host import HostTarget
from futexlab.targets.kvm.access import require_native_board
from futexlab.targets.kvm.target import KvmTarget
from futexlab.targets.local import LocalTarget
from futexlab.targets.prebuilt import PrebuiltTarget
from futexlab.targets.qemu import QemuTarget

FLAVOURS = ("debug", "preempt-rt", "unpatched")
"""Fragments in kernel-configs/ that a user may add to a board's own."""


def open_target(
    catalogue: Catalogue,
    name: str | None,
    kernel: KernelChoice = DEFAULT_KERNEL,
    flavours: Sequence[str] = (),
    image: Path | None = None,
) -> LocalTarget:
    """Any but the rack. An image decides the board, and needs no name."""
    if name == KVM:
        return _open_kvm(catalogue, kernel, flavours, image)
    if image:
        if kernel or flavours:
            raise FutexlabError(
                "an image has its own kernel: it takes no kernel source, patch or flavour"
            )
        return PrebuiltTarget(catalogue, image, name)
    emulated = {board.name: board for board in catalogue.boards.values() if board.qemu}
    name = name or "qemu-arm64"
    if name == RACK:
        raise FutexlabError("only `futexlab eval` and `futexlab nightly` run on a rack")
    require_known("target", [name], [*emulated, KVM, "host", RACK])
    require_known("flavour", flavours, FLAVOURS)
    if name == "host":
        if kernel or flavours:
            raise FutexlabError(
                "the host runs its own kernel: it takes no kernel source, patch or flavour"
            )
        return HostTarget(catalogue.sources)
    if kernel.source and not kernel.commit:
        kernel = replace(kernel, source=locate_source(kernel.source))
    target = QemuTarget(emulated[name], catalogue.sources, kernel, sorted(set(flavours)))
    if "preempt-rt" in flavours and target.why_no_further_kernel:
        raise FutexlabError(target.why_no_further_kernel)
    return target


def _open_kvm(
    catalogue: Catalogue, kernel: KernelChoice, flavours: Sequence[str], image: Path | None
) -> KvmTarget:
    native = require_native_board(catalogue.boards)
    guest = open_target(catalogue, None if image else native.name, kernel, flavours, image)
    assert isinstance(guest, QemuTarget)
    if guest.board.arch != native.arch:
        raise FutexlabError(
            f"the image {image} is for {guest.board.arch}, and KVM on this machine runs only "
            f"{native.arch}"
        )
    return KvmTarget(guest)


def open_rack(
    catalogue: Catalogue,
    inventory: Path,
    limit: str | None = None,
    kernel: KernelChoice = DEFAULT_KERNEL,
    flavours: Sequence[str] = (),
    image: Path | None = None,
    *,
    reports: Path | None = None,
    earlier: RackManifest | None = None,
) -> Target:
    # Only a rack needs Ansible, which is slow to import.
    from futexlab.targets.rack.images import ImageChoice
    from futexlab.targets.rack.target import Rack

    images = ImageChoice(image, kernel, tuple(flavours))
    return Rack(catalogue, inventory, limit, images, reports, earlier)


def reopen_target(catalogue: Catalogue, run: Manifest | RackManifest) -> Target:
    """The target that this run began on."""
    if isinstance(run, RackManifest):
        return open_rack(catalogue, run.inventory, ",".join(run.hosts), earlier=run)
    if image := run.given.get("image"):
        return open_target(catalogue, run.target, image=image)
    flavours = [name for name in run.kernel.flavour.split("+") if name in FLAVOURS]
    return open_target(catalogue, run.target, _kernel_of(run), flavours)


def _kernel_of(run: Manifest) -> KernelChoice:
    if run.target == "host":
        return DEFAULT_KERNEL
    patches = []
    for number, then in enumerate(run.kernel.patches, 1):
        patches.append(patch := Patch.read(run.given[f"patch_{number}"]))
        if patch.sha256 != then.sha256:
            raise FutexlabError(f"the patch {patch.path} has changed since the run began")
    source = run.given.get("kernel_source")
    version = None if source else series_of_release(run.kernel.release)
    return KernelChoice(version, source, tuple(patches), run.kernel.commit)
