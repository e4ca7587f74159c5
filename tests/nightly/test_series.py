"""Real nights, on one of which the image holds slower code."""

import os
import shutil
import subprocess
import sys

import pytest

from futexlab.builder import cpio
from futexlab.builder.image import INITRAMFS
from futexlab.nightly.folder import NightlyFolder
from futexlab.results.manifest import Manifest
from futexlab.support import assets
from futexlab.support.files import sha256_of
from futexlab.targets.rack.virtual import VirtualRack
from tests.browser import assert_sound, opened
from tests.catalogue import CATALOGUE

PLANTED = 50
"""Instructions added to each lock of pcp."""
WORK = ("--profile=smoke", "--experiments=lock-overhead", "--variants=pcp")


@pytest.fixture(scope="module")
def slower_image(board, tmp_path_factory):
    folder, image = tmp_path_factory.mktemp("slower"), board().image
    for part in ("workloads", "drivers/rtfutex/include"):
        shutil.copytree(assets.root() / part, folder / part)
    header = folder / "workloads/librtfutex/include/rtfutex.h"
    lock = "int rtf_mutex_lock_as(enum rtf_variant variant, rtf_mutex_t *mutex)\n{\n"
    delay = f'if (variant == RTF_PCP)\n__asm__ volatile(".rept {PLANTED}; nop; .endr");\n'
    assert lock in header.read_text()
    header.write_text(header.read_text().replace(lock, lock + delay))
    program = folder / "out/bin/fl-lock-overhead"
    make = ["make", "-s", "-j2", f"O={folder}/out", "CROSS_COMPILE=aarch64-linux-gnu-", program]
    subprocess.run(make, cwd=folder / "workloads", check=True, timeout=900)

    copy = shutil.copytree(image.folder, folder / "image")
    manifest = image.manifest.model_copy(deep=True)
    files = {f"usr/local/bin/{program.name}": program.read_bytes()}
    with (copy / INITRAMFS).open("ab") as initramfs:
        initramfs.write(cpio.archive({name: cpio.file(data) for name, data in files.items()}))
    manifest.checksums[INITRAMFS] = sha256_of(copy / INITRAMFS)
    (copy / "manifest.json").write_text(manifest.model_dump_json())
    return copy


def nightly(home, *words):
    notify = '--notify=echo "$NIGHTLY_STATUS $NIGHTLY_NIGHT" >>told'
    ran = subprocess.run(
        [sys.executable, "-m", "futexlab", "nightly", notify, *words],
        cwd=home,
        env=os.environ | {"PYTHONPATH": str(assets.root())},
        capture_output=True,
        text=True,
        timeout=3600,
    )
    print(ran.stdout, ran.stderr)
    return ran.returncode


@pytest.mark.concurrent
def test_a_night_on_an_emulated_board(board, tmp_path):
    board()
    work = ("--profile=smoke", "--experiments=building-blocks", "--variants=futex", "--repeats=2")
    assert nightly(tmp_path, *work) == 0
    folder = NightlyFolder.at(tmp_path / "nightly")
    result = folder.load().nights[0].boards["qemu-arm64"]
    assert result.pinned and f'href="{result.report}"' in folder.page.read_text()
    assert "null-syscall" in (folder.path / "boards/qemu-arm64/index.html").read_text()
    assert not (tmp_path / "told").exists()
    # Or a new kernel, which moves the ticks, would pass for a regression of the tails.
    (manifest,) = folder.path.glob("nights/2*/results/2*/manifest.json")
    assert Manifest.read(manifest).request.phased


@pytest.mark.exhaustive
def test_a_planted_slowdown_is_flagged_on_its_night_only(board, slower_image, tmp_path):
    """Each night has a seed of its own, so that quiet nights are not the same work again."""
    with VirtualRack.up(CATALOGUE, tmp_path / "rack", kexec=1, netboot=0) as rack:
        options = ("--target=rack", f"--inventory={rack.inventory}", "--keep-nights=1", *WORK)
        images = [[], [], [f"--image={slower_image}"], [], []]
        statuses = [
            nightly(tmp_path, *options, *image, f"--seed={seed}")
            for seed, image in enumerate(images, 1)
        ]
    assert statuses == [0, 0, 1, 0, 0]

    folder = NightlyFolder.at(tmp_path / "nightly")
    planted = folder.load().nights[2]
    assert (tmp_path / "told").read_text() == f"regression {planted.name}\n"
    result = planted.boards["board-1"]
    assert result.pruned and len(result.verdicts) == 2
    for verdicts in result.verdicts:
        assert {worse.series.metric for worse in verdicts.worse} == {"lock"}
        medians = {w.series.case: w.new - w.base for w in verdicts.worse if w.statistic == "p50"}
        assert medians["uncontended"] == pytest.approx(PLANTED, abs=5)
    for index in (folder.page, folder.path / "boards/board-1/index.html"):
        with opened(index) as page:
            assert_sound(page, index)
