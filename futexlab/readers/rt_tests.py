"""What the programs of rt-tests have in common, in their text and in their JSON."""

from __future__ import annotations

import re
from collections.abc import Mapping

from futexlab.model.distribution import Distribution
from futexlab.model.reading import ReadError
from futexlab.model.series import Observed, SeriesKey

MOST_SAMPLES = 10**15
# No working system's best wake-up takes this many microseconds, or fewer nanoseconds.
DOUBTFUL_MINIMUM = 500


def latency_key(tool: str) -> SeriesKey:
    return SeriesKey(tool, "", "", "latency")


def from_extremes(n: int, least: float, mean: float | None, most: float) -> Observed:
    """A thread without samples prints placeholders, which are dropped here."""
    if not 0 <= n < MOST_SAMPLES:
        raise ReadError(f"{n} cannot be a number of samples")
    if n and least > most:
        raise ReadError(f"a thread's minimum, {least:g}, is above its maximum, {most:g}")
    return Observed.between(n, least, mean, most)


def from_histogram(
    bins: Mapping[int, int],
    overflows: int,
    limit: int,
    least: float,
    mean: float | None,
    most: float,
) -> Observed:
    """``overflows`` further samples were too large for the bins, which end below ``limit``."""
    if not 0 <= overflows + sum(bins.values()) < MOST_SAMPLES or min(bins.values(), default=0) < 0:
        raise ReadError("the histogram's counts are impossible")
    binned = Distribution(list(bins), list(bins.values()))
    if binned.n and (binned.min != least or (not overflows and binned.max != most)):
        raise ReadError(
            f"the histogram is truncated or damaged: a thread's bins span {binned.min:g} to "
            f"{binned.max:g}, but it states {least:g} to {most:g} with {overflows} overflows"
        )
    if not binned.n and not overflows and most > 0:
        raise ReadError(f"the histogram is truncated: it has no bins for a maximum of {most:g}")
    if not overflows:
        return Observed.exactly(binned)
    if most < limit:
        raise ReadError(f"a thread has overflows, but its maximum of {most:g} fits the histogram")
    low = binned + Distribution([max(limit, least)], [overflows])
    high = binned + Distribution([most], [overflows])
    return Observed(low, high, mean, overflows, {0: least, 1: most})


def option(command: str, letters: str, *names: str) -> str | None:
    """An option's value on a command line, also where it ends a group, as in ``-qml100``."""
    forms = [rf"-[mnqvzBNSURMsru]*[{letters}] ?", *(rf"--{name}[= ]" for name in names)]
    found = re.search(rf"\s(?:{'|'.join(forms)})(\d{{1,15}}[smhdSMHD]?)(?=\s|$)", command)
    return found[1] if found else None


def whole_option(command: str, letters: str, *names: str) -> int | None:
    value = option(command, letters, *names)
    return int(value) if value and value.isdigit() else None


def too_few_loops(command: str, most_cycles: int) -> str | None:
    """Says so if no thread made the loops that were asked for, with no duration to stop it."""
    loops = whole_option(command, "l", "loops")
    if loops and most_cycles < loops and not option(command, "D", "duration"):
        return f"it made {most_cycles:,} of {loops:,} loops"
    return None
