"""Brings a database up to the current schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from store.engines import CannotOpen

LATEST = "0004"
MIGRATIONS = Path(__file__).parent / "migrations"


def migrate(connection: Connection) -> None:
    stamped = inspect(connection).has_table("alembic_version")
    current = connection.scalar(text("SELECT version_num FROM alembic_version")) if stamped else None
    if current == LATEST:
        return
    if current and current > LATEST:
        raise CannotOpen("the database was written by a newer Watchbill. Upgrade this one")
    upgrade(connection, LATEST)


def upgrade(connection: Connection, revision: str) -> None:
    # Imported here, so that an ordinary start does not pay for it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
