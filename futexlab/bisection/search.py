"""A bisection from start to end: the ends, git's steps, and the confirmation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from futexlab.bisection import judging, text
from futexlab.bisection.bench import Bench, UnusableError
from futexlab.bisection.history import History, Mark, short
from futexlab.bisection.judging import CLEAR, Scale, Verdict, compared
from futexlab.bisection.result import Answer, Between, Result, Step
from futexlab.comparison.statistics import Outcome
from futexlab.comparison.verdicts import Settings
from futexlab.errors import FutexlabError
from futexlab.model.series import Series
from futexlab.support.progress import say
from futexlab.support.terminal import printable

# Git would go on to their neighbours, each as costly and as likely to stay open.
_MOST_OPEN_IN_A_ROW = 3
_MARKS: dict[Verdict, Mark] = {Verdict.GOOD: "good", Verdict.BAD: "bad"}


@dataclass(frozen=True)
class Rules:
    looks: int
    """How often a comparison is judged at most, each time with twice the repetitions."""
    settings: Settings = field(default_factory=Settings)
    statistic: str | None = None
    skipped: Sequence[str] = ()


class Search:
    _scale: Scale
    _ends_look = 0

    def __init__(self, history: History, bench: Bench, rules: Rules) -> None:
        self._history, self._bench, self._rules = history, bench, rules
        self._good, self._bad = history.good, history.bad
        # Two comparisons a step, and room for the steps that skips add.
        self._shares = 2 * (len(history.commits).bit_length() + 2)

    def run(self) -> Result:
        self._bench.survey()
        result = self._judge_ends()
        if result.change.verdict in judging.DIFFERENT:
            say(printable(text.ends_line(result)))
            self._scale = Scale(result.statistic, result.change)
            self._bisect(result)
        history, tried = self._history, [step.commit for step in result.steps]
        place = {commit: number for number, commit in enumerate(history.commits)}
        result.order = [self._good, *sorted(tried, key=lambda c: place.get(c, -1)), self._bad]
        bases = [each.base for each in result.confirmation]
        result.subjects = history.subjects([*result.order, *result.candidates, *bases])
        return result

    def _end(self, commit: str, look: int) -> Series:
        try:
            return self._bench.series(commit, max(look, self._ends_look))
        except UnusableError as error:
            raise FutexlabError(f"the end {short(commit)} cannot be measured: {error}") from error

    def _judge_ends(self) -> Result:
        settings = self._rules.settings
        for look in range(self._rules.looks):
            self._ends_look = look
            ends = compared(self._end(self._good, look), self._end(self._bad, look), settings, look)
            changes = judging.of_interest(ends, self._rules.statistic)
            if judging.is_settled(changes):
                break
        statistic = judging.to_follow(changes) or next(iter(changes))
        answer = Answer.SAME if changes[statistic].verdict is Outcome.SAME else Answer.INCONCLUSIVE
        known = self._bench.key, self._bench.manifest, settings, self._good, self._bad
        return Result(*known, ends, statistic, answer)

    def _bisect(self, result: Result) -> None:
        history, steps = self._history, result.steps
        history.start(self._rules.skipped)
        while commit := history.next():
            left, subject = len(history.candidates()), history.subjects([commit])[commit]
            say(
                printable(f"Step {len(steps) + 1}, among {left} commits: {short(commit)} {subject}")
            )
            steps.append(step := self._step(commit))
            say(printable(f"{short(commit)} is {text.step_line(step)}"))
            if step.verdict is Verdict.BAD and history.is_fork(commit):
                result.answer = Answer.BEFORE_FORK
                return
            history.mark(_MARKS.get(step.verdict, "skip"), commit)
            latest = [each.verdict for each in steps if each.gap][-_MOST_OPEN_IN_A_ROW:]
            if latest.count(Verdict.INCONCLUSIVE) == _MOST_OPEN_IN_A_ROW:
                result.notes.append(f"It stopped after {len(latest)} inconclusive steps in a row.")
                break
        result.candidates = history.candidates()
        self._confirm(result)

    def _step(self, commit: str) -> Step:
        if why := self._bench.why_skipped(commit):
            return Step(commit, Verdict.SKIPPED, why=why)
        for look in range(self._rules.looks):
            try:
                series = self._bench.series(commit, look)
            except UnusableError as error:
                self._bench.note_skipped(commit, str(error))
                return Step(commit, Verdict.SKIPPED, why=str(error))
            from_good = self._gap(self._end(self._good, look), series, look, self._shares)
            to_bad = self._gap(series, self._end(self._bad, look), look, self._shares)
            verdict = judging.verdict_of(from_good, to_bad)
            if verdict is not Verdict.INCONCLUSIVE:
                break
        return Step(commit, verdict, from_good)

    def _gap(self, base: Series, new: Series, look: int, shares: int) -> judging.Gap:
        return self._scale.gap(compared(base, new, self._rules.settings, look, shares))

    def _confirm(self, result: Result) -> None:
        """With fresh repetitions: those that led here were chosen for looking like a step."""
        commit, is_one = result.candidates[-1], len(result.candidates) == 1
        bases = self._history.parents(commit) if is_one else [self._history.last_good()]
        result.answer = Answer.UNCONFIRMED if is_one else Answer.CANDIDATES
        say(f"Comparing {short(commit)} with {' and '.join(map(short, bases))} anew.")
        for look in range(self._rules.looks):
            fresh = {each: self._fresh(each, look, result) for each in (*bases, commit)}
            usable = {each: series for each, series in fresh.items() if series}
            bases = [base for base in bases if base in usable]
            if not (bases and commit in usable):
                return
            answer = self._weigh(result, commit, bases, usable, look)
            weakest = min(result.confirmation, key=lambda each: each.gap.least).gap
            result.answer = answer if is_one else Answer.CANDIDATES
            if answer is Answer.SPREAD or weakest.least > 1 - CLEAR or weakest.most < CLEAR:
                break
        if not is_one and answer is Answer.UNCONFIRMED:
            result.notes.append("Fresh repetitions do not confirm that the change is among these.")

    def _fresh(self, commit: str, look: int, result: Result) -> Series | None:
        try:
            return self._bench.series(commit, look, fresh=True)
        except UnusableError as error:
            gist = str(error).partition("\n")[0]
            result.notes.append(f"{short(commit)} could not be measured anew: {gist}.")
            return None

    def _weigh(
        self, result: Result, commit: str, bases: list[str], fresh: dict[str, Series], look: int
    ) -> Answer:
        def between(base: str, new: str, shares: int) -> Between:
            sides = (fresh.get(each) or self._end(each, look) for each in (base, new))
            return Between(base, new, self._gap(next(sides), next(sides), look, shares))

        result.confirmation = [between(base, commit, 1) for base in bases]
        outside = [(self._good, bases[0]), (commit, self._bad)]
        others = [between(base, new, len(outside)) for base, new in outside if base != new]
        result.elsewhere = [each for each in others if each.gap.is_notable]
        gaps = [each.gap for each in result.confirmation]
        if not all(gap.least > 0 for gap in gaps):
            return Answer.UNCONFIRMED
        if any(each.gap.share > 0 for each in result.elsewhere):
            return Answer.SPREAD
        return Answer.FOUND if all(gap.share > CLEAR for gap in gaps) else Answer.UNCONFIRMED
