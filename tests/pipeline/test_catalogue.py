"""A user's folder, as far as it goes without a board."""

import csv
import json
import re
import shutil
import subprocess

import pytest
from click.testing import CliRunner

import futexlab
from futexlab.builder.buildroot import source_files
from futexlab.builder.buildroot_config import board_options
from futexlab.builder.kconfig import requested
from futexlab.catalogue import load_catalogue
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.request import Request
from futexlab.report.page import ReportFolder
from futexlab.report.sections import build_section
from futexlab.results.manifest import ExperimentInfo
from futexlab.results.normalise import open_run
from futexlab.run.planning import plan_repetition
from futexlab.run.selection import select
from futexlab.targets import open_target
from futexlab.targets.prebuilt import open_image
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun


def call(*words, status=0):
    done = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


@pytest.fixture(scope="module")
def _scaffolds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "my lab"
    call("new", "variant", "mine", "--in", folder)
    call("new", "experiment", "try-lock", "--in", folder)
    call("new", "board", "small", "--in", folder)
    call("new", "board", "bench", "--in", folder, "--like", "raspberrypi4")
    return folder


@pytest.fixture
def lab(_scaffolds, tmp_path):
    return shutil.copytree(_scaffolds, tmp_path / _scaffolds.name)


@pytest.mark.parametrize("like", CATALOGUE.boards.values(), ids=CATALOGUE.boards)
def test_a_new_board_is_like_its_model(tmp_path, like):
    call("new", "board", "copy", "--in", tmp_path, "--like", like.name)
    copy = load_catalogue(tmp_path).boards["copy"]
    own = {"name", "fragments", "same_kernel_as"}
    assert copy.model_dump(exclude=own) == like.model_dump(exclude=own)
    if not like.qemu:
        defconfig = (tmp_path / "boards" / "copy.defconfig").read_text()
        assert tuple(re.findall(r"kernel-configs/(\S+)\.config", defconfig)) == copy.fragments


def jobs_of(catalogue, experiment, **request):
    request = Request("smoke", (experiment,), ("mine",), **request)
    (selection,) = select(request, catalogue.experiments, catalogue.variants)
    target = open_target(catalogue, "small")
    return plan_repetition(selection, 0, request, target, catalogue.variants).plan.tasks


@pytest.mark.parametrize(
    "experiment", ["fast-path", "anatomy", "lock-overhead", "hash-table", "inversion", "try-lock"]
)
def test_an_own_lock_is_planned_behind_its_checks(lab, experiment):
    check, *jobs = jobs_of(load_catalogue(lab), experiment)
    assert (check.role, check.variant) == ("check", "mine")
    assert jobs and {job.gate for job in jobs} == {"mine"}


def test_an_own_lock_takes_either_group_of_task_sets(lab):
    catalogue = load_catalogue(lab)
    assert jobs_of(catalogue, "lock-overhead")[1].part == "one-core"
    chosen = jobs_of(catalogue, "lock-overhead", settings=("lock-overhead.own=three-cores",))
    assert chosen[1].part == "three-cores"


def test_a_folder_leaves_nothing_behind(lab):
    before = sorted(lab.rglob("*"))
    assert "try-lock: The cost of trylock" in call("eval", "--list", "--with", lab)
    assert sorted(lab.rglob("*")) == before
    assert load_catalogue() == CATALOGUE


def test_the_hash_is_that_of_the_folders_parts(lab):
    recipe = (
        "find variants experiments boards -type f | LC_ALL=C sort | xargs sha256sum | sha256sum"
    )
    expected = subprocess.check_output(recipe, shell=True, cwd=lab, text=True).split()[0]
    (lab / "notes.txt").write_text("no part of it")
    assert load_catalogue(lab).extension.sha256 == expected
    (lab / "experiments" / "try-lock.c").write_text("")
    assert load_catalogue(lab).extension.sha256 != expected


