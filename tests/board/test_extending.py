"""docs/extending.md from top to bottom, with a copy that pip has installed."""

import csv
import json
import re
import shutil
from types import SimpleNamespace

import pytest

from futexlab.results.folder import RunFolder
from futexlab.support import assets
from tests.board.installing import call, install

pytestmark = [pytest.mark.install, pytest.mark.concurrent]

PAGE = (assets.root() / "docs" / "extending.md").read_text()
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
EXPERIMENTS = ("fast-path", "lock-overhead", "hash-table", "inversion")


@pytest.fixture(scope="module")
def reader(board, tmp_path_factory):
    """Writes the blocks that begin with their path, and then runs the commands in order.

    All files come first, so that the programs and the kernel are built only once.
    """
    board()
    command = install(tmp_path_factory.mktemp("installed"))
    home = tmp_path_factory.mktemp("home")

    def shell(line, status=0):
        return call("sh", "-c", line, cwd=home, path=command.parent, status=status)

    lines = [line for kind, text in BLOCKS if kind == "sh" for line in text.splitlines()]
    printed = {line: shell(line) for line in lines if line.startswith("futexlab new ")}
    scaffolds = [path.read_text() for path in home.rglob("*") if path.is_file()]
    for text in (text for kind, text in BLOCKS if kind != "sh"):
        if named := re.match(r"(?:#|/\*) (mylab/\S+)", text):
            (home / named[1]).parent.mkdir(exist_ok=True)
            (home / named[1]).write_text(text)
        else:
            assert any(text in scaffold for scaffold in scaffolds), f"no scaffold has:\n{text}"
    printed |= {line: shell(line) for line in lines if line not in printed}

    def run_of(experiment):
        runs = (RunFolder(path) for path in sorted(home.glob("results/2*")))
        return next(r for r in runs if experiment in [e.name for e in r.manifest().experiments])

    return SimpleNamespace(home=home, shell=shell, printed=printed, run_of=run_of)


def measured(run):
    with run.summary_path.open() as file:
        return {(row["experiment"], row["variant"]) for row in csv.DictReader(file)}


def test_the_lock_is_timed_beside_ours(reader):
    run = reader.run_of("fast-path")
    assert measured(run) == {(e, v) for e in EXPERIMENTS for v in ("mine", "prio-inherit")}
    manifest = run.manifest()
    assert manifest.extension.variants == ("mine", "deep") and "bounded" in manifest.traits["mine"]
    assert "mine_delays_no_bystander" in {check.name for check in manifest.checks}
    for table in ("fast-path/contended", "lock-overhead/own-contended"):
        assert "\nmine," in (reader.home / "reports" / run.name / f"{table}.csv").read_text()


def test_the_experiments_the_board_and_the_reader_work(reader):
    run = reader.run_of("steady")
    assert ("steady", "mine") in measured(run)
    ledger = json.loads((reader.home / "reports" / run.name / "claims.json").read_text())
    (check,), (claim,) = ledger["own_checks"], ledger["claims"]
    assert check["key"] == "steady" and check["verdict"] in ("passed", "failed")
    assert (claim["paper"], claim["where"]) == ("doe", "Table 2") and claim["values"][0]["ours"] > 0
    small = reader.run_of("pigz").manifest()
    assert (small.target, small.setup["cpus"], "pigz" in small.versions) == ("small", "2", True)
    assert "9,800" in reader.printed["futexlab summary --with mylab ticker.txt"]


def test_the_reports_are_made_again_without_the_folder(reader, tmp_path):
    for run in (reader.run_of("fast-path"), reader.run_of("steady")):
        reader.shell(f"futexlab report {run.path} --reports {tmp_path}")
        first = reader.home / "reports" / run.name
        for path in (path for path in first.rglob("*.*") if path.name != "index.html"):
            assert (tmp_path / run.name / path.relative_to(first)).read_bytes() == path.read_bytes()


@pytest.mark.exhaustive
def test_a_broken_lock_is_caught_and_not_timed(reader):
    broken = shutil.copytree(reader.home / "mylab", reader.home / "broken")
    header = broken / "variants" / "mine" / "mine.h"
    header.write_text(header.read_text().replace("RTF_PRIO_ORDER)", "RTF_FIFO_ORDER)"))
    choice = "--experiments fast-path --variants mine,prio-inherit --profile smoke"
    said = reader.shell(f"futexlab eval --with broken {choice} --results failed", status=1)
    assert "mine failed the check" in said
    (run,) = reader.home.glob("failed/2*")
    assert measured(RunFolder(run)) == {("fast-path", "prio-inherit")}
