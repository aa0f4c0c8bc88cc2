"""The `/followup` command, and its buttons."""

import re
from dataclasses import asdict
from datetime import UTC, datetime

from bot.actions import followups
from bot.actions.desk import Refusal
from bot.actions.followups import Wish
from bot.slack import followup_lists
from bot.slack.blocks import IN_PLACE, Screen, actions, button, note, section, shown
from bot.slack.followup_line import read_followup, read_without_its_time
from bot.slack.form import followup as form
from bot.slack.form.followup import scheduled
from bot.slack.mistakes import mistake
from bot.slack.replies import kept_draft
from bot.slack.typed import decoded, with_names
from bot.slack.visit import Visit
from bot.slack.wording import followup_help
from playbooks.access import DirectoryDown
from store import drafts
from triggers.timetable import Ambiguous, Unreadable, moment_at, read_moment

_A_PAGE = 20
_FOR_SOMEONE = re.compile(r"\s*(?:remind\s+)?(?:<@(\w+)|<!|@\w)", re.IGNORECASE)


def parses(visit: Visit, text: str) -> bool:
    """Whether a message is this command, and no sentence that starts with its name."""
    typed, zone = decoded(text).strip(), visit.person.zone or "UTC"
    verb, *rest = typed.lower().split() or [""]
    if verb in ("", "list", "help", "new", "cancel") and (not rest or followups.FOLLOWUP_ID.fullmatch(" ".join(rest))):
        return True
    try:
        read_moment(read_followup(typed, zone, _now(visit))[0], zone, _now(visit))
    except Unreadable as error:
        return isinstance(error, Ambiguous)
    return True


async def command(visit: Visit, text: str) -> Screen | None:
    typed, name = decoded(text).strip().lstrip("\u200b\ufeff"), visit.slash("followup")
    verb, *rest = typed.lower().split() or [""]
    helped = note(
        followup_help(name),
        *([button("New follow-up", "new_followup", style="primary")] if visit.person.full_member else []),
    )
    if not rest and verb in ("", "list", "help", "new", "cancel"):
        if verb == "new":
            await form.open_form(visit)
            return None
        if verb == "cancel":
            return mistake(f"Say which, by its ID. `{name} list` shows them.", name, text, f"{name} cancel F-7")
        return helped if verb == "help" else await listing(visit) if verb else (await listing(visit)).then(helped)
    # "cancel the trial tomorrow" is something to be reminded of.
    if verb == "cancel" and followups.FOLLOWUP_ID.fullmatch(" ".join(rest)):
        try:
            return await cancel(visit, " ".join(rest))
        except Refusal as refusal:
            return mistake(str(refusal), name, text, f"{name} list")
    return await _create(visit, typed, text)


def is_for_another(visit: Visit, text: str) -> bool:
    found = _FOR_SOMEONE.match(text)
    return bool(found and found[1] != visit.person.id)


def only_oneself(visit: Visit, as_sent: str) -> Screen:
    cause = (
        "A follow-up reminds only you. To reach a colleague, make one in a thread and mention them in its message: "
        "it fires in that thread, and they are notified."
    )
    return mistake(cause, visit.slash("followup"), as_sent, "@watchbill followup tomorrow at 10: @dana check the lag")


async def listing(visit: Visit, skip: int = 0) -> Screen:
    found = await followups.own(visit.desk, visit.person, skip, _A_PAGE + 1)
    if not found:
        return note("You have no follow-ups pending.")
    more = button("More", "followups", skip + _A_PAGE) if found[_A_PAGE:] else None
    return Screen(
        "Follow-ups", [section("*Follow-ups*"), *map(followup_lists.row, found[:_A_PAGE]), *actions([more], IN_PLACE)]
    )


async def cancel(visit: Visit, reference: str | int) -> Screen:
    cancelled = await followups.cancel(visit.desk, visit.person, reference)
    return note(f"Cancelled *{cancelled.handle}*  {followup_lists.purpose(cancelled, 2000)}")


async def choose(visit: Visit, draft_id: str, at: int) -> Screen:
    """One of the readings of an ambiguous time."""
    draft = await kept_draft(visit, draft_id)
    new = await followups.checked(visit.desk, visit.person, Wish(**draft["wish"]))
    try:
        moment = moment_at(datetime.fromtimestamp(at, UTC), draft["zone"], _now(visit))
    except Unreadable as error:
        raise Refusal(str(error)) from None
    return scheduled(await followups.schedule(visit.desk, new, at, moment.zone.key, draft_id), moment)


async def _create(visit: Visit, typed: str, as_sent: str) -> Screen:
    zone, now, wish = visit.person.zone or "UTC", _now(visit), read_without_its_time(typed)
    try:
        when, wish = read_followup(typed, zone, now)
        wish.channel, wish.thread_ts, wish.typed = visit.here, visit.thread_ts, True
        new = await followups.checked(visit.desk, visit.person, wish)
        moment = read_moment(when, zone, now)
        return scheduled(await followups.schedule(visit.desk, new, moment.at.timestamp(), moment.zone.key), moment)
    except (Refusal, Unreadable, DirectoryDown) as fault:
        name, readings = visit.slash("followup"), fault.readings if isinstance(fault, Ambiguous) else ()
        if isinstance(fault, Unreadable) and not readings and is_for_another(visit, typed):
            return only_oneself(visit, as_sent)
        if not readings:  # the form has only plain text
            wish.message = with_names(wish.message)
        wish.channel, wish.thread_ts = visit.here, visit.thread_ts
        draft = {"wish": asdict(wish), "zone": readings[0].zone.key if readings else zone}
        draft_id = await visit.desk.database.write_first(drafts.keep, visit.person.id, draft)
        if readings:
            choices = [
                button(each.words, f"reading:{n}", f"{draft_id}:{each.at.timestamp():.0f}")
                for n, each in enumerate(readings)
            ]
            text = f":clock3: {shown(str(fault), 600)} Nothing is set until you choose."
            text += f"\n> {shown(' '.join(with_names(wish.message).split()), 2000)}"
            return Screen(text, [section(text), *actions(choices, IN_PLACE)])
        mend = button("Mend it in the form", "new_followup", draft_id, "primary") if visit.person.full_member else None
        return mistake(str(fault), name, as_sent, f"{name} tomorrow 9am: check the deploy", mend)


def _now(visit: Visit) -> datetime:
    return datetime.fromtimestamp(visit.desk.database.clock(), UTC)
