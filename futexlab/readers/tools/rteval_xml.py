"""The ``summary.xml`` that rteval stores, which has the histograms that its report leaves out."""

from __future__ import annotations

import re
from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from futexlab.model.distribution import Distribution
from futexlab.model.reading import Form, ReadError, Reading
from futexlab.model.series import Observed
from futexlab.readers.documents import as_written_by, number, whole
from futexlab.readers.tools.figures import NOTHING, Bucket, from_buckets, from_extremes
from futexlab.readers.tools.log import Log
from futexlab.readers.tools.rteval import NO_STATISTICS, gap_reading, readings_of

SIGNS = ("<rteval",)

# Whatever precedes the root is left out, and with it any definition of entities.
_DOCUMENT = re.compile(r"<rteval\s+version=.*?(?:</rteval>|\Z)", re.DOTALL)


def read(log: Log) -> list[Reading]:
    """Each latency test in each document is one repetition."""
    readings: list[Reading] = []
    for index, found in enumerate(_DOCUMENT.finditer(log.text), 1):
        first_line = log.take_span(found.start(), found.end())
        try:
            root = ElementTree.fromstring(found[0])
        except ElementTree.ParseError as error:
            line = first_line + error.position[0] - 1
            raise ReadError("rteval's XML is truncated or damaged", line) from error
        with as_written_by("rteval", "XML"):
            mine = _from_document(root, str(index))
        if not mine:
            raise ReadError("rteval's XML holds no measurements")
        readings += [replace(reading, form=Form.HISTOGRAM) for reading in mine]
    return readings


def _from_document(root: Element, run: str) -> list[Reading]:
    readings = []
    for test in (*root.iter("cyclictest"), *root.iter("timerlat")):
        places = {
            place.attrib["id"] if place.tag == "core" else None: _observe(place)
            for place in (*test.findall("system"), *test.findall("core"))
        }
        if not places:
            raise ReadError(NO_STATISTICS)
        stops = [stop.get("reason", "aborted") for stop in test.findall("abort_report")]
        is_capped = any(capped for _, capped in places.values())
        threads = {core: observed for core, (observed, _) in places.items()}
        readings += readings_of(test.tag, threads, run, stops, is_capped)
    for samples in root.iterfind(".//hwlatdetect/samples"):
        readings.append(gap_reading([number(s.attrib["duration"]) for s in samples], run))
    return readings


def _observe(place: Element) -> tuple[Observed, bool]:
    """Also says whether the maximum lies beyond the histogram, and so is not among the samples."""
    figures = {figure.tag: figure for figure in place.iterfind("statistics/*")}
    if not (n := whole(figures["samples"].text)):
        return NOTHING, False
    least, mean, most = (_microseconds(figures[name]) for name in ("minimum", "mean", "maximum"))
    buckets = [
        Bucket(whole(b.attrib["index"]), whole(b.attrib["index"]), whole(b.attrib["value"]))
        for b in place.iterfind("histogram/bucket")
    ]
    if not buckets:
        return from_extremes(n, least, mean if n > 1 else least, most), False
    if sum(bucket.n for bucket in buckets) != n:
        raise ReadError(f"rteval's XML is damaged: a histogram does not hold its {n:,} samples")
    if most <= max(bucket.high for bucket in buckets if bucket.n):
        return from_buckets(buckets, least, mean, most), False
    kept = Distribution([bucket.low for bucket in buckets], [bucket.n for bucket in buckets])
    # How many samples were dropped is unknown, so no quantile is more than a lower bound.
    return Observed(kept, Distribution([most], [n]), mean, stated={0: least, 1: most}), True


def _microseconds(figure: Element) -> float:
    if figure.get("unit", "us") != "us":
        raise ValueError(f"its {figure.tag} is in {figure.get('unit')}")
    return number(figure.text)
