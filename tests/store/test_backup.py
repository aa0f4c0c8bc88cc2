import asyncio
import itertools
import shutil
import sqlite3
import stat
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
from sqlalchemy import Boolean, Double, LargeBinary, Text, delete, insert, inspect, select, text, update

from store import backup, schema, tables
from store.backup import Refused, WrongKey, file
from store.columns import AnyText, Json, Record
from store.vault import Vault, check_key
from tests.databases import KINDS
from tests.store.rig import Rig

KEY = "a-key-of-sixteen-characters"
ODD = "NUL \0, \\N\t\r\n'\" \U0001f600 é"
HANDLES = itertools.count(1)
NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{}"

def upgrade():
    op.add_column("routines", sa.Column("added", sa.Text()))
    op.execute("UPDATE routines SET added = 'migrated'")
"""


@pytest.fixture(params=KINDS)
def target(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "restored.db"
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a folder? #1").mkdir()
    return tmp_path / "a folder? #1" / "backup"


@asynccontextmanager
async def opened(place):
    rig = Rig(place)
    rig._numbers = HANDLES
    await rig.open()
    try:
        await rig.write(check_key, Vault(KEY))
        yield rig
    finally:
        await rig.database.close()


def back_up(place, path, progress=lambda _: None):
    return asyncio.to_thread(backup.back_up, place, path, progress)


def restore(path, place, key=KEY, progress=lambda _: None, **options):
    return asyncio.to_thread(lambda: backup.restore(path, backup.examine(path), place, key, progress, **options))


async def with_routines(place, count=1):
    async with opened(place) as rig:
        return [await rig.create() for _ in range(count)]


@pytest.fixture
async def taken(tmp_path, path):
    await with_routines(tmp_path / "source.db")
    await back_up(tmp_path / "source.db", path)
    return path


def everything(tx):
    rows = {table.name: tx.run(select(table).order_by(*table.primary_key)) for table in tables.metadata.sorted_tables}
    indexes = {name: {each["name"] for each in inspect(tx.connection).get_indexes(name)} for name in rows}
    return {name: ([tuple(row) for row in found], indexes[name]) for name, found in rows.items()}


def fill_the_rest(tx):
    """So that a table or a column that is added later is covered too."""
    samples = {AnyText: ODD, Json: [ODD, "\ud800"], LargeBinary: bytes(range(256)), Text: "é\\\n", Double: 0.1 + 0.2}
    samples[Boolean] = True
    for table in tables.metadata.sorted_tables:
        if table.name != "lanes" and not any(isinstance(each.type, Record) for each in table.c):
            tx.run(insert(table), **{each.name: samples.get(type(each.type), 777) for each in table.c})


async def test_every_row_and_index_comes_back_and_no_id_is_used_again(location, target, path):
    async with opened(location) as rig:
        routine = await rig.create(webhook={}, approval={}, playbook=ODD.replace("\0", ""))
        for size in (0, 20_000, 600_000):
            run = (await rig.hook(routine, ODD + str(size), b"\0\xff" * size)).run_id
        await rig.finish(run)
        request = await rig.approval(run)
        pruned = await rig.create()
        await rig.write(lambda tx: tx.run(delete(tables.routines).where(tables.routines.c.id == pruned)).close())
        await rig.write(fill_the_rest)
        await rig.write(lambda tx: tx.run(delete(tables.routines).where(tables.routines.c.id == 777)).close())
        before = await rig.read(everything)
        await rig.write(lambda tx: tx.run(update(tables.lanes).values(job=5, held=True)).close())
        await back_up(location, path)
        later = await rig.ask_for_run(routine)
        await rig.finish(later)
        missed = await rig.approval(later)

    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and list(path.parent.iterdir()) == [path]
    assert await restore(path, target) == (1, 3, 1)
    async with opened(target) as rig:
        assert await rig.read(everything) == before
        assert await rig.create() > pruned
        await rig.finish(new := await rig.ask_for_run(routine))
        assert new > run and (await rig.approval(new)).id > missed.id > request.id


async def test_a_backup_is_of_one_moment_and_writes_go_on_meanwhile(location, path, monkeypatch):
    monkeypatch.setattr(backup.sqlite, "_STEPS_A_REPORT", 200)
    loop = asyncio.get_running_loop()
    async with opened(location) as rig:
        routine = await rig.create(webhook={})
        await asyncio.gather(*(rig.hook(routine, str(n)) for n in range(50)))

        async def arrive():
            await rig.hook(routine)

        await back_up(location, path, lambda _: asyncio.run_coroutine_threadsafe(arrive(), loop).result(20))
        now = await rig.count(tables.runs)
    with file.reading(path) as copy:
        query = "SELECT (SELECT count(*) FROM runs), (SELECT count(*) FROM events), unfinished FROM routines"
        (count,) = set(copy.execute(query).fetchone())
    assert 50 <= count < now


async def test_a_target_is_refused_while_in_use_or_not_empty_and_a_replaced_ones_ids_stay_spent(taken, target):
    async with opened(target):
        with pytest.raises(Refused, match="Watchbill is using"):
            await restore(taken, target, replace=True)
    await restore(taken, target)
    async with opened(target) as rig:
        routine = await rig.create()
        last = await rig.ask_for_run(routine)
    with pytest.raises(Refused, match="--replace"):
        await restore(taken, target)

    assert (await restore(taken, target, replace=True)).routines == 1
    async with opened(target) as rig:
        assert await rig.create() > routine > 1000 and await rig.ask_for_run(1) == last + 1


async def test_a_restore_that_fails_part_way_changes_nothing(taken, target):
    def fail(share):
        if share > 0.9:
            raise OSError(28, "No space left on device")

    await with_routines(target, 3)
    async with opened(target) as rig:
        before = await rig.read(everything)
    with pytest.raises(Refused, match="nothing was restored: No space"):
        await restore(taken, target, progress=fail, replace=True)
    async with opened(target) as rig:
        assert await rig.read(everything) == before and await rig.create() == 4


async def test_a_backup_that_fails_leaves_the_one_before(taken, location, monkeypatch):
    def fail(_share):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(backup.sqlite, "_STEPS_A_REPORT", 200)
    before = taken.read_bytes()
    await with_routines(location)
    with pytest.raises(Refused, match="nothing was backed up"):
        await back_up(location, taken, fail)
    assert taken.read_bytes() == before and list(taken.parent.iterdir()) == [taken]


async def test_only_a_backup_is_overwritten(taken, tmp_path):
    source, restored, notes, link = (tmp_path / name for name in ("source.db", "restored.db", "notes", "link"))
    await restore(taken, restored)
    notes.write_text("mine")
    link.symlink_to(notes)
    for other in (source, restored, notes, link, tmp_path, tmp_path / "missing" / "backup"):
        with pytest.raises(Refused, match=r"not overwritten|directory"):
            await back_up(source, other)
    await back_up(source, taken)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: b"", "not a Watchbill backup"),
        (lambda data: b"hello" * 100, "not a Watchbill backup"),
        (lambda data: data[:80], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:-4096], "cut short"),
        (lambda data: data.replace(b"Say hello", b"Say jello"), "damaged"),
    ],
)
async def test_a_spoilt_file_is_refused(taken, spoil, said):
    taken.write_bytes(spoil(taken.read_bytes()))
    with pytest.raises(Refused, match=said):
        backup.examine(taken)


async def test_another_key_is_refused(taken, tmp_path):
    with pytest.raises(WrongKey):
        await restore(taken, tmp_path / "restored.db", "another-key-altogether")
    assert not (tmp_path / "restored.db").exists()


async def test_a_damaged_database_can_be_replaced_and_its_log_is_not_played_back(taken, tmp_path):
    target = tmp_path / "restored.db"
    async with opened(target) as rig:
        await asyncio.gather(*(rig.create() for _ in range(5)))
        shutil.copy(f"{target}-wal", tmp_path / "log")
    target.write_bytes(b"rubbish" * 1000)
    with pytest.raises(Refused, match="damaged"):
        await restore(taken, target)
    await restore(taken, target, replace=True)

    target.unlink()
    shutil.copy(tmp_path / "log", f"{target}-wal")
    await restore(taken, target)
    async with opened(target) as rig:
        assert await rig.count(tables.routines) == 1


async def test_a_database_that_another_program_has_open_is_not_replaced(taken, tmp_path):
    with closing(sqlite3.connect(tmp_path / "source.db")) as shell:
        shell.execute("SELECT * FROM routines").fetchall()
        with pytest.raises(Refused, match="another program"):
            await restore(taken, tmp_path / "source.db", replace=True)


async def test_an_older_schema_is_migrated_on_a_copy_and_a_newer_one_refused(location, target, path, monkeypatch):
    await with_routines(location)
    migrations = Path(shutil.copytree(schema.MIGRATIONS, path.parent / "migrations"))
    (migrations / "versions" / "9000_next.py").write_text(NEXT_MIGRATION.format(schema.LATEST))
    with monkeypatch.context() as upgraded:
        upgraded.setattr(schema, "MIGRATIONS", migrations)
        upgraded.setattr(schema, "LATEST", "9000")
        await back_up(location, path)
        before = path.read_bytes()
        await restore(path, target)
        assert path.read_bytes() == before
        async with opened(target) as rig:
            assert await rig.read(lambda tx: tx.run(text("SELECT added FROM routines")).scalar()) == "migrated"
        await back_up(target, path)

    with pytest.raises(Refused, match="newer Watchbill"):
        backup.examine(path)
