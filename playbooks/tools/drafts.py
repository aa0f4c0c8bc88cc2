"""Tools for when a person is present. Each only shows a card, and that person's click saves it."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from playbooks.kit import Draftable
from playbooks.tools.tool import Tool
from playbooks.work import Work
from store import drafts, events, outbox, routines, tickets
from store.definition import Conversation, Kind, SenderName
from store.notices import Drafted, Proposal
from store.transaction import Tx

_Places = Annotated[list[str] | None, Field(description="Such as #ops or @dana. Leave it out for this conversation.")]


class _Draft(Tool):
    what: ClassVar[Draftable]

    @abstractmethod
    def given(self) -> dict[str, Any]: ...

    async def use(self, work: Work) -> dict[str, Any]:
        person, made_in = work.run.started_by or "", await work.database.read(_conversation, work)
        vetted = await work.once(
            "tool", f"check: {self.name}", lambda: work.kit.drafter.vet(person, made_in, self.what, self.given())
        )
        if "error" in vetted:
            return dict(vetted)

        def show(tx: Tx) -> None:
            about = routines.by_id(tx, [work.run.routine_id])[work.run.routine_id].about(work.definition)
            draft_id = drafts.keep(tx, person, vetted["content"])
            notice = Drafted(about, draft_id, person, made_in, Proposal.model_validate(vetted["proposal"]))
            # Whoever started a worker may not be reading its thread.
            places = [made_in.place] if made_in.chat else [made_in.place, person]
            outbox.post(tx, outbox.to_each(places, notice, work.run.id))

        await work.commit(self.name, show)
        return {"shown": "A card is shown. Nothing is saved until the person presses Save on it, so tell them that."}


class DraftRoutine(_Draft):
    """Draft standing work: a playbook, and at most one of `schedule`, `webhook` and `channel` to start it."""

    name = "draft_routine"
    what = "routine"
    title: str
    playbook: Annotated[str, Field(description="What to produce, with every URL it needs, but not where to send it.")]
    kind: Annotated[Kind, Field(description="`markdown` is followed by an agent; `template` is fixed text.")] = (
        "markdown"
    )
    schedule: Annotated[str | None, Field(description="In words, such as: every monday at 9am.")] = None
    webhook: SenderName | None = None
    channel: Annotated[str | None, Field(description="Each new message there starts it.")] = None
    deliver: _Places = None
    approvers: Annotated[list[str] | None, Field(description="Who must approve each result, if anyone.")] = None

    def given(self) -> dict[str, Any]:
        given = {
            "name": self.title,
            **self.model_dump(include={"playbook", "kind", "schedule", "deliver"}),
            "webhook": self.webhook and {"sender": self.webhook},
            "channel": self.channel and {"in": self.channel},
            "approval": self.approvers and {"approvers": self.approvers},
        }
        return {name: value for name, value in given.items() if value or name in ("name", "playbook")}


class DraftWatcher(_Draft):
    """Draft a watcher, which checks a page and alerts when it changes or starts to meet a condition."""

    name = "draft_watcher"
    what = "watcher"
    url: str
    check: Literal["changes", "contains", "lacks", "matches", "means"] = "changes"
    phrase: Annotated[str | None, Field(description="The text, the pattern, or for `means` a condition in words.")] = (
        None
    )
    select: Annotated[str | None, Field(description="CSS for HTML, or JSONPath for JSON.")] = None
    every: Annotated[str | None, Field(description="Such as 5m or 1h.")] = None
    once: bool = False
    deliver: _Places = None

    def given(self) -> dict[str, Any]:
        optional = self.model_dump(include={"select", "every", "once", "deliver"})
        check: dict[str, str] = {} if self.check == "changes" else {self.check: self.phrase or ""}
        return {"url": self.url, **check, **{name: value for name, value in optional.items() if value}}


class DraftFollowUp(_Draft):
    """Draft a reminder for this person, at one moment."""

    name = "draft_followup"
    what = "followup"
    when: Annotated[str, Field(description="In words, such as: tomorrow at 9am, in 2 days.")]
    message: str

    def given(self) -> dict[str, Any]:
        return self.model_dump()


DRAFTING: dict[Draftable, type[Tool]] = {tool.what: tool for tool in (DraftRoutine, DraftWatcher, DraftFollowUp)}


def _conversation(tx: Tx, work: Work) -> Conversation:
    if work.run.ticket_id and (ticket := tickets.get(tx, work.run.ticket_id)):
        return Conversation(ticket.project, ticket.card_ts or "", chat=False)
    (thread,) = events.threads(tx, [work.run.event_id or 0]).values()
    return Conversation(*thread, chat=True)
