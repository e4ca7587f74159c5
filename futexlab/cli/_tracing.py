"""The options of the commands that LTTng can record."""

from __future__ import annotations

import click

from futexlab.run.tracing import DEFAULT_BUFFER_KIB, LEAST_BUFFER_KIB, MOST_BUFFER_KIB

trace = click.option(
    "--trace", is_flag=True, help="Record the jobs with LTTng, for `futexlab trace`."
)
trace_buffer = click.option(
    "--trace-buffer",
    type=click.IntRange(LEAST_BUFFER_KIB, MOST_BUFFER_KIB),
    metavar="KIB",
    help=f"Trace with this much room for each CPU's events.  [default: {DEFAULT_BUFFER_KIB}]",
)


def buffer_kib(wanted: bool, given: int | None) -> int | None:
    return given or (DEFAULT_BUFFER_KIB if wanted else None)
