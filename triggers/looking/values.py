"""JSON by value: two documents that mean the same are written the same."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from store.prose import well_formed
from triggers.looking.results import FailedCheck
from triggers.looking.texts import tidy

_TOO_DEEP = "The JSON is nested too deeply to be read."
_LONGEST_SELECTION = 30_000_000
# `indent` would switch the encoder from C to Python, so it is the separator that makes the lines.
_ENCODER = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",\n", ": "), check_circular=False)
_ESCAPE = re.compile(r'\\([\\"nrt])')


def parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_float=_number, strict=False)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno:,}, column {error.colno:,}"
        raise FailedCheck(f"The answer is not valid JSON: it is broken or cut short at {where}.") from None
    except (ValueError, ArithmeticError):
        raise FailedCheck("The JSON holds a number that is too long to be read.") from None
    except RecursionError:
        raise FailedCheck(_TOO_DEEP) from None


def written(values: Iterable[object]) -> str:
    """Keys in order, and a line for each member."""
    texts, length = [], 0
    for value in values:
        try:
            texts.append(_ENCODER.encode(value))
        except RecursionError:
            raise FailedCheck(_TOO_DEEP) from None
        length += len(texts[-1])
        if length > _LONGEST_SELECTION:
            raise FailedCheck("The JSON is too large to compare. Use `select` to watch a smaller part of it.")
    return well_formed("\n".join(texts))


def words(text: str) -> str:
    """Written JSON as it is searched: without its escapes, which are not what a person would type."""
    return tidy(_ESCAPE.sub(lambda escape: escape[1] if escape[1] in '\\"' else " ", text).split("\n"))


def _number(text: str) -> int | float:
    number = float(text)
    if not number.is_integer():
        return number
    # A float has lost the last digits of a large whole number.
    return int(number) if abs(number) < 2**53 else int(Decimal(text))
