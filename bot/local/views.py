"""Modals and Home tabs, with what each person has entered in them."""

import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bot.local import cast
from bot.local.controls import Control, Value, controls_in, labels_in, state_of, with_ids
from bot.local.errors import Json, NotPossible, Refusal
from bot.local.limits import check_view
from bot.local.reading import words_in

STACK_DEPTH = 3


@dataclass
class View:
    id: str
    user: str
    opened_in: str | None = None
    root_id: str | None = None
    previous_id: str | None = None
    hash: str = ""
    body: Json = field(default_factory=dict)
    blocks: list[Json] = field(default_factory=list, repr=False)
    held: dict[tuple[str, str], Value] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return str(self.body["title"]["text"]) if "title" in self.body else "Home"

    @property
    def words(self) -> str:
        return "\n".join([*words_in(self.body), *self.errors.values()])

    @property
    def buttons(self) -> list[str]:
        return labels_in(self.blocks)

    @property
    def values(self) -> dict[str, Any]:
        return {block_id: value for (block_id, _), value in self.held.items()}

    def show(self, body: Json) -> None:
        """A control whose ids are unchanged keeps its value and its error, whatever its new initial value is."""
        self.body, self.blocks, self.hash = body, with_ids(body["blocks"]), secrets.token_hex(8)
        self.held = {c.key: self._carried_over(c) for c in controls_in(self.blocks) if c.holds_value}
        self.errors = {block_id: error for block_id, error in self.errors.items() if block_id in self.values}

    def _carried_over(self, control: Control) -> Value:
        try:
            if control.key in self.held:
                return control.accept(self.held[control.key])
            if control.element.get("default_to_current_conversation") and not control.initial:
                return control.accept(self.opened_in)
        except NotPossible:
            pass  # the option that was picked is no longer offered
        return control.initial

    def complaints(self) -> dict[str, str]:
        inputs = [control for control in controls_in(self.blocks) if control.block["type"] == "input"]
        return {c.key[0]: complaint for c in inputs if (complaint := c.complaint(self.held[c.key]))}

    def describe(self) -> Json:
        return {
            "callback_id": "",
            "private_metadata": "",
            "external_id": "",
            **self.body,
            "id": self.id,
            "hash": self.hash,
            "blocks": self.blocks,
            "state": state_of(self.blocks, self.held),
            "root_view_id": self.root_id or self.id,
            "previous_view_id": self.previous_id,
            "team_id": cast.TEAM,
            "app_id": cast.APP,
        }


def _new_id() -> str:
    return "V" + secrets.token_hex(5).upper()


class Views:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self.stacks: defaultdict[str, list[View]] = defaultdict(list)
        self.homes: dict[str, View] = {}

    def top(self, user: str) -> View | None:
        return self.stacks[user][-1] if self.stacks[user] else None

    def find(self, view_id: str | None, external_id: str | None = None) -> View | None:
        for view in [*self.homes.values(), *(view for stack in self.stacks.values() for view in stack)]:
            if view.id == view_id or (external_id and view.body.get("external_id") == external_id):
                return view
        return None

    def open(self, user: str, body: Json, channel: str | None) -> View:
        view = self._show(View(_new_id(), user, channel), body, "modal")
        self.stacks[user] = [view]
        return view

    def push(self, user: str, body: Json) -> View:
        stack = self.stacks[user]
        if not stack:
            raise Refusal("not_found", "there is no open modal to push onto")
        if len(stack) >= STACK_DEPTH:
            raise Refusal("push_limit_reached", f"a stack holds {STACK_DEPTH} views")
        stack.append(self._show(View(_new_id(), user, stack[0].opened_in, stack[0].id, stack[-1].id), body, "modal"))
        return stack[-1]

    def update(self, view: View, body: Json, expected_hash: str | None = None) -> View:
        if expected_hash and expected_hash != view.hash:
            raise Refusal("hash_conflict", "the view has changed since that hash")
        return self._show(view, body, view.body["type"])

    def publish(self, user: str, body: Json, expected_hash: str | None) -> View:
        if user in self.homes:
            return self.update(self.homes[user], body, expected_hash)
        self.homes[user] = self._show(View(_new_id(), user), body, "home")
        return self.homes[user]

    def close(self, view: View, *, whole_stack: bool = False) -> None:
        stack = self.stacks[view.user]
        if view in stack:
            del stack[0 if whole_stack else stack.index(view) :]
            self._changed()

    def _show(self, view: View, body: Json, kind: str) -> View:
        check_view(body, kind)
        namesake = self.find(None, body.get("external_id"))
        if namesake and namesake is not view:
            raise Refusal("duplicate_external_id", body["external_id"])
        view.show(body)
        self._changed()
        return view
