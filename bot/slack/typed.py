"""Recovers what a person typed from what Slack sends."""

import re

TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_TOKEN_OR_ENTITY = re.compile(rf"{TOKEN.pattern}|&(amp|lt|gt);")
_LABELLED = re.compile(r"<([@#!][^<>|]{1,50})\|([^<>]{1,100})>")
_TAG = re.compile(r"\{[{%].*?(?:[}%]\}|\Z)", re.DOTALL)
_ENTITY = re.compile("&(amp|lt|gt);")
_CHARACTERS = {"amp": "&", "lt": "<", "gt": ">"}
_STRAIGHT = str.maketrans("“”„«»‘’\u00a0\u202f", '"""""\'\'  ', "\u200b\ufeff")


def decoded(text: str, *, link_targets: bool = False) -> str:
    """Links go back to how they were typed; one with a label of its own, to Markdown or its target. Mentions stay."""

    def decode(found: re.Match[str]) -> str:
        if found[3]:
            return _CHARACTERS[found[3]]
        target, label = _unescaped(found[1]), _unescaped(found[2] or "")
        if ":" not in target:
            return _unescaped(found[0])
        # Slack links anything that looks like an address, such as payload.name, and keeps it as the label.
        if not label or label in (target, target.partition(":")[2].removeprefix("//")):
            return label or target.removeprefix("mailto:")
        return target if link_targets else f"[{label}]({target})"

    return _TOKEN_OR_ENTITY.sub(decode, text)


def with_names(text: str) -> str:
    """For showing decoded text: a mention that carries its name becomes that name."""
    return _LABELLED.sub(lambda found: ("#" if found[1][0] == "#" else "@") + found[2].removeprefix("@"), text)


def names_in(text: str) -> dict[str, str]:
    """What each mention that carries its name is called, by the same mention without it."""
    return {f"<{found[1]}>": with_names(found[0]) for found in _LABELLED.finditer(text)}


def without_labels(text: str) -> str:
    return _LABELLED.sub(r"<\1>", text).replace("|>", ">")


def straightened(text: str) -> str:
    """Undo what keyboards do to quotes and spaces. Only for options, never for prose."""
    return text.translate(_STRAIGHT)


def straightened_tags(template: str) -> str:
    """A tag that has straight quotes of its own means its curly ones."""
    return _TAG.sub(lambda tag: tag[0] if "'" in tag[0] or '"' in tag[0] else straightened(tag[0]), template)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: _CHARACTERS[entity[1]], text)
