"""Watchers and condition triggers: when each is checked, and what a check's outcome changes."""

import hashlib
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from playbooks.event_fields import event_of
from store import advisories, checks, lanes, routines, timers
from store.admit import Arrival, admit
from store.checks import Standing
from store.definition import Definition
from store.durations import MINUTE, seconds
from store.places import is_url
from store.routines import Routine
from store.timers import Timer
from store.transaction import Tx
from triggers.looking import Look

LANE = "check"
ANNOUNCE_AFTER = 3

_LARGEST_CROWD = 1000
_OVERDUE_SECONDS, _SPREAD_SECONDS = 10, 5 * MINUTE


@dataclass(frozen=True, slots=True)
class Checked:
    """With neither a look nor an error, the page is the baseline's own."""

    before: Standing
    look: Look | None = None
    validators: Any = None
    error: str | None = None
    most_queued: int | None = None


def align(tx: Tx, routine_id: int) -> None:
    """After any change to a routine. A resume, or a change to what is watched, takes a new baseline."""
    routine, key = routines.by_id(tx, [routine_id])[routine_id], str(routine_id)
    check = routines.definition(tx, routine.id, routine.version).condition
    if check is None or not routine.active:
        timers.drop(tx, "check", [key])
    if check is None:
        checks.drop(tx, routine.id)
        return
    subject = hashlib.sha256(repr((check.subject, routine.resumed_at)).encode()).hexdigest()
    standing = checks.of(tx, [routine.id]).get(routine.id)
    host, every = urlsplit(check.url).hostname or "", seconds(check.every)
    if afresh := not standing or standing.subject != subject:
        checks.start(tx, Standing(routine.id, subject, wanted=routine.active), host)
        lanes.wake(tx, [f"{LANE}:{key}"] if routine.active else [])
    timer = timers.get(tx, "check", [key]).get(key)
    if routine.active and (afresh or not timer or timer.payload["every"] != every):
        # Its first wait is cut by up to a second for each check of that host, which spreads a crowd over the period.
        crowd = checks.count_for(tx, host, min(every, _LARGEST_CROWD))
        lead = _share(routine.id) * (every if crowd == _LARGEST_CROWD else crowd)
        timers.put(tx, [Timer("check", key, tx.now + every - lead, {"every": every, "lead": lead})])


def fire(tx: Tx, fired: list[Timer]) -> None:
    """After downtime all are overdue at once, and would hit their hosts together, so those are spread out again."""
    due, moved = [], []
    for timer in fired:
        plan, is_late = timer.payload, tx.now - timer.due_at > _OVERDUE_SECONDS
        if is_late and not plan.get("put_off"):
            moved.append(
                timer._replace(due_at=tx.now + plan["lead"] % _SPREAD_SECONDS, payload={**plan, "put_off": True})
            )
        else:
            due.append(int(timer.key))
            following = (tx.now if is_late else timer.due_at) + plan["every"]
            moved.append(timer._replace(due_at=following, payload={**plan, "put_off": False}))
    checks.want(tx, due)
    timers.put(tx, moved)
    lanes.wake(tx, [f"{LANE}:{routine_id}" for routine_id in due])


def record(tx: Tx, outcomes: list[Checked]) -> None:
    """The new baseline and its alert commit together. A check that an edit overtook counts for nothing."""
    found = routines.lock(tx, [each.before.routine_id for each in outcomes])
    standings = checks.of(tx, found)
    for checked in outcomes:
        routine, standing = found[checked.before.routine_id], standings.get(checked.before.routine_id)
        if standing and (standing.subject, standing.revision) == (checked.before.subject, checked.before.revision):
            _record(tx, routine, standing, checked)


def _record(tx: Tx, routine: Routine, standing: Standing, checked: Checked) -> None:
    look, error, failures = checked.look, checked.error, standing.failures
    if routine.active and look and look.alert:
        error = _alert(tx, routine, look, checked.most_queued)
    standing.revision, standing.wanted, standing.checked_at = standing.revision + 1, False, tx.now
    standing.error, standing.saw = error, look.saw if look else standing.saw
    if not routine.active:  # a person only wanted to see
        checks.save(tx, standing, None)
        return
    standing.failures = failures + 1 if error else 0
    if error and standing.failures == ANNOUNCE_AFTER:
        advisories.tell(tx, routine, "failing", error, _alerts_go_to(tx, routine))
    elif not error and failures >= ANNOUNCE_AFTER:
        advisories.tell(tx, routine, "recovered", standing.saw or "", _alerts_go_to(tx, routine))
    elif look and look.holds and failures and not standing.validators:
        advisories.tell(tx, routine, "late_baseline", look.saw)  # nobody has been told, and no alert will come
    if not error:
        standing.validators = checked.validators or standing.validators
    checks.save(tx, standing, look.baseline if look and not error else None)


def _alert(tx: Tx, routine: Routine, look: Look, most_queued: int | None) -> str | None:
    """Why it could not be raised, in which case the baseline stays, and the next check finds it again."""
    check, alert = _definition(tx, routine).condition, look.alert
    assert check and alert
    fields = {"url": check.url, **{name: getattr(alert, name) for name in ("summary", "found", "matches", "entries")}}
    arrival = Arrival(
        routine.id, "condition", event_of("condition", fields), most_queued=most_queued, label=alert.summary
    )
    (admitted,) = admit(tx, [arrival])
    if admitted.verdict != "ran":
        return "It found something, but has too many unfinished runs to start another."
    if check.once:
        routines.pause(tx, routine.id, "It stopped at its first alert, as `once` asks.")
        timers.drop(tx, "check", [str(routine.id)])
    return None


def _definition(tx: Tx, routine: Routine) -> Definition:
    return routines.definition(tx, routine.id, routine.version)


def _alerts_go_to(tx: Tx, routine: Routine) -> list[str]:
    """Except to a URL, whose receiver would take any request for an alert."""
    return [place for place in _definition(tx, routine).deliver if not is_url(place)]


def _share(routine_id: int) -> float:
    """Multiples of the golden ratio fall evenly between 0 and 1, however many there are."""
    return float(routine_id * (5**0.5 - 1) / 2 % 1)
