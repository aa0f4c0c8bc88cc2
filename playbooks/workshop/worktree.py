"""One repo in one run. Its checkout is made only when a step is not in the journal, from the last snapshot."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from typing import Any

from playbooks.connections.trackers import Pull, Pulls, git_url
from playbooks.repos import BadPath, Checkout, Ran, Remote, Snapshot
from playbooks.work import Work
from playbooks.workshop import calls
from playbooks.workshop.calls import Trouble
from store import worktrees
from store.repos import Repo
from store.transaction import Tx
from store.worktrees import STANDING, ForIssue, Standing


class Worktree:
    def __init__(self, work: Work, repo: Repo, person: str, *, keeps: bool) -> None:
        """It acts with that `person`'s connections. One that `keeps` leaves its work on the run's ticket."""
        self.repo, self._work, self._person = repo, work, person
        self._ticket_id = work.run.ticket_id if keeps else None
        self.standing: Standing | None = None
        self.first_tree = ""
        self._checkout: Checkout | None = None
        self._is_set_up = False
        self._unsaved: tuple[Standing, bytes] | None = None

    async def pulls(self, connection: str | None = None) -> Pulls:
        account, guarded = await self._work.kit.keyring.tracker(connection or self.repo.connection, self._person)
        return Pulls(account, self._work.kit.door(guarded=guarded), self.repo.slug)

    async def begin(self, branches: str, issue: ForIssue | None) -> Standing:
        """From the ticket's earlier work, or the open pull request among those `branches`, or else afresh."""
        if self.standing is None:
            self._unsaved = None
            begun = await calls.read(
                self._work, f"Checked out {self.repo.slug}", lambda: self._begin(branches, issue), self._save
            )
            self.standing = STANDING.validate_python(begun)
            self.first_tree = self.standing.tree
        return self.standing

    async def look(self, summary: str, do: Callable[[Checkout], Awaitable[Any]]) -> Any:
        return await calls.read(self._work, summary, lambda: self._with_checkout(do))

    async def change(self, summary: str, do: Callable[[Checkout], Awaitable[Any]]) -> Any:
        self._unsaved = None

        async def and_snapshot(checkout: Checkout) -> list[Any]:
            assert self.standing, "it has begun"
            return [await do(checkout), await self._snapshot(checkout, self.standing)]

        value, standing = await calls.read(self._work, summary, lambda: self._with_checkout(and_snapshot), self._save)
        self.standing = STANDING.validate_python(standing)
        return value

    async def push(self) -> None:
        standing = self.standing
        if standing and standing.pushed != standing.head:
            summary = f"push {standing.head[:10]} to {self.repo.slug}, branch {standing.branch}"
            await calls.write(self._work, summary, lambda: self._with_checkout(lambda made: made.push(standing.branch)))
            await self.note(pushed=standing.head, pushed_before=[*standing.pushed_before[-4:], standing.pushed or ""])

    async def look_at_its_pull(self) -> None:
        """What is pushed to one that has been merged or closed would reach nobody."""
        standing = self.standing
        if not (standing and (number := standing.pull)):
            return

        async def read() -> str:
            return (await (await self.pulls()).get(number)).state

        state = await calls.read(self._work, f"Looked at {standing.pull_url}", read)
        if state == "closed":
            raise Trouble(f"Someone has closed {standing.slug}#{number}. Reopen it, or this work is not proposed.")
        if state == "merged" and standing.pushed == standing.head:
            await self.note(merged=True)
        elif state == "merged":
            await self.note(pull=None, pull_url=None, merged=False)

    async def note(self, **changes: Any) -> None:
        assert self.standing, "it has begun"
        standing = self.standing = replace(self.standing, **changes)
        run_id, name = self._work.run.id, self.repo.name
        await self._work.commit(
            f"Noted how {name} stands", lambda tx: worktrees.note(tx, run_id, name, self._ticket_id, standing)
        )

    async def set_up(self) -> Ran:
        """What it changes in tracked files, such as a lock file, becomes part of the work."""

        async def run(checkout: Checkout) -> dict[str, Any]:
            ran = await checkout.run(self.repo.setup, network=True, keep_changes=True)
            self._is_set_up = ran.code == 0
            return asdict(ran)

        if not self.repo.setup:
            raise Trouble(f"{self.repo.slug} has no set-up command.", mistake=True)
        return Ran(**await self.change(f"Set up {self.repo.slug}", run))

    async def test(self, *, afresh: bool) -> tuple[str, Ran]:
        """Which command ran last, and how. `afresh`, nothing that an earlier command left behind can sway it."""

        async def run(checkout: Checkout) -> list[Any]:
            if fault := await self._work.kit.repos.sandbox_fault():
                raise Trouble(f"The tests of {self.repo.slug} were not run. {fault}")
            if afresh:
                await checkout.clean()
            if self.repo.setup and (afresh or not self._is_set_up):
                ran = await checkout.run(self.repo.setup, network=True, keep_changes=False)
                self._is_set_up = ran.code == 0
                if not self._is_set_up:
                    return ["set-up", asdict(ran)]
            return ["test", asdict(await checkout.run(self.repo.test, network=False, keep_changes=False))]

        if not self.repo.test:
            raise Trouble(f"{self.repo.slug} has no test command. Give it one with the command `ticket settings`.")
        which, ran = await self.look(f"Ran the tests of {self.repo.slug}", run)
        return which, Ran(**ran)

    async def aclose(self) -> None:
        checkout, self._checkout, self._is_set_up = self._checkout, None, False
        if checkout:
            await checkout.aclose()

    async def _begin(self, branches: str, issue: ForIssue | None) -> dict[str, Any]:
        await self.aclose()
        work, pulls, remote = self._work, await self.pulls(), await self._remote()
        left_by, earlier, pull = await self._earlier_work(pulls)
        if earlier:
            pack = await work.database.read(worktrees.pack_of, left_by, self.repo.name)
            self._checkout = await work.kit.repos.check_out(
                remote, earlier.target, snapshot=_snapshot_of(earlier, pack)
            )
            if pull and pull.head != earlier.pushed and not earlier.merging:
                await self._checkout.merge(pull.branch)
                earlier.pushed = pull.head
            return await self._snapshot(self._checkout, replace(earlier, issue=issue or earlier.issue))
        pull = await pulls.open_from(branches)
        self._checkout = await work.kit.repos.check_out(remote, self.repo.branch, branch=pull.branch if pull else None)
        fresh = Standing(self.repo.slug, self._checkout.target, f"{branches}{work.run.id}", "", "", "", issue=issue)
        if pull:
            fresh = replace(fresh, branch=pull.branch, pushed=pull.head, pull=pull.number, pull_url=pull.url)
        return await self._snapshot(self._checkout, fresh)

    async def _earlier_work(self, pulls: Pulls) -> tuple[int, Standing | None, Pull | None]:
        """Unless its pull request has been merged or closed since."""
        run = self._work.run
        left = (
            await self._work.database.read(worktrees.of_ticket, run.ticket_id or 0) if run.trigger == "ticket" else {}
        )
        left_by, earlier = left.get(self.repo.name, (0, None))
        if not (earlier and earlier.changed and earlier.slug == self.repo.slug):
            return 0, None, None
        pull = await pulls.get(earlier.pull) if earlier.pull else None
        return (0, None, None) if pull and pull.state != "open" else (left_by, earlier, pull)

    async def _with_checkout(self, do: Callable[[Checkout], Awaitable[Any]]) -> Any:
        if self._checkout is None:
            assert self.standing, "it has begun"
            pack = await self._work.database.read(worktrees.pack_of, self._work.run.id, self.repo.name)
            snapshot = _snapshot_of(self.standing, pack)
            self._checkout = await self._work.kit.repos.check_out(
                await self._remote(), self.standing.target, snapshot=snapshot
            )
        try:
            return await do(self._checkout)
        except (BadPath, Trouble):
            raise
        except Exception:
            await self.aclose()  # it may be half changed, and the snapshot is not
            raise

    async def _snapshot(self, checkout: Checkout, standing: Standing) -> dict[str, Any]:
        taken = await checkout.snapshot()
        kept = {name: getattr(taken, name) for name in ("base", "head", "tree", "dirty", "merging")}
        self._unsaved = (
            replace(standing, **kept, changed=list(taken.changed), conflicts=list(taken.conflicts)),
            taken.pack,
        )
        return asdict(self._unsaved[0])

    def _save(self, tx: Tx) -> None:
        if self._unsaved:
            worktrees.keep(tx, self._work.run.id, self.repo.name, self._ticket_id, *self._unsaved)

    async def _remote(self) -> Remote:
        account, guarded = await self._work.kit.keyring.tracker(self.repo.connection, self._person)
        if account.kind != "github":
            raise Trouble(f"The connection `{account.name}` of {self.repo.slug} is not one to GitHub.")
        return Remote(git_url(account, self.repo.slug), account.token, guarded)


def _snapshot_of(standing: Standing, pack: bytes) -> Snapshot:
    kept = {name: getattr(standing, name) for name in ("base", "head", "tree", "dirty", "merging")}
    return Snapshot(**kept, changed=tuple(standing.changed), conflicts=tuple(standing.conflicts), pack=pack)
