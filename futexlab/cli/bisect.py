"""``futexlab bisect``: find the commit that changed a series."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from futexlab.bisection import page, text
from futexlab.bisection.bench import Bench
from futexlab.bisection.history import History, short
from futexlab.bisection.naming import SeriesName
from futexlab.bisection.question import Question
from futexlab.bisection.result import Answer
from futexlab.bisection.search import Rules, Search
from futexlab.builder import git, packages
from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.cli import compare as compare_cli
from futexlab.cli import eval as eval_cli
from futexlab.comparison.verdicts import QUANTILES, Settings
from futexlab.errors import FutexlabError
from futexlab.model.experiment import RT
from futexlab.model.kernels import KernelChoice, Patch
from futexlab.model.request import Request
from futexlab.results.rack import RACK
from futexlab.run.measure import require_writable
from futexlab.support.locks import locked
from futexlab.support.progress import say

EXIT = {Answer.FOUND: 0, Answer.SAME: 1}
FAILURE, NO_ONE_COMMIT = 2, 3

_OF_EVAL = (
    *("target", "profile", "seed", "settings", "extension", "patches", "flavours"),
    *("inventory", "limit", "results", "reports"),
)
_OF_COMPARE = ("tolerance", "confidence", "higher_is_better")
_BORROWED = [
    *(option for option in eval_cli.command.params if option.name in _OF_EVAL),
    *(option for option in compare_cli.command.params if option.name in _OF_COMPARE),
]
_STATISTICS = {name: name for name in (*QUANTILES, "mean")} | {"p99.9": "p999"}


@click.command(params=_BORROWED, context_settings={"obj": {"error_status": FAILURE}})
@click.argument("good")
@click.argument("bad")
@click.option(
    "--kernel-src",
    "repository",
    required=True,
    type=click.Path(path_type=Path),
    metavar="GIT_TREE",
    help="Your git repository of Linux. It is only read.",
)
@click.option(
    "--series",
    required=True,
    metavar="NAME",
    help="As `futexlab compare` names it: 'EXPERIMENT / VARIANT / CASE / METRIC'.",
)
@click.option(
    "--statistic",
    type=click.Choice(list(_STATISTICS)),
    help="The one to follow.  [default: the steadiest in which the ends differ]",
)
@click.option(
    "--repeats",
    type=click.IntRange(2, 10_000),
    default=4,
    show_default=True,
    help="A commit's first repetitions. They are doubled while its verdict is inconclusive.",
)
@click.option(
    "--max-repeats",
    type=click.IntRange(2, 10_000),
    metavar="N",
    help="They are not doubled beyond this.  [default: 8 times --repeats]",
)
@click.option(
    "--skip",
    multiple=True,
    metavar="COMMIT|A..B",
    help="Do not try these, such as commits that you know to be broken.",
)
def command(**options: Any) -> None:
    """Find the commit between GOOD and BAD that changed a series.

    The same command goes on where it was stopped. Exit status: 0 one commit found and confirmed,
    1 the ends do not differ, 2 failure, 3 no one commit can be named.
    """
    with compare_cli.crash_is_no_verdict():
        answer = _bisect(options)
    raise SystemExit(EXIT.get(answer, NO_ONE_COMMIT))


def _bisect(options: dict[str, Any]) -> Answer:
    most = options["max_repeats"] or 8 * options["repeats"]
    if most < options["repeats"]:
        raise click.UsageError("--max-repeats is less than --repeats.")
    question = _question(options)
    packages.ensure(git.PACKAGES)
    repository = git.Repository(options["repository"])
    good, bad = (repository.resolve(options[end]) for end in ("good", "bad"))
    for name in ("results", "reports"):
        _require_usable(name, options[name], repository)
    with tempfile.TemporaryDirectory(prefix="futexlab-bisect-") as scratch:
        history = History(repository, repository.clone(Path(scratch, "git")), good, bad)
        rules = Rules(
            looks=(most // options["repeats"]).bit_length(),
            settings=Settings(*(options[name] for name in _OF_COMPARE)),
            statistic=_STATISTICS.get(options["statistic"]),
            skipped=history.named(options["skip"]),
        )
        question = question.fitted(history.linux_series())
        folder = options["results"].resolve() / question.folder_name(history.good, history.bad)
        bench = Bench(folder, question, history.good, history.bad)
        for end in (history.good, history.bad):
            bench.require_runnable(end)
        swap = (
            f"{short(bad)} is the older commit, so it is taken as GOOD, and {short(good)} as BAD."
        )
        notes = [note for note in (swap * history.swapped, question.why_unpatched) if note]
        with _taken(folder, good, bad):
            for line in (*notes, f"The runs are kept in {folder}"):
                say(line)
            if doubt := question.name.doubt(options["results"]):
                say(doubt)
            result = Search(history, bench, rules).run()
            result.notes += notes
            click.echo(text.for_terminal(result))
            click.echo(f"Report: {page.write_report(result, options['reports'] / folder.name)}")
    return result.answer


def _question(options: dict[str, Any]) -> Question:
    catalogue = load_catalogue(options["extension"])
    name = SeriesName.parse(options["series"], catalogue)
    variants = (name.variant.removesuffix(RT),)
    asked = {key: options[key] for key in ("seed", "repeats", "settings")}
    # Any commit moves an emulated board's ticks against its jobs, so the repetitions must too.
    request = Request(options["profile"], (name.experiment,), variants, phased=True, **asked)
    patches = tuple(map(Patch.read, options["patches"]))
    kernel = KernelChoice(source=options["repository"].expanduser().resolve(), patches=patches)
    target, inventory, limit = options["target"], options["inventory"], options["limit"]
    if (target == RACK) != bool(inventory) or (limit and not inventory):
        raise FutexlabError("--target rack and --inventory go together, and --limit needs both")
    if inventory:
        # Ansible is slow to import.
        from futexlab.targets.rack.inventory import read_inventory

        boards = [board.name for board in read_inventory(inventory, catalogue.boards, limit)]
        if len(boards) > 1:
            raise FutexlabError(f"a bisection needs one board: --limit {' or '.join(boards)}")
    return Question(catalogue, name, request, kernel, target, options["flavours"], inventory, limit)


def _require_usable(name: str, folder: Path, repository: git.Repository) -> None:
    if folder.resolve().is_relative_to(repository.path) and f"--{name}" not in _options.given():
        raise FutexlabError(
            f"{folder.resolve()} would lie in your repository, which is only read. "
            "Start in another folder, or give --results and --reports."
        )
    require_writable(folder)


@contextmanager
def _taken(folder: Path, good: str, bad: str) -> Iterator[None]:
    def refuse(_holder: str) -> None:
        raise FutexlabError(f"the same bisection is still going in {folder}")

    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, refuse):
        try:
            yield
        except KeyboardInterrupt:
            ends = f"{short(good)} and {short(bad)}"
            with suppress(OSError):
                say(f"The same command goes on from here, as long as GOOD and BAD are {ends}.")
            raise
