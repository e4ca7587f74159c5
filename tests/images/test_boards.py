"""The real boards' kernel configurations, and running an image that is already built."""

import json
import shutil

import pytest

from futexlab.builder import kconfig, packages
from futexlab.builder.cache import Cache
from futexlab.builder.image import needed_packages
from futexlab.builder.kernel import KernelBuild
from tests.catalogue import CATALOGUE
from tests.pipeline.command import only_run, run_eval

REAL = [board for board in CATALOGUE.boards.values() if not board.qemu]
SMALL_RUN = ("--profile", "smoke", "--experiments", "demo")


@pytest.mark.board
@pytest.mark.parametrize("description", REAL, ids=lambda board: board.name)
def test_a_real_boards_options_survive(description):
    """This configures only, and fails on any option of the fragments that Kconfig drops."""
    packages.ensure(needed_packages(description))
    cache = Cache.default()
    with cache.locked():
        build = KernelBuild(cache, description)
        tree = build.configured_tree()
        config = kconfig.parse((build.output(tree) / ".config").read_text())
    for option in ("RTFUTEX", "RTFUTEX_PROBE", "CPU_FREQ", "HIGH_RES_TIMERS", "PHYLIB"):
        assert config[f"CONFIG_{option}"] == "y"
    assert config["CONFIG_CPU_ISOLATION"] == "y"
    assert (config.get("CONFIG_THUMB2_KERNEL") == "y") == (description.arch == "armv7")
    boot = tree.path / "arch" / description.architecture.kernel / "boot"
    if description.device_tree:
        assert (boot / "dts" / f"{description.device_tree}.dts").is_file()
    else:
        assert config["CONFIG_ACPI"] == "y"
    assert int(config["CONFIG_NR_CPUS"]) >= (description.most_cpus or description.cpus)
    for storage in ("ATA", "SCSI", "BLK_DEV_NVME", "MMC", "USB_STORAGE"):
        assert config.get(f"CONFIG_{storage}", "n") == "n"


@pytest.fixture
def image(board, tmp_path):
    """The default image, which has the layout of a board image."""
    return shutil.copytree(board().image.folder, tmp_path / "image")


def rewrite_manifest(image, **changes):
    path = image / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_eval_boots_the_image_and_builds_nothing(image, tmp_path):
    rewrite_manifest(image, board="raspberrypi4", versions={"buildroot": "2026.02"})
    cache = tmp_path / "cache"
    status, output = run_eval(tmp_path, "--image", image, *SMALL_RUN, FUTEXLAB_CACHE=str(cache))
    assert status == 0, output
    manifest = only_run(tmp_path).manifest()
    assert manifest.board.name == "qemu-arm64"
    assert manifest.versions["buildroot"] == "2026.02"
    assert any("built for raspberrypi4" in note for note in manifest.notes)
    assert not (cache / "kernels").exists()


def test_eval_refuses_an_image_that_it_cannot_trust_or_run(image, tmp_path):
    def refusal(*arguments):
        status, output = run_eval(tmp_path, "--image", *arguments)
        assert status == 1
        return output

    assert "is not an image" in refusal(tmp_path)
    assert "runs on qemu-arm64, not on host" in refusal(image, "--target", "host")
    assert "its own kernel" in refusal(image, "--flavour", "debug")
    rewrite_manifest(image, board="sabrelite")
    assert "is for sabrelite" in refusal(image)
    (image / "kernel").write_bytes(b"other")
    assert "kernel does not match its checksum" in refusal(image)
    assert not (tmp_path / "results").exists()
