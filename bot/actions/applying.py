"""Makes routines agree with their files, all or nothing. `prepare` changes nothing; `commit` is one transaction."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bot.actions import fields, saving, switching
from bot.actions.desk import Desk, Refusal
from bot.actions.saving import Plan
from bot.actions.secrets import NO_SECRET, secrets_for
from bot.files import matching, veils
from bot.files.body import tidy
from bot.files.look_ups import LookUps
from bot.files.paths import changed, value_at
from store import routines
from store.definition import Definition
from store.routines import Routine
from store.secrets import Secrets
from store.transaction import Tx
from triggers.senders import SENDERS

# On SQLite a read holds the event loop, so each is kept short.
_PAGE = 250
# Checking a script takes a process, and one that is starved of time passes unchecked.
_CHECKED_AT_ONCE = 4
_NAMED = re.compile(r"`([^`]+)`")

Standing = tuple[Routine, Definition]


@dataclass(frozen=True, slots=True)
class Fault:
    file: str
    field: str | None
    message: str


@dataclass(frozen=True, slots=True)
class Change:
    plan: Plan
    old: Definition | None
    active: bool
    """Afterwards."""
    secret: str | None
    """What becomes of its webhook's secret: `set`, `generated` or `missing`."""


@dataclass(slots=True)
class Application:
    changes: list[Change] = field(default_factory=list)
    deletions: list[Standing] = field(default_factory=list)
    unchanged: dict[str, Routine] = field(default_factory=dict)
    """By file."""
    faults: list[Fault] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """Of the people and channels that were looked up, by ID."""


