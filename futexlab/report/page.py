"""What every report is made of: a folder of tables and figures, and one page that shows them."""

from __future__ import annotations

import base64
import functools
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jinja2
from markupsafe import Markup

from futexlab.errors import FutexlabError
from futexlab.model.findings import Download, Figure, Table
from futexlab.model.numbers import percent, readable
from futexlab.report.figures import Drawing, render
from futexlab.report.parallel import in_parallel
from futexlab.report.tables import Origin, numeric_columns, write_table
from futexlab.results.findings import DrawnFigure

_LISTING = ".files"


@dataclass(frozen=True)
class ShownTable:
    table: Table
    origin: Origin
    path: str
    """Of its files, from the page and without the suffix."""
    anchor: str


@dataclass(frozen=True)
class ShownFigure:
    figure: DrawnFigure
    svg: Markup
    path: str
    anchor: str


@dataclass
class PendingFigure:
    figure: Figure
    draw: Callable[[], Drawing]
    folder: Path
    path: str
    anchor: str

    def finish(self) -> ShownFigure:
        drawing = self.draw()
        drawing.write(self.folder / self.path)
        figure, pdf = self.figure, base64.b64encode(drawing.pdf).decode()
        drawn = DrawnFigure(figure.key, figure.title, figure.unit, figure.note, drawing.svg, pdf)
        return ShownFigure(drawn, Markup(drawing.inline()), self.path, self.anchor)


class ReportFolder:
    def __init__(self, path: Path):
        self.path = path
        self._taken: set[str] = set()
        self._pending: list[PendingFigure] = []

    def add_table(self, section: str, table: Table, origin: Origin) -> ShownTable:
        for row in table.rows:
            if len(row) != len(table.columns):
                raise ValueError(f"a row has {len(row)} cells for {len(table.columns)} columns")
        path, anchor = self._place("table", section, table.key)
        write_table(table, origin, self.path / path)
        return ShownTable(table, origin, path, anchor)

    def add_download(self, section: str, download: Download) -> str:
        """Returns its path from the page."""
        path = f"{self._place('download', section, download.key)[0]}.{download.suffix}"
        (self.path / path).write_bytes(download.data)
        return path

    def plan_figure(self, section: str, figure: Figure, origin: Origin) -> PendingFigure:
        path, anchor = self._place("figure", section, figure.key)
        draw = partial(render, figure, origin, anchor)
        self._pending.append(PendingFigure(figure, draw, self.path, path, anchor))
        return self._pending[-1]

    def add_figure(self, section: str, figure: Figure, origin: Origin) -> ShownFigure:
        return self.plan_figure(section, figure, origin).finish()

    def add_drawn(self, section: str, figure: DrawnFigure) -> ShownFigure:
        """It comes from a file, so it is shown as an image, in which no script runs."""
        path, anchor = self._place("figure", section, figure.key)
        Drawing(figure.svg, base64.b64decode(figure.pdf_base64)).write(self.path / path)
        source = f"data:image/svg+xml;base64,{base64.b64encode(figure.svg.encode()).decode()}"
        return ShownFigure(figure, Markup('<img alt="" src="{}">').format(source), path, anchor)

    @contextmanager
    def drawing(self) -> Iterator[None]:
        """Draw the planned figures on several cores while the caller finishes them."""
        with in_parallel([pending.draw for pending in self._pending]) as outcomes:
            for pending, outcome in zip(self._pending, outcomes, strict=True):
                pending.draw = outcome
            yield

    def write_page(self, template: str, **context: object) -> None:
        page = _templates().get_template(template).render(context)
        (self.path / "index.html").write_text(page, encoding="utf-8")

    def _place(self, kind: str, section: str, key: str) -> tuple[str, str]:
        section, name = slug(section), slug(key)
        number = 1
        while (anchor := f"{kind}-{section}-{name}") in self._taken:
            number += 1
            name = f"{slug(key)}-{number}"
        self._taken.add(anchor)
        (self.path / section).mkdir(exist_ok=True)
        return f"{section}/{name}", anchor


def slug(text: str) -> str:
    """``text`` made safe as a file name and as an id."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower())[:80].strip("-") or "unnamed"


@contextmanager
def report_folder(destination: Path) -> Iterator[ReportFolder]:
    """Files reach ``destination`` only once all are made. Other files there are left alone."""
    try:
        with tempfile.TemporaryDirectory(prefix="futexlab-report-") as staging:
            yield ReportFolder(Path(staging))
            _install(Path(staging), destination)
    except OSError as error:
        raise FutexlabError(f"cannot write the report to {destination}: {error}") from error


def _install(staging: Path, destination: Path) -> None:
    made = sorted(str(f.relative_to(staging)) for f in staging.rglob("*") if f.is_file())
    listing = destination / _LISTING
    earlier = listing.read_text(errors="replace").splitlines() if listing.exists() else []
    # An earlier report's table that was not made again must not pass for a current one.
    for name in set(earlier) - set(made):
        if re.fullmatch(r"[\w-]+/[\w-]+\.\w+", name):
            (destination / name).unlink(missing_ok=True)
    for name in made:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(staging / name, destination / name)
    listing.write_text("\n".join(made) + "\n")


@functools.cache
def _templates() -> jinja2.Environment:
    """Compiling a template takes longer than filling it in."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("futexlab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        readable=readable, percent=percent, numeric_columns=numeric_columns, slug=slug
    )
    return environment
