"""chat.*, and what the bot posts to a response_url."""

from bot.local import cast
from bot.local.api.arguments import Method, named_channel, require_membership, require_unarchived, required
from bot.local.directory import Channel, direct_channel
from bot.local.errors import Json, Refusal
from bot.local.limits import blocks_of, check_message
from bot.local.messages import Message, is_set
from bot.local.team import Team

UPDATE_TEXT_BYTES = 4000


class ChatMethods:
    def __init__(self, team: Team) -> None:
        self._team = team

    def methods(self) -> dict[str, Method]:
        return {
            "chat.postMessage": self._post,
            "chat.postEphemeral": self._post_ephemeral,
            "chat.update": self._update,
            "chat.delete": self._delete,
            "chat.getPermalink": self._permalink,
        }

    def respond(self, key: str, body: Json) -> None:
        """Works wherever the person acted, even in a channel that the bot is not in."""
        team = self._team
        origin = team.responses.redeem(key)
        channel = str(origin.channel)
        original = team.history.find(channel, origin.message_ts, origin.user) if origin.message_ts else None
        if is_set(body.get("delete_original")):
            if original:
                team.history.delete(original)
            if not (body.get("text") or body.get("blocks")):
                return
            original = None
        _check(body)
        if any(block["type"] == "markdown" for block in blocks_of(body)):
            raise Refusal("invalid_blocks", "markdown blocks are not known to work over a response_url")
        # After a click, Slack replaces the message unless it is told not to.
        if original and is_set(body.get("replace_original", True)):
            team.history.edit(original, body)
        else:
            only_for = None if body.get("response_type") == "in_channel" else origin.user
            team.post(channel, cast.BOT, body, thread_ts=body.get("thread_ts"), only_for=only_for)

    def _post(self, args: Json) -> Json:
        channel = self._destination(args)
        _check(args)
        self._team.pacing.admit_post(channel.id)
        message = self._team.post(channel.id, cast.BOT, args, thread_ts=args.get("thread_ts"))
        described = message.describe(with_metadata=True)
        self._team.echo(channel, described)
        return {"channel": channel.id, "ts": message.ts, "message": described}

    def _post_ephemeral(self, args: Json) -> Json:
        channel, user = self._destination(args), str(required(args, "user"))
        if user not in channel.members:
            raise Refusal("user_not_in_channel", f"{user} in {channel.id}")
        _check(args)
        thread_ts = args.get("thread_ts")
        if thread_ts and not any(reply.thread_ts == thread_ts for reply in self._team.history.visible(channel.id)):
            # Slack answers ok, and shows it to nobody.
            self._team.note_refusal("chat.postEphemeral", Refusal("not_shown", f"{thread_ts} has no thread yet"))
            return {"message_ts": self._team.history.next_ts()}
        message = self._team.post(channel.id, cast.BOT, args, thread_ts=thread_ts, only_for=user)
        return {"message_ts": message.ts}

    def _update(self, args: Json) -> Json:
        channel, message = self._own_message(args, "cant_update_message")
        _check(args)
        if (size := len((args.get("text") or "").encode(errors="replace"))) > UPDATE_TEXT_BYTES:
            raise Refusal("msg_too_long", f"text has {size} bytes; an update takes {UPDATE_TEXT_BYTES}")
        previous = message.describe()
        kept = {key: value for key, value in message.body.items() if key not in ("text", "blocks", "markdown_text")}
        self._team.history.edit(message, kept | args)
        described = message.describe()
        change = {"type": "message", "subtype": "message_changed", "hidden": True, "ts": message.edited}
        self._team.echo(channel, change | {"message": described, "previous_message": previous})
        return {"channel": channel.id, "ts": message.ts, "text": message.text, "message": described}

    def _delete(self, args: Json) -> Json:
        channel, message = self._own_message(args, "cant_delete_message")
        self._team.history.delete(message)
        return {"channel": channel.id, "ts": message.ts}

    def _permalink(self, args: Json) -> Json:
        channel = named_channel(self._team, args.get("channel"))
        return {"channel": channel.id, "permalink": self._team.permalink(self._message(channel, args, "message_ts"))}

    def _destination(self, args: Json) -> Channel:
        team, key = self._team, str(required(args, "channel"))
        team.manifest.require("chat:write")
        channel = named_channel(team, direct_channel(key) if key in team.directory.users else key)
        require_unarchived(channel)
        if "chat:write.public" not in team.manifest.scopes:
            require_membership(channel)
        if channel.is_im and not team.manifest.has_messages_tab:
            raise Refusal("messages_tab_disabled")
        if channel.is_im and any(team.directory.users[member].deleted for member in channel.members):
            raise Refusal("channel_not_found", f"the person in {channel.id} is deactivated")
        return channel

    def _message(self, channel: Channel, args: Json, name: str) -> Message:
        message = self._team.history.find(channel.id, str(required(args, name)))
        if message is None:
            raise Refusal("message_not_found", f"{args[name]} in {channel.id}")
        return message

    def _own_message(self, args: Json, error: str) -> tuple[Channel, Message]:
        self._team.manifest.require("chat:write")
        channel = named_channel(self._team, args.get("channel"))
        require_unarchived(channel)
        message = self._message(channel, args, "ts")
        if message.user != cast.BOT:
            raise Refusal(error, "someone else wrote it")
        return channel, message


def _check(body: Json) -> None:
    check_message(body)
    if not isinstance(body.get("thread_ts") or "", str):
        raise Refusal("invalid_thread_ts", "a ts is a string")
    match body.get("metadata") or None:
        case None | {"event_type": str(), "event_payload": dict()}:
            pass
        case _:
            raise Refusal("invalid_metadata_format", "metadata needs event_type and event_payload")
