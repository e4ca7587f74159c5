"""kernel-configs/platforms.toml agrees with the files that each series and architecture needs."""

from dataclasses import replace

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
    assert patched == {f"patches/{name}" for name in KERNEL_SERIES}
    ported = {path.stem for path in (assets.root() / "drivers/rtfutex/sched").glob("*.c")}
    assert ported == set(KERNEL_SERIES)


@pytest.mark.parametrize("series", KERNEL_SERIES.values(), ids=KERNEL_SERIES)
def test_a_series_is_consistent(series):
    assert series.pinned.startswith(f"{series.name}.")
    assert set(series.preempt_rt) <= set(ARCHITECTURES)


def test_a_board_of_an_unknown_architecture_is_refused():
    with pytest.raises(ValidationError, match="one of: arm64, armv7"):
        Board(name="toy", description="", arch="vax", cpus=1, fragments=())


def test_only_a_users_source_can_have_preempt_rt_from_another_series(monkeypatch):
    with pytest.raises(FutexlabError, match="not for toy, which is vax"):
        require_preempt_rt("toy", "vax", own_source=True)
    monkeypatch.setitem(KERNEL_SERIES, "9.9", replace(DEFAULT_SERIES, preempt_rt=["vax"]))
    require_preempt_rt("toy", "vax", own_source=True)
    with pytest.raises(FutexlabError, match="not for toy, which is vax"):
        require_preempt_rt("toy", "vax", own_source=False)
