"""Tools that read what people have written: in a channel, and in a mailbox."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from playbooks import access
from playbooks.connections import mailboxes
from playbooks.tools.times import instant
from playbooks.tools.tool import Tool
from playbooks.transcripts import Said, Unreadable
from playbooks.work import MAIL, Work
from store.durations import DAY

_MOST_MESSAGES, _MOST_MAILS = 1000, 200
_MAIL_SECONDS = 120
# Every large channel has threads too old to be searched, so only recent ones are worth a warning on each run.
_THREADS_STAY_OPEN = 7 * DAY
# What an agent is given at most, in all and of each.
_LONGEST, _LONGEST_EACH = 300_000, 4000

_Since = Annotated[
    str | float | None, Field(description="A duration such as 16h or 7d, or an RFC 3339 time. A day by default.")
]


class ReadChannel(Tool):
    """Return a channel's messages, oldest first, with `user`, `name`, `text`, `time`, `link`, `ts` and `thread_ts`."""

    name = "read_channel"
    channel: Annotated[str, Field(max_length=200, description="One that the playbook names, as #name or its ID.")]
    since: _Since = None

    async def use(self, work: Work) -> Any:
        since = instant(work, "since", self.since or "1d", ahead=False)
        read = await work.once("tool", f"read_channel: {self.channel}", lambda: self._read(work, since))
        messages = _handed_over(work, f"The channel {self.channel[:100]}", read)
        if not (back_to := read.get("searched_back_to")):
            return messages
        note = f"Replies under messages from before {_time(back_to)} are left out, since the channel is so long."
        if since - back_to < _THREADS_STAY_OPEN:
            work.warn(f"The channel {self.channel[:100]} was read in part. {note}")
        return messages if work.definition.language else [{"note": note}, *messages]

    async def _read(self, work: Work, since: float) -> dict[str, Any]:
        wanted, directory = self.channel.strip(" <#>").partition("|")[0].casefold(), work.kit.directory
        named = next((each for each in work.reads if wanted in (each.id.casefold(), each.name.casefold())), None)
        if named is None:
            return {"error": "A playbook reads only the channels that it names as #name, and that its owner is in."}
        channel, owner = await directory.channel(named.id, fresh=True), await directory.person(work.definition.owner)
        if not (channel and channel.joined):
            return {"error": "I am not in it. Invite me with `/invite @watchbill`."}
        if not (owner and await access.is_in(directory, owner, channel)):
            return {"error": "The routine's owner is not in it."}
        try:
            said, searched_back_to = await work.kit.transcripts.channel(channel.id, since, _MOST_MESSAGES + 1)
        except Unreadable as refusal:
            return {"error": str(refusal)}
        messages = [_message(each) for each in said[-_MOST_MESSAGES:]]
        return {
            "items": messages,
            "more": len(said) > _MOST_MESSAGES,
            "searched_back_to": searched_back_to,
            "private": [channel.id] if channel.private else [],
        }


class ReadMail(Tool):
    """Return the connected mailbox's messages, oldest first, with `from`, `to`, `subject`, `date` and `text`."""

    name = "read_mail"
    since: _Since = None

    async def use(self, work: Work) -> Any:
        since = instant(work, "since", self.since or "1d", ahead=False)
        return _handed_over(work, "The mailbox", await work.once("tool", "read_mail", lambda: _read_mail(work, since)))


async def _read_mail(work: Work, since: float) -> dict[str, Any]:
    if not (connected := work.keys.mailboxes()):
        return {"error": "The routine has no mailbox among its `connections`."}
    mails, more = [], False
    for name, mailbox in connected.items():
        try:
            found, left_out = await mailboxes.read(mailbox, since, most=_MOST_MAILS, seconds=_MAIL_SECONDS)
        except mailboxes.MailFailed as failure:
            return {"error": work.keys.redactor.value(f"`{name}`: {failure}")}
        mails += [{**mail, "mailbox": name} for mail in found]
        more |= left_out > 0
    return {"items": work.keys.redactor.value(mails), "more": more, "private": [MAIL]}


def _message(said: Said) -> dict[str, Any]:
    return {
        "user": said.author and said.author.id,
        "name": said.author.name if said.author else "a bot",
        "text": said.text,
        "time": _time(float(said.ts)),
        "link": said.link,
        "ts": said.ts,
        "thread_ts": said.thread_ts,
    }


def _time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")


def _handed_over(work: Work, what: str, read: dict[str, Any]) -> Any:
    if "error" in read:
        work.warn(f"{what} could not be read. {read['error']}")
        return read
    work.private.update(read["private"])
    items = read["items"] if work.definition.language else _fitting(read["items"])
    if read["more"] or len(items) < len(read["items"]):
        work.warn(f"{what} had more messages than can be read at once. Only the newest {len(items):,} were read.")
    return items


def _fitting(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    kept, room = [], _LONGEST
    for item in reversed(items):
        text = item["text"] if len(item["text"]) <= _LONGEST_EACH else f"{item['text'][:_LONGEST_EACH]}… [shortened]"
        kept.append({**item, "text": text})
        if (room := room - len(str(kept[-1]))) < 0:
            break
    return kept[::-1]