def test_a_real_board_reaches_buildroot_with_its_fragment(lab):
    catalogue = load_catalogue(lab)
    listed = board_options("bench", catalogue.sources)["BR2_LINUX_KERNEL_CONFIG_FRAGMENT_FILES"]
    assert tuple(re.findall(r"([\w-]+)\.config", listed)) == catalogue.boards["bench"].fragments
    wanted = {"kernel-configs/bench.config", "workloads/experiments/try-lock.c"}
    assert wanted <= source_files(catalogue.sources).keys()
    assert "bench" in call("image", "--list", "--with", lab)


def test_an_image_must_have_the_folder_built_in(lab, tmp_path):
    sources = load_catalogue(lab).sources
    image = tmp_path / "image"
    image.mkdir()
    empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    checksums = {name: (image / name).touch() or empty for name in ("kernel", "initramfs.cpio")}
    manifest = {"board": "qemu-arm64", "kernel": {"release": "1"}, "checksums": checksums}
    (image / "manifest.json").write_text(json.dumps(manifest | {"versions": sources.versions}))
    open_image(image, sources)
    (lab / "experiments" / "try-lock.py").write_text("# Only the analysis has changed.")
    open_image(image, load_catalogue(lab).sources)
    (lab / "experiments" / "try-lock.c").write_text("")
    with pytest.raises(FutexlabError, match="not built with your folder as it is now"):
        open_image(image, load_catalogue(lab).sources)


EXPERIMENT = (
    "from futexlab.experiments import Experiment\n"
    "EXPERIMENTS = [Experiment({!r}, '', None, (), print, print)]"
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("experiments/x.py", "\n\nimport nonesuch", "x.py: line 3: ModuleNotFoundError"),
        ("experiments/x.py", "def", "x.py: SyntaxError"),
        ("experiments/x.py", "EXPERIMENTS = [1]", "x.py: EXPERIMENTS must be a list of Experiment"),
        ("experiments/x.py", EXPERIMENT.format("inversion"), "an experiment inversion already"),
        ("experiments/x.py", EXPERIMENT.format("../up"), "'../up' cannot be a name"),
        ("experiments/x.py", "raise SystemExit(0)", "x.py: line 1: SystemExit"),
        ("experiments/x.py", EXPERIMENT.format("x").replace("()", "('ab')"), "tuple, not 'ab'"),
        ("experiments/x.py", EXPERIMENT.format("x").replace("()", "(len,)"), "x.py: TypeError"),
        ("variants/mine/checks/order.cpp", "", "order.cpp: would not be built"),
        ("boards/small.config", "CONFIG_SMP=y", 'small.toml: its fragments lack "small"'),
        ("boards/bench.config", "SMP=y", "boards/bench.config, line 1: "),
        ("readers/x.py", "READERS = 1", "readers/x.py: READERS must be a list of Reader"),
        ("boards/x.toml", "cpus = ", "boards/x.toml: is not TOML"),
        ("boards/x.toml", 'description = ""\narch = "mips"', "boards/x.toml: arch: "),
        ("boards/host.toml", "", "has a board or target host already"),
        ("boards/sabrelite.defconfig", "", "has a board or target sabrelite already"),
        (
            "boards/x.toml",
            'description = ""\narch = "arm64"\ncpus = 1\nfragments = ["bas"]',
            "'base'",
        ),
    ],
)
def test_a_fault_in_the_folder_is_named(lab, name, text, message):
    (lab / name).parent.mkdir(exist_ok=True)
    (lab / name).write_text(text)
    output = call("eval", "--list", "--with", lab, status=1)
    assert f"in {lab}: " in output and message in output


