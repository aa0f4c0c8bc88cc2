"""What happens when a person sends something from the message box."""

import asyncio
import re
from types import MappingProxyType

from bot.local import cast
from bot.local.allowances import Origin
from bot.local.directory import Channel, User
from bot.local.encoding import as_message, encode
from bot.local.errors import Json, NotAcknowledged, NotPossible, Refusal
from bot.local.limits import check_message
from bot.local.messages import TEXT_CUT_AT, Message
from bot.local.reading import escape
from bot.local.team import Team

COMMAND = re.compile(r"(/\S+)\s*(.*)", re.DOTALL)
BUILT_IN_COMMANDS = MappingProxyType(
    {"/invite": "Add a person or an app to this channel", "/kick": "Remove a person or an app from this channel"}
)


class Composer:
    def __init__(self, team: Team) -> None:
        self._team = team

    async def type(self, user: str, channel: str, text: str, thread_ts: str | None) -> None:
        person, place = self._writer(user, channel, thread_ts)
        if not text.strip() or len(text) > TEXT_CUT_AT:
            raise NotPossible(f"A message has 1 to {TEXT_CUT_AT:,} characters.")
        command = COMMAND.fullmatch(text.rstrip())
        if not command:
            await self.post(user, channel, {"text": self._as_message(text, person)}, thread_ts)
            return
        name, rest = command[1].lower(), command[2]
        if name not in BUILT_IN_COMMANDS and (name not in self._team.manifest.commands or person.is_outsider):
            self._team.whisper(user, place.id, f"{escape(name)} is not a valid command.", thread_ts)
        elif thread_ts:
            self._team.whisper(user, place.id, f"{name} is not supported in threads. Sorry!", thread_ts)
        elif name in BUILT_IN_COMMANDS:
            self._change_members(person, place, rest, joining=name == "/invite")
        else:
            await self._run_command(person, place, name, rest)

    async def post(self, user: str, channel: str, body: Json, thread_ts: str | None) -> Message:
        _, place = self._writer(user, channel, thread_ts)
        message = self._team.post(place.id, user, body, thread_ts=thread_ts)
        if cast.BOT not in place.members and cast.BOT in message.pings:
            hint = f"<@{cast.BOT}> is not in this channel. Add it with `/invite @watchbill`."
            self._team.whisper(user, place.id, hint, thread_ts)
        events = self._team.message_events(place, message.describe())
        await asyncio.gather(*map(self._team.transport.send_event, events))
        return message

    def _writer(self, user: str, channel: str, thread_ts: str | None) -> tuple[User, Channel]:
        person = self._team.directory.active(user)
        place = self._team.directory.joined(person, channel)
        if place.is_archived:
            raise NotPossible(f"#{place.name} is archived.")
        if place.is_im and not self._team.manifest.takes_direct_messages:
            raise NotPossible("Sending messages to this app has been turned off.")
        if thread_ts and not self._team.history.find(place.id, thread_ts):
            raise NotPossible("There is no such message to reply to.")
        return person, place

    def _as_message(self, text: str, person: User) -> str:
        return as_message(encode(text.strip(), person, self._team.directory))

    async def _run_command(self, person: User, place: Channel, name: str, text: str) -> None:
        team, origin = self._team, Origin(person.id, place.id)
        escaped = team.manifest.commands[name].get("should_escape")
        payload = {
            "command": name,
            "text": encode(text, person, team.directory) if escaped else text,
            "user_id": person.id,
            "user_name": person.name,
            "channel_id": place.id,
            "channel_name": "directmessage" if place.is_im else "privategroup" if place.is_private else place.name,
            "team_id": cast.TEAM,
            "team_domain": "local",
            "api_app_id": cast.APP,
            "is_enterprise_install": "false",
            "response_url": team.response_url(origin),
            "trigger_id": team.triggers.issue(origin),
        }
        try:
            ack = await team.ask_bot("slash_commands", payload)
        except NotAcknowledged as failure:
            team.whisper(person.id, place.id, f"{name} failed. {escape(str(failure))}")
            raise
        public = ack.get("response_type") == "in_channel"
        if public:
            team.post(place.id, person.id, {"text": self._as_message(f"{name} {text}", person)})
        if not any(ack.get(key) for key in ("text", "blocks", "attachments")):
            return
        try:
            check_message(ack)
        except Refusal as refusal:
            team.note_refusal("ack", refusal)
            team.whisper(person.id, place.id, f"{name} failed with the error “{refusal.error}”.")
        else:
            team.post(place.id, cast.BOT, ack, only_for=None if public else person.id)

    def _change_members(self, person: User, place: Channel, text: str, *, joining: bool) -> None:
        team = self._team
        named = re.findall(r"<@(\w+)", encode(text, person, team.directory))
        if place.is_im or not person.is_full_member:
            team.whisper(person.id, place.id, "You cannot change who is in this conversation.")
            return
        if not named:
            team.whisper(person.id, place.id, f"Say who, as in `{'/invite' if joining else '/kick'} @watchbill`.")
        for user in named:
            if (user in place.members) == joining:
                team.whisper(person.id, place.id, f"<@{user}> is {'already' if joining else 'not'} in this channel.")
                continue
            team.history.set_membership(user, place.id, joining)
            change = "added to" if joining else "removed from"
            body = {
                "text": f"was {change} #{place.name} by {person.real_name or person.name}.",
                "subtype": "channel_join" if joining else "channel_leave",
            }
            team.echo(place, team.post(place.id, user, body).describe())
            kind = "member_joined_channel" if joining else "member_left_channel"
            if kind in team.manifest.events and cast.BOT in place.members:
                team.transport.send_event_later(team.envelope({"type": kind, "user": user, "channel": place.id}))
