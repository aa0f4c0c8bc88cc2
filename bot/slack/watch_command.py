"""The `/watch` command."""

from collections.abc import Awaitable, Callable

from bot.actions import finding, watchers
from bot.actions.desk import Refusal
from bot.actions.fields import did_you_mean
from bot.slack import replies
from bot.slack.blocks import Screen, button, note
from bot.slack.form import routine as form
from bot.slack.mistakes import mistake
from bot.slack.one_line import read_watcher
from bot.slack.typed import decoded, straightened
from bot.slack.visit import Visit
from bot.slack.wording import watch_example, watch_help
from playbooks.access import DirectoryDown
from store import drafts
from store.definition import Conversation

_BY_ID: dict[str, Callable[[Visit, int], Awaitable[Screen | None]]] = {
    "show": replies.show,
    "check": replies.check,
    "edit": form.open_to_edit,
    "pause": replies.pause,
    "resume": replies.resume,
    "stop": replies.delete,
    "history": replies.run_history,
}
_VERBS = ("new", "list", "help", *_BY_ID)


def parses(visit: Visit, text: str) -> bool:
    """Whether a message is this command, and no sentence that starts with its name."""
    words = text.lower().split()
    if not words or words[0] in _VERBS:
        return (
            len(words) < 2
            or (words[0] == "new" and parses(visit, text.split(maxsplit=1)[1]))
            or watchers.is_id(" ".join(words[1:]))
        )
    return not words[0].isalpha() and not read_watcher(text, visit.person.id, visit.here).mistake


async def command(visit: Visit, text: str) -> Screen | None:
    verb, rest = [*text.lstrip("\u200b\ufeff").split(maxsplit=1), "", ""][:2]
    if (verb.lower() == "new" and rest) or (verb and not verb.isalpha()):
        return await _create(visit, rest if verb.isalpha() else text, text)
    try:
        return await _do(visit, verb.lower(), straightened(decoded(rest[:100])).strip("`\"' "))
    except (Refusal, DirectoryDown) as refusal:
        example = f"{visit.watch} {verb.lower()} W-1" if verb.lower() in _BY_ID else watch_example(visit.watch)
        return mistake(str(refusal), visit.watch, text, example)


async def _do(visit: Visit, verb: str, typed_id: str) -> Screen | None:
    helped = note(
        watch_help(visit.watch),
        *([button("New watcher", "watch", style="primary")] if visit.person.full_member else []),
    )
    if verb == "new":
        await form.open_new(visit, watcher=True)
        return None
    if verb == "help":
        return helped
    if verb in ("", "list"):
        listed = await replies.watcher_list(visit)
        return listed if verb else listed.then(helped)
    if verb not in _BY_ID:
        raise Refusal(
            f"“{verb[:100]}” is neither a URL nor something that `{visit.watch}` does.{did_you_mean(verb, _VERBS)}"
        )
    if not typed_id:
        raise Refusal(f"Say which watcher, by its ID. `{visit.watch} list` shows them.")
    return await _BY_ID[verb](visit, await watchers.id_of(visit.desk, visit.person, typed_id))


async def _create(visit: Visit, rest: str, typed: str) -> Screen:
    line = read_watcher(rest, visit.person.id, visit.here)
    fields = watchers.as_routine(line.fields)
    try:
        finding.require_member(visit.person)
        if line.mistake:
            raise line.mistake
        home = await visit.home()
        made_in = {"conversation": Conversation(home, visit.thread_ts, chat=False)} if visit.thread_ts else {}
        return await replies.save(visit, {"fields": {**fields, "project": home}, "watcher": True, **made_in})
    except (Refusal, DirectoryDown) as refusal:
        mend = None
        if visit.person.full_member:
            draft_id = await visit.desk.database.write_first(drafts.keep, visit.person.id, {"fields": fields})
            mend = button("Mend it in the form", "watch", draft_id, "primary")
        return mistake(str(refusal).replace("`condition.", "`"), visit.watch, typed, watch_example(visit.watch), mend)
