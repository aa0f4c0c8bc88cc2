"""What the store should make of runs and approvals, with no database, no lanes' epochs and no counters."""

from collections import defaultdict
from dataclasses import dataclass, field

from store.durations import DAY
from store.runs import UNFINISHED


@dataclass(frozen=True)
class Rules:
    overlap: str
    quorum: int | None
    """None where results need no approval."""
    deliver: tuple[str, ...]


@dataclass
class Routine:
    id: int
    rules: Rules
    active: bool = True
    deleted: bool = False
    delivery_ids: dict = field(default_factory=dict)
    ticks: set = field(default_factory=set)


@dataclass
class Run:
    id: int
    routine: Routine
    rules: Rules
    """As they were when it was admitted."""
    status: str
    line: str | None = None
    """Where it is in line. A queued run with none is a tick that is held back."""
    result: str | None = None


@dataclass
class Request:
    id: int
    run: Run
    kind: str
    quorum: int
    expires_at: float
    state: str = "pending"
    votes: list = field(default_factory=list)


class Model:
    def __init__(self, now):
        self.now = now
        self.routines, self.runs, self.requests = {}, {}, {}
        self.owed = defaultdict(list)
        """By destination: the results that are still to be delivered, in order."""

    def unfinished(self, routine):
        return [run for run in self.runs.values() if run.routine is routine and run.status in UNFINISHED]

    def held_tick(self, routine):
        return next((run for run in self.unfinished(routine) if run.status == "queued" and not run.line), None)

    def verdict(self, routine, trigger, key):
        if routine.deleted:
            return "gone"
        if trigger == "schedule" and key in routine.ticks:
            return "duplicate"
        if trigger == "webhook" and key:
            if key in routine.delivery_ids and self.now - routine.delivery_ids[key] <= 4 * DAY:
                return "duplicate"
            routine.delivery_ids[key] = self.now
        if not routine.active and trigger != "manual":
            return "paused"
        if trigger == "schedule":
            routine.ticks.add(key)
        return "ran"

    def admit(self, run_id, routine, trigger):
        run, overlap = Run(run_id, routine, routine.rules, "queued"), routine.rules.overlap
        busy = trigger != "manual" and self.unfinished(routine)
        holds = busy and overlap == "queue" and trigger == "schedule"
        if (busy and overlap == "skip") or (holds and self.held_tick(routine)):
            run.status = "skipped"
        elif not holds:
            self._queue(run)
        self.runs[run_id] = run

    def finish(self, run, status, result, request_id):
        run.result = result
        if status == "done" and run.rules.quorum:
            self.ask(run, "result", request_id)
        else:
            self.end(run, status)

    def ask(self, run, kind, request_id):
        run.status, run.line = "waiting", None
        quorum = 1 if kind == "question" else run.rules.quorum or 1
        self.requests[request_id] = Request(request_id, run, kind, quorum, self.now + 3 * DAY)

    def vote(self, request, person, approves):
        self.expire([request])
        if request.state != "pending":
            return "too_late"
        if approves and person in request.votes:
            return "already_counted"
        if approves:
            request.votes.append(person)
            if len(request.votes) < request.quorum:
                return "counted"
        self._settle(request, "approved" if approves else "rejected")
        return "settled"

    def reword(self, request, person, result, request_id):
        self.expire([request])
        if request.state != "pending" or request.kind != "result":
            return "too_late"
        request.state, request.run.result = "edited", result
        self.ask(request.run, "result", request_id)
        return self.vote(self.requests[request_id], person, approves=True)

    def expire(self, requests):
        for request in requests:
            if request.state == "pending" and self.now >= request.expires_at:
                self._settle(request, "expired")

    def end(self, run, status):
        run.status, run.line = status, None
        for request in self.requests.values():
            if request.run is run and request.state == "pending":
                request.state = "cancelled"
        if status == "done":
            for destination in run.rules.deliver:
                self.owed[destination].append((run.id, run.result))
        if (held := self.held_tick(run.routine)) and len(self.unfinished(run.routine)) == 1:
            self._queue(held)

    def _settle(self, request, state):
        request.state = state
        if request.kind in ("result", "write") and state != "approved":
            self.end(request.run, "rejected")
        elif request.kind == "result":
            self.end(request.run, "done")
        else:
            self._queue(request.run)

    def _queue(self, run):
        run.status = "queued"
        run.line = f"{'pool' if run.routine.rules.overlap == 'parallel' else 'runs'}:{run.routine.id}"
