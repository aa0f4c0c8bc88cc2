"""The `/routine` command."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from bot.actions import finding
from bot.actions.desk import NotFound, Refusal
from bot.actions.fields import did_you_mean
from bot.slack import audit, connections, inbox, replies, transfers
from bot.slack.api import Json
from bot.slack.blocks import Screen, button
from bot.slack.form import routine as form
from bot.slack.form.secret import open_secret
from bot.slack.missions import night
from bot.slack.mistakes import mistake
from bot.slack.one_line import WHEN_FORMS, read_routine
from bot.slack.typed import decoded, straightened, with_names
from bot.slack.visit import Visit
from bot.slack.wording import routine_example
from playbooks.access import DirectoryDown
from store import drafts

_NAMED: dict[str, Callable[[Visit, str], Awaitable[Screen | None]]] = {
    "show": replies.show,
    "edit": form.open_to_edit,
    "run": replies.run,
    "test": replies.test,
    "check": replies.check,
    "pause": replies.pause,
    "resume": replies.resume,
    "inbox": inbox.page,
    "secret": open_secret,
    "delete": replies.delete,
}
_VERBS = ("new", "list", "history", "rollback", "connect", "transfer", "audit", "settings", "help", *_NAMED)
_VERSION = re.compile(r"(.+?) (?:to )?(?:version |v)?([0-9]{1,9})", re.IGNORECASE)
_LONGEST_NAME, _WORDS_IN_A_NAME = 300, 8
_POSTS_ITS_WORDS = (
    "It is a template, which posts the words after `say` just as they are. "
    "For an agent to follow them instead, press *Edit* and choose “Instructions for an agent”."
)


def parses(_visit: Visit, text: str) -> bool:
    """Whether a message is this command, and no sentence that starts with its name."""
    verb, *rest = text.lower().split() or ["list"]
    if verb in ("list", "help", "settings"):
        return not rest
    is_a_name = len(rest) <= _WORDS_IN_A_NAME and not any(sign in text for sign in ",?")
    return verb in ("new", "connect", "transfer") or (verb in _VERBS and is_a_name)


async def command(visit: Visit, text: str) -> Screen | None:
    verb, rest = [*text.lstrip("\u200b\ufeff").split(maxsplit=1), "", ""][:2]
    verb = verb.lower()
    if verb == "new" and rest:
        return await _create(visit, rest, text)
    if verb == "connect":  # what follows may be a secret, so it is never repeated
        return await connections.listing(visit, typed_more=bool(rest))
    name = " ".join(straightened(decoded(rest[:_LONGEST_NAME])).split())
    try:
        return await _do(visit, verb, name)
    except (Refusal, DirectoryDown) as refusal:
        if isinstance(refusal, NotFound):
            return mistake(str(refusal), visit.command, text, f"{visit.command} list")
        example = f"{verb} NAME" if verb in (*_NAMED, "rollback") else "list" if verb == "list" else "help"
        example = transfers.EXAMPLE if verb == "transfer" else example
        return mistake(str(refusal), visit.command, text, f"{visit.command} {example}", _form_button(visit, verb))


async def _do(visit: Visit, verb: str, name: str) -> Screen | None:
    if not verb:
        return await replies.overview(visit)
    if verb not in _VERBS:
        advice = did_you_mean(verb, _VERBS) or f" It takes {', '.join(_VERBS)}."
        raise Refusal(f"`{visit.command}` has no “{with_names(decoded(verb[:100]))}”.{advice}")
    if verb == "help":
        return await replies.help_screen(visit)
    if verb == "new":
        await form.open_new(visit)
        return None
    if verb == "settings":
        await night.open_preferences(visit)
        return None
    if verb == "history":
        return await replies.run_history(visit, name or None)
    if verb == "audit":
        return await audit.page(visit, name or None)
    if verb == "transfer":
        return await transfers.command(visit, name)
    if verb == "list":
        if name:
            raise Refusal("`list` takes nothing after it. For one routine, use `show NAME`.")
        return await replies.routine_list(visit)
    if not name:
        raise Refusal(f"Say which routine to {verb}, by its name.")
    return await (_rollback if verb == "rollback" else _NAMED[verb])(visit, name)


async def _rollback(visit: Visit, text: str) -> Screen:
    """A number at the end is a version, unless it belongs to the name."""
    numbered = _VERSION.fullmatch(text)
    try:
        await finding.find(visit.desk, visit.person, text)
    except NotFound:
        if numbered:
            return await replies.rollback(visit, numbered[1], int(numbered[2]))
        raise
    return await replies.rollback(visit, text, None)


async def _create(visit: Visit, rest: str, typed: str) -> Screen:
    line = read_routine(rest, visit.person.id, visit.here)
    try:
        finding.require_member(visit.person)
        if line.mistake:
            raise line.mistake
        draft: dict[str, Any] = {"fields": {**line.fields, "project": await visit.home()}}
        if line.fields["kind"] == "template" and "{" not in line.fields["playbook"] and visit.desk.has_model:
            draft["done"] = _POSTS_ITS_WORDS
        return await replies.save(visit, draft)
    except (Refusal, DirectoryDown) as refusal:
        cause = str(refusal)
        if isinstance(refusal, Refusal) and refusal.field == "schedule":
            cause += f"\n{WHEN_FORMS} A NAME with spaces goes in quotes."
        if not visit.person.full_member:
            return mistake(cause, visit.command, typed, f"{visit.command} list")
        draft_id = await visit.desk.database.write_first(drafts.keep, visit.person.id, {"fields": line.fields})
        mend = button("Mend it in the form", "new", draft_id, "primary")
        return mistake(cause, visit.command, typed, routine_example(visit.command), mend)


def _form_button(visit: Visit, verb: str) -> Json | None:
    return (
        button("New routine", "new")
        if visit.person.full_member and verb not in (*_NAMED, "transfer", "audit")
        else None
    )
