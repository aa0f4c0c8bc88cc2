"""What reaches the bot by another way than a slash: after a mention, in a direct message, or from a message's menu."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, fields

from bot.actions import chat, tickets
from bot.actions.fields import did_you_mean
from bot.actions.followups import Wish
from bot.actions.naming import labelled
from bot.slack import commands, followup_command, ticket_command, watch_command
from bot.slack.blocks import Screen, note
from bot.slack.form import followup as followup_form
from bot.slack.form import ticket as ticket_form
from bot.slack.mistakes import mistake
from bot.slack.typed import decoded, with_names
from bot.slack.visit import Visit
from store import tickets as stored_tickets
from triggers.channels import Heard

COMMANDS: dict[str, Callable[[Visit, str], Awaitable[Screen | None]]] = {
    "routine": commands.command,
    "watch": watch_command.command,
    "followup": followup_command.command,
    "ticket": ticket_command.command,
}

_PARSES: dict[str, Callable[[Visit, str], bool]] = {
    "routine": commands.parses,
    "watch": watch_command.parses,
    "followup": followup_command.parses,
    "ticket": ticket_command.parses,
}

_OPENING = re.compile(r"[\s:,]*/?(follow[ -]?ups?|remind(?=\s+me\b)|[\w-]+)[:,]?(?:\s+|$)", re.IGNORECASE)
_ARGUMENTS = re.compile(
    r"$|<https?:|(?:new|list|board|settings|history|help)\b|\w+ \S+$|\w+ [tw]-?[0-9]", re.IGNORECASE
)
_ALIASES = {
    "routines": "routine",
    "tickets": "ticket",
    "watchers": "watch",
    "followups": "followup",
    "remind": "followup",
}


@dataclass(frozen=True, slots=True)
class _Spoken(Visit):
    """Its replies spell commands as the person did, since a slash does not work in a thread."""

    asked: str = ""
    as_typed: str = ""
    """The words that they used for the command that they `asked` for, such as `remind`."""

    @property
    def address(self) -> str:
        return "@watchbill" if self.channel[0] in "CG" else ""

    def slash(self, name: str) -> str:
        return f"{self.address} {self.as_typed if name == self.asked else name}".lstrip()


async def answer(visit: Visit, ts: str, before: str, text: str) -> Screen | None:
    """`text` is what follows the mention, as Slack sent it."""
    opening = _OPENING.match(text)
    word = re.sub("[ -]", "", opening[1].lower().removeprefix(visit.prefix)) if opening else ""
    name, rest = _ALIASES.get(word, word), text[opening.end() :] if opening else ""
    command, message = COMMANDS.get(name), decoded(f"{before} {text.lstrip(' :,')}").strip()
    under = await visit.desk.database.read(stored_tickets.with_card, visit.channel, visit.thread_ts or "")
    is_chat = visit.desk.has_model and not under and message.lower() not in ("", "help")
    for_another = word == "remind" and followup_command.is_for_another(visit, rest)
    if is_chat and (for_another or not (command and _PARSES[name](visit, rest))):
        await chat.say(visit.desk, visit.person, await visit.home(), ts, visit.thread_ts, message)
        return None
    same = {each.name: getattr(visit, each.name) for each in fields(Visit)}
    visit = _Spoken(**same, asked=name, as_typed=opening[1] if opening else "")
    if for_another:
        return followup_command.only_oneself(visit, await labelled(visit.directory, rest))
    # Under a card, "watch out for the cache" is for the worker.
    if command and (not under or command is followup_command.command or _ARGUMENTS.match(rest)):
        return await command(visit, await labelled(visit.directory, rest))
    if under and message:
        await tickets.wake(visit.desk, visit.person, under, message)
        return note(f"The worker of *T-{under}* has your message, and answers here.")
    takes = f"I take {', '.join(f'`{name}`' for name in COMMANDS)}. Each alone shows its help."
    if word in ("", "help", "hi", "hello"):
        return note(takes + " Or tell me in your own words what you want." * visit.desk.has_model)
    return mistake(
        f"That is not a command.{did_you_mean(word, COMMANDS)} {takes}",
        visit.address,
        await labelled(visit.directory, text.lstrip()),
        f"{visit.slash('followup')} in 2 days: check this",
    )


async def shortcut(visit: Visit, name: str, message: Heard) -> None:
    text = with_names(await labelled(visit.directory, message.text)).strip()
    if name == "make_ticket":
        await ticket_form.open_new(visit, text.partition("\n")[0], f"{text}\n\n{message.link}")
        return
    # Where the bot cannot post, the reminder goes directly, and so needs the link.
    in_thread = await visit.home() == visit.channel and bool(
        (channel := await visit.directory.channel(visit.channel)) and channel.joined
    )
    quoted = text if len(text) <= 300 else text[:299] + "…"
    wish = (
        Wish(quoted, channel=visit.channel, thread_ts=message.thread_ts or message.ts)
        if in_thread
        else Wish(f"{quoted}\n{message.link}")
    )
    await followup_form.open_with(visit, wish)
