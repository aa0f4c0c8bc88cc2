"""Missions, usage windows and Night Shift."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("tickets", sa.Column("mission", sa.BigInteger(), nullable=True))
    op.add_column("tickets", sa.Column("attended", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "libraries",
        sa.Column("scope", sa.Text(), primary_key=True),
        sa.Column("content", sa.Text(), nullable=False),
    )
    op.create_table(
        "missions",
        sa.Column("run_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("ticket_id", sa.BigInteger(), nullable=True),
        sa.Column("content", sa.Text(), nullable=False),
    )
    op.create_table(
        "usage",
        sa.Column("account", sa.Text(), primary_key=True),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("resets_at", sa.Double(), nullable=False),
        sa.Column("reported_share", sa.Double(), nullable=False),
        sa.Column("reported_until", sa.Double(), nullable=False),
    )
    op.create_table(
        "shifts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("ticket_id", sa.BigInteger(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("choice", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("postponed", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=True),
        sa.Column("trouble", sa.LargeBinary(), nullable=True),
        sqlite_autoincrement=True,
    )
    op.create_index("shifts_by_ticket", "shifts", ["ticket_id"])
    op.create_index("shifts_by_person", "shifts", ["person"])
    op.create_table(
        "preferences",
        sa.Column("person", sa.Text(), primary_key=True),
        sa.Column("morning", sa.Text(), nullable=False),
    )
