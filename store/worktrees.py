"""A run's work on a repo, from which its checkout can be rebuilt anywhere, and the issues that runs have claimed."""

from collections.abc import Collection
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import delete, exists, insert, or_, select, update

from store import tickets
from store.tables import claims, runs, worktrees
from store.transaction import Tx

# A tracker's search may show an issue as it was for this long after a change.
_LAG_SECONDS = 120

ForIssue = tuple[str, dict[str, str]]
"""A tracker's connection, and the issue there that some work is for."""


@dataclass(slots=True)
class Standing:
    slug: str
    target: str
    branch: str
    base: str
    head: str
    tree: str
    dirty: bool = False
    changed: list[str] = field(default_factory=list)
    merging: str | None = None
    conflicts: list[str] = field(default_factory=list)
    pushed: str | None = None
    pushed_before: list[str] = field(default_factory=list)
    pull: int | None = None
    pull_url: str | None = None
    merged: bool = False
    issue: ForIssue | None = None


STANDING = TypeAdapter(Standing)


def keep(tx: Tx, run_id: int, repo: str, ticket_id: int | None, standing: Standing, pack: bytes) -> None:
    """With a `ticket_id`, that ticket's worker can go on from it."""
    tx.run(delete(worktrees).where(worktrees.c.run_id == run_id, worktrees.c.repo == repo))
    if ticket_id:  # an earlier one is then pruned with its run, or now if that has gone
        earlier = (worktrees.c.ticket_id == ticket_id, worktrees.c.repo == repo)
        tx.run(delete(worktrees).where(*earlier, ~exists().where(runs.c.id == worktrees.c.run_id)))
        tx.run(update(worktrees).where(*earlier).values(ticket_id=None))
    stored = STANDING.dump_json(standing).decode()
    tx.run(insert(worktrees), run_id=run_id, repo=repo, ticket_id=ticket_id, standing=stored, pack=pack)


def note(tx: Tx, run_id: int, repo: str, ticket_id: int | None, standing: Standing) -> None:
    """What has become of it on GitHub."""
    its_row = update(worktrees).where(worktrees.c.run_id == run_id, worktrees.c.repo == repo)
    tx.run(its_row, standing=STANDING.dump_json(standing).decode())
    if ticket_id:
        tickets.touch(tx, ticket_id)


def pack_of(tx: Tx, run_id: int, repo: str) -> bytes:
    pack: bytes = tx.run(
        select(worktrees.c.pack).where(worktrees.c.run_id == run_id, worktrees.c.repo == repo)
    ).scalar_one()
    return pack


def of_ticket(tx: Tx, ticket_id: int) -> dict[str, tuple[int, Standing]]:
    """By repo, each with the run that left it."""
    query = select(worktrees.c.repo, worktrees.c.run_id, worktrees.c.standing).where(worktrees.c.ticket_id == ticket_id)
    return {repo: (run_id, STANDING.validate_json(stored)) for repo, run_id, stored in tx.run(query)}


def pulls_of(tx: Tx, run_ids: Collection[int]) -> list[tuple[int, Standing]]:
    query = select(worktrees.c.run_id, worktrees.c.standing).where(worktrees.c.run_id.in_(run_ids))
    found = [(run_id, STANDING.validate_json(stored)) for run_id, stored in tx.run(query)]
    return [(run_id, standing) for run_id, standing in found if standing.pull]


def claim(tx: Tx, issue: str, run_id: int, seen_at: float) -> bool:
    """False if another run has it, or had it so lately that what was seen of the issue may be out of date."""
    lately = or_(runs.c.finished_at.is_(None), runs.c.finished_at > seen_at - _LAG_SECONDS)
    if tx.run(
        select(runs.c.id).where(claims.c.issue == issue, runs.c.id == claims.c.run_id, runs.c.id != run_id, lately)
    ).first():
        return False
    tx.run(delete(claims).where(claims.c.issue == issue))
    tx.run(insert(claims), issue=issue, run_id=run_id)
    return True
