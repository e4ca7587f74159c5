"""Spin explores every interleaving of each handshake, and must reject its broken twins."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

MODELS = Path(__file__).parent / "models"
STUCK = "invalid end state"

SOUND = [("pcp_du", "BY_FAULT"), *((path.stem, "") for path in sorted(MODELS.glob("*.pml")))]
TWINS = [
    ("pcp_du", "BROKEN_TWO_STEPS", "assertion violated (inside==1)"),
    ("pcp_du", "BROKEN_EARLY_FLAG", STUCK),
    ("mpcp_du", "BROKEN_LATE_REQUEST", "assertion violated (owner!=0)"),
    ("mpcp_du", "BROKEN_NO_WAITERS", STUCK),
    ("mpcp_du", "BROKEN_EARLY_FLAG", "!(urgent_is_waiting)"),
    ("mpcp_du", "BROKEN_SILENT_END", "!(boosted)"),
    ("monitor", "BROKEN_NO_COMPARE", STUCK),
    ("monitor", "BROKEN_STALE_WAKE", "assertion violated (ustate!=mine)"),
    ("drain", "BROKEN_OWN_TICKET", "assertion violated ( !("),
    ("drain", "BROKEN_NO_CLOSE", "assertion violated ((queue["),
    ("fulock_asym", "BROKEN_NO_FENCE", STUCK),
    ("fulock_asym", "BROKEN_NO_SECOND_READ", STUCK),
    ("fulock_asym", "BROKEN_NO_LOOK", STUCK),
    ("fulock_asym", "BROKEN_TRUSTS_MARK", "assertion violated (owner!=me)"),
]


def verify(folder, model, define):
    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copy(MODELS / f"{model}.pml", folder)
    run("spin", *([f"-D{define}"] if define else []), "-a", f"{model}.pml")
    run("gcc", "-w", "-DSAFETY", "pan.c", "-o", "pan")
    return run("./pan", "-m100000", "-w20")


@pytest.mark.parametrize(("model", "define"), SOUND)
def test_the_handshake_holds_in_every_interleaving(tmp_path, model, define):
    report = verify(tmp_path, model, define)
    print(report)
    assert "errors: 0" in report
    assert not re.search("max search depth too small|Search not completed", report)
    # Code that is never reached would hold anything.
    assert not re.search(r'state \d+, "assert', report)


@pytest.mark.parametrize(("model", "define", "complaint"), TWINS)
def test_the_broken_twin_is_rejected(tmp_path, model, define, complaint):
    report = verify(tmp_path, model, define)
    assert "errors: 1" in report
    assert complaint in report.splitlines()[0]


def test_every_twin_is_tried():
    defined = {
        (path.stem, name)
        for path in MODELS.glob("*.pml")
        for name in re.findall(r"BROKEN_\w+", path.read_text())
    }
    assert defined == {(model, define) for model, define, _ in TWINS}
