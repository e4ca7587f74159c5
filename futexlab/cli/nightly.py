"""``futexlab nightly``: measure, judge, publish and notify, with nobody watching."""

from __future__ import annotations

import os
from collections.abc import Collection
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from futexlab.catalogue import load_catalogue
from futexlab.cli import _junit
from futexlab.cli import compare as compare_cli
from futexlab.cli import eval as eval_cli
from futexlab.comparison.verdicts import Settings
from futexlab.errors import FutexlabError
from futexlab.nightly import due, junit, messages, references
from futexlab.nightly.bisecting import KERNEL_SOURCE
from futexlab.nightly.folder import BusyError, NightlyFolder
from futexlab.nightly.history import write_history
from futexlab.nightly.night import Orders, deliver, describe, recover, run_night
from futexlab.nightly.notifying import notify
from futexlab.nightly.preflight import check_request
from futexlab.nightly.pruning import Policy
from futexlab.nightly.schedule import write_schedule
from futexlab.nightly.state import Status
from futexlab.run.torture import parse_duration
from futexlab.support.terminal import printable

EXIT = {Status.GOOD: 0, Status.REGRESSION: 1, Status.FAILURE: 2, Status.INCONCLUSIVE: 4}
BUSY = 3

_OF_EVAL = (
    *("target", "inventory", "limit", "profile", "experiments", "variants", "seed", "settings"),
    *("kernel_version", "kernel_source", "patches", "flavours", "image", "extension"),
)
_OF_COMPARE = ("tolerance", "confidence", "higher_is_better")
_OF_BISECT = (
    *("kernel_source", "patches", "flavours", "target", "inventory", "profile", "seed"),
    *("settings", "extension", *_OF_COMPARE),
)
_OWN = ("repeats", "before", "notify_command", "keep_nights", "keep_days", "time_limit")
_OF_A_NIGHT = (*_OF_EVAL, *_OF_COMPARE, *_OWN, "junit")
_ACTIONS = ("schedule", "due_at", "pin", "accept", "listing")
_BORROWED = [
    *(option for option in eval_cli.command.params if option.name in _OF_EVAL),
    *(option for option in compare_cli.command.params if option.name in _OF_COMPARE),
]


def _time_of_day(_ctx: click.Context, _option: click.Parameter, text: str | None) -> time | None:
    try:
        return None if text is None else datetime.strptime(text.strip(), "%H:%M").time()
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time from 00:00 to 23:59") from None


@click.command(params=_BORROWED, context_settings={"obj": {"error_status": EXIT[Status.FAILURE]}})
@click.option(
    "--repeats",
    type=click.IntRange(2, 10_000),
    default=10,
    show_default=True,
    help="Repetitions. A verdict needs several.",
)
@click.option("--before", metavar="COMMAND", help="Run this first, such as `git pull`.")
@click.option(
    "--notify",
    "notify_command",
    metavar="COMMAND",
    help="Run this after a night that is not good, with the message on its standard input.",
)
@click.option(
    "--keep-nights",
    type=click.IntRange(min=1),
    metavar="N",
    help="Prune the samples of all but the latest N nights.  [default: keep all]",
)
@click.option(
    "--keep-days",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Prune samples older than N days.  [default: keep all]",
)
@click.option(
    "--time-limit",
    default="23h",
    show_default=True,
    metavar="TIME",
    help="Stop measuring after this long, so that the next night can start.",
)
@_junit.option
@click.option(
    "--folder",
    "folder_path",
    type=click.Path(file_okay=False, path_type=Path),
    default="nightly",
    show_default=True,
    help="Where the nights, their state and the history page are kept.",
)
@click.option(
    "--schedule",
    callback=_time_of_day,
    metavar="HH:MM",
    help="Write a systemd timer and cron lines that run this command each night.",
)
@click.option(
    "--due",
    "due_at",
    callback=_time_of_day,
    metavar="HH:MM",
    help="Run only if no night has run since it was last this time.",
)
@click.option("--pin", metavar="NIGHT|RUN", help="Make this the baseline, and start anew from it.")
@click.option("--accept", metavar="NIGHT", help="Take this night's changes as intended.")
@click.option("--board", "boards", multiple=True, help="Pin or accept only for this board.")
@click.option("--list", "listing", is_flag=True, help="List the nights and the baselines.")
@click.pass_context
def command(ctx: click.Context, /, **options: Any) -> None:
    """Measure, compare with the last good run and the baseline, and update the history.

    NIGHT is a name from --list, or latest. Exit status: 0 no regression found, 1 regression,
    2 failure, 3 another nightly is running, 4 inconclusive.
    """
    _check_usage(ctx)
    folder = NightlyFolder.at(options["folder_path"])
    try:
        if options["listing"]:
            click.echo(messages.listing(folder.load()))
        elif options["schedule"] is not None:
            _schedule(ctx, folder)
        elif options["pin"] is not None or options["accept"] is not None:
            _decide(folder, options["pin"], options["accept"], options["boards"])
        else:
            ctx.exit(_run_or_tell(ctx, folder))
    except BusyError as error:
        if options["due_at"] is None:
            _junit.current().summary = str(error)
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BUSY)


