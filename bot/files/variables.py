"""`${VARIABLE}` in front matter. It is filled in once the YAML is read, so a value can hold anything."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from bot.files.paths import flat

# Before a brace, two dollar signs stand for one.
_DOLLARS = re.compile(r"(?<!\$)(\$++)\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?")


def names_in(value: Any) -> list[str]:
    """With "" for a `${` that no name and brace follow."""
    if isinstance(value, str):
        return [name for dollars, name in _DOLLARS.findall(value) if len(dollars) % 2]
    inner = flat(value).values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    return [name for each in inner if each for name in names_in(each)]


def filled(value: Any, environment: Mapping[str, str]) -> Any:
    def fill(found: re.Match[str]) -> str:
        pairs, odd = divmod(len(found[1]), 2)
        return "$" * pairs + (environment[found[2]] if odd else found[0].lstrip("$"))

    return _each_text(value, lambda text: _DOLLARS.sub(fill, text))


def escaped(value: Any) -> Any:
    """So that filling it in gives it back as it is."""
    return _each_text(value, lambda text: _DOLLARS.sub(lambda found: found[1] + found[0], text))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
