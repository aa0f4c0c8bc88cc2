"""Repos, the work on them, and claims on issues."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("tickets", sa.Column("repos", sa.Text(), nullable=False, server_default="[]"))
    op.create_table(
        "repos",
        sa.Column("project", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("settings", sa.Text(), nullable=False),
    )
    op.create_table(
        "worktrees",
        sa.Column("run_id", sa.BigInteger(), primary_key=True),
        sa.Column("repo", sa.Text(), primary_key=True),
        sa.Column("ticket_id", sa.BigInteger(), nullable=True),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("pack", sa.LargeBinary(), nullable=False),
    )
    op.create_index("worktrees_by_ticket", "worktrees", ["ticket_id"])
    op.create_table(
        "claims",
        sa.Column("issue", sa.Text(), primary_key=True),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
    )
    op.create_index("claims_by_run", "claims", ["run_id"])
