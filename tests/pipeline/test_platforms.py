"""kernel-configs/platforms.toml agrees with the files that each series and architecture needs."""

import pytest
from pydantic import ValidationError

from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.platforms import (
    ARCHITECTURES,
    DEFAULT_SERIES,
    KERNEL_SERIES,
    require_preempt_rt,
)
from futexlab.support import assets

CONFIGS = assets.root() / "kernel-configs"


def test_each_series_has_its_patches_and_its_scheduler_file():
    patched = {str(path.parent.relative_to(CONFIGS)) for path in CONFIGS.rglob("*.patch")}
    assert patched == {f"patches/{name}" for name in [*KERNEL_SERIES, "any"]}
    ported = {path.stem for path in (assets.root() / "drivers/rtfutex/sched").glob("*.c")}
    assert ported == set(KERNEL_SERIES)


def test_the_series_are_consistent():
    assert DEFAULT_SERIES.pinned.startswith(f"{DEFAULT_SERIES.name}.")
    assert set(DEFAULT_SERIES.preempt_rt) <= set(ARCHITECTURES)
    for series in KERNEL_SERIES.values():
        for family in series.families or ():
            assert (assets.root() / "drivers/rtfutex" / family / "Makefile").is_file()


def test_a_board_of_an_unknown_architecture_is_refused():
    with pytest.raises(ValidationError, match="one of: arm64, armv7"):
        Board(name="toy", description="", arch="vax", cpus=1, fragments=())


def test_the_default_series_has_preempt_rt_for_some_architectures():
    require_preempt_rt("toy", "arm64")
    with pytest.raises(FutexlabError, match="not for toy, which is vax"):
        require_preempt_rt("toy", "vax")
