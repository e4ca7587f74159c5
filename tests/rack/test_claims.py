"""The papers' claims across the boards of a rack."""

import csv
import re
import shutil
from datetime import UTC, datetime

import pytest

from futexlab.experiments.uprio import processors
from futexlab.experiments.uprio.published import CORES, MUTEXES
from futexlab.model.findings import Verdict
from futexlab.model.request import Request
from futexlab.report.rack import write_rack_report
from futexlab.results.folder import create_folder
from futexlab.results.rack import BoardState, RackFolder, RackManifest
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun


def board(folder, core, *, inverted=False, cases=("uncontended", "same-core"), **info):
    """It has the cycles of one of the paper's cores."""
    run = SyntheticRun(folder, "monitor-mutex", unit="cycles", emulated=False)
    run.manifest.board = run.manifest.board.model_copy(update={"name": core, **info})
    for (case, variant), cycles in MUTEXES.items():
        if case in cases:
            cost = cycles[CORES.index(core)]
            run.samples(variant, case, "pair", [1e6 / cost if inverted else cost] * 2)
    return run


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        ({}, Verdict.REPRODUCED),
        ({"inverted": True}, Verdict.NOT_REPRODUCED),
        ({"cases": ["uncontended"]}, Verdict.NOT_DECIDABLE),
        ({"emulated": True}, Verdict.NOT_DECIDABLE),
        ({"virtual": True}, Verdict.NOT_DECIDABLE),
        ({"name": "Cortex-A8"}, Verdict.NOT_DECIDABLE),
    ],
    ids=str,
)
def test_the_order_must_hold_on_real_boards_of_two_types(tmp_path, second, verdict):
    runs = {"a": board(tmp_path / "a", "Cortex-A8"), "b": board(tmp_path / "b", CORES[1], **second)}
    assert processors.judged({n: run.results() for n, run in runs.items()}).verdict == verdict


def test_the_report_has_table_2_and_the_verdicts_of_every_board(tmp_path):
    runs = {core.lower(): board(tmp_path / core, core) for core in CORES}
    for name, contended in (("cortex-a8", 1360), ("cortex-a9", 3000)):
        runs[name].experiment = "lock-overhead"
        for variant, costs in {"pcp": (1000, 1000), "pcp-du-bool": (contended, 1180)}.items():
            for operation, cost in zip(("lock", "unlock"), costs, strict=True):
                runs[name].samples(variant, "contended", operation, [cost] * 60)
    started = datetime.now(UTC)
    rack = RackFolder(create_folder(tmp_path / "results", started, "rack", "smoke").absolute())
    for name, run in runs.items():
        shutil.copytree(run.write(), rack.board(name).path)
    state = BoardState(type="any", deploy="kexec", image=tmp_path, build_id="1", complete=True)
    about = {"inventory": tmp_path, "request": Request(), "lease_id": "", "complete": True}
    boards = dict.fromkeys(runs, state)
    rack.write(RackManifest(run=rack.name, started=started, boards=boards, **about))
    index = write_rack_report(rack.path, tmp_path / "reports", CATALOGUE)

    def cells(path, first, columns):
        with (index.parent / f"{path}.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if next(iter(row.values())) == first]
        return [[row[column] for column in columns] for row in rows]

    ours = cells("processors/table-2", "same-core futex", [f"{name}, cycles" for name in runs])
    theirs = cells("processors/table-2-published", "same-core futex", CORES)
    assert ours == theirs == [["2051", "1838", "1995"]]
    assert re.search(r">reproduced</span> The three mutexes rank", index.read_text())
    assert not cells("claims/uprio-verdicts", "across-processors", runs)
    assert cells("claims/spliet-verdicts", "one-core-contended", runs) == [
        ["reproduced", "not reproduced", "\N{EN DASH}"]
    ]
    assert cells("claims/spliet-values", "one-core-contended", runs) == [
        ["1.36", "3", ""],
        ["1.18", "1.18", ""],
    ]
