"""The interactive elements in blocks: their ids, their values and how Slack reports them."""

import json
import re
import zlib
from copy import deepcopy
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from bot.local.errors import Json, NotPossible
from bot.local.reading import escape

# For each element that holds a value: the key that presets it, and the key that reports it.
VALUE_KEYS = MappingProxyType(
    {
        "plain_text_input": ("initial_value", "value"),
        "number_input": ("initial_value", "value"),
        "static_select": ("initial_option", "selected_option"),
        "radio_buttons": ("initial_option", "selected_option"),
        "multi_static_select": ("initial_options", "selected_options"),
        "checkboxes": ("initial_options", "selected_options"),
        "users_select": ("initial_user", "selected_user"),
        "multi_users_select": ("initial_users", "selected_users"),
        "conversations_select": ("initial_conversation", "selected_conversation"),
        "multi_conversations_select": ("initial_conversations", "selected_conversations"),
        "datepicker": ("initial_date", "selected_date"),
        "timepicker": ("initial_time", "selected_time"),
        "datetimepicker": ("initial_date_time", "selected_date_time"),
    }
)
FORMATS = MappingProxyType(
    {"datepicker": r"\d{4}-\d\d-\d\d", "timepicker": r"([01]\d|2[0-3]):[0-5]\d", "datetimepicker": r"\d{1,10}"}
)
LONGEST_TEXT = 3000

Value = str | int | list[str] | None


def elements_of(block: Json) -> list[Json]:
    if block["type"] == "actions":
        return list(block["elements"])
    return [block[key] for key in ("accessory", "element") if key in block]


def options_of(element: Json) -> list[Json]:
    return [option for group in element.get("option_groups", [element]) for option in group.get("options", [])]


def with_ids(blocks: list[Json]) -> list[Json]:
    """Fill in the ids that the bot left out, as Slack does. A markdown block loses the one that it was given."""
    blocks = deepcopy(blocks)
    for index, block in enumerate(blocks):
        if "block_id" not in block or block["type"] == "markdown":
            block["block_id"] = f"{zlib.crc32(json.dumps(block).encode()):x}+{index}"
        for position, element in enumerate(elements_of(block)):
            element.setdefault("action_id", f"auto+{position}")
    return blocks


@dataclass(frozen=True)
class Control:
    block: Json
    element: Json

    @property
    def kind(self) -> str:
        return str(self.element["type"])

    @property
    def key(self) -> tuple[str, str]:
        return self.block["block_id"], self.element["action_id"]

    @property
    def holds_value(self) -> bool:
        return self.kind in VALUE_KEYS

    @property
    def is_multiple(self) -> bool:
        return self.kind == "checkboxes" or self.kind.startswith("multi_")

    @property
    def dispatches(self) -> bool:
        return self.block["type"] != "input" or bool(self.block.get("dispatch_action"))

    @property
    def labels(self) -> dict[str, str | None]:
        """What can be pressed, with the value that pressing it picks."""
        if self.kind == "overflow":
            return {option["text"]["text"]: option["value"] for option in self.element["options"]}
        return {self.element["text"]["text"]: None} if self.kind == "button" else {}

    @property
    def initial(self) -> Value:
        preset = self.element.get(VALUE_KEYS[self.kind][0])
        if self.is_multiple:
            return [entry["value"] if isinstance(entry, dict) else entry for entry in preset or []]
        value: Value = preset["value"] if isinstance(preset, dict) else preset or None
        return value

    def accept(self, value: Any) -> Value:
        """The value as this control would hold it, provided that a person could enter it."""
        if self.kind == "button":
            return None
        given = value if isinstance(value, list | tuple) else [] if value in (None, "") else [value]
        entries = [str(entry) for entry in given]
        most = self.element.get("max_selected_items", len(entries)) if self.is_multiple else 1
        if len(entries) > most:
            raise NotPossible(f"{self.key[0]} takes at most {most}, not {entries}.")
        offered = [option["value"] for option in options_of(self.element)]
        for entry in entries:
            if offered and entry not in offered:
                raise NotPossible(f"{self.key[0]} offers {offered}, not {entry!r}.")
            if self.kind in FORMATS and not re.fullmatch(FORMATS[self.kind], entry):
                raise NotPossible(f"A {self.kind} cannot hold {entry!r}.")
        if self.is_multiple:
            return entries
        if not entries:
            return None
        return int(entries[0]) if self.kind == "datetimepicker" else entries[0]

    def complaint(self, value: Value) -> str | None:
        """Why Slack's client would not let this value be submitted."""
        if value is None or value == [] or (isinstance(value, str) and not value.strip()):
            return None if self.block.get("optional") else "Please complete this required field."
        if self.kind == "number_input":
            return self._number_complaint(str(value))
        if self.kind == "plain_text_input":
            least, most = self.element.get("min_length", 0), self.element.get("max_length", LONGEST_TEXT)
            if len(str(value)) > most:
                return f"Enter at most {most} characters."
            if len(str(value)) < least:
                return f"Enter at least {least} characters."
        return None

    def _number_complaint(self, text: str) -> str | None:
        decimal = self.element["is_decimal_allowed"]
        if not re.fullmatch(r"-?\d*\.?\d+" if decimal else r"-?\d+", text):
            return "Enter a number." if decimal else "Enter a whole number."
        if float(text) < float(self.element.get("min_value", "-inf")):
            return f"Enter {self.element['min_value']} or more."
        if float(text) > float(self.element.get("max_value", "inf")):
            return f"Enter {self.element['max_value']} or less."
        return None

    def state(self, value: Value) -> Json:
        """Its entry in `state.values`."""
        reported: Any = value
        if options := {option["value"]: option for option in options_of(self.element)}:
            reported = [options[entry] for entry in value] if isinstance(value, list) else options.get(value)
        key = "selected_option" if self.kind == "overflow" else VALUE_KEYS[self.kind][1]
        return {"type": self.kind, key: reported}

    def action(self, value: Value) -> Json:
        """Its entry in the `actions` of a `block_actions` payload."""
        ids = {"block_id": self.key[0], "action_id": self.key[1]}
        if self.kind != "button":
            return ids | self.state(value)
        kept = {key: self.element[key] for key in ("type", "value", "style", "url") if key in self.element}
        return ids | kept | {"text": {"type": "plain_text", "text": escape(self.element["text"]["text"])}}


def controls_in(blocks: list[Json]) -> list[Control]:
    return [Control(block, element) for block in blocks for element in elements_of(block)]


def labels_in(blocks: list[Json]) -> list[str]:
    return [label for control in controls_in(blocks) for label in control.labels]


def state_of(blocks: list[Json], held: dict[tuple[str, str], Value]) -> Json:
    values: Json = {}
    for control in controls_in(blocks):
        if control.holds_value:
            block_id, action_id = control.key
            values.setdefault(block_id, {})[action_id] = control.state(held.get(control.key, control.initial))
    return {"values": values}
