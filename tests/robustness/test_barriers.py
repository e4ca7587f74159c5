"""Every memory barrier in the driver has a comment that names its counterpart."""

import re

from futexlab.support import assets

BARRIER = re.compile(
    r"\b(smp_(?:[rw]?mb\w*|load_acquire|store_release|store_mb)|atomic\w*_(?:acquire|release))\("
)
COUNTERPART = re.compile(r"\bpairs? with\b|\bPublishes\b|\bAs above\b", re.IGNORECASE)
REACH = 6


def uncommented(text):
    lines = text.splitlines()
    return [
        number + 1
        for number, line in enumerate(lines)
        if BARRIER.search(line)
        and not line.lstrip().startswith(("*", "/*"))
        and not COUNTERPART.search(" ".join(lines[max(number - REACH, 0) : number + 1]))
    ]


def test_each_barrier_names_its_counterpart():
    sources = sorted((assets.root() / "drivers").rglob("*.[ch]"))
    assert any(BARRIER.search(path.read_text()) for path in sources)
    assert not [f"{path}:{line}" for path in sources for line in uncommented(path.read_text())]


def test_a_bare_barrier_is_noticed():
    assert uncommented("/* Needed. */\nsmp_mb();") == [2]
    assert uncommented("/* Pairs with f(). */\nsmp_mb();") == []
