"""Reading a form's inputs, and holding a text that is longer than one of them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from bot.slack.api import Json
from bot.slack.blocks import entry, plain
from bot.slack.splitting import split_plain
from store.places import THREAD, is_email, is_url

Values = dict[str, Any]
"""What each input holds, by its block's id: text, a list of ids, or None."""

LONGEST_INPUT = 3000

_ID = re.compile(r"<?[@#]?(?:!subteam\^)?([UWSCG][A-Z0-9]{6,20})\|?>?")
_FILLED_TO = 2500  # which leaves room to add to each box
_MOST_BOXES = 60
_VIEW_BYTES = 200_000


def values_in(view: Json) -> Values:
    values: Values = {}
    for block_id, elements in view.get("state", {}).get("values", {}).items():
        for state in elements.values():  # each block has one
            value = next((held for key, held in state.items() if key == "value" or key.startswith("selected_")), None)
            if isinstance(value, list):
                value = [each["value"] if isinstance(each, dict) else each for each in value]
            values[block_id] = value["value"] if isinstance(value, dict) else value
    return values


def errors(view: Json, message: str, block_id: str | None = None) -> Json:
    """Keeps the form open, with the message under an input: by default the first."""
    inputs = [block["block_id"] for block in view["blocks"] if block["type"] == "input"]
    block_id = block_id if block_id in inputs else inputs[0]
    return {"response_action": "errors", "errors": {block_id: message.replace("`", "")[:1000]}}


def picked(references: Iterable[str], first_letters: str) -> list[str]:
    """A picker can show only what has an ID of its own sort."""
    return [found[1] for found in map(_ID.fullmatch, references) if found and found[1][0] in first_letters]


def unpicked(references: Iterable[str], first_letters: str) -> list[str]:
    """What was typed by name, or is of the wrong sort, and must be picked again."""
    return [each for each in references if not picked([each], first_letters) and not is_written_out(each)]


def is_written_out(place: str) -> bool:
    return place == THREAD or is_url(place) or is_email(place)


def text_input(value: str | None, placeholder: str | None = None, **options: Any) -> Json:
    element = {"type": "plain_text_input", **options} | ({"initial_value": value[:LONGEST_INPUT]} if value else {})
    return element | ({"placeholder": plain(placeholder, 150)} if placeholder else {})


class LongText:
    """A text over as many boxes as it needs. Slack may trim a box, so what lay between the boxes is kept here."""

    def __init__(self, key: str, original: str) -> None:
        self._key = key
        self._pieces = [original] if len(original) <= _FILLED_TO else split_plain(original, _FILLED_TO)
        self.fits = len(self._pieces) <= _MOST_BOXES and len(original.encode(errors="replace")) < _VIEW_BYTES // 2

    def inputs(self, label: str, values: Mapping[str, Any], hint: str | None = None, spare: bool = False) -> list[Json]:
        return [
            entry(
                key,
                f"{label}, continued" if index else label,
                text_input(values.get(key, piece), multiline=True),
                None if index else hint,
                optional=index > 0,
            )
            for index, (key, piece) in enumerate(self._boxes(spare or len(self._pieces) > 1))
        ]

    def joined(self, values: Mapping[str, Any]) -> str:
        parts = []
        boxes = self._boxes(spare=True)
        for index, (key, piece) in enumerate(boxes):
            typed = values.get(key, piece) or ""
            if typed.strip() == piece.strip():
                parts.append(piece)
            elif index == len(boxes) - 1:
                parts.append("\n" + typed)
            else:
                parts.append(typed.rstrip() + piece[len(piece.rstrip()) :])
        return "".join(parts)

    def _boxes(self, spare: bool) -> list[tuple[str, str]]:
        pieces = [*self._pieces, ""] if spare else self._pieces
        return [(f"{self._key}_{index + 1}" if index else self._key, piece) for index, piece in enumerate(pieces)]
