"""Block Kit's grammar and limits, for the blocks and elements that the page can draw."""

from collections.abc import Iterable
from typing import Any

from bot.local.controls import elements_of, options_of
from bot.local.errors import Json
from bot.local.shapes import Misshapen, Rule, array, boolean, every, integer, matching, one_of, record, string, tagged

ID = string(255)
URL = every(string(3000), matching(r"[a-zA-Z][\w+.-]*:\S+", "a URL"))
STYLE = one_of("primary", "danger")
USER_ID = matching(r"[UW][A-Z0-9]+", "a user id")
CONVERSATION_ID = matching(r"[CGDUW][A-Z0-9]+", "a conversation id")
NUMBER = matching(r"-?\d+(\.\d+)?", "a number in a string")


def plain_text(most: int) -> Rule:
    return tagged({"plain_text": record({"text": string(most)}, emoji=boolean)})


def any_text(most: int) -> Rule:
    text = {"text": string(most)}
    return tagged({"plain_text": record(text, emoji=boolean), "mrkdwn": record(text, verbatim=boolean)})


def _distinct(values: Iterable[str | None], name: str, path: str) -> None:
    seen = set()
    for value in values:
        if value is not None and value in seen:
            raise Misshapen(path, f"{name} {value!r} is used twice")
        seen.add(value)


def _consistent_options(element: Json, path: str) -> None:
    if ("options" in element) == ("option_groups" in element):
        raise Misshapen(path, "needs either options or option_groups")
    options = options_of(element)
    _distinct((option["value"] for option in options), "option value", path)
    initial = [element["initial_option"]] if "initial_option" in element else element.get("initial_options", [])
    for option in initial:
        if option not in options:
            raise Misshapen(path, f"initial option {option['value']!r} is not exactly one of the options")


def _initial_value_fits(element: Json, path: str) -> None:
    if len(element.get("initial_value", "")) > element.get("max_length", 3000):
        raise Misshapen(path, "initial_value is longer than max_length")


CONFIRM = record(
    {"title": plain_text(100), "text": any_text(300), "confirm": plain_text(30), "deny": plain_text(30)}, style=STYLE
)
MENU_OPTION = record({"text": plain_text(75), "value": string(75)}, description=plain_text(75))
TICK_OPTION = record({"text": any_text(75), "value": string(75)}, description=any_text(75))
OVERFLOW_OPTION = record({"text": plain_text(75), "value": string(75)}, description=plain_text(75), url=URL)
OPTION_GROUPS = array(record({"label": plain_text(75), "options": array(MENU_OPTION, 100)}), 100)
CONVERSATION_FILTER = record(
    {},
    include=array(one_of("im", "mpim", "private", "public"), 4),
    exclude_external_shared_channels=boolean,
    exclude_bot_users=boolean,
)
DISPATCH = record({}, trigger_actions_on=array(one_of("on_enter_pressed", "on_character_entered"), 2))


def _picker(**own: Rule) -> Rule:
    return record({}, action_id=ID, confirm=CONFIRM, focus_on_load=boolean, **own)


def _menu(**own: Rule) -> Rule:
    return _picker(placeholder=plain_text(150), **own)


def _static_menu(**own: Rule) -> Rule:
    return every(_menu(options=array(MENU_OPTION, 100), option_groups=OPTION_GROUPS, **own), _consistent_options)


def _conversation_menu(**own: Rule) -> Rule:
    return _menu(filter=CONVERSATION_FILTER, default_to_current_conversation=boolean, **own)


def _field(required: dict[str, Rule], **own: Rule) -> Rule:
    return record(
        required,
        action_id=ID,
        placeholder=plain_text(150),
        focus_on_load=boolean,
        dispatch_action_config=DISPATCH,
        **own,
    )


def _buttons() -> dict[str, Rule]:
    return {
        "button": record(
            {"text": plain_text(75)},
            action_id=ID,
            value=string(2000),
            url=URL,
            style=STYLE,
            confirm=CONFIRM,
            accessibility_label=string(75),
        ),
        "overflow": record({"options": array(OVERFLOW_OPTION, 5)}, action_id=ID, confirm=CONFIRM),
    }


