"""Drives the store as triggers, people and drainers would, in any order, and holds it to the model after each move."""

from collections import defaultdict
from itertools import count
from typing import NamedTuple

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from sqlalchemy import select

from store import approvals, decisions, journal, lanes, outbox, outcomes, queue, tables
from store.admit import Arrival, admit
from store.durations import DAY
from store.events import Event
from store.journal import Entry, RunStopped, Step
from store.lanes import LaneLost
from store.notices import Result
from store.outcomes import Ending
from store.prose import Prose
from store.runs import UNFINISHED, Outcome
from store.subjects import Action, Question, Write
from tests.store.model import Model, Routine, Rules
from tests.store.rig import done, failed, put_to_people

PEOPLE = ("UANN", "UBOB", "UCAL")
SUBJECTS = {"action": Action("Ship"), "question": Question("Which?", ("a", "b")), "write": Write("POST /order")}

picks = st.integers(0, 11)
people = st.sampled_from(PEOPLE)
endings = st.sampled_from(["done", "done", "done", "clean", "failed"])
rules = st.builds(
    Rules,
    st.sampled_from(["queue", "skip", "parallel"]),
    st.sampled_from([2, None, 1]),
    st.sampled_from([("COPS",), ("COPS", "CENG")]),
)
arrivals = st.one_of(
    st.tuples(st.just("schedule"), st.integers(1, 9)),
    st.tuples(st.just("webhook"), st.sampled_from([None, "x", "y"])),
    st.tuples(st.just("manual"), st.none()),
)


class Rows(NamedTuple):
    routines: dict
    runs: dict
    approvals: dict
    lanes: dict
    outbox: dict


def _rows(tx):
    of_each = (tx.run(select(getattr(tables, name))) for name in Rows._fields)
    return Rows(*({row[0]: row for row in rows} for rows in of_each))


def _fields(rules):
    approval = {"approvers": PEOPLE, "quorum": rules.quorum} if rules.quorum else None
    return {"overlap": rules.overlap, "approval": approval, "deliver": rules.deliver}


def _one(of, pick):
    return (among := list(of))[-1 - pick % len(among)]


