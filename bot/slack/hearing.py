"""Channel messages as the triggers want them, whether Slack sends them or they are read from a history."""

import re
import time
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from bot.slack.api import Json, SlackApi, SlackError, Trouble
from bot.slack.typed import decoded, without_labels
from playbooks.access import DirectoryDown
from store.durations import DAY
from store.prose import well_formed
from triggers.channels import Deaf, Heard

# An edit, an unfurl, a deletion and a join all have another subtype.
NEW_CONTENT = (None, "bot_message", "thread_broadcast", "file_share", "me_message")
# A history lists no replies, so they are looked for under the messages of this long before.
_THREADS_STAY_OPEN = DAY
_LONGEST_TEXT = 100_000


class Hearing:
    def __init__(self, slack: SlackApi) -> None:
        self._slack = slack

    async def heard(self, channel: str, message: Json) -> Heard | None:
        """None for whatever must never fire a routine."""
        own, user, bot_id = await self._slack.identity(), message.get("user"), message.get("bot_id")
        if (
            message.get("subtype") not in NEW_CONTENT
            or user == own["user_id"]
            or (bot_id and bot_id == own.get("bot_id"))
        ):
            return None
        return await self.read(channel, message)

    async def around_the_mention(self, text: str, is_direct: bool) -> tuple[str, str]:
        """What comes before the mention of the bot, and after. In a direct message, one that opens it is optional."""
        mention = re.search(rf"<@{(await self._slack.identity())['user_id']}(?:\|[^>]*)?>", text)
        if mention is None or (is_direct and text[: mention.start()].strip()):
            return "", text
        return text[: mention.start()].strip(), text[mention.end() :]

    async def read(self, channel: str, message: Json) -> Heard:
        own, user, bot_id = await self._slack.identity(), message.get("user"), message.get("bot_id")
        ts, thread_ts = message["ts"], message.get("thread_ts")
        thread_ts = None if thread_ts == ts else thread_ts
        link = f"{own['url'].rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}"
        is_bot = bot_id or user == "USLACKBOT" or message.get("subtype") == "bot_message"
        ids = tuple(filter(None, (bot_id, user, message.get("app_id")))) or ("unknown",)
        return Heard(
            channel,
            ts,
            thread_ts,
            well_formed(without_labels(text_of(message)[:_LONGEST_TEXT])),
            f"{link}?thread_ts={thread_ts}" if thread_ts else link,
            user,
            ids if is_bot else (),
        )

    async def since(self, channel: str, ts: str) -> tuple[list[Heard], str]:
        began, oldest = Decimal(f"{time.time():.6f}"), Decimal(ts)
        found: dict[Decimal, Json] = {}
        try:
            parents = self._slack.each(
                "conversations.history", "messages", channel=channel, oldest=str(oldest - _THREADS_STAY_OPEN)
            )
            async for parent in parents:
                thread = [parent]
                if Decimal(parent.get("latest_reply") or 0) > oldest:
                    replies = self._slack.each(
                        "conversations.replies", "messages", channel=channel, ts=parent["ts"], oldest=ts
                    )
                    thread += [reply async for reply in replies]
                found |= {Decimal(each["ts"]): each for each in thread if Decimal(each["ts"]) > oldest}
            heard = [await self.heard(channel, found[at]) for at in sorted(found)]
        except SlackError as error:
            if error.trouble is Trouble.REFUSED and error.code != "thread_not_found":
                raise Deaf(f"I cannot read it ({error.code}). Invite me to it with `/invite @watchbill`.") from None
            raise DirectoryDown(f"Slack did not give the history: {error.code}.") from None
        # What was posted while the pages were being read may have been passed over.
        return [each for each in heard if each], str(min(max(found, default=oldest), began))


def text_of(message: Json) -> str:
    """With what alert tools put in blocks and attachments, and each line once."""
    text = decoded(message.get("text") or "")
    # A person's blocks only repeat their text, but a bot's may say much more.
    repeats = text and not message.get("bot_id")
    blocks = [block for block in message.get("blocks") or () if not (repeats and block.get("type") == "rich_text")]
    parts = [text, *_in_blocks(blocks)]
    for attachment in message.get("attachments") or ():
        if not any(attachment.get(key) for key in ("from_url", "original_url", "is_app_unfurl")) or attachment.get(
            "is_share"
        ):
            parts += list(_in_attachment(attachment)) or [decoded(attachment.get("fallback") or "")]
    return "\n".join(dict.fromkeys(filter(None, (part.strip() for part in parts))))


def _in_attachment(attachment: Json) -> Iterator[str]:
    yield from (decoded(str(attachment[key])) for key in ("pretext", "title", "text") if attachment.get(key))
    for field in attachment.get("fields") or ():
        yield decoded(": ".join(str(field[key]) for key in ("title", "value") if field.get(key)))
    yield from _in_blocks(attachment.get("blocks") or ())


def _in_blocks(node: Any) -> Iterator[str]:
    if isinstance(node, list | tuple):
        for child in node:
            yield from _in_blocks(child)
    elif not isinstance(node, dict) or node.get("type") == "actions":
        return
    elif node.get("type") in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
        yield "".join(str(part.get("text") or part.get("url") or "") for part in node.get("elements") or ())
    elif isinstance(node.get("text"), str):
        yield decoded(node["text"])
    else:
        yield from _in_blocks([node.get(key) for key in ("text", "fields", "elements", "rows")])
