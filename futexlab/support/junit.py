"""JUnit XML, in the form that Jenkins and GitLab read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from xml.etree.ElementTree import Element, SubElement, indent, tostring

# XML 1.0 cannot hold the first kind at all. Both servers take the second for a file to attach.
_NOT_TEXT = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]|(?<=\[\[ATTACHMENT)\|"
)
_LONGEST_MESSAGE = 300
_LONGEST_TEXT = 50_000


class Result(StrEnum):
    """From the best to the worst. All but the first are names of elements."""

    PASSED = "passed"
    SKIPPED = "skipped"
    FAILURE = "failure"
    """It ran, and the answer is bad."""
    ERROR = "error"
    """It gave no answer."""


@dataclass(frozen=True)
class Case:
    """Servers follow a case from run to run by its three names, so these hold no time or figure."""

    suite: str
    group: str
    name: str
    result: Result = Result.PASSED
    text: str = ""
    """Its first line is the message."""
    seconds: float | None = None


def as_xml(title: str, cases: Iterable[Case]) -> bytes:
    merged = _merged(cases)
    root = Element("testsuites", name=title)
    _count(root, merged)
    for name in dict.fromkeys(case.suite for case in merged):
        own = [case for case in merged if case.suite == name]
        suite = SubElement(root, "testsuite", name=_text(name))
        _count(suite, own)
        suite.set("skipped", str(sum(case.result is Result.SKIPPED for case in own)))
        suite.extend([_element(case) for case in own])
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _merged(cases: Iterable[Case]) -> list[Case]:
    """Of cases with one name, GitLab shows only the first, even if another has failed."""
    found: dict[tuple[str, str, str], Case] = {}
    for case in cases:
        first = found.setdefault(key := (case.suite, case.group, case.name), case)
        if first != case:
            better, worse = sorted((case, first), key=lambda c: list(Result).index(c.result))
            found[key] = replace(worse, text=f"{worse.text}\n{better.text}".strip())
    return list(found.values())


def _count(element: Element, cases: Sequence[Case]) -> None:
    results = Counter(case.result for case in cases)
    element.set("tests", str(len(cases)))
    element.set("failures", str(results[Result.FAILURE]))
    element.set("errors", str(results[Result.ERROR]))


def _element(case: Case) -> Element:
    # GitLab shows no suite's name, and Jenkins makes a level of what precedes the last dot.
    classname = f"{case.suite}.{case.group.replace('.', '_')}"
    element = Element("testcase", classname=_text(classname), name=_text(case.name))
    if case.seconds is not None:
        element.set("time", f"{case.seconds:.3f}")
    text = _text(_shortened(case.text))
    if case.result is not Result.PASSED:
        message = text.partition("\n")[0][:_LONGEST_MESSAGE]
        SubElement(element, case.result.value, message=message).text = text
    elif text:
        SubElement(element, "system-out").text = text
    return element


def _shortened(text: str) -> str:
    """A server refuses a large file whole."""
    half, excess = _LONGEST_TEXT // 2, len(text) - _LONGEST_TEXT
    return f"{text[:half]}\n[{excess} characters left out]\n{text[-half:]}" if excess > 0 else text


def _text(text: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        code = ord(found[0])
        return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"

    return _NOT_TEXT.sub(escaped, re.sub(r"\r+\n", "\n", text))