def _check_usage(ctx: click.Context) -> None:
    actions = _given(ctx, _ACTIONS)
    if len(actions) > 1:
        raise click.UsageError(f"Choose one of {' and '.join(a.opts[0] for a in actions)}.")
    if _given(ctx, ["boards"]) and not _given(ctx, ["pin", "accept"]):
        raise click.UsageError("--board goes with --pin or --accept.")
    if _given(ctx, ["pin", "accept", "listing"]) and (idle := _given(ctx, _OF_A_NIGHT)):
        raise click.UsageError(f"{actions[0].opts[0]} runs no night: omit {idle[0].opts[0]}.")
    # An unset shell variable must not switch the alarm off.
    for option in _given(ctx, ["before", "notify_command", "pin", "accept"]):
        if not ctx.params[option.name or ""].strip():
            raise click.UsageError(f"{option.opts[0]} is empty.")


def _given(ctx: click.Context, names: Collection[str]) -> list[click.Parameter]:
    typed = [n for n in names if ctx.get_parameter_source(n) is ParameterSource.COMMANDLINE]
    return [option for option in ctx.command.params if option.name in typed]


def _words(ctx: click.Context, names: Collection[str], *, absolute: bool = False) -> list[str]:
    """Those of these options that the user gave, as arguments again."""
    words = []
    for option in _given(ctx, names):
        value = ctx.params[option.name or ""]
        for each in value if isinstance(value, tuple) else [value]:
            text = f"{100 * each:.12g}%" if isinstance(each, float) else each
            if absolute and isinstance(each, Path):
                text = each.expanduser().absolute()
            words.append(f"{option.opts[0]}={text}")
    return words


def _bisect_options(ctx: click.Context) -> tuple[str, ...]:
    """What took a night many repetitions to see gets more than a bisection's usual bound."""
    repeats = ctx.params["repeats"]
    bound = [f"--max-repeats={min(4 * repeats, 10_000)}"] if repeats > 16 else []
    return *_words(ctx, _OF_BISECT, absolute=True), *bound


def _orders(ctx: click.Context) -> Orders:
    options = ctx.params
    trees = {KERNEL_SOURCE: options["kernel_source"], "your folder": options["extension"]}
    return Orders(
        arguments=(*_words(ctx, _OF_EVAL), f"--repeats={options['repeats']}"),
        bisect_options=_bisect_options(ctx),
        trees={what: path.expanduser() for what, path in trees.items() if path},
        before=options["before"],
        notify=options["notify_command"],
        settings=Settings(*(options[name] for name in _OF_COMPARE)),
        policy=Policy(options["keep_nights"], options["keep_days"]),
        limit_seconds=parse_duration(options["time_limit"]),
        echo=options["due_at"] is None,
    )


def _schedule(ctx: click.Context, folder: NightlyFolder) -> None:
    _orders(ctx)
    if ctx.params["junit"] is not None:
        _junit.require_usable(ctx.params["junit"])
    check_request(ctx.params, load_catalogue(ctx.params["extension"]))
    with folder.locked():
        state = folder.load()
        arguments = [*_words(ctx, _OF_A_NIGHT), f"--folder={folder.path}"]
        schedule = write_schedule(folder, ctx.params["schedule"], arguments)
        state.scheduled = datetime.now(UTC)
        folder.save(state)
    click.echo(schedule.instructions())
    if ctx.params["inventory"] and os.environ.get("LG_TOKEN"):
        click.echo("Warning: LG_TOKEN is kept, but its reservation will expire.", err=True)
    if not ctx.params["notify_command"]:
        click.echo("Warning: without --notify, only the page shows a regression.", err=True)


def _decide(folder: NightlyFolder, pin: str | None, accept: str, boards: tuple[str, ...]) -> None:
    with folder.locked():
        state = folder.load()
        decide = references.pin if pin else references.accept
        done = decide(folder, state, pin or accept, boards)
        folder.save(state)
        click.echo("\n".join(map(printable, done)))
        write_history(folder, state)


def _run_or_tell(ctx: click.Context, folder: NightlyFolder) -> int:
    """A night that cannot even be recorded is a failure like any other."""
    try:
        return _run(ctx, folder)
    except BusyError:
        raise
    except Exception as error:
        cause = describe(error)
    if ctx.params["notify_command"]:
        try:
            notify(ctx.params["notify_command"], folder, messages.of_error(folder, cause))
        except FutexlabError as error:
            cause += f"\nAlso, {error}"
    raise FutexlabError(cause)


def _run(ctx: click.Context, folder: NightlyFolder) -> int:
    orders, at, for_ci = _orders(ctx), ctx.params["due_at"], _junit.current()
    if at is None:
        # A typing error is not worth a night in the history. On a schedule, it is what happened.
        check_request(ctx.params, load_catalogue(ctx.params["extension"]))
    with folder.locked() as lock:
        state, status, night = folder.load(), Status.GOOD, None
        recover(folder, state, orders)
        now = datetime.now(UTC)
        if at is None or due.is_due(state, at, now):
            for_ci.begin()
            missed = due.missed(state, at, now) if at is not None else 0
            notes = [f"Nights missed before this one: {missed}."] if missed else []
            night = run_night(folder, state, orders, lock, notes)
            message, status = messages.of_night(folder, state, night), night.status
            for_ci.summary = f"{message.subject}\n{message.body}"
            click.echo(for_ci.summary, nl=False)
        if not deliver(folder, state, orders.notify):
            status = Status.FAILURE
            for_ci.summary = f"A notification could not be sent.\n{for_ci.summary}"
        # After the notification, which nothing that goes wrong here may hold up.
        for_ci.add(lambda: junit.of_night(folder, state, night) if night else ())
        return EXIT[status]
