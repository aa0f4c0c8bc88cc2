"""The inputs that forms are made of, each preset to what it holds."""

from collections.abc import Mapping, Sequence

from bot.slack.api import Json
from bot.slack.blocks import option, plain


def choice(labels: Mapping[str, str], chosen: str | None, kind: str = "static_select") -> Json:
    element = {"type": kind, "options": [option(*pair) for pair in labels.items()]}
    return element | ({"initial_option": option(chosen, labels[chosen])} if chosen and chosen in labels else {})


def choices(labels: Mapping[str, str], chosen: Sequence[str], kind: str = "multi_static_select") -> Json:
    initial = {"initial_options": [option(each, labels[each]) for each in chosen]} if chosen else {}
    return choice(labels, None, kind) | initial


def time_of_day(at: str | None) -> Json:
    return {"type": "timepicker"} | ({"initial_time": at} if at else {})


def whole_number(value: str | None) -> Json:
    return {"type": "number_input", "is_decimal_allowed": False, "min_value": "1"} | (
        {"initial_value": value} if value else {}
    )


def people(chosen: Sequence[str]) -> Json:
    element = {"type": "multi_users_select", "placeholder": plain("Choose people")}
    return element | ({"initial_users": chosen} if chosen else {})


def channel(chosen: str | None) -> Json:
    element = {"type": "conversations_select", "filter": {"include": ["public", "private"]}}
    return element | ({"initial_conversation": chosen} if chosen else {})


def places(chosen: Sequence[str]) -> Json:
    element = {
        "type": "multi_conversations_select",
        "placeholder": plain("Choose channels or people"),
        "filter": {"include": ["public", "private", "im"], "exclude_bot_users": True},
    }
    return element | ({"initial_conversations": chosen} if chosen else {})
