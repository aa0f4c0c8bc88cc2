"""What happens when a person presses a button, fills in a form or opens the Home tab."""

from collections.abc import Mapping
from typing import Any

from bot.local import cast
from bot.local.allowances import Origin
from bot.local.controls import Control, Value, controls_in, state_of
from bot.local.directory import User, direct_channel
from bot.local.errors import Json, NotAcknowledged, NotPossible, Refusal
from bot.local.messages import Message
from bot.local.team import Team
from bot.local.views import View


class Interactions:
    def __init__(self, team: Team) -> None:
        self._team = team

    async def press(self, user: str, where: Message | View, label: str, index: int) -> None:
        matches = [control for control in controls_in(where.blocks) if label in control.labels]
        if index >= len(matches):
            raise NotPossible(f"There is no {label!r} to press among {where.buttons} in:\n{where.words}")
        await self.operate(user, where, matches[index], matches[index].labels[label])

    async def choose(self, user: str, where: Message | View, key: str, value: Any) -> None:
        controls = [control for control in controls_in(where.blocks) if control.holds_value]
        matches = [c for c in controls if c.key[0] == key] or [c for c in controls if c.key[1] == key]
        if not matches:
            raise NotPossible(f"There is no {key!r} to fill in among {[control.key[0] for control in controls]}.")
        await self.operate(user, where, matches[0], value)

    async def fill(self, user: str, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            await self.choose(user, self._open_modal(user), key, value)

    async def operate(
        self, user: str, where: Message | View, control: Control, value: Any, *, quietly: bool = False
    ) -> None:
        """`quietly` is for typing that has not yet reached the point where Slack tells the bot."""
        person = self._team.directory.active(user)
        held = control.accept(value)
        if isinstance(where, View):
            where = self._hold(person, where, control, held)
        if quietly or not control.dispatches:
            return
        context = self._in_view(where) if isinstance(where, View) else self._in_message(person, where, control, held)
        action = control.action(held) | {"action_ts": self._team.history.next_ts()}
        await self._send("block_actions", person, context | {"actions": [action]})

    async def use_shortcut(self, user: str, message: Message, name: str) -> None:
        person = self._team.directory.active(user)
        if name not in self._team.manifest.message_shortcuts or person.is_outsider or message.only_for:
            raise NotPossible(f"@{person.name} has no shortcut {name!r} on this message.")
        context = self._about_message(person, message, Origin(user, message.channel))
        context |= {"callback_id": self._team.manifest.message_shortcuts[name], "message_ts": message.ts}
        await self._send("message_action", person, context)

    async def submit(self, user: str) -> dict[str, str]:
        person, view = self._team.directory.active(user), self._open_modal(user)
        if "submit" not in view.body:
            raise NotPossible(f"{view.title!r} has no submit button.")
        view.errors = view.complaints()
        if not view.errors:
            ack = await self._send("view_submission", person, self._in_view(view) | {"response_urls": []})
            try:
                self._apply_response_action(view, ack)
            except Refusal as refusal:
                self._team.note_refusal("ack", refusal)
                raise NotAcknowledged(f"The bot's answer to the form was refused: {refusal}") from refusal
        self._team.changed()
        return dict(view.errors)

    async def close_modal(self, user: str, *, whole_stack: bool) -> None:
        person, view = self._team.directory.active(user), self._open_modal(user)
        whole_stack = whole_stack or bool(view.body.get("clear_on_close"))
        closed = self._team.views.stacks[user][0] if whole_stack else view
        self._team.views.close(closed)
        if closed.body.get("notify_on_close"):
            await self._send("view_closed", person, {"view": closed.describe(), "is_cleared": whole_stack})

    async def open_tab(self, user: str, tab: str) -> None:
        team = self._team
        team.directory.active(user)
        if "app_home_opened" not in team.manifest.events:
            return
        event: Json = {"type": "app_home_opened", "user": user, "channel": direct_channel(user), "tab": tab}
        if tab == "home" and user in team.views.homes:
            event["view"] = team.views.homes[user].describe()
        await team.transport.send_event(team.envelope(event))

    def _open_modal(self, user: str) -> View:
        view = self._team.views.top(user)
        if view is None:
            raise NotPossible("No form is open.")
        return view

    def _hold(self, person: User, view: View, control: Control, value: Value) -> View:
        live = self._team.views.find(view.id)
        if live is None or live.user != person.id:
            raise NotPossible(f"@{person.name} does not have {view.title!r} open.")
        if control.key in live.held and live.held[control.key] != value:
            live.held[control.key] = value
            live.errors.pop(control.key[0], None)
            self._team.changed()
        return view

    def _in_view(self, view: View) -> Json:
        return {
            "container": {"type": "view", "view_id": view.id},
            "view": view.describe(),
            "trigger_id": self._team.triggers.issue(Origin(view.user, view.opened_in)),
        }

    def _in_message(self, person: User, message: Message, control: Control, value: Value) -> Json:
        container = {
            "type": "message",
            "message_ts": message.ts,
            "channel_id": message.channel,
            "is_ephemeral": message.only_for is not None,
        } | ({"thread_ts": message.thread_ts} if message.thread_ts else {})
        context = self._about_message(person, message, Origin(person.id, message.channel, message.ts))
        return context | {"container": container, "state": state_of(message.blocks, {control.key: value})}

    def _about_message(self, person: User, message: Message, origin: Origin) -> Json:
        channel = self._team.directory.conversation(message.channel)
        in_sight = channel and self._team.directory.knows_of(person, channel) and message.only_for in (None, person.id)
        if not channel or not in_sight:
            raise NotPossible(f"@{person.name} cannot see that message.")
        return {
            "channel": {"id": channel.id, "name": "directmessage" if channel.is_im else channel.name},
            "trigger_id": self._team.triggers.issue(origin),
            "response_url": self._team.response_url(origin),
            # Slack does not store an ephemeral message, so it cannot send one back.
            **({} if message.only_for else {"message": message.describe(with_metadata=True)}),
        }

    async def _send(self, kind: str, person: User, details: Json) -> Json:
        payload = {
            "type": kind,
            "user": {"id": person.id, "username": person.name, "name": person.name, "team_id": person.team_id},
            "team": {"id": cast.TEAM, "domain": "local"},
            "api_app_id": cast.APP,
            "enterprise": None,
            "is_enterprise_install": False,
        }
        return await self._team.ask_bot("interactive", payload | details)

    def _apply_response_action(self, view: View, ack: Json) -> None:
        views = self._team.views
        match ack.get("response_action"):
            case None if not any(ack.values()):
                views.close(view)
            case "clear":
                views.close(view, whole_stack=True)
            case "update":
                views.update(view, ack.get("view", {}))
            case "push":
                views.push(view.user, ack.get("view", {}))
            case "errors":
                view.errors = _checked_errors(view, ack.get("errors"))
            case _:
                raise Refusal("invalid_response_action", "the ack must be empty, or update, push, clear or errors")


def _checked_errors(view: View, errors: Any) -> dict[str, str]:
    if not isinstance(errors, dict) or not errors:
        raise Refusal("invalid_errors", "errors must map block ids to messages")
    inputs = {block["block_id"] for block in view.blocks if block["type"] == "input"}
    for block_id, message in errors.items():
        if block_id not in inputs:
            raise Refusal("invalid_errors", f"{block_id!r} is not the block_id of an input")
        if not isinstance(message, str) or not message:
            raise Refusal("invalid_errors", f"the message for {block_id!r} must be text")
    return errors
