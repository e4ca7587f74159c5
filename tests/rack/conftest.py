"""One virtual rack serves all these tests."""

import shutil

import pytest

from futexlab.builder.image import INITRAMFS
from futexlab.support.files import sha256_of
from futexlab.targets.rack.virtual import VirtualRack
from tests.catalogue import CATALOGUE
from tests.rack.helpers import on


def _without_experiments(archives):
    kept, at = [], 0
    while at < len(archives):
        size, name_size = (int(archives[at + field : at + field + 8], 16) for field in (54, 94))
        name = archives[at + 110 : at + 109 + name_size].decode()
        end = at + (110 + name_size + 3) // 4 * 4 + (size + 3) // 4 * 4
        if not name.startswith("usr/local/bin/") or name.endswith("/fl-runner"):
            kept.append(archives[at:end])
        at = end
    return b"".join(kept)


@pytest.fixture(scope="package")
def slim_image(board, tmp_path_factory):
    """The default image without the experiments. An emulated board is slow to receive those."""
    image, folder = board().image, tmp_path_factory.mktemp("slim")
    shutil.copytree(image.folder, folder, dirs_exist_ok=True)
    (folder / INITRAMFS).write_bytes(_without_experiments((folder / INITRAMFS).read_bytes()))
    manifest = image.manifest.model_copy(deep=True)
    manifest.checksums[INITRAMFS] = sha256_of(folder / INITRAMFS)
    (folder / "manifest.json").write_text(manifest.model_dump_json())
    return folder


@pytest.fixture(scope="package")
def _shared_rack(slim_image, tmp_path_factory):
    with VirtualRack.up(
        CATALOGUE, tmp_path_factory.mktemp("a, rack"), 2, 1, image=slim_image
    ) as rack:
        yield rack


@pytest.fixture
def rack(_shared_rack, request):
    """board-1 and board-2 take images by kexec, and board-3 through U-Boot."""
    failures = request.session.testsfailed
    yield _shared_rack
    if request.session.testsfailed > failures:
        for name in _shared_rack.names:
            _shared_rack.power(name, "cycle")
        for name in _shared_rack.names:
            _shared_rack.wait_for(name)


@pytest.fixture
def leased_by_hand(rack):
    yield
    on(rack, "board-1", "rm -rf /etc/futexlab/lease /tmp/futexlab")