class StoreMachine(RuleBasedStateMachine):
    def __init__(self, rig, run):
        super().__init__()
        self.rig, self._run = rig, run
        run(rig.empty())
        self.model, self.rows, self._numbers = Model(rig.now), None, count(1)
        self.leases, self.stale = {}, []
        self.running = {}
        """By lane: the run that its drainer is in the middle of."""
        self.found_empty = set()
        """Lanes whose drainers have seen no work, and have yet to rest."""

    def call(self, begin, *arguments):
        async def wait():
            return await begin(*arguments)

        return self._run(wait())

    def write(self, change, *arguments):
        return self.call(self.rig.write, change, *arguments)

    def latest_request(self, run_id):
        return max((each.id for each in self.call(self.rig.read, approvals.of_runs, [run_id])), default=None)

    # What triggers and people do.

    @initialize(first=rules, second=rules, batch=st.lists(st.tuples(picks, arrivals), min_size=3, max_size=6))
    def begin(self, first, second, batch):
        self.create(first)
        self.create(second)
        self.arrive(batch)

    def create(self, rules):
        routine_id = self._run(self.rig.create(webhook={}, **_fields(rules)))
        self.model.routines[routine_id] = Routine(routine_id, rules)

    @rule(batch=st.lists(st.tuples(picks, arrivals), min_size=1, max_size=4))
    def arrive(self, batch):
        batch = [(_one(self.model.routines.values(), pick), *arrival) for pick, arrival in batch]
        given = [
            Arrival(routine.id, trigger, due_at=key)
            if trigger == "schedule"
            else Arrival(routine.id, trigger, Event({}, b"{}"), (key,) if key else ())
            for routine, trigger, key in batch
        ]
        for (routine, trigger, key), answer in zip(batch, self.write(admit, given), strict=True):
            assert answer.verdict == self.model.verdict(routine, trigger, key)
            if answer.verdict == "ran":
                self.model.admit(answer.run_id, routine, trigger)

    @rule(pick=picks, what=st.sampled_from(["edit", "edit", "switch", "switch", "switch", "delete"]), rules=rules)
    def change(self, pick, what, rules):
        routine = _one((each for each in self.model.routines.values() if not each.deleted), pick)
        if what == "edit":
            self._run(self.rig.edit(routine.id, **_fields(rules)))
            routine.rules = rules
        elif what == "switch":
            self.call(self.rig.pause if routine.active else self.rig.resume, routine.id)
            routine.active = not routine.active
        else:
            unfinished, routine.deleted = self.model.unfinished(routine), True
            assert self.call(self.rig.delete, routine.id) == len(unfinished)
            for run in unfinished:
                self.model.end(run, "cancelled")
            self.create(rules)

    @precondition(lambda self: self.model.runs)
    @rule(pick=picks)
    def cancel(self, pick):
        run = _one(self.model.runs.values(), pick)
        assert self.call(self.rig.cancel, run.id) == (run.status in UNFINISHED)
        if run.status in UNFINISHED:
            self.model.end(run, "cancelled")

    @precondition(lambda self: self.model.requests)
    @rule(pick=picks, clicks=st.lists(st.tuples(people, st.sampled_from("yyyyne")), min_size=1, max_size=3))
    def decide(self, pick, clicks):
        """Each click says yes, says no, or edits."""
        request = _one(self.model.requests.values(), pick)
        for person, click in clicks:
            if click == "e":
                text = f"Edit {next(self._numbers)}"
                effect, now = self.write(decisions.approve_edited, request.id, person, Prose(text))
                assert effect == self.model.reword(request, person, text, now.id)
            else:
                effect, _ = self.write(decisions.approve if click == "y" else decisions.reject, request.id, person)
                assert effect == self.model.vote(request, person, click == "y")

    @rule(days=st.integers(1, 3), swept=st.booleans())
    def let_time_pass(self, days, swept):
        self.model.now = self.rig.now = self.rig.now + days * DAY
        if swept:
            self.call(self.rig.sweep)
            self.model.expire(self.model.requests.values())

    # What drainers do.

    def working(self, *kinds):
        return [key for key in self.leases if key.startswith(kinds) and key not in self.found_empty]

    @precondition(lambda self: self.working("runs", "pool"))
    @rule(pick=picks, moves=st.lists(endings | st.sampled_from(list(SUBJECTS)), min_size=1, max_size=4))
    def drain(self, pick, moves):
        """Each move begins a run, or else ends the one that was begun or has it ask."""
        key = _one(self.working("runs", "pool"), pick)
        for move in moves:
            if run := self.running.pop(key, None):
                self.ask(key, run, move) if move in SUBJECTS else self.finish(key, [run], move)
            elif in_line := self.in_line(key):
                (started,) = self.write(journal.start, [(self.leases[key], in_line[0].id, "node", None)])
                assert started.id == in_line[0].id
                self.running[key], in_line[0].status = in_line[0], "running"
            else:
                break

    @precondition(lambda self: set(self.working("runs")) - self.running.keys())
    @rule(pick=picks, most=st.integers(1, 3), status=endings)
    def finish_a_batch(self, pick, most, status):
        """As templates do, without starting."""
        key = _one((key for key in self.working("runs") if key not in self.running), pick)
        self.finish(key, self.in_line(key)[:most], status)

    def in_line(self, key):
        def of(line):
            return [run for run in self.model.runs.values() if run.line == line]

        if key.startswith("pool") and not of(key):
            oldest = of(key.rpartition(":")[0])[:1]
            assert self.write(queue.claim, [self.leases[key]]) == [bool(oldest)]
            for run in oldest:
                run.line = key
        (jobs,) = self.call(self.rig.read, queue.next_jobs, [key])
        assert [job.run_id for job in jobs] == [run.id for run in of(key)]
        if not jobs:
            self.found_empty.add(key)
        return of(key)

    def finish(self, key, runs, status):
        texts = [f"Result {next(self._numbers)}" for _ in runs]
        given = [
            Ending(run.id, {"done": done(text), "clean": Outcome("clean"), "failed": failed()}[status], "node")
            for run, text in zip(runs, texts, strict=True)
        ]
        self.write(outcomes.finish_drained, [(self.leases[key], given)])
        for run, text in zip(runs, texts, strict=True):
            if run.status in UNFINISHED:
                self.model.finish(run, status, text, self.latest_request(run.id))

    def ask(self, key, run, kind):
        if run.status == "running":
            self.write(put_to_people, self.entry(self.leases[key], run.id), SUBJECTS[kind])
            self.model.ask(run, kind, self.latest_request(run.id))
        else:
            with pytest.raises(RunStopped):
                self.write(put_to_people, self.entry(self.leases[key], run.id), SUBJECTS[kind])

    def entry(self, lease, run_id):
        return Entry(lease, run_id, Step(next(self._numbers), "approval", "", self.rig.now, None, None, None, None), 0)

    @precondition(lambda self: self.working("slack"))
    @rule(pick=picks, most=st.integers(1, 4))
    def deliver(self, pick, most):
        key = _one(self.working("slack"), pick)
        for _ in range(most):
            if not (message := self.call(self.rig.read, outbox.next_turn, key).message):
                self.found_empty.add(key)
                break
            self.write(outbox.mark_sent, [(self.leases[key], [message])])
            if isinstance(message.notice, Result):
                assert (message.notice.run, message.notice.prose.text) == self.model.owed[message.destination].pop(0)

    @precondition(lambda self: self.found_empty)
    @rule()
    def rest(self):
        """Work may have come since they looked."""
        keys, self.found_empty = sorted(self.found_empty), set()
        renewed = self.write(lanes.rest, [self.leases[key] for key in keys])
        for key, lease in zip(keys, renewed, strict=True):
            if lease:
                self.leases[key] = lease
            else:
                self.stale.append(self.leases.pop(key))

    @precondition(lambda self: self.leases)
    @rule()
    def take_over(self):
        self.stale += self.leases.values()
        self.leases, self.running, self.found_empty = {}, {}, set()
        self.write(lanes.take_over)

    def superseded(self):
        return [lease for lease in self.stale if lease.key in self.leases]

    @precondition(lambda self: self.superseded() and self.model.runs)
    @rule(pick=picks)
    def wake_from_a_freeze(self, pick):
        lease, run_id = _one(self.superseded(), pick), _one(self.model.runs, pick)
        attempts = [
            (outcomes.finish_drained, [(lease, [Ending(run_id, done(), "ghost")])]),
            (journal.start, [(lease, run_id, "ghost", None)]),
            (put_to_people, self.entry(lease, run_id), SUBJECTS["action"]),
            (queue.claim, [lease]),
            (lanes.rest, [lease]),
        ]
        if message := self.call(self.rig.read, outbox.next_turn, lease.key).message:
            attempts.append((outbox.mark_sent, [(lease, [message])]))
        for attempt in attempts:
            with pytest.raises(LaneLost):
                self.write(*attempt)
        assert self.call(self.rig.read, _rows) == self.rows

    # What must hold after each move.

    @invariant()
    def holds(self):
        before, self.rows = self.rows, self.call(self.rig.read, _rows)
        self.each_lane_that_is_awake_has_one_drainer()
        self.runs_and_requests_are_as_in_the_model()
        self.counters_equal_counts()
        self.all_work_is_in_a_lane_that_will_be_drained()
        self.the_outbox_has_just_the_results_that_are_owed()
        if before:
            self.what_has_ended_never_changes(before)

    def each_lane_that_is_awake_has_one_drainer(self):
        while self.rig.woken:
            lease = self.rig.woken.pop(0)
            assert lease.key not in self.leases
            self.leases[lease.key] = lease
        self.leases = dict(sorted(self.leases.items()))  # the databases return rows in orders of their own
        awake = {key: lane.epoch for key, lane in self.rows.lanes.items() if lane.wakes}
        assert awake == {key: lease.epoch for key, lease in self.leases.items()}

    def runs_and_requests_are_as_in_the_model(self):
        runs = {run.id: (run.status, run.line) for run in self.model.runs.values()}
        assert {row.id: (row.status, row.lane) for row in self.rows.runs.values()} == runs
        requests = {each.id: (each.run.id, each.state, each.votes) for each in self.model.requests.values()}
        assert {row.id: (row.run_id, row.state, row.votes) for row in self.rows.approvals.values()} == requests
        for run in self.rows.runs.values():
            assert (run.finished_at is None) == (run.status in UNFINISHED)
        waiting = sorted(run.id for run in self.rows.runs.values() if run.status == "waiting")
        assert sorted(row.run_id for row in self.rows.approvals.values() if row.state == "pending") == waiting

    def counters_equal_counts(self):
        for routine in self.model.routines.values():
            row, held = self.rows.routines[routine.id], self.model.held_tick(routine)
            assert (row.unfinished, row.held_run) == (len(self.model.unfinished(routine)), held and held.id)

    def all_work_is_in_a_lane_that_will_be_drained(self):
        """A drainer that has found nothing looks again only if there has been a wake since its lease."""
        coming = [
            key
            for key, lease in self.leases.items()
            if key not in self.found_empty or self.rows.lanes[key].wakes != lease.wakes
        ]
        served = {*coming, *(key.rpartition(":")[0] for key in coming if key.startswith("pool"))}
        assert {row.lane for row in (*self.rows.runs.values(), *self.rows.outbox.values()) if row.lane} <= served

    def the_outbox_has_just_the_results_that_are_owed(self):
        """So none goes without its approval, or twice, or out of order."""
        pending = defaultdict(list)
        for _, row in sorted(self.rows.outbox.items()):
            if row.kind == "result" and row.state == "pending":
                pending[row.destination].append((row.run_id, row.notice.prose.text))
        assert pending == {destination: owed for destination, owed in self.model.owed.items() if owed}

    def what_has_ended_never_changes(self, before):
        assert all(self.rows.runs[row.id] == row for row in before.runs.values() if row.finished_at)
        assert all(self.rows.approvals[row.id] == row for row in before.approvals.values() if row.state != "pending")
