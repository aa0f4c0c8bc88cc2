"""Turns what Slack sends into calls of the right handler, and whatever comes of it into an answer in time."""

import asyncio
import json
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from bot.actions import saving
from bot.actions.desk import Desk, Refusal
from bot.actions.saving import Plan
from bot.slack import buttons, cards, commands, watch_command
from bot.slack.api import Json, SlackApi, SlackError
from bot.slack.blocks import IN_PLACE, Screen, note, shown
from bot.slack.directory import SlackDirectory
from bot.slack.form import decision, routine, secret
from bot.slack.form.inputs import errors
from bot.slack.mistakes import mistake
from bot.slack.visit import Visit, in_time
from playbooks.access import DirectoryDown, Person
from store.batcher import Unavailable

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_DECISIONS = {decision.ANSWER: decision.submit_answer, decision.REWORDING: decision.submit_rewording}
_ACK_SECONDS = 2.4  # of Slack's three
_CHECK_SECONDS = 2.2  # for a form, whose commit needs the rest
_CLOSING_SECONDS = 5
_REDRAW_TRIES = 3


class Router:
    def __init__(self, desk: Desk, slack: SlackApi, directory: SlackDirectory, prefix: str) -> None:
        self._desk, self._slack, self._directory, self._prefix = desk, slack, directory, prefix
        self._tasks: set[asyncio.Task[Any]] = set()
        self._to_redraw: dict[str, Json] = {}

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
        try:
            return await asyncio.shield(self._start(self._submit(body)))
        except Exception as error:
            return errors(body["view"], _cause(error))

    async def _answer_command(self, body: Json) -> Screen | None:
        text = body.get("text") or ""
        try:
            visit = await self._visit(body["user_id"], body["channel_id"], body["trigger_id"])
            return await (watch_command.command if body["command"].endswith("watch") else commands.command)(visit, text)
        except Exception as error:
            return mistake(_cause(error), body["command"], text)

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
        """One at a time for each form, and only the latest, so that the read-back ends on what was typed last."""
        view_id = body["view"]["id"]
        earlier = self._to_redraw.get(view_id)
        more = body["actions"][0]["action_id"] == "more" or bool(earlier and earlier["more"])
        self._to_redraw[view_id] = {**body, "more": more}
        if earlier:
            return
        drawn, tries = None, _REDRAW_TRIES
        try:
            while (latest := self._to_redraw[view_id]) is not drawn:
                try:
                    visit = await self._visit(latest["user"]["id"], _channel_of(latest["view"]), latest["trigger_id"])
                    await routine.redraw(visit, latest["view"], more=latest["more"])
                    drawn = latest
                except SlackError as error:
                    if not error.may_pass or not (tries := tries - 1):
                        raise
                    await asyncio.sleep(error.retry_after or 1)
        except Exception as error:
            # It has been closed, or saving it will say the same to the person.
            log.info("a form was not redrawn: %s", error.code if isinstance(error, SlackError) else _cause(error))
        finally:
            del self._to_redraw[view_id]

    async def _submit(self, body: Json) -> Json:
        view, who, deadline = body["view"], body["user"]["id"], asyncio.get_running_loop().time() + _CHECK_SECONDS
        decide = _DECISIONS.get(view["callback_id"])
        async with in_time(deadline):
            visit = await self._visit(
                who, who if decide else _channel_of(view), body["trigger_id"], bool(decide), deadline
            )
        if decide:
            await decide(visit, view)
        elif view["callback_id"] == secret.SECRET:
            self._start(_logged(visit.whisper(await secret.submit_secret(visit, view))))
        elif isinstance(outcome := await routine.submit(visit, view), dict):
            return outcome
        else:
            self._start(_logged(_show_saved(visit, *outcome)))
        return {}

    async def _visit(
        self, user_id: str, channel: str, trigger_id: str, fresh: bool = False, deadline: float = 0
    ) -> Visit:
        # Slack tells nothing of someone from another organisation who shares no channel with the bot.
        person = await self._directory.person(user_id, fresh=fresh) or Person(user_id, user_id, outsider=True)
        return Visit(self._desk, self._slack, self._directory, self._prefix, person, channel, trigger_id, deadline)

    async def _respond(self, body: Json, screen: Screen | None, in_place: bool = False) -> None:
        if screen:
            message = {**screen.message(), "response_type": "ephemeral", "replace_original": in_place}
            await _logged(self._slack.respond(body["response_url"], message))

    def _start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _channel_of(view: Json) -> str:
    return str(json.loads(view["private_metadata"])["channel"])


async def _show_saved(visit: Visit, plan: Plan, routine_id: int) -> None:
    await visit.whisper(cards.card(await saving.outcome(visit.desk, plan, routine_id)))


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
