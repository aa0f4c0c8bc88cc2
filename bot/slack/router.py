"""Turns what Slack sends into calls of the right handler, and whatever comes of it into an answer in time."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from bot.actions.desk import Desk, Refusal
from bot.slack import buttons, commands
from bot.slack.api import Json, SlackApi, SlackError
from bot.slack.blocks import IN_PLACE, Screen, fenced, note, shown
from bot.slack.directory import SlackDirectory
from bot.slack.form import decision, routine
from bot.slack.typed import decoded, with_names
from bot.slack.visit import Visit
from playbooks.access import DirectoryDown, Person
from store.batcher import Unavailable

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_ACK_SECONDS = 2.4  # of Slack's three
_CLOSING_SECONDS = 5


class Router:
    def __init__(self, desk: Desk, slack: SlackApi, directory: SlackDirectory, command: str) -> None:
        self._desk, self._slack, self._directory, self._command = desk, slack, directory, command
        self._tasks: set[asyncio.Task[Any]] = set()
        self._redrawing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def close(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)
        for task in self._tasks:
            task.cancel()

    async def command(self, body: Json) -> Json:
        """The reply is the acknowledgement if it is ready in time, and follows it if not."""
        task = self._start(self._answer_command(body))
        if (await asyncio.wait([task], timeout=_ACK_SECONDS))[0]:
            return screen.message() if (screen := task.result()) else {}

        async def follow() -> None:
            await self._respond(body, await task)

        self._start(follow())
        return {}

    async def action(self, body: Json) -> Json:
        """Slack never sends a click again, so it is acknowledged only once it is stored, unless time runs out."""
        work = self._redraw(body) if "view" in body else self._answer_click(body)
        await asyncio.wait([self._start(work)], timeout=_ACK_SECONDS)
        return {}

    async def submission(self, body: Json) -> Json:
        """A form that is refused stays open, with all that was typed."""
        view = body["view"]
        try:
            return await asyncio.shield(self._start(self._submit(body)))
        except Exception as error:
            first_input = next(block["block_id"] for block in view["blocks"] if block["type"] == "input")
            return routine.errors(first_input, _cause(error))

    async def _answer_command(self, body: Json) -> Screen | None:
        text = body.get("text") or ""
        try:
            visit = await self._visit(body["user_id"], body["channel_id"], body["trigger_id"])
            return await commands.command(visit, text)
        except Exception as error:
            typed = f"{self._command} {with_names(decoded(text[:5000]))}"
            return note(f":warning: {shown(_cause(error), 500)} You typed:\n{fenced(typed, 2400)}")

    async def _answer_click(self, body: Json) -> None:
        pressed = body["actions"][0]
        action = pressed["action_id"].partition(":")[0]
        # Only a private message is ever replaced, since a card can hold a secret.
        in_place = pressed.get("block_id") == IN_PLACE and body.get("container", {}).get("is_ephemeral", False)
        try:
            who, channel = body["user"]["id"], body["channel"]["id"]
            visit = await self._visit(who, channel, body["trigger_id"], fresh=action in buttons.DECIDING)
            screen = await buttons.press(visit, action, pressed.get("value", ""))
        except Exception as error:
            screen, in_place = note(f":warning: {shown(_cause(error))}"), False
        await self._respond(body, screen, in_place and action not in buttons.BESIDE_THE_CARD)

    async def _redraw(self, body: Json) -> None:
        view = body["view"]
        # In the order in which they came, so that the read-back ends on what was typed last.
        async with self._redrawing.setdefault(view["id"], asyncio.Lock()):
            try:
                visit = await self._visit(body["user"]["id"], routine.channel_of(view), body["trigger_id"])
                await routine.redraw(visit, view, body["actions"][0]["action_id"])
            except Exception as error:
                log.info("a form was not redrawn: %s", _cause(error))  # saving it says the same to the person

    async def _submit(self, body: Json) -> Json:
        view, who = body["view"], body["user"]["id"]
        if view["callback_id"] != routine.ROUTINE:
            submit = decision.submit_answer if view["callback_id"] == decision.ANSWER else decision.submit_rewording
            await submit(await self._visit(who, who, body["trigger_id"], fresh=True), view)
            return {}
        visit = await self._visit(who, routine.channel_of(view), body["trigger_id"])
        outcome = await routine.submit(visit, view)
        if not isinstance(outcome, Screen):
            return outcome
        self._start(_logged(visit.whisper(outcome)))
        return {}

    async def _visit(self, user_id: str, channel: str, trigger_id: str, *, fresh: bool = False) -> Visit:
        # Slack tells nothing of someone from another organisation who shares no channel with the bot.
        person = await self._directory.person(user_id, fresh=fresh) or Person(user_id, user_id, outsider=True)
        return Visit(self._desk, self._slack, self._directory, self._command, person, channel, trigger_id)

    async def _respond(self, body: Json, screen: Screen | None, in_place: bool = False) -> None:
        if screen:
            message = {**screen.message(), "response_type": "ephemeral", "replace_original": in_place}
            await _logged(self._slack.respond(body["response_url"], message))

    def _start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def _logged(sending: Coroutine[Any, Any, None]) -> None:
    try:
        await sending
    except SlackError as error:
        log.error("Slack did not take a reply: %s", error.code)


def _cause(error: Exception) -> str:
    if isinstance(error, Refusal | DirectoryDown):
        return str(error)
    if isinstance(error, Unavailable):
        log.error("the database is unavailable: %s", error)
        return "Watchbill's database is unavailable, so that may not have been done. Check, and try again shortly."
    log.error("a request from Slack failed", exc_info=error)
    return "Watchbill hit an error of its own, so that may not have been done. The operator's log has it."
