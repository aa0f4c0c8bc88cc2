"""Checks what the agent drafts for a person, by the same rules as that person's own command."""

from dataclasses import asdict
from typing import Any

from bot.actions import estimates, followups, saving, watchers
from bot.actions.desk import Desk, Refusal
from bot.actions.followups import Wish
from bot.actions.preview import preview, preview_moment
from bot.actions.when import when_in_words
from playbooks.access import Person
from playbooks.kit import Draftable
from store import routines
from store.definition import Conversation
from store.notices import Proposal


class Drafter:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    async def vet(self, person: str, made_in: Conversation, what: Draftable, given: dict[str, Any]) -> dict[str, Any]:
        who = await self._desk.directory.person(person) or Person(person, person, outsider=True)
        try:
            if what == "followup":
                content, proposal = await self._followup(who, made_in, given)
            else:
                content, proposal = await self._standing_work(who, made_in, given, watcher=what == "watcher")
        except Refusal as refusal:
            return {"error": str(refusal)}
        return {"content": content, "proposal": proposal.model_dump(mode="json")}

    async def _followup(
        self, person: Person, made_in: Conversation, given: dict[str, Any]
    ) -> tuple[dict[str, Any], Proposal]:
        wish = Wish(given["message"], channel=made_in.place, thread_ts=made_in.thread_ts)
        new = await followups.checked(self._desk, person, wish)
        moment = preview_moment(given["when"], new.zone, self._desk.database.clock())
        content = {"wish": asdict(wish), "zone": moment.zone.key, "at": int(moment.at.timestamp())}
        return content, Proposal(when=moment.words, message=new.message)

    async def _standing_work(
        self, person: Person, made_in: Conversation, given: dict[str, Any], *, watcher: bool
    ) -> tuple[dict[str, Any], Proposal]:
        desk, fields = self._desk, {**(watchers.as_routine(given) if watcher else given), "project": made_in.place}
        conversation = made_in if watcher else None
        plan = await saving.prepare(desk, person, fields, confirmed=True, watcher=watcher, conversation=conversation)
        new = plan.definition
        if not watcher and (await desk.database.read(routines.by_handle, [plan.handle]))[0]:
            raise Refusal(f"There is already a routine with the handle `{plan.handle}`. Choose another name.")
        estimate = await estimates.of(desk, new, None)
        proposal = Proposal(
            when=when_in_words(new, whole_url=True),
            definition=new,
            watcher=watcher,
            coming=tuple(preview(new.schedule, new.timezone, desk.database.clock()).coming) if new.schedule else (),
            cost=estimate.words if estimate else None,
            warnings=tuple(plan.warnings),
        )
        # With IDs for names, so that what is saved is what was shown.
        content = {"fields": new.given(), "watcher": watcher}
        return content | ({"conversation": conversation} if conversation else {}), proposal
