from sqlalchemy import text

from store import backlog, retention, totals
from store.durations import DAY
from tests.store.rig import START, failed, running

ROWS = 60_000


async def test_a_backlog_is_counted_across_passes_and_lanes(rig, monkeypatch):
    monkeypatch.setattr(backlog, "_ROWS_A_PASS", 2)
    first, second, third = [await rig.create(deliver=[f"C{name}"]) for name in "ABC"]
    await rig.start(second)
    for routine in (third, first, second, first, first, first, first):
        rig.now += 1
        await rig.ask_for_run(routine)
    for routine in (third, first, first, first, second):
        rig.now += 1
        await rig.run_once(routine)

    assert await backlog.of_runs(rig.database) == (8, START + 1)
    assert await backlog.of_messages(rig.database) == (5, START + 8)


async def test_each_run_is_counted_once_and_stays_counted_when_it_is_pruned(rig):
    routine, held = await rig.create(overlap="skip"), await rig.create(approval={})
    await rig.finish(await rig.run_once(routine), failed())
    await rig.run_once(routine, failed())
    await rig.finish(await rig.ask_for_run(routine, tested_in="COPS"))
    unstarted = await rig.ask_for_run(routine)
    await rig.hook(routine)
    await rig.cancel(unstarted)
    await rig.cancel(await rig.run_once(held))
    rig.now += 90 * DAY
    await retention.prune(rig.database, DAY)

    assert await rig.run(unstarted) is None
    assert await rig.read(totals.read) == {"runs": {"done": 1, "failed": 1, "skipped": 1, "cancelled": 2}}


async def test_no_pass_reads_a_whole_queue_or_the_ledger(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "_ROWS_A_PASS", 500)
    many = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS}) "
    fill = (
        "INSERT INTO runs (routine_id, version, trigger, status, lane, late, created_at, worked, tokens) "
        "SELECT 1, 1, 'webhook', 'queued', iif(i % 2, NULL, 'runs:1'), 0, i, 0, 0 FROM n",
        "INSERT INTO outbox (lane, priority, destination, routine_id, kind, state, attempts, created_at, notice) "
        "SELECT iif(i % 2, NULL, 'slack:COPS'), 2, 'COPS', 1, 'result', 'pending', 0, i, '' FROM n",
    )
    # Counted in instructions of SQLite's virtual machine, of which reading a row takes at least three.
    hundreds, one_pass = [], backlog._pass

    def tick():
        hundreds[-1] += 1

    def counted(tx, *arguments):
        hundreds.append(0)
        tx.connection.connection.driver_connection.set_progress_handler(tick, 100)
        return one_pass(tx, *arguments)

    monkeypatch.setattr(backlog, "_pass", counted)
    async with running(tmp_path / "watchbill.db") as rig:
        for statement in fill:
            await rig.write(lambda tx, sql: tx.run(text(many + sql)).close(), statement)

        assert await backlog.of_runs(rig.database) == await backlog.of_messages(rig.database) == (ROWS / 2, 2)
        assert max(hundreds) * 100 < ROWS / 2
