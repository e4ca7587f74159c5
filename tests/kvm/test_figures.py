"""What is said beside the figures of a virtual machine."""

import json

import pytest
from click.testing import CliRunner

import futexlab
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.report import write_report
from futexlab.results.virtual import Interrupt, Steal, VirtualMachine
from futexlab.targets.kvm.cores import place
from tests.catalogue import CATALOGUE
from tests.kvm.test_cores import machine
from tests.synthetic import SyntheticRun

WITH_STEAL = ("monitor-mutex/", "papers/")


def run_with(folder, *, virtual=True, stolen=0.0, cpus=2):
    """The host takes ``stolen`` seconds of ten from monitor-mutex, and little from the other."""
    run = SyntheticRun(folder, "building-blocks", unit="cycles", emulated=False, cpus=cpus)
    for case, cost in (("prio-pair", 11), ("spin-pair", 35), ("null-syscall", 100)):
        run.samples("monitor", case, "pair", [cost * 1024], loop=1024)
    run.experiment = "monitor-mutex"
    for variant, cost in (("futex", 100), ("monitor", 236), ("syscall", 388)):
        run.samples(variant, "trylock-2", "pair", [cost * 1024], loop=1024)
    run.write()
    if virtual:
        manifest, placement = run.manifest, place(cpus, range(3), machine(folder / "sys", 3))
        manifest.board.name, manifest.board.virtual = "kvm", True
        manifest.virtual_machine = VirtualMachine(
            **vars(placement),
            counter="the TSC",
            counter_mhz=2600,
            reading_ns=21.5,
            interrupts=[Interrupt(to=1, median_ns=1234, p99_ns=5678, call_ns=90)][: cpus - 1],
            steal=Steal(seconds=[stolen / 5] * cpus, of_seconds=1),
        )
        for boot, seconds in zip(manifest.boots, (0.099, stolen), strict=True):
            boot.steal = Steal(seconds=[0.001, seconds][-cpus:], of_seconds=10)
        manifest.write(run.folder.manifest_path)
    return run.folder.path


def files_of(report):
    found = [path for kind in ("csv", "md", "tex", "svg") for path in report.glob(f"*/**/*.{kind}")]
    texts = {str(path.relative_to(report)): path.read_text() for path in found}
    return {name: text for name, text in texts.items() if "not measured here" not in text}


def test_every_figure_names_the_virtual_machine_and_notable_steal(tmp_path):
    index = write_report(run_with(tmp_path, stolen=1.25), tmp_path / "reports", CATALOGUE)
    files = files_of(index.parent)
    assert any(name.endswith(".svg") for name in files)
    for name, text in files.items():
        assert "kvm (virtual machine)" in text, name
        assert ("STEAL TIME UP TO 12.5" in text) == name.startswith(WITH_STEAL), name

    page = index.read_text()
    assert "Every figure here comes from a" in page and "This board is emulated" not in page
    assert page.count("waiting for 12.5% of a boot of this experiment") == 1
    tables = {name.rpartition("/")[2]: text for name, text in files.items()}
    assert "| 0 | 1 | 1 | 0 | none | L3 with CPU 1 | no |" in tables["topology.md"]
    assert "| interrupt from CPU 0 to CPU 1 | 1,234 | 5,678 |" in tables["interrupts.md"]
    assert "Steal time was up to 25.0% of that boot" in tables["interrupts.md"]
    assert "| monitor-mutex.0 | 10,000 | 1.0 | 1,250.0 | 12.50 |" in tables["steal.md"]

    claims = json.loads(index.with_name("claims.json").read_text())
    verdicts = {claim["key"]: claim["verdict"] for claim in claims["claims"]}
    assert verdicts["trylock-2"] == verdicts["priority-pair"] == "reproduced"


def test_one_quiet_cpu_has_no_interrupt_and_no_warning(tmp_path):
    page = write_report(run_with(tmp_path, cpus=1), tmp_path / "reports", CATALOGUE).read_text()
    assert "not available with one CPU" in page
    assert "STEAL TIME" not in page and "kept a virtual CPU waiting" not in page


def test_the_summary_and_the_python_interface_say_so(tmp_path):
    path = run_with(tmp_path, stolen=1.25)
    result = CliRunner().invoke(main, ["summary", str(path)])
    assert "kvm (virtual machine)" in result.stdout and "monitor-mutex (12.5%)" in result.stderr
    with pytest.warns(UserWarning, match="steal time"):
        assert futexlab.load(path).experiment("monitor-mutex").virtual


def test_it_is_compared_only_with_its_like(tmp_path):
    first, second = run_with(tmp_path / "a"), run_with(tmp_path / "b")
    assert futexlab.compare(first, second).attrs["differences"] == []
    with pytest.raises(FutexlabError, match="comes from a virtual machine"):
        futexlab.compare(run_with(tmp_path / "c", virtual=False), first)
