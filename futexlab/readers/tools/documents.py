"""JSON documents in a file that may hold several, and console output between them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from futexlab.model.reading import ReadError
from futexlab.readers.tools.log import Log

Json = dict[str, Any]

_OPENING = re.compile(r'\{\s*"')
# How C and C++ print what JSON has no number for.
_NOT_A_NUMBER = re.compile(r'(?<=":)(\s*)-?(?:nan|inf)(?=\s*[,}])', re.IGNORECASE)


def documents(
    log: Log, sign: re.Pattern[str], is_wanted: Callable[[Json], bool]
) -> Iterator[tuple[int, Json]]:
    """Takes the wanted documents, and gives each with its first line. Keys are in lower case."""
    if not sign.search(log.text):
        return
    # The replacement is as long as the original, so that places in the two texts agree.
    text = _NOT_A_NUMBER.sub(lambda found: f"{found[1]}NaN".ljust(len(found[0])), log.text)
    last_sign = max(found.start() for found in sign.finditer(text))
    decoder = json.JSONDecoder(object_pairs_hook=_lower_keys, strict=False)
    end = 0
    while end <= last_sign and (opening := _OPENING.search(text, end)):
        try:
            document, end = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            cause = f"the JSON is truncated or damaged ({error.msg})"
            raise ReadError(cause, error.lineno) from error
        except (ValueError, RecursionError) as error:
            raise ReadError(f"the JSON is damaged ({error})") from error
        if is_wanted(document):
            yield log.take_span(opening.start(), end), document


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
    if number(value) < 0 or not number(value).is_integer():
        raise ValueError(f"{value} is not a count")
    return int(number(value))


def _lower_keys(pairs: list[tuple[str, Any]]) -> Json:
    """Keys that differ only in case, as a user's counters may, keep their spelling."""
    if len({key for key, _ in pairs}) < len(pairs):
        raise ValueError("a key appears twice in one object")
    lower = {key.lower(): value for key, value in pairs}
    return lower if len(lower) == len(pairs) else dict(pairs)
