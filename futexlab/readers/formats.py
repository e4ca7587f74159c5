"""The package's readers, in the order in which they get a file."""

from __future__ import annotations

from futexlab.model.reading import Output, Reader, Reading
from futexlab.readers import cyclictest, perf_bench, rt_app, rt_tests_json, tables, tools


def _tables(output: Output) -> list[Reading]:
    if readings := tables.read(output.text, output.hints):
        output.text = ""
    return readings


def _rt_tests_json(output: Output) -> list[Reading]:
    readings, output.text = rt_tests_json.read(output.text)
    return readings


def _tools(output: Output) -> list[Reading]:
    readings, output.text = tools.read(output.text, output.hints, output.name)
    return readings


READERS = (
    Reader(
        f"Feather-Trace statistics; CSV with the columns {','.join(tables.SAMPLE_COLUMNS)}", _tables
    ),
    Reader("the JSON of rt-tests", _rt_tests_json),
    Reader(tools.NAMES, _tools),
    Reader(
        "cyclictest's text", lambda o: [] if o.is_streamed else cyclictest.read(o.text, o.hints)
    ),
    Reader("perf bench futex", lambda o: perf_bench.read(o.text, o.hints)),
    Reader("rt-app logs", lambda o: rt_app.read(o.text, o.hints)),
)
