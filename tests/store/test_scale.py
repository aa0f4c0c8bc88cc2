"""SQLite's statements run on the event loop, so their work must not grow with the ledger."""

from sqlalchemy import text

from store import events, inbox, journal, outbox, readmit, routines, runs, timers
from store.inbox import Refused
from store.routines import Sight
from tests.store.rig import definition, failed, running

ROWS = 20_000
_MANY = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS}) "
FILL = [
    "INSERT INTO runs (routine_id, version, trigger, status, due_at, late, created_at, finished_at, worked, tokens) "
    "SELECT :routine, 1, 'schedule', 'done', i, 0, 0, 0, 0, 0 FROM n",
    "INSERT INTO events (routine_id, source, outcome, created_at, headers, size) "
    "SELECT :routine, 'webhook', 'duplicate', 0, '{}', 0 FROM n",
    "INSERT INTO delivery_ids SELECT i, 0 FROM n",
    "INSERT INTO timers SELECT 'expiry', -i, 4e9, NULL FROM n",
    "INSERT INTO lanes SELECT i, 1, 0, 0, NULL, NULL FROM n",
    "INSERT INTO outbox (priority, destination, routine_id, run_id, kind, state, attempts, created_at, notice) "
    "SELECT 1, 'COPS', :routine, -i, 'result', 'sent', 1, 0, '' FROM n",
    "INSERT INTO approvals (run_id, state, approvers, quorum, votes, created_at, expires_at, subject) "
    "SELECT -i, 'approved', '[]', 1, '[]', 0, 0, '' FROM n",
    "INSERT INTO routines (handle, first_handle, version, active, schedule_since, trigger, overlap, kind, home, "
    "unfinished, failures, created_at, name, sort, inbox_bytes, week, week_runs) "
    "SELECT i, i, 1, 0, 0, 'manual', 'queue', 'template', 'CBUSY', 0, 0, 0, i, 'routine', 0, 0, 0 FROM n",
]


async def test_no_everyday_operation_reads_a_whole_table(tmp_path):
    async with running(tmp_path / "watchbill.db") as rig:
        quiet = await rig.create(project="CQUIET")
        await rig.run_once(quiet)
        busy = await rig.create(schedule="every hour", approval={})
        for statement in FILL:
            await rig.write(lambda tx, sql: tx.run(text(_MANY + sql), routine=busy).close(), statement)

        # Counted in instructions of SQLite's virtual machine, of which reading a row takes at least three.
        hundreds = []

        def count(tx):
            tx.connection.connection.driver_connection.set_progress_handler(lambda: hundreds.append(1), 100)

        await rig.read(count)
        await rig.write(count)
        sight = Sight("UANN", ["CQUIET"])
        operations = {
            "homes": lambda: rig.read(routines.homes),
            "routines": lambda: rig.read(routines.page, sight, None, 20),
            "history": lambda: rig.read(runs.page, sight, None, 20),
            "history of one": lambda: rig.read(runs.page, quiet, None, 20),
            "latest run": lambda: rig.read(runs.latest, [quiet, busy]),
            "latest event": lambda: rig.read(events.latest, busy, definition(webhook={})),
            "watchers": lambda: rig.read(routines.page, sight, None, 20, "watcher"),
            "next watcher": lambda: rig.read(routines.next_watcher_handle),
            "by name": lambda: rig.read(routines.called, "Report"),
            "listeners": lambda: rig.read(routines.listening_to, "COPS"),
            "inbox": lambda: rig.read(inbox.page, busy, None, 20),
            "paused events": lambda: rig.read(inbox.passed_over, busy, "paused"),
            "failed events": lambda: rig.read(readmit.failed, busy, 0, None, 1),
            "refuse": lambda: rig.write(inbox.refuse, [Refused(busy, "webhook", "Forged.")]),
            "last result": lambda: rig.read(journal.last_result, busy, None),
            "deliveries": lambda: rig.read(outbox.deliveries, [1]),
            "earliest timer": lambda: rig.read(timers.earliest),
            "sweep": lambda: rig.sweep("2027-01-04T12:00Z"),
            "admit": lambda: rig.hook(busy, "x"),
            "drain": lambda: rig.queued(busy),
            "hold": lambda: rig.run_once(busy),
            "fail": lambda: rig.run_once(busy, failed()),
            "send": lambda: rig.send("COPS"),
            "delete": lambda: rig.delete(busy),
        }
        for name, operation in operations.items():
            hundreds.clear()
            await operation()
            assert len(hundreds) * 100 < 2 * ROWS, name
