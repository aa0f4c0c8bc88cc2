import asyncio
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from store import schema, tickets, timers
from store.batcher import Unavailable
from store.database import Database
from store.engines import CannotOpen, open_engine
from store.tables import metadata
from store.vault import Vault, check_key


def _ddl(tx):
    """What Alembic's comparison leaves out: the conditions of indexes, primary keys, and how rows are numbered."""
    if tx.connection.dialect.name == "sqlite":
        rows = tx.run(text("SELECT name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version'"))
    else:
        rows = tx.run(
            text(
                "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public' "
                "AND tablename != 'alembic_version' UNION ALL "
                "SELECT table_name || '.' || column_name, data_type || coalesce(column_default, '') "
                "FROM information_schema.columns WHERE table_schema = 'public' AND table_name != 'alembic_version'"
            )
        )
    # SQLite lays out an added column in its own way.
    return {name: "".join((sql or "").split()) for name, sql in rows}


async def test_migrations_produce_exactly_the_declared_schema(location):
    def compare(tx):
        assert compare_metadata(MigrationContext.configure(tx.connection), metadata) == []
        migrated = _ddl(tx)
        metadata.drop_all(tx.connection)
        metadata.create_all(tx.connection)
        assert migrated == _ddl(tx)

    database = await Database.open(location, time.time)
    try:
        await database.write(compare)
    finally:
        await database.close()


def test_latest_names_the_last_migration():
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_heads() == [schema.LATEST]


async def test_a_newer_database_is_refused_and_left_unlocked(location):
    database = await Database.open(location, time.time)
    await database.write(lambda tx: tx.run(text("UPDATE alembic_version SET version_num = '9999'")))
    await database.close()
    for _ in range(2):
        with pytest.raises(CannotOpen, match="newer Watchbill"):
            await Database.open(location, time.time)


async def test_a_wrong_key_is_refused(rig):
    await rig.write(check_key, Vault("right"))
    await rig.restart()
    with pytest.raises(CannotOpen, match="WATCHBILL_SECRET_KEY"):
        await rig.write(check_key, Vault("wrong"))
    await rig.write(check_key, Vault("right"))


def test_a_sealed_secret_differs_each_time_and_opens_again():
    vault = Vault("key")
    assert vault.seal("hunter2") != vault.seal("hunter2")
    assert vault.open(vault.seal("hunter2")) == "hunter2"


async def test_a_second_opener_of_a_file_is_refused_and_the_first_goes_on(tmp_path):
    first = await Database.open(tmp_path / "watchbill.db", time.time)
    with pytest.raises(CannotOpen, match="another Watchbill"):
        await Database.open(tmp_path / "watchbill.db", time.time)
    await first.write(timers.earliest)
    await first.close()


async def test_a_closed_database_refuses_work_but_finishes_what_it_had(rig):
    routine = await rig.create(webhook={})
    pending, closed = rig.hook(routine), rig.database
    await rig.restart()
    assert (await pending).verdict == "ran"
    for call in (closed.read, closed.write):
        with pytest.raises(Unavailable, match="closed"):
            await call(timers.earliest)


async def test_a_file_that_is_not_a_database_is_refused_in_one_line(tmp_path):
    path = tmp_path / "watchbill.db"
    path.write_text("Dear diary. " * 100)
    for _ in range(2):
        with pytest.raises(CannotOpen, match=r"cannot be opened: file is not a database$"):
            await Database.open(path, time.time)


async def test_a_role_that_may_not_create_tables_is_refused_in_one_line(postgresql):
    url = postgresql.new_database()
    postgresql.sql("CREATE ROLE reader LOGIN; ALTER ROLE reader SET default_transaction_read_only = on")
    with pytest.raises(CannotOpen, match=r"at DATABASE_URL cannot be opened: .*read-only transaction$"):
        await Database.open(url.replace("watchbill@", "reader:hunter2@"), time.time)


async def test_nodes_that_start_together_migrate_once_and_reconnect(postgresql):
    url = postgresql.new_database()
    nodes = await asyncio.gather(*(Database.open(url, time.time) for _ in range(3)))
    name = url.rpartition("/")[2]
    postgresql.sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
    for node in nodes:
        await asyncio.sleep(0.05)  # in which it sees its connections close
        await node.write(timers.earliest)
        await node.close()


async def test_a_ticket_from_the_first_schema_opens_whole(location):
    def as_it_was(connection):
        schema.upgrade(connection, "0001")
        connection.exec_driver_sql(
            "INSERT INTO tickets (routine_id, project, stage, owner, recurring, zone, revision, drawn, created_at, "
            "hosts, labels, title, description) VALUES (1, 'C1', 'review', 'U1', false, 'UTC', 1, 1, 0, '[]', '[]', "
            + ("CAST('Old' AS BLOB), X'')" if connection.dialect.name == "sqlite" else "'Old', '')")
        )

    await (await open_engine(location, as_it_was)).close()
    database = await Database.open(location, time.time)
    ticket = await database.read(tickets.get, 1)
    await database.close()
    assert (ticket.title, ticket.stage, ticket.mission, ticket.attended) == ("Old", "review", None, False)