def edit(lab, old, new):
    path = lab / "experiments" / "try-lock.py"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rounds = ", "rounds = 1 / 0 + ", r"line \d+: ZeroDivisionError"),
        ("return [\n", "[\n", "the plan: .* list, not None"),
        ("str(rounds)", "rounds", "Job.args: .* string, not 100"),
        ('"--variant", variant', '"--variant", "pcp"', "a job of mine has --variant pcp"),
    ],
)
def test_a_fault_in_a_plan_is_named(lab, old, new, message):
    edit(lab, old, new)
    with pytest.raises(FutexlabError, match=f"experiments/try-lock.py: {message}"):
        jobs_of(load_catalogue(lab), "try-lock")


def test_a_lock_under_another_label_is_behind_its_checks(lab):
    edit(lab, "Job(\n            variant,", 'Job("mine-short",')
    check, job = jobs_of(load_catalogue(lab), "try-lock")
    assert (check.role, check.variant) == ("check", "mine")
    assert (job.variant, job.gate) == ("mine-short", "mine")


def test_no_lock_takes_the_name_of_another_row(lab):
    rows = {n for e in CATALOGUE.experiments.values() for n in e.variants_of(CATALOGUE.variants)}
    for name in rows - CATALOGUE.variants.keys():
        assert "is taken by futexlab" in call("new", "variant", name, "--in", lab, status=1)


@pytest.mark.parametrize(
    ("body", "message"),
    [("1 / 0", "line 2: ZeroDivisionError"), ("None", "a reader must return a list of Reading")],
)
def test_a_fault_in_a_reader_is_named(lab, body, message):
    (lab / "readers").mkdir()
    text = f"from futexlab.readers import Reader\nREADERS = [Reader('x', lambda _: {body})]"
    (path := lab / "readers" / "x.py").write_text(text)
    assert f"readers/x.py: {message}" in call("summary", "--with", lab, path, status=1)


def test_links_in_a_folder_are_followed(lab, tmp_path):
    clean, mine = load_catalogue(lab), lab / "variants" / "mine"
    mine.symlink_to(mine.rename(tmp_path / "elsewhere"))
    linked = load_catalogue(lab)
    assert (linked.extension, linked.sources) == (clean.extension, clean.sources)
    for target in ("nowhere", "."):
        (link := mine / "checks" / "more").symlink_to(target)
        assert "mine/checks/more" in call("eval", "--list", "--with", lab, status=1)
        link.unlink()


def test_a_second_folder_is_refused(lab, tmp_path):
    assert "one folder" in call("eval", "--list", "--with", tmp_path, "--with", lab, status=2)


@pytest.mark.parametrize("line", ["#CONFIG_SMP is not set", "#\xa0CONFIG_SMP is not set # one CPU"])
def test_a_fragment_as_people_type_it(lab, line):
    (lab / "boards" / "bench.config").write_text(f"# CONFIG_NUMA is for servers.\n{line}\n")
    assert requested(["bench"], load_catalogue(lab).sources) == {"CONFIG_SMP": "n"}


