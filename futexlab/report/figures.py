"""A figure as SVG and PDF, stamped with its board, kernel and unit."""

from __future__ import annotations

import io
import re
import textwrap
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogFormatter

from futexlab.experiments.plots import PALETTE, plain_ticks
from futexlab.model.findings import Figure
from futexlab.report.tables import Origin

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A label with dollar signs is still only a label.
    "text.usetex": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # Finding a title's place by itself doubles the time for layout.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1.4,
    "legend.fontsize": 8,
    "legend.edgecolor": "#c4c9cf",  # Without a frame its marks would pass for samples.
    "legend.handlelength": 2.6,
}
NARROW = 268
"""The width in points of a figure for a phone, where the page has 358 pixels for it."""
LETTER = 0.57
"""The mean width of a letter, as a share of the font's size."""
_MOST_DOTS = 200
"""More become a bitmap. A browser takes many seconds over tens of thousands of SVG elements."""
_STAMP_POINTS = 7
_STAMP_LINE_INCHES = 0.14
_STAMP_LETTERS_PER_INCH = 17


@dataclass(frozen=True)
class Drawing:
    svg: str
    pdf: bytes

    def write(self, stem: Path) -> None:
        Path(f"{stem}.svg").write_text(self.svg, encoding="utf-8")
        Path(f"{stem}.pdf").write_bytes(self.pdf)

    def inline(self) -> str:
        """The SVG as an element of a page, without the ids that every figure repeats."""
        element = self.svg[self.svg.index("<svg") :]
        element = re.sub(r"<metadata>.*?</metadata>", "", element, count=1, flags=re.DOTALL)
        return re.sub(r'<g id="[^"]*"', "<g", element)


def render(figure: Figure, origin: Origin, name: str) -> Drawing:
    """``name`` keeps this figure's internal ids apart from the others' on one page."""
    svg, pdf = io.StringIO(), io.BytesIO()
    with matplotlib.rc_context(STYLE | {"svg.hashsalt": name}), warnings.catch_warnings():
        # The browser finds a font for any label. Only the PDF lacks such letters.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = _compose(figure, origin)
        canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Title": figure.title})
    # XML cannot hold control characters, not even as entities.
    text = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "\N{REPLACEMENT CHARACTER}", svg.getvalue())
    return Drawing(text, pdf.getvalue())


def axes_at(canvas: Canvas, left: float, top: float, width: float, height: float) -> Axes:
    """Axes at a fixed place, in points from the upper left. The canvas then lays out nothing."""
    canvas.set_layout_engine(None)
    across, down = 72 * canvas.get_size_inches()
    return canvas.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def _compose(figure: Figure, origin: Origin) -> Canvas:
    width, height = figure.size
    stamp = textwrap.wrap(origin.line(figure.unit), int(width * _STAMP_LETTERS_PER_INCH))
    footer = _STAMP_LINE_INCHES * len(stamp) + 0.04
    share = footer / (height + footer)
    layout = ConstrainedLayoutEngine(rect=(0, share, 1, 1 - share))
    canvas = Canvas(figsize=(width, height + footer), dpi=72, layout=layout)
    FigureCanvasSVG(canvas)
    figure.draw(canvas)
    for ax in canvas.axes:
        for line in ax.get_lines():
            if line.get_linestyle() == "None" and np.size(line.get_xdata()) > _MOST_DOTS:
                line.set_rasterized(True)
        for which, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
            if isinstance(axis.get_major_formatter(), LogFormatter):
                plain_ticks(ax, which)  # The usual labels are mathtext, which is switched off.
    corner = 0.04 / width, 0.04 / (height + footer)
    canvas.text(*corner, "\n".join(stamp), size=_STAMP_POINTS, color="#555555", va="bottom")
    # Laying out is most of the work, so do it once for both formats.
    if engine := canvas.get_layout_engine():
        engine.execute(canvas)
    canvas.set_layout_engine(None)
    return canvas
