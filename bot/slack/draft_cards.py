"""The card of what the agent has drafted. It shows all that its person's click would save."""

from zoneinfo import ZoneInfo

from bot.slack import cards, wording
from bot.slack.api import Json
from bot.slack.blocks import actions, button, context, facts, section, shown
from bot.slack.posts import Post
from bot.slack.wording import bold, mention, mentions
from playbooks.work import hosts_of
from store.notices import Drafted
from store.prose import Prose, fenced

BUTTONS = "draft"

_WHAT_FOLLOWS = {"routine": "It starts paused.", "watcher": "It starts at once.", "follow-up": ""}


def card(drafted: Drafted) -> Post:
    proposal, definition = drafted.proposal, drafted.proposal.definition
    what = "follow-up" if definition is None else "watcher" if proposal.watcher else "routine"
    named = f": {bold(definition.name)}" if definition and not proposal.watcher else ""
    title, when = f":memo: Draft {what}{named}", cards.when(proposal.when, definition, 1400)
    head, body = [section(f"{title}\n*WHEN*  {when.removeprefix('When ')}")], proposal.message
    if definition:
        rule, coming = definition.approval, wording.coming_runs(proposal.coming, ZoneInfo(definition.timezone))
        about = [
            ("Delivers to", mentions(definition.deliver)),
            ("Approval", wording.approval_rule(rule, definition.approvers) if rule else None),
            ("Next runs, once resumed", "\n".join(coming)),
            ("May reach", wording.hosts(hosts_of(definition)) if definition.kind != "template" else None),
            ("May read", mentions(channel.id for channel in definition.reads)),
            ("Cost", proposal.cost and shown(proposal.cost)),
        ]
        head += [facts(about), *(section(f":warning: {shown(each)}") for each in proposal.warnings[:5])]
        # As code, so that a link cannot hide where it leads.
        body = None if proposal.watcher else fenced(definition.playbook)
    buttons = [
        button("Save", "save_draft", drafted.draft, "primary"),
        button("Edit", {"routine": "new", "watcher": "watch"}.get(what, "new_followup"), drafted.draft),
        button("Discard", "discard", drafted.draft),
    ]
    label = f"Nothing is saved until {mention(drafted.person)} presses Save. {_WHAT_FOLLOWS[what]}".strip()
    return Post(title, label, head, Prose(body) if body else None, foot=actions(buttons, BUTTONS))


def settled(message: Json, how: str, by: str) -> Json:
    """Its facts, with what became of it in the place of its playbook and its buttons."""
    kept = [block for block in message["blocks"] if block["type"] == "section"]
    return {"text": message.get("text") or how, "blocks": [*kept, context(f"{how} by {mention(by)}")]}
