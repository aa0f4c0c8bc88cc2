"""What the workspace remembers: messages, who has read what, and who joined or left."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from bot.local.directory import Directory
from bot.local.errors import Json
from bot.local.messages import Message
from bot.local.state_file import StateFile

MESSAGES_PER_CHANNEL = 2000
BYTES_PER_CHANNEL = 8 << 20


class History:
    def __init__(
        self, directory: Directory, path: Path | None, clock: Callable[[], float], changed: Callable[[], None]
    ) -> None:
        self._directory = directory
        self._clock = clock
        self._changed = changed
        self._messages: defaultdict[str, dict[str, Message]] = defaultdict(dict)
        self._sizes: dict[str, int] = {}
        self._channel_sizes: Counter[str] = Counter()
        self._read_up_to: dict[tuple[str, str], str] = {}
        self._memberships: dict[tuple[str, str], bool] = {}
        self._latest_microsecond = 0
        self._file = StateFile(path) if path else None
        if self._file:
            for record in self._file.read():
                self._replay(record)
            self._file.rewrite(self._records())

    def next_ts(self) -> str:
        self._latest_microsecond = max(self._latest_microsecond + 1, int(self._clock() * 1e6))
        seconds, fraction = divmod(self._latest_microsecond, 10**6)
        return f"{seconds:010}.{fraction:06}"

    def visible(self, channel: str, viewer: str | None = None) -> list[Message]:
        return [message for message in self._messages[channel].values() if message.only_for in (None, viewer)]

    def find(self, channel: str, ts: str, viewer: str | None = None) -> Message | None:
        message = self._messages[channel].get(ts)
        return message if message and message.only_for in (None, viewer) else None

    def save(self, message: Message) -> None:
        self._keep(message)
        if message.only_for:
            self._changed()  # as in Slack, an ephemeral message is never stored: it may hold a secret
        else:
            self._write({"message": message.to_record()})

    def edit(self, message: Message, body: Json) -> None:
        message.body, message.edited = body, self.next_ts()
        self.save(message)

    def delete(self, message: Message) -> None:
        self._drop(message.channel, message.ts)
        self._write({"deleted": [message.channel, message.ts]})

    def unread(self, user: str, channel: str) -> list[Message]:
        mark = self._read_up_to.get((user, channel), "")
        return [message for message in self.visible(channel, user) if message.ts > mark and message.user != user]

    def mark_read(self, user: str, channel: str) -> None:
        if unread := self.unread(user, channel):
            self._read_up_to[user, channel] = unread[-1].ts
            self._write({"read": [user, channel, unread[-1].ts]})

    def set_membership(self, user: str, channel: str, is_member: bool) -> None:
        self._apply_membership(user, channel, is_member)
        self._write({"member": [user, channel, is_member]})

    def _apply_membership(self, user: str, channel: str, is_member: bool) -> None:
        self._memberships[user, channel] = is_member
        if found := self._directory.channels.get(channel):
            (found.members.add if is_member else found.members.discard)(user)

    def _keep(self, message: Message) -> None:
        kept = self._messages[message.channel]
        kept[message.ts] = message
        size = len(json.dumps(message.body)) + sum(len(file.data) for file in message.files)
        self._channel_sizes[message.channel] += size - self._sizes.get(message.ts, 0)
        self._sizes[message.ts] = size
        while len(kept) > MESSAGES_PER_CHANNEL or self._channel_sizes[message.channel] > BYTES_PER_CHANNEL:
            self._drop(message.channel, next(iter(kept)))

    def _drop(self, channel: str, ts: str) -> None:
        if self._messages[channel].pop(ts, None):
            self._channel_sizes[channel] -= self._sizes.pop(ts)

    def _write(self, record: Json) -> None:
        if self._file:
            self._file.append(record)
            if self._file.is_bloated:
                self._file.rewrite(self._records())
        self._changed()

    def _replay(self, record: Json) -> None:
        match record:
            case {"message": fields}:
                message = Message.from_record(fields)
                self._keep(message)
                self._latest_microsecond = max(self._latest_microsecond, int(message.ts.replace(".", "")))
            case {"deleted": [channel, ts]}:
                self._drop(channel, ts)
            case {"read": [user, channel, ts]}:
                self._read_up_to[user, channel] = ts
            case {"member": [user, channel, is_member]}:
                self._apply_membership(user, channel, is_member)

    def _records(self) -> Iterator[Json]:
        for channel in self._messages:
            yield from ({"message": message.to_record()} for message in self.visible(channel))
        yield from ({"read": [*key, ts]} for key, ts in self._read_up_to.items())
        yield from ({"member": [*key, is_member]} for key, is_member in self._memberships.items())