def _single_pickers() -> dict[str, Rule]:
    ticks = array(TICK_OPTION, 10)
    return {
        "static_select": _static_menu(initial_option=MENU_OPTION),
        "radio_buttons": every(_picker(options=ticks, initial_option=TICK_OPTION), _consistent_options),
        "checkboxes": every(_picker(options=ticks, initial_options=ticks), _consistent_options),
        "users_select": _menu(initial_user=USER_ID),
        "conversations_select": _conversation_menu(initial_conversation=CONVERSATION_ID, response_url_enabled=boolean),
        "datepicker": _menu(initial_date=matching(r"\d{4}-\d\d-\d\d", "YYYY-MM-DD")),
        "timepicker": _menu(initial_time=matching(r"([01]\d|2[0-3]):[0-5]\d", "HH:mm"), timezone=string(255)),
    }


def _multiple_pickers() -> dict[str, Rule]:
    most = integer(1, 10_000)
    return {
        "multi_static_select": _static_menu(initial_options=array(MENU_OPTION, 100), max_selected_items=most),
        "multi_users_select": _menu(initial_users=array(USER_ID, 100, 0), max_selected_items=most),
        "multi_conversations_select": _conversation_menu(
            initial_conversations=array(CONVERSATION_ID, 100, 0), max_selected_items=most
        ),
    }


def _fields(surface: str) -> dict[str, Rule]:
    text = _field(
        {}, initial_value=string(3000, 0), multiline=boolean, min_length=integer(0, 3000), max_length=integer(1, 3000)
    )
    number = _field({"is_decimal_allowed": boolean}, initial_value=NUMBER, min_value=NUMBER, max_value=NUMBER)
    return {
        "plain_text_input": every(text, _initial_value_fits),
        **({"number_input": number} if surface == "modal" else {}),
    }


def _has_content(section: Json, path: str) -> None:
    if "text" not in section and "fields" not in section:
        raise Misshapen(path, "needs text or fields")


def _distinct_ids(blocks: list[Json], path: str) -> None:
    _distinct((block.get("block_id") for block in blocks), "block_id", path)
    for index, block in enumerate(blocks):
        _distinct((element.get("action_id") for element in elements_of(block)), "action_id", f"{path}/{index}")
    if sum(bool(element.get("focus_on_load")) for block in blocks for element in elements_of(block)) > 1:
        raise Misshapen(path, "only one element can have focus_on_load")


def _markdown_text(value: Any, path: str) -> None:
    # Its length is checked apart, since Slack gives that a different error.
    if not isinstance(value, str) or not value.strip():
        raise Misshapen(path, "must be a string that is not blank")


def _blocks(surface: str) -> Rule:
    moment = {} if surface == "home" else {"datetimepicker": _picker(initial_date_time=integer(10**9, 10**10 - 1))}
    variants = {
        "header": record({"text": plain_text(150)}, block_id=ID),
        "divider": record({}, block_id=ID),
        "context": record({"elements": array(any_text(3000), 10)}, block_id=ID),
        "actions": record({"elements": array(tagged(_buttons() | _single_pickers() | moment), 25)}, block_id=ID),
        "section": every(
            record(
                {},
                block_id=ID,
                text=any_text(3000),
                fields=array(any_text(2000), 10),
                accessory=tagged(_buttons() | _single_pickers() | _multiple_pickers()),
                expand=boolean,
            ),
            _has_content,
        ),
        "input": record(
            {
                "label": plain_text(2000),
                "element": tagged(_single_pickers() | _multiple_pickers() | _fields(surface) | moment),
            },
            block_id=ID,
            hint=plain_text(2000),
            optional=boolean,
            dispatch_action=boolean,
        ),
    }
    if surface == "message":
        variants["markdown"] = record({"text": _markdown_text}, block_id=ID)
    return every(array(tagged(variants), 50 if surface == "message" else 100, 0), _distinct_ids)


def _can_be_submitted(modal: Json, path: str) -> None:
    if "submit" not in modal and any(block["type"] == "input" for block in modal["blocks"]):
        raise Misshapen(path, "a view with an input block needs submit")


def _view(required: dict[str, Rule], **own: Rule) -> Rule:
    return record(required, callback_id=string(255, 0), external_id=ID, private_metadata=string(3000, 0), **own)


MESSAGE_BLOCKS = _blocks("message")
HOME = tagged({"home": _view({"blocks": _blocks("home")})})
MODAL = every(
    tagged(
        {
            "modal": _view(
                {"title": plain_text(24), "blocks": _blocks("modal")},
                submit=plain_text(24),
                close=plain_text(24),
                clear_on_close=boolean,
                notify_on_close=boolean,
            )
        }
    ),
    _can_be_submitted,
)
