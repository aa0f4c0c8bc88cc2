"""Turns what Slack sends into calls of the right handler, and whatever comes of it into an answer in time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from bot.actions import saving
from bot.actions.desk import Desk, Refusal
from bot.actions.saving import Plan
from bot.slack import buttons, cards, draft_cards, home, repos, spoken
from bot.slack.api import Json, SlackApi, SlackError
from bot.slack.blocks import IN_PLACE, Screen, note, shown
from bot.slack.directory import SlackDirectory
from bot.slack.form import backtest, connection, decision, followup, routine, secret, ticket
from bot.slack.form.inputs import errors
from bot.slack.missions import amending, night, picker, shelf_forms, step_form
from bot.slack.mistakes import cause_of, mistake
from bot.slack.visit import FormOffered, Visit, in_time, origin_of
from playbooks.access import DirectoryDown, Person
from store import answered, drafts
from store.batcher import Unavailable
from triggers.channels import Heard

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_DECISIONS = {
    decision.ANSWER: decision.submit_answer,
    decision.PASSWORD: decision.submit_password,
    decision.REWORDING: decision.submit_rewording,
}
_FORMS: dict[str, Callable[[Visit, Json], Awaitable[Screen | None]]] = {
    connection.CONNECTION: connection.submit,
    secret.SECRET: secret.submit_secret,
    followup.FOLLOWUP: followup.submit,
    ticket.TICKET: ticket.submit,
    ticket.SETTINGS: ticket.submit_settings,
    repos.REPO: repos.submit,
    picker.PICKER: picker.submit,
    amending.SKIP: amending.submit_skip,
    amending.ADD: amending.submit_add,
    step_form.STEP: step_form.submit_step,
    step_form.TUNING: step_form.submit_tuning,
    shelf_forms.TEMPLATE: shelf_forms.submit_template,
    shelf_forms.PHASES: shelf_forms.submit_phases,
    shelf_forms.MISSIONS: shelf_forms.submit_missions,
    night.PREFERENCES: night.submit_preferences,
}
_ACK_SECONDS = 2.4  # of Slack's three
_CHECK_SECONDS = 2.2  # for a form, whose commit needs the rest
_CLOSING_SECONDS = 5
_REDRAW_TRIES = 3
_CLAIM_PAUSE_SECONDS = 0.25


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
        view = body.get("view")
        in_a_form = self._backtest if body["actions"][0]["action_id"] == routine.BACKTEST_BUTTON else self._redraw
        answer = self._answer_click if view is None else self._answer_at_home if view["type"] == "home" else in_a_form
        return await self._within_the_deadline(answer(body))

    async def submission(self, body: Json) -> Json:
        """A form that is refused stays open, with all that was typed."""
        try:
            return await asyncio.shield(self._start(self._submit(body)))
        except Exception as error:
            return errors(body["view"], cause_of(error), error.field if isinstance(error, Refusal) else None)

    async def shortcut(self, body: Json, message: Heard) -> Json:
        async def answer() -> None:
            try:
                visit = await self._visit(body["user"]["id"], body["channel"]["id"], body["trigger_id"])
                await spoken.shortcut(visit, body["callback_id"], message)
            except Exception as error:
                await self._respond(body, _warning(error))

        return await self._within_the_deadline(answer())

    async def home_opened(self, user_id: str) -> Json:
        async def draw() -> None:
            await home.publish(await self._visit(user_id, user_id, None))

        return await self._within_the_deadline(_logged(draw()))

    async def spoken_to(self, event: Json, before: str, text: str) -> None:
        """Slack may send one message several times. It is marked only once it is done, so that a crash loses none."""
        key = f"{event['channel']}:{event['ts']}"
        await self._within_the_deadline(self._answer_message(key, event, before, text))

    async def _within_the_deadline(self, work: Coroutine[Any, Any, None]) -> Json:
        """What fails in time is raised, so that Slack sends an event again."""
        done, _ = await asyncio.wait([self._start(work)], timeout=_ACK_SECONDS)
        for task in done:
            task.result()
        return {}

    async def _answer_command(self, body: Json) -> Screen | None:
        text = body.get("text") or ""
        try:
            visit = await self._visit(body["user_id"], body["channel_id"], body["trigger_id"])
            command = next(each for name, each in spoken.COMMANDS.items() if body["command"].endswith(name))
            return await command(visit, text)
        except Exception as error:
            return mistake(cause_of(error), body["command"], text)

    async def _answer_message(self, key: str, event: Json, before: str, text: str) -> None:
        claim = None
        try:
            while (claim := await self._desk.database.write_first(answered.claim, key)) == "taken":  # noqa: ASYNC110
                await asyncio.sleep(_CLAIM_PAUSE_SECONDS)
            if claim == "done":
                return
            visit = replace(await self._visit(event["user"], event["channel"], None), thread_ts=event.get("thread_ts"))
            try:
                screen = await spoken.answer(visit, event["ts"], before, text)
            except FormOffered as offer:
                screen = offer.screen
            except Exception as error:
                screen = mistake(cause_of(error), "@watchbill", text)
            await self._desk.database.write_first(answered.mark, key)
            if screen:
                await _logged(visit.whisper(screen))
        finally:
            if claim == "ours":
                with suppress(Unavailable):
                    await self._desk.database.write_first(answered.release, key)

    async def _answer_click(self, body: Json) -> None:
        pressed, channel = body["actions"][0], body["channel"]["id"]
        action = pressed["action_id"].partition(":")[0]
        # Only a private message is ever replaced, since a card can hold a secret.
        private = body.get("container", {}).get("is_ephemeral", False) or channel[0] == "D"
        in_place = (
            pressed.get("block_id", "").startswith(IN_PLACE) and private and action not in buttons.BESIDE_THE_CARD
        )
        try:
            visit = await self._visit(body["user"]["id"], channel, body["trigger_id"], action in buttons.DECIDING)
            screen = await buttons.press(visit, action, buttons.value_of(pressed))
            if pressed.get("block_id") == draft_cards.BUTTONS and screen:
                await self._settle_draft(visit, body, "Discarded" if action == "discard" else "Saved")
        except Exception as error:
            screen, in_place = _warning(error), False
        await self._respond(body, screen, in_place)

    async def _settle_draft(self, visit: Visit, body: Json, how: str) -> None:
        """Everyone in the thread sees what became of it. Until it is confirmed, it is still a draft."""
        if not await self._desk.database.read(drafts.get, visit.person.id, body["actions"][0]["value"]):
            card = draft_cards.settled(body["message"], how, visit.person.id)
            await _logged(self._slack.send("chat.update", channel=visit.channel, ts=body["message"]["ts"], **card))

    async def _backtest(self, body: Json) -> None:
        visit = await self._visit(body["user"]["id"], _channel_of(body["view"]), body["trigger_id"])
        await _logged(backtest.show(visit, body["view"]))

    async def _answer_at_home(self, body: Json) -> None:
        pressed, who, place = body["actions"][0], body["user"]["id"], body["view"].get("private_metadata") or ""
        action, value = pressed["action_id"].partition(":")[0], buttons.value_of(pressed)
        visit = await self._visit(who, who, body["trigger_id"], action in buttons.DECIDING)
        banner = detail = None
        try:
            if action == "home":
                place = value
            elif screen := await buttons.press(visit, action, value):
                banner, detail = (screen.text, None) if action in buttons.STAY_AT_HOME else (None, screen)
            elif action not in buttons.DECIDING:
                return  # it opened a form
        except Exception as error:
            banner = _warning(error).text
        await _logged(home.publish(visit, place, banner=banner, detail=detail))

    async def _redraw(self, body: Json) -> None:
        """One at a time for each form, and only the latest, so that the read-back ends on what was typed last."""
        view_id = body["view"]["id"]
        earlier = self._to_redraw.get(view_id)
        pressed = body["actions"][0]
        more = pressed["action_id"] == "more" or bool(earlier and earlier["more"])
        starter = pressed["selected_option"]["value"] if pressed["action_id"] == "starter" else None
        self._to_redraw[view_id] = {**body, "more": more, "starter": starter or (earlier and earlier["starter"])}
        if earlier:
            return
        drawn, tries = None, _REDRAW_TRIES
        try:
            while (latest := self._to_redraw[view_id]) is not drawn:
                try:
                    visit = await self._visit(latest["user"]["id"], _channel_of(latest["view"]), latest["trigger_id"])
                    if latest["view"]["callback_id"] == picker.PICKER:
                        await picker.redraw(visit, latest["view"])
                    else:
                        await routine.redraw(visit, latest["view"], more=latest["more"], starter=latest["starter"])
                    drawn = latest
                except SlackError as error:
                    if not error.may_pass or not (tries := tries - 1):
                        raise
                    await asyncio.sleep(error.retry_after or 1)
        except Exception as error:
            # It has been closed, or saving it will say the same to the person.
            log.info("a form was not redrawn: %s", error.code if isinstance(error, SlackError) else cause_of(error))
        finally:
            del self._to_redraw[view_id]

    async def _submit(self, body: Json) -> Json:
        view, who, deadline = body["view"], body["user"]["id"], asyncio.get_running_loop().time() + _CHECK_SECONDS
        decide = _DECISIONS.get(view["callback_id"])
        async with in_time(deadline):
            visit = await self._visit(
                who, who if decide else _channel_of(view), body["trigger_id"], bool(decide), deadline
            )
        after: Coroutine[Any, Any, None]
        if view["callback_id"] == backtest.BACKTEST:
            self._start(_logged(_save_backtested(visit, view)))
            return {"response_action": "clear"}
        if view["callback_id"] != routine.ROUTINE:
            after = _then(visit, await (decide or _FORMS[view["callback_id"]])(visit, view))
        elif isinstance(outcome := await routine.submit(visit, view), dict):
            return outcome
        else:
            after = _show_saved(visit, *outcome)
        self._start(_logged(after))
        return {}

    async def _visit(
        self, user_id: str, channel: str, trigger_id: str | None, fresh: bool = False, deadline: float = 0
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
    return str(origin_of(view)["channel"])


async def _show_saved(visit: Visit, plan: Plan, routine_id: int) -> None:
    await _then(visit, cards.card(await saving.outcome(visit.desk, plan, routine_id)))


async def _save_backtested(visit: Visit, view: Json) -> None:
    await _then(visit, await backtest.save(visit, view))


async def _then(visit: Visit, screen: Screen | None) -> None:
    """After a form. One that was opened from the home tab answers there."""
    if visit.channel == visit.person.id:
        await home.publish(visit, detail=screen)
    elif screen:
        await visit.whisper(screen)


def _warning(error: Exception) -> Screen:
    return note(f":warning: {shown(cause_of(error))}")


async def _logged(sending: Coroutine[Any, Any, object]) -> None:
    try:
        await sending
    except SlackError as error:
        log.error("Slack did not take a reply: %s", error.code)
    except DirectoryDown as outage:
        log.error("a reply was not made: %s", outage)