@pytest.mark.parametrize(("name", "message"), [("absent", "not a folder"), (".", "has no files")])
def test_a_wrong_folder_is_refused(tmp_path, name, message):
    assert message in call("check", "--with", tmp_path / name, status=1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_board_as_windows_saves_it(lab, encoding):
    path, clean = lab / "boards" / "small.toml", load_catalogue(lab).boards["small"]
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_catalogue(lab).boards["small"] == clean


@pytest.mark.parametrize(
    "words",
    [
        ["experiment", "try-lock"],
        ["experiment", "inversion"],
        ["experiment", "runner"],
        ["board", "small"],
        ["board", "qemu-armv7"],
        ["board", "base", "--like", "sabrelite"],
    ],
)
def test_new_replaces_nothing(lab, words):
    before = load_catalogue(lab).extension
    assert "already" in call("new", *words, "--in", lab, status=1)
    assert load_catalogue(lab).extension == before


@pytest.fixture
def samples(lab, tmp_path):
    run = SyntheticRun(tmp_path / "results", "try-lock")
    run.manifest.extension = load_catalogue(lab).extension
    return run.samples("mine", "uncontended", "trylock", [10, 12, 11])


@pytest.fixture
def run(samples):
    return samples.write()


def with_our_experiments(run):
    run.experiment = "fast-path"
    for case, cost in (("uncontended", 7), ("uncontended-shared", 20)):
        run.samples("mine", case, "pair", [cost])
    run.samples("glibc-normal", "uncontended", "pair", [70])
    run.experiment = "lock-overhead"
    run.samples("mine", "uncontended", "lock", [5])
    run.samples("prio-inherit", "uncontended", "lock", [10] * 9)
    return run.write()


def files_of(report):
    found = (path for path in report.rglob("*.*") if path.name != "index.html")
    return {str(path.relative_to(report)): path.read_bytes() for path in found}


def rows_of(path):
    with path.open() as file:
        return {row[next(iter(row))]: row for row in csv.DictReader(file)}


def test_a_report_is_made_again_without_the_folder(lab, samples, tmp_path):
    run = with_our_experiments(samples)
    call("report", run, "--reports", tmp_path / "early")
    assert "is in your folder" in (tmp_path / "early" / run.name / "index.html").read_text()
    call("report", run, "--with", lab, "--reports", tmp_path / "with")
    digest = load_catalogue(lab).extension.sha256
    shutil.rmtree(lab)
    call("report", run, "--reports", tmp_path / "without")

    first, again = (tmp_path / name / run.name for name in ("with", "without"))
    assert files_of(first) == files_of(again) and "try-lock/cdf.pdf" in files_of(again)
    pages = [(report / "index.html").read_text() for report in (first, again)]
    assert re.findall(r' id="((?:table|figure|experiment)-[^"]*)"', pages[0]) == re.findall(
        r' id="((?:table|figure|experiment)-[^"]*)"', pages[1]
    )
    assert digest in pages[1] and "The cost of trylock" in pages[1]
    mine = rows_of(again / "fast-path" / "uncontended.csv")["mine"]
    assert (mine["inline"], mine["shared library"]) == ("7", "20")
    assert futexlab.load(run).tables("try-lock")["trylock"]["median"].tolist() == [11]

    # The one sample of mine cuts the others in its own table alone.
    tables = again / "lock-overhead"
    assert rows_of(tables / "own-uncontended.csv").keys() == {"prio-inherit", "mine"}
    assert rows_of(tables / "before-equalising.csv")["prio-inherit"]["samples kept"] == "9"


def test_kept_findings_are_data_and_belong_to_their_samples(lab, run, tmp_path):
    call("report", run, "--with", lab)
    path, page = run / "findings" / "try-lock.json", tmp_path / "reports" / run.name / "index.html"
    kept = json.loads(path.read_text())
    kept["figures"][0]["svg"] = "<svg><script>alert(1)</script></svg>"
    path.write_text(json.dumps(kept))
    call("report", run)
    assert "alert(1)" not in page.read_text() and "figure-try-lock-cdf" in page.read_text()
    path.write_text(json.dumps(kept | {"raw": ["another run's"]}))
    call("report", run)
    assert "figure-try-lock-cdf" not in page.read_text()
    path.write_text("{")
    assert "try-lock.json is damaged" in call("report", run, status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("unit = ", "open('nonesuch'); unit = ", "try-lock.py: line "),
        ("return Findings", "Findings", "try-lock.py: the analysis must return Findings"),
        ("Number(found.max)", "found.max", "is neither a str nor a Number"),
        ("unit, columns", "None, columns", "keeping its findings failed: tables.0.unit: "),
    ],
)
def test_a_fault_in_an_analysis_spoils_only_its_section(lab, run, old, new, message):
    edit(lab, "figures=[Figure(", "# ")
    edit(lab, old, new)
    opened, info = open_run(run), ExperimentInfo(name="try-lock", variants=[])
    section = build_section(opened, info, load_catalogue(lab), ReportFolder(lab))
    section.keep(opened)
    assert message in section.failures[0].message and not any(run.glob("findings/*"))
