"""What Section 6.3 says of Figures 10 to 12 and 14. Each kind of call is compared with its own."""

from __future__ import annotations

from futexlab.experiments import bands, words
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed, quotient
from futexlab.experiments.picv.durations import UNHELPED, Where, all_durations
from futexlab.experiments.picv.published import VARIANTS
from futexlab.results.view import ExperimentResults

_MIN_SAMPLES = 10
_ONE_EACH, _CONSUMERS, _PRODUCERS, _UNPINNED = "1p-1c-1a", "1p-3c-2a", "3p-1c-2a", "10p-4c-2a"
_IN_BOTH_VARIANTS = ("wait", "wake", "lock-pi", "lock-pi-atomic")
_CALL_OF = {"donate": "wait", "withdraw": "wake"}


def _mean(results: ExperimentResults, where: Where) -> float:
    variant, case, function = where
    found = results.once(all_durations).get(where)
    if found and found.n < _MIN_SAMPLES:
        raise UnfitError(f"{function} under {variant} in {case} has under {_MIN_SAMPLES} samples")
    return needed(results, variant, found.mean if found else None)


def _ratio(name: str, subject: Where, base: Where, band: bands.Band) -> Quantity:
    return Quantity(name, lambda r: quotient(_mean(r, subject), _mean(r, base)), band)


def _overheads(case: str, label: str) -> list[Quantity]:
    return [
        _ratio(
            f"{function}, picv / condvar, {label}",
            ("picv", case, function),
            ("condvar", case, function),
            words.LITTLE_MORE,
        )
        for function in _IN_BOTH_VARIANTS
    ]


def _change(function: str, label: str, case: str, base: str, band: bands.Band) -> Quantity:
    return _ratio(f"{function}, {label}", ("picv", case, function), ("picv", base, function), band)


def _several_cpus(results: ExperimentResults) -> str:
    apart = sum(
        samples.n
        for variant in VARIANTS
        for function in _IN_BOTH_VARIANTS
        for samples in results.set_apart(variant, _UNPINNED, function).values()
    )
    text = f"{words.REMARK} It had 8 CPUs, and this board has {results.manifest.board.cpus}."
    if apart:
        text += f" {apart:,} samples hold another emulated CPU's turn, and are in no mean."
    return text


CLAIMS = (
    PaperClaim(
        "small",
        "Figure 10",
        "With one thread of each kind, the futex functions take only slightly longer under picv.",
        "Slightly longer, with no figure in the text",
        _overheads(_ONE_EACH, "3 threads"),
        remark=words.REMARK,
    ),
    PaperClaim(
        "fraction",
        "Figure 10 (e) and (f)",
        "Donating and withdrawing take much longer with helpers, yet are a small part of a call.",
        "Considerably longer, and a small fraction, with no figure in the text",
        [
            *(
                _change(
                    part,
                    "with / without helpers",
                    _ONE_EACH,
                    UNHELPED,
                    bands.at_least(bands.FACTOR, is_ratio=True),
                )
                for part in _CALL_OF
            ),
            *(
                _ratio(
                    f"{part} / {call}",
                    ("picv", _ONE_EACH, part),
                    ("picv", _ONE_EACH, call),
                    words.SMALL_SHARE,
                )
                for part, call in _CALL_OF.items()
            ),
        ],
        remark=f"{words.REMARK} Our two functions also queue and dequeue the waiter.",
    ),
    PaperClaim(
        "consumers",
        "Figure 11",
        "More waiting consumers do not lengthen a call.",
        "No increase from one consumer to three",
        [
            _change(
                function,
                "3 consumers / 1",
                _CONSUMERS,
                _ONE_EACH,
                bands.at_most(bands.SAME, 1, is_ratio=True),
            )
            for function in (*_CALL_OF.values(), *_CALL_OF)
        ],
        remark="The schedule differs too: with three consumers the producer keeps a lent priority "
        "after its signal, so it is not preempted there and nobody contends for the mutex.",
    ),
    PaperClaim(
        "producers",
        "Figure 12",
        "The overhead grows with the producers, which are the helpers.",
        "An increase from one producer to three, with no figure in the text",
        [
            _change(
                part,
                "3 producers / 1",
                _PRODUCERS,
                _ONE_EACH,
                bands.at_least(bands.SAME, is_ratio=True),
            )
            for part in _CALL_OF
        ],
    ),
    PaperClaim(
        "several-cpus",
        "Figure 14",
        "With 16 threads on all CPUs, the overhead is still low.",
        "Comparable and low, with no figure in the text",
        _overheads(_UNPINNED, "16 threads"),
        remark=_several_cpus,
    ),
)
