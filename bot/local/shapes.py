"""Small rules that check the shape of JSON, and say where it is wrong."""

import re
from collections.abc import Callable, Mapping
from typing import Any

Rule = Callable[[Any, str], None]


class Misshapen(Exception):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path}: {problem}")


def string(most: int, least: int = 1) -> Rule:
    def check(value: Any, path: str) -> None:
        if not isinstance(value, str):
            raise Misshapen(path, "must be a string")
        if not least <= len(value) <= most:
            raise Misshapen(path, f"must have {least} to {most} characters, not {len(value)}")

    return check


def matching(pattern: str, meaning: str) -> Rule:
    def check(value: Any, path: str) -> None:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise Misshapen(path, f"must be {meaning}")

    return check


def integer(least: int, most: int) -> Rule:
    def check(value: Any, path: str) -> None:
        if type(value) is not int or not least <= value <= most:
            raise Misshapen(path, f"must be a whole number from {least} to {most}")

    return check


def boolean(value: Any, path: str) -> None:
    if not isinstance(value, bool):
        raise Misshapen(path, "must be true or false")


def one_of(*choices: str) -> Rule:
    def check(value: Any, path: str) -> None:
        if value not in choices:
            raise Misshapen(path, f"must be {' or '.join(choices)}")

    return check


def array(item: Rule, most: int, least: int = 1) -> Rule:
    def check(value: Any, path: str) -> None:
        if not isinstance(value, list):
            raise Misshapen(path, "must be an array")
        if not least <= len(value) <= most:
            raise Misshapen(path, f"must have {least} to {most} items, not {len(value)}")
        for index, entry in enumerate(value):
            item(entry, f"{path}/{index}")

    return check


def record(required: Mapping[str, Rule], **optional: Rule) -> Rule:
    """An object with these keys and no others."""
    rules = {**required, **optional}

    def check(value: Any, path: str) -> None:
        if not isinstance(value, dict):
            raise Misshapen(path, "must be an object")
        for key in required:
            if key not in value:
                raise Misshapen(path, f"lacks {key}")
        for key, entry in value.items():
            if key not in rules:
                raise Misshapen(path, f"cannot have {key}")
            rules[key](entry, f"{path}/{key}")

    return check


def having(**rules: Rule) -> Rule:
    """An object that may lack any of these keys, and may have others."""

    def check(value: Any, path: str) -> None:
        if not isinstance(value, dict):
            raise Misshapen(path, "must be an object")
        for key, rule in rules.items():
            if key in value:
                rule(value[key], f"{path}/{key}")

    return check


def tagged(variants: Mapping[str, Rule]) -> Rule:
    """An object whose `type` picks the rule for the rest of it."""

    def check(value: Any, path: str) -> None:
        if not isinstance(value, dict):
            raise Misshapen(path, "must be an object")
        kind = value.get("type")
        if not isinstance(kind, str) or kind not in variants:
            raise Misshapen(path, f"type {kind!r} is not allowed here")
        variants[kind]({key: entry for key, entry in value.items() if key != "type"}, path)

    return check


def every(*rules: Rule) -> Rule:
    def check(value: Any, path: str) -> None:
        for rule in rules:
            rule(value, path)

    return check
