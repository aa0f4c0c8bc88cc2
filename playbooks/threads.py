"""A Slack thread as the agent's conversation."""

import json
from contextlib import suppress
from itertools import groupby

from playbooks import access
from playbooks.access import Person, is_person
from playbooks.connections.hosts import hosts_named_in
from playbooks.event_fields import fields_of
from playbooks.prompt import LONGEST_CONVERSATION, local_time, shortened_event, untrusted
from playbooks.transcripts import Said, Unreadable, channels_named_in
from playbooks.work import Work
from store import events, journal, outbox, projects, routines, runs
from store.definition import Definition, NamedChannel
from store.notices import Result
from store.routines import Routine
from store.runs import Run
from store.transaction import Tx

_LONGEST_MESSAGE = 20_000
_LONGEST_STEP = 10_000
_MOST_STEPS = 10
_MOST_LOOKED_UP = 50


async def for_a_chat(work: Work) -> tuple[list[str], list[str], list[NamedChannel]]:
    """The messages, the hosts that people have typed, and the channels that may be read."""
    kit, home = work.kit, work.definition.home
    asked = fields_of(await work.database.read(events.get, work.run.event_id or 0))
    person = await kit.directory.person(work.definition.owner) or Person(work.definition.owner, "someone")
    thread = await _thread(work, home, asked["thread_ts"]) if asked["thread_ts"] else []
    # What people have said since belongs to later turns, while our answers to earlier ones may be that late too.
    earlier = [said for said in thread if said.own or float(said.ts) < float(asked["ts"])]
    typed = [said.text for said in earlier if said.author and said.author.full_member]
    project = await work.database.read(projects.get, home)
    hosts = list(dict.fromkeys([*hosts_named_in("\n".join([*typed, asked["said"]]))[-50:], *project.hosts]))
    theirs = "\n".join([*(said.text for said in earlier if said.author and said.author.id == person.id), asked["said"]])
    reads = [
        NamedChannel(channel.id, channel.name)
        for channel in await channels_named_in(kit.directory, theirs if is_person(home) else f"<#{home}> {theirs}")
        if not channel.private or channel.id == home or is_person(home)  # its answer is read by all who are here
    ]
    now = [
        f"It is {local_time(work, work.database.clock())}.",
        "This is a direct message." if is_person(home) else f"This channel is {home}.",
        f"`fetch` can reach these hosts: {', '.join(hosts) or 'none'}.",
        f"@{person.name} is talking to you, and says:\n{asked['said']}",
    ]
    behind = await _behind(work, person, [said.message for said in reversed(earlier) if said.message][:_MOST_LOOKED_UP])
    return _in_turn(behind, earlier, person.id, "\n\n".join(now)), hosts, reads


async def for_an_alert(work: Work) -> list[str]:
    made_in, event_id = work.definition.conversation, work.run.event_id
    assert made_in, "only a watcher that was made in a chat has an agent"
    found, shortened = (
        await shortened_event(await work.database.read(events.get, event_id)) if event_id else ("{}", False)
    )
    alert = untrusted("alert", f"The watcher {work.definition.name} has fired", found, shortened)
    now = f"It is {local_time(work, work.database.clock())}.\n\n{alert}"
    return _in_turn(None, await _thread(work, made_in.place, made_in.thread_ts), work.definition.owner, now)


async def _thread(work: Work, place: str, ts: str) -> list[Said]:
    with suppress(Unreadable):
        return await work.kit.transcripts.thread(place, ts)
    work.warn("The earlier messages of this thread could not be read.")
    return []


def _in_turn(behind: str | None, earlier: list[Said], person: str, now: str) -> list[str]:
    """The first message is kept, and as many of the latest as fit."""
    room, kept = LONGEST_CONVERSATION, list[Said]()
    for said in reversed(earlier[1:]):
        if (room := room - min(len(said.text), _LONGEST_MESSAGE)) < 0:
            break
        kept.append(said)
    turns = [(said.own, _quoted(said, person)) for said in [*earlier[:1], *reversed(kept)]]
    if behind or (turns and turns[0][0]):
        turns.insert(0, (False, behind or "This thread begins with a message of yours."))
    return ["\n\n".join(text for _, text in run) for _, run in groupby([*turns, (False, now)], lambda turn: turn[0])]


def _quoted(said: Said, person: str) -> str:
    text = said.text[:_LONGEST_MESSAGE]
    if said.own:
        return text or "…"
    if said.author and said.author.id == person:
        return f"@{said.author.name} said:\n{text}"
    who = f"@{said.author.name}" if said.author else "A bot"
    return untrusted("message", f"{who} said", json.dumps(text, ensure_ascii=False), len(text) < len(said.text))


async def _behind(work: Work, person: Person, messages: list[tuple[int, int]]) -> str | None:
    """The run of the thread's latest result, as far as this person, and all who will read the answer, may see it."""
    found = await work.database.read(lambda tx: next(filter(None, (_run_of(tx, *each) for each in messages)), None))
    if not found or not await access.may_see(work.kit.directory, person, found[1], found[3]):
        return None
    run, _, then, current = found
    parts = [f"You ran the routine “{then.name}”, whose result is in this thread. It began as follows, and is over."]
    readable = await work.kit.directory.readable_by(person)
    steps, here = await work.database.read(journal.load, run.id), work.definition.home
    private = {
        *(steps[0].result["private_before"] if steps else ()),
        *await access.private_among(work.kit.directory, then.sources),
    }
    if not (
        access.may_read_secrets(person, current) and then.sources <= readable and (is_person(here) or private <= {here})
    ):
        return f"{parts[0]}\n\n<playbook>\n{then.playbook}\n</playbook>"
    if steps and steps[0].result["messages"]:
        parts.append(steps[0].result["messages"][-1])
    else:
        parts.append(f"<playbook>\n{then.playbook}\n</playbook>")
        if run.event_id:
            event = await shortened_event(await work.database.read(events.get, run.event_id))
            parts.append(untrusted("event", "The event that started it", *event))
    for step in [step for step in steps if step.kind in ("tool", "write") and step.result is not None][-_MOST_STEPS:]:
        returned = json.dumps({"call": step.summary, "returned": step.result}, ensure_ascii=False)
        parts.append(untrusted("step", "A tool's result", returned[:_LONGEST_STEP], len(returned) > _LONGEST_STEP))
    return "\n\n".join(parts)


def _run_of(tx: Tx, message_id: int, written_at: int) -> tuple[Run, Routine, Definition, Definition] | None:
    """With its routine, as that was then and as it is now."""
    message = outbox.get(tx, message_id)
    run = (
        runs.get(tx, message.run_id)
        if message and message.run_id and abs(message.created_at - written_at) < 1
        else None
    )
    if run is None or run.trigger == "chat" or not (message and isinstance(message.notice, Result)):
        return None
    routine = routines.by_id(tx, [run.routine_id])[run.routine_id]
    then, now = (routines.definition(tx, routine.id, version) for version in (run.version, routine.version))
    return run, routine, then, now
