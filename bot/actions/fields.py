"""Reads fields as people give them into a typed record, or refuses them in words."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from bot.actions.desk import Refusal

Record = TypeVar("Record", bound=BaseModel)

_AS_AN_OBJECT = {
    "channel": 'it is a trigger, as in `channel: {in: "#eng"}`. Results go where `deliver` says',
    "webhook": "it must be an object of fields, as in `webhook: {sender: github}`, or empty: {}",
}


def did_you_mean(word: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(word[:100].lower(), list(known), 1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""


def read(record: type[Record], given: Mapping[str, Any]) -> Record:
    _check_keys(record, given, "")
    try:
        return record.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        path = ".".join(part for part in fault["loc"] if isinstance(part, str) and _is_a_field(part))
        cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must").replace("tuple", "list")
        if fault["type"] == "missing":
            raise Refusal(f"`{path}` is required.", path) from None
        if fault["type"] == "model_type":
            cause = _AS_AN_OBJECT.get(path, "it must be an object of fields, which may be empty: {}")
        raise Refusal(f"`{path}`: {cause}." if path else f"{cause[0].upper()}{cause[1:]}.", path or None) from None


def _is_a_field(part: str) -> bool:
    """An error's path also names the branches of a union."""
    return part.isidentifier() and part != "bool"


def _check_keys(record: type[BaseModel], given: Mapping[str, Any], prefix: str) -> None:
    derived = getattr(record, "derived", ())
    known = {field.alias or name: field for name, field in record.model_fields.items() if name not in derived}
    for key, value in given.items():
        if key not in known:
            advice = did_you_mean(key, known) or f" The fields are: {', '.join(known)}."
            raise Refusal(f"There is no field `{prefix}{key[:100]}`.{advice}")
        if value is None:
            raise Refusal(f"`{prefix}{key}` has no value. Give it one, or leave it out.", prefix + key)
        annotation = known[key].annotation
        for inner in (annotation, *get_args(annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel) and isinstance(value, Mapping):
                items = value.items() if get_origin(annotation) is dict else [(None, value)]
                for name, item in items:
                    if isinstance(item, Mapping):
                        _check_keys(inner, item, f"{prefix}{key}.{f'{name}.' if name else ''}")
