"""Reads a JUnit file as a CI server would, and holds it to what their schema demands."""

from xml.etree import ElementTree

GREEN = '<testsuites><testsuite name="old"><testcase name="old"/></testsuite></testsuites>'
RED = {"failure", "error"}
_ATTRIBUTES = {
    "testsuites": {"name", "tests", "failures", "errors"},
    "testsuite": {"name", "tests", "failures", "errors", "skipped"},
    "testcase": {"name", "classname"},
    "system-out": set(),
    **{tag: {"message"} for tag in ("failure", "error", "skipped")},
}


class Junit:
    """``results`` and ``texts`` are by "classname/name". ``status`` is the command's."""

    def __init__(self, path, status):
        root = ElementTree.parse(path).getroot()
        for element in root.iter():
            assert element.attrib.keys() - {"time"} == _ATTRIBUTES[element.tag]
        for parent in (root, *root):
            counts = [len(parent.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")]
            assert counts == [int(parent.get(name)) for name in ("tests", "failures", "errors")]
        self.results, self.texts = {}, {}
        for case in root.iterfind("testsuite/testcase"):
            name, inner = f"{case.get('classname')}/{case.get('name')}", case.find("*")
            assert name not in self.results and len(case) <= 1
            tag = "system-out" if inner is None else inner.tag
            self.results[name] = tag.replace("system-out", "passed")
            self.texts[name] = "" if inner is None else inner.text
        (self._outcome,) = (name for name in self.results if name.startswith("futexlab."))
        assert bool(self.red) == bool(status) == (self.outcome in RED), self.results

    @property
    def outcome(self):
        return self.results[self._outcome]

    @property
    def said(self):
        return self.texts[self._outcome]

    @property
    def red(self):
        return {name for name, result in self.results.items() if result in RED}
