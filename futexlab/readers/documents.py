"""JSON documents in a file that may hold several, and console output between them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from futexlab.model.reading import ReadError
from futexlab.readers.rt_tests import MOST_SAMPLES

Json = dict[str, Any]

_OPENING = re.compile(r'\{\s*"')
# How C and C++ print what JSON has no number for.
_NOT_A_NUMBER = re.compile(r'(?<=":)(\s*)-?(?:nan|inf)(?=\s*[,}])', re.IGNORECASE)


def documents(
    text: str, sign: re.Pattern[str], suffix: str = ""
) -> Iterator[tuple[int, int, Json]]:
    """Each document up to the last ``sign``, after its start and end.

    Keys are in lower case, and lose ``suffix``. What is not a number is ``None``.
    """
    if not sign.search(text):
        return
    # The replacement is as long as the original, so that places in the two texts agree.
    text = _NOT_A_NUMBER.sub(lambda found: f"{found[1]}NaN".ljust(len(found[0])), text)
    last_sign = max(found.start() for found in sign.finditer(text))
    decoder = json.JSONDecoder(
        object_pairs_hook=partial(_lower_keys, suffix), parse_constant=lambda _: None, strict=False
    )
    end = 0
    while end <= last_sign and (opening := _OPENING.search(text, end)):
        try:
            document, end = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            cause = f"the JSON is truncated or damaged ({error.msg})"
            raise ReadError(cause, error.lineno) from error
        except (ValueError, RecursionError) as error:
            raise ReadError(f"the JSON is damaged ({error})") from error
        yield opening.start(), end, document


@contextmanager
def as_written_by(tool: str, kind: str = "JSON") -> Iterator[None]:
    """Turns what goes wrong in picking a document apart into a refusal."""
    try:
        yield
    except KeyError as error:
        raise ReadError(f"the {kind} of {tool} lacks {error}") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ReadError(f"the {kind} is not as {tool} writes it ({error})") from error


def number(value: Any) -> float:
    if value is None or isinstance(value, bool) or not math.fabs(float(value)) < 1e100:
        raise ValueError(f"{value} is not a measurement")
    return float(value)


def whole(value: Any) -> int:
    if not 0 <= number(value) < MOST_SAMPLES or not number(value).is_integer():
        raise ValueError(f"{value} is not a count")
    return int(number(value))


def _lower_keys(suffix: str, pairs: list[tuple[str, Any]]) -> Json:
    """Keys that differ only in case, as a user's counters may, keep their spelling."""
    pairs = [(key.removesuffix(suffix), value) for key, value in pairs]
    if len({key for key, _ in pairs}) < len(pairs):
        raise ValueError("a key appears twice in one object")
    lower = {key.lower(): value for key, value in pairs}
    return lower if len(lower) == len(pairs) else dict(pairs)
