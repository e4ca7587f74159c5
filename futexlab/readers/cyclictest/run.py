"""What a log holds of one run, and the readings that follow from it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from futexlab.model.reading import CUT_SHORT, Form, Hints, ReadError, Reading
from futexlab.model.series import Observed
from futexlab.readers import rt_tests
from futexlab.readers.cyclictest import unit
from futexlab.readers.cyclictest.histogram import Histogram
from futexlab.readers.cyclictest.samples import Samples
from futexlab.readers.cyclictest.status import Status


@dataclass
class Run:
    preface: unit.Preface = field(default_factory=unit.Preface)
    statuses: dict[int, Status] = field(default_factory=dict)
    is_live: bool = False
    """Whether the status lines were redrawn as the run went on."""
    cut: dict[int, int] = field(default_factory=dict)
    """For each thread whose latest status breaks off, that line's number."""
    pids: dict[int, int] = field(default_factory=dict)
    """Each thread's ID, which a status that breaks off may show too."""
    stray: int | None = None
    """A line with the rest of some status, unless every thread has had a status since."""
    since_stray: set[int] = field(default_factory=set)
    samples: dict[int, Samples] = field(default_factory=dict)
    damaged_rows: int = 0
    last_damage: ReadError | None = None
    histogram: Histogram | None = None
    smis: int = 0
    stops: list[str] = field(default_factory=list)

    @property
    def has_data(self) -> bool:
        return bool(self.statuses or self.samples or self.histogram or self.cut or self.stray)

    def untangled(self) -> list[Run]:
        """Rows, status lines and a histogram that cannot be of the same samples are not."""
        self._check_damage()
        if self.histogram and self.statuses and not self.is_live:
            binned, stated = (
                {thread: (o.n, o.quantile(1)) for thread, o in threads.items()}
                for threads in (self.histogram.threads(), self._by_status())
            )
            if binned != stated:
                rest = Run(histogram=self.histogram, stops=self.stops)
                return [*replace(self, histogram=None, stops=[]).untangled(), rest]
        closing = self._closing()
        if all(s.could_be(closing[t]) for t, s in self.samples.items() if t in closing):
            return [self]
        rest = replace(self, preface=unit.Preface(), samples={})
        return [Run(self.preface, samples=self.samples), rest]

    def readings(self, name: str, hints: Hints) -> list[Reading]:
        threads, notes = self._observe()
        shown = next((status.unit for status in self.statuses.values() if status.unit), None)
        minima = [
            o.known().min if o.quantile(0) is None else o.quantile(0) for o in threads.values()
        ]
        least = min((value for value in minima if value is not None), default=0)
        settled = unit.settle(shown, self.preface, hints, least)
        stops = list(self.stops)
        if len(commands := self.preface.whole) == 1:
            stop = rt_tests.too_few_loops(commands[0].text, max(t.n for t in threads.values()))
            stops += [stop] if stop else []
        notes += [f"{CUT_SHORT}: {why}" for why in stops]
        key = rt_tests.latency_key(next((s.tool for s in self.statuses.values()), "cyclictest"))
        template = Reading(key, settled, threads[min(threads)], name, None, tuple(notes), 1)
        return [
            replace(template, observed=o, thread=str(t), form=self._form, cycles=self._cycles(t))
            for t, o in sorted(threads.items())
        ]

    @property
    def _form(self) -> Form:
        if self.histogram:
            return Form.HISTOGRAM
        return Form.RUNNING if self.is_live or self.samples else Form.TEXT

    def _cycles(self, thread: int) -> range | None:
        samples = self.samples.get(thread)
        return range(samples.first_cycle, samples.last_cycle + 1) if samples else None

    def _by_status(self) -> dict[int, Observed]:
        return {
            thread: rt_tests.from_extremes(s.n, s.least, s.mean, s.most)
            for thread, s in self.statuses.items()
        }

    def _closing(self) -> dict[int, Observed]:
        return self.histogram.threads() if self.histogram else self._by_status()

    def _check_damage(self) -> None:
        """Damage is harmless only where other lines account for what it hid."""
        if self.histogram and self.is_live:
            return
        if self.cut and not (self.is_live and self.cut.keys() <= self.statuses.keys()):
            raise ReadError("the status line is truncated or damaged", min(self.cut.values()))
        if self.stray:
            raise ReadError("the status line is truncated or damaged", self.stray)
        if self.last_damage:
            closing = {thread: observed.n for thread, observed in self._closing().items()}
            gaps = (max(s.cycles, closing.get(t, 0)) - s.rows for t, s in self.samples.items())
            if sum(gaps) < self.damaged_rows:
                raise self.last_damage

    def _observe(self) -> tuple[dict[int, Observed], list[str]]:
        """Each thread's best account: every sample, else the histogram, else the last status."""
        threads = self._closing()
        notes = self.histogram.notes() if self.histogram else []
        if self.cut and not self.histogram:
            notes.append(f"{CUT_SHORT}: these figures are from the last whole status lines")
        for thread, samples in self.samples.items():
            observed, remark = samples.observe(threads.get(thread))
            if not (remark and self.histogram and thread in threads):
                threads[thread] = observed
                notes += [remark.format(thread)] if remark else []
        if absent := max(threads) + 1 - len(threads):
            notes.append(f"{absent:,} of the threads up to {max(threads)} are missing from the log")
        # An SMI stops every CPU, and each thread counts it.
        counts = [s.smis for s in self.statuses.values()] + [s.smis for s in self.samples.values()]
        if smis := max([self.smis, *counts]):
            notes.append(f"a thread counted {smis:,} system management interrupt(s)")
        return threads, notes


class Runs:
    """The runs of a log so far."""

    def __init__(self) -> None:
        self.last = Run()
        self.all = [self.last]

    def begin(self) -> None:
        for samples in self.last.samples.values():
            samples.tally()
        self.last = Run()
        self.all.append(self.last)

    def begin_if(self, condition: object) -> None:
        if condition:
            self.begin()