async def prepare(
    desk: Desk, files: Sequence[tuple[str, dict[str, Any]]], owner: str | None, prune: Collection[str]
) -> Application:
    """A routine that came from a file in `prune` is deleted, unless one of `files` is that routine."""
    look_ups, found = LookUps(desk.directory), Application()
    desk = replace(desk, directory=look_ups)
    known = await _concerned(desk, files, prune)
    candidates = [matching.Known(handle, old.name, routine.file) for handle, (routine, old) in known.items()]
    handles, doubts = matching.handles_for(files, candidates)
    found.faults += [
        Fault(file, "handle" if "handle" in given else "name", doubts[file]) for file, given in files if file in doubts
    ]

    waiting = iter(files)

    async def work() -> None:
        for file, given in waiting:
            await _prepare_one(
                desk, found, file, {"owner": owner, **given} if owner else given, known.get(handles[file])
            )
            await asyncio.sleep(0)  # with every answer remembered, nothing else would yield

    workers = [asyncio.create_task(work()) for _ in range(_CHECKED_AT_ONCE)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    found.changes.sort(key=lambda change: change.plan.file or "")
    claimed = set(handles.values())
    found.deletions = [
        each for handle, each in sorted(known.items()) if each[0].file in prune and handle not in claimed
    ]
    found.names = look_ups.names
    return found


async def commit(desk: Desk, application: Application) -> None:
    moved = {file: routine for file, routine in application.unchanged.items() if routine.file != file}

    def change(tx: Tx) -> None:
        for routine, definition in application.deletions:
            if routines.lock(tx, [routine.id])[routine.id].file != routine.file:
                raise Refusal(f"`{routine.handle}` was applied from another file at the same moment. Try again.")
            switching.remove(tx, None, routine, definition)
            tx.let_others_run()
        for each in application.changes:
            try:
                saving.store(tx, desk.vault, each.plan)
            except Refusal as refusal:
                raise Refusal(f"{each.plan.file}: {refusal}", refusal.field) from None
            tx.let_others_run()
        for file, routine in moved.items():
            routines.set_file(tx, routine.id, file)

    if application.changes or application.deletions or moved:
        await desk.database.write_first(change)


async def from_files(desk: Desk) -> list[Routine]:
    found: list[Routine] = []
    before = None
    while page := await desk.database.read(routines.page, None, before, _PAGE):
        found += [routine for routine in page if routine.file]
        before = page[-1].id
    return found


async def _concerned(
    desk: Desk, files: Sequence[tuple[str, dict[str, Any]]], prune: Collection[str]
) -> dict[str, Standing]:
    """The routines that these files could be, or could have been, by handle."""
    handles = {matching.asked_handle(given) for _, given in files}
    unnamed = {matching.last_part(file) for file, given in files if "handle" not in given}
    if unnamed or prune:
        handles |= {
            routine.first_handle
            for routine in await from_files(desk)
            if routine.file in prune or matching.last_part(routine.file or "") in unnamed
        }
    wanted = sorted(handles)
    known: dict[str, Standing] = {}
    for start in range(0, len(wanted), _PAGE):
        known |= await desk.database.read(_by_handle, wanted[start : start + _PAGE])
    return known


def _by_handle(tx: Tx, handles: list[str]) -> dict[str, Standing]:
    found = [routine for routine in routines.by_handle(tx, handles) if routine and routine.sort == "routine"]
    return {each[0].first_handle: each for each in routines.with_definitions(tx, found)}


async def _prepare_one(
    desk: Desk, found: Application, file: str, given: dict[str, Any], standing: Standing | None
) -> None:
    """A field that is refused is set aside and the rest tried again, so that one try lists all that is wrong."""
    refused: list[str | None] = []
    while True:
        try:
            change = await _change(desk, file, given, standing)
        except Refusal as refusal:
            named = (name for name in _NAMED.findall(str(refusal)) if value_at(given, name) is not None)
            path = refusal.field or next(named, None)
            is_given = path is not None and path not in refused and value_at(given, path) is not None
            if is_given or not refused:  # any other only follows from what was set aside
                found.faults.append(Fault(file, path, _in_words(refusal, given)))
            if not (path and is_given) or path == "kind":
                return
            refused.append(path)
            given = changed(given, path, {"name": "x", "playbook": "0"}.get(path))
            continue
        if change and not refused:
            found.changes.append(change)
        elif standing and not refused:
            found.unchanged[file] = standing[0]
        return


def _in_words(refusal: Refusal, given: dict[str, Any]) -> str:
    if refusal.field == "owner" and "owner" not in given:
        return f"{refusal} Name one in the file, or pass --owner."
    return veils.scrubbed(str(refusal), given)


async def _change(desk: Desk, file: str, given: dict[str, Any], standing: Standing | None) -> Change | None:
    routine, old = standing or (None, None)
    secrets = Secrets.opened(desk.vault, routine.secret) if routine else None
    try:
        given = veils.lifted(given, old.given() if old else {}, secrets.delivery if secrets else "")
    except veils.Unknown as unknown:
        raise Refusal(str(unknown), unknown.path) from None
    if routine and old and secrets:
        if isinstance(playbook := given.get("playbook"), str) and tidy(playbook) == tidy(old.playbook):
            given = {**given, "playbook": old.playbook}
        if _says_the_same(given, routine, old, secrets):
            return None

    plan = await saving.prepare(desk, None, given, routine.id if routine else None, file=file)
    if routine and plan.replaces and plan.replaces.version != routine.version:
        raise Refusal("Someone changed this routine at the same moment. Try again.")
    stays_paused = False
    if routine and routine.paused_by_a_person and plan.state == "active":
        plan, stays_paused = replace(plan, state="unchanged"), True
        plan.warnings.append(
            f"{routine.paused_reason} It stays paused, though the file says `state: active`, "
            "until someone resumes it in Slack or through the API."
        )
    new, secret = plan.definition, None
    active = plan.state == "active" or (plan.state == "unchanged" and bool(routine and routine.active))
    if new.webhook:
        after = secrets_for(desk.vault, new, routine, old, desk.database.clock()).webhook
        if after is None and plan.state == "active":
            raise Refusal(f"It cannot be active: {NO_SECRET.format(SENDERS[new.webhook.sender].title)}", "state")
        if after is None:
            secret, active = "missing", False
        elif not (secrets and after == secrets.webhook):
            secret = "set" if new.webhook.secret else "generated"
    if routine and old:
        same = (old.model_dump(), routine.active) == (new.model_dump(), active) and secret in (None, "missing")
        if same and not stays_paused:  # only a change can carry its warning
            return None
        plan.warnings.extend(_notes(file, given, routine, old))
    return Change(plan, old, active, secret)


def _says_the_same(given: dict[str, Any], routine: Routine, old: Definition, secrets: Secrets) -> bool:
    """As an export does. Then Slack is not asked, and a channel that has since been archived blocks nothing."""
    rest, state = dict(given), "active" if routine.active else "paused"
    if (rest.pop("state", state), rest.pop("handle", routine.handle)) != (state, routine.handle):
        return False
    if rest.get("owner") != old.owner or "timezone" not in rest:
        return False
    draft = fields.read(Definition, rest)
    return draft.given() == old.given() and (not draft.webhook or draft.webhook.secret in (None, secrets.webhook))


def _notes(file: str, given: dict[str, Any], routine: Routine, old: Definition) -> list[str]:
    notes = []
    if routine.file != file:
        origin = f"came from {routine.file}" if routine.file else "was not made from a file"
        notes.append(f"“{old.name}” {origin}, and this one takes its place.")
    if matching.asked_handle(given) != routine.handle:
        notes.append(f"It keeps its handle. Add `handle: {routine.handle}`, so that the file can be renamed too.")
    return notes
