"""Finds a person's tickets, to transfer them."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_index("tickets_by_owner", "tickets", ["owner"])
