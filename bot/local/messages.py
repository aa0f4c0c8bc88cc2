"""A message, and the forms that it takes on the wire and on disk."""

import base64
from dataclasses import dataclass, field

from bot.local import cast
from bot.local.controls import labels_in, with_ids
from bot.local.errors import Json
from bot.local.limits import blocks_of
from bot.local.reading import attachment_blocks, pings_in, unescape, words_in

TEXT_CUT_AT = 40_000


def is_set(flag: object) -> bool:
    """A boolean argument, whether it came as JSON or in a form."""
    return flag in (True, "1", "true", "True")


@dataclass
class File:
    id: str
    name: str
    data: bytes = field(repr=False)
    title: str = ""

    @property
    def content(self) -> str:
        return self.data.decode(errors="replace")

    def describe(self) -> Json:
        return {"id": self.id, "name": self.name, "title": self.title or self.name, "size": len(self.data)}


@dataclass
class Message:
    channel: str
    ts: str
    user: str
    body: Json
    thread_ts: str | None = None
    only_for: str | None = None
    files: list[File] = field(default_factory=list)
    bot_id: str | None = None
    edited: str | None = None

    @property
    def text(self) -> str:
        return str(self.body.get("text") or "")[:TEXT_CUT_AT]

    @property
    def blocks(self) -> list[Json]:
        return with_ids(blocks_of(self.body) + attachment_blocks(self.body.get("attachments") or []))

    @property
    def words(self) -> str:
        return "\n".join(filter(None, [unescape(self.text), *words_in(self.blocks), *(f.name for f in self.files)]))

    @property
    def buttons(self) -> list[str]:
        return labels_in(self.blocks)

    @property
    def pings(self) -> set[str]:
        link_names = is_set(self.body.get("link_names")) or self.body.get("parse") == "full"
        return pings_in(self.text, self.blocks, link_names=link_names)

    @property
    def is_in_channel_view(self) -> bool:
        return self.thread_ts is None or is_set(self.body.get("reply_broadcast"))

    def describe(self, *, with_metadata: bool = False) -> Json:
        described: Json = {"type": "message", "ts": self.ts, "user": self.user, "text": self.text, "team": cast.TEAM}
        optional = {
            "thread_ts": self.thread_ts,
            "bot_id": self.bot_id,
            "bot_profile": self.bot_id and {"id": self.bot_id},
            "app_id": self.user == cast.BOT and cast.APP,
            "blocks": [_as_stored(block) for block in with_ids(blocks_of(self.body))],
            "attachments": self.body.get("attachments"),
            "files": [file.describe() for file in self.files],
            "subtype": self._subtype(),
            "edited": self.edited and {"user": self.user, "ts": self.edited},
            "metadata": self._metadata(with_metadata),
        }
        return described | {key: value for key, value in optional.items() if value}

    def _subtype(self) -> str | None:
        if self.files:
            return "file_share"
        return "thread_broadcast" if self.thread_ts and self.is_in_channel_view else self.body.get("subtype")

    def _metadata(self, with_payload: bool) -> Json | None:
        metadata: Json | None = self.body.get("metadata")
        # Slack drops, without a word, metadata whose type has a dot in it.
        if not metadata or "." in metadata["event_type"]:
            return None
        return metadata if with_payload else {"event_type": metadata["event_type"]}

    def to_record(self) -> Json:
        files = [vars(file) | {"data": base64.b64encode(file.data).decode()} for file in self.files]
        return vars(self) | {"files": files}

    @classmethod
    def from_record(cls, record: Json) -> "Message":
        files = [File(**file | {"data": base64.b64decode(file["data"])}) for file in record["files"]]
        fields: Json = record | {"files": files}
        return cls(**fields)


def _as_stored(block: Json) -> Json:
    """Slack keeps a markdown block as rich text, so an app cannot read its source back."""
    if block["type"] != "markdown":
        return block
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": block["text"]}]}
    return {"type": "rich_text", "block_id": block["block_id"], "elements": [section]}
