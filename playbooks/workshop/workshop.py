"""All of one run's repos, what it may do to them, and the issue that it works on."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from playbooks.connections.trackers import Issue, Pull, Tracker, inert, tracker_for
from playbooks.work import Ends, Work
from playbooks.workshop import calls
from playbooks.workshop.calls import Trouble
from playbooks.workshop.worktree import Worktree
from store.repos import Repo
from store.runs import Outcome
from store.worktrees import Standing

_LONGEST_WORD = 60


class Item(NamedTuple):
    title: str
    body: str


class Workshop:
    def __init__(self, work: Work, repos: Iterable[Repo], person: str, name: str, *, may_edit: bool) -> None:
        """Its branches go by `name`."""
        self._work, self._person, self._name, self.may_edit = work, person, name, may_edit
        self.trees = {repo.name: Worktree(work, repo, person, keeps=may_edit) for repo in repos}
        self.read_only_because: str | None = None
        self.ranked: list[Item] = []
        self.issue: tuple[str, Issue] | None = None
        """With its connection."""
        self._pulls_opened = 0

    async def open(self, name: str | None) -> Worktree:
        wanted = (name or "").strip().lower().rpartition("/")[2] or (
            next(iter(self.trees)) if len(self.trees) == 1 else ""
        )
        if wanted not in self.trees:
            raise Trouble(f"Say which `repo`, of: {', '.join(self.trees)}.", mistake=True)
        words = [self._name, *([self.issue[1].key] if self.issue else [])]
        # Its body stays out, since whoever goes on with the ticket may have no right to read it.
        issue = self.issue and (self.issue[0], asdict(replace(self.issue[1], body="")))
        standing = await self.trees[wanted].begin(f"watchbill/{'--'.join(map(_for_a_branch, words))}/", issue)
        if standing.issue and not self.issue:
            self.issue = standing.issue[0], Issue(**standing.issue[1])
        return self.trees[wanted]

    async def open_all(self) -> list[Worktree]:
        return [await self.open(name) for name in self.trees]

    @property
    def changed(self) -> list[tuple[Worktree, Standing]]:
        return [(tree, tree.standing) for tree in self.trees.values() if tree.standing and tree.standing.changed]

    @property
    def proposed(self) -> list[tuple[Worktree, Standing]]:
        return [(tree, standing) for tree, standing in self.changed if standing.pull]

    @property
    def fingerprint(self) -> str:
        """Of the work as it stands. What was checked under another has not been checked."""
        return " ".join(f"{standing.head}:{standing.tree}" for _, standing in self.changed)

    @property
    def edited(self) -> list[tuple[Worktree, Standing]]:
        """By this run."""
        return [(tree, standing) for tree, standing in self.changed if standing.tree != tree.first_tree]

    async def take_up(self, connection: str, issue: Issue) -> None:
        """An issue has branches of its own, so a repo that has only been read begins again on those."""
        self.issue = connection, issue
        edited = [tree for tree, _ in self.edited]
        for tree in self.trees.values():
            if tree not in edited:
                await tree.aclose()
                tree.standing = None

    async def tracker(self, connection: str) -> Tracker:
        account, guarded = await self._work.kit.keyring.tracker(connection, self._person)
        return tracker_for(account, self._work.kit.door(guarded=guarded))

    async def commit(self, tree: Worktree, message: str) -> None:
        if tree.standing and (tree.standing.dirty or tree.standing.merging):
            await tree.change(f"commit: {message}", lambda checkout: checkout.commit(inert(message)))

    async def publish(self, tree: Worktree, title: str, body: str, *, reword: bool) -> str:
        """Push the work, and open a draft pull request if there is none. Return its URL."""
        await self.commit(tree, title)
        await tree.look_at_its_pull()
        work, standing = self._work, tree.standing
        if not (standing and standing.changed):
            raise Trouble(f"Nothing has changed in {tree.repo.slug}, so there is nothing to propose.", mistake=True)
        if not standing.pull and (most := work.definition.caps.prs) is not None and self._pulls_opened >= most:
            raise Ends(Outcome("capped", reason=f"It reached its cap of {most} pull requests a run (`caps.prs`)."))
        if work.rehearsing:
            self._pulls_opened += not standing.pull
            await work.once("rehearsal", f"Proposed “{title}” on {tree.repo.slug}: {', '.join(standing.changed)}")
            return "This run is a test, so no pull request was opened."
        await tree.push()
        if standing.pull and (standing.merged or not reword):
            return str(standing.pull_url)
        about = f"\n\nFor {self.issue[1].url}" if self.issue else ""

        async def propose() -> dict[str, Any]:
            return asdict(await (await tree.pulls()).propose(standing.branch, standing.target, title, body + about))

        pull = Pull(**await calls.write(work, f"propose “{title}” on {tree.repo.slug}", propose))
        self._pulls_opened += pull.number != standing.pull
        await tree.note(pull=pull.number, pull_url=pull.url)
        return pull.url

    async def aclose(self) -> None:
        for tree in self.trees.values():
            await tree.aclose()


def _for_a_branch(word: str) -> str:
    """Long ones may differ only at the end, as the issues of one repo do."""
    plain = re.sub(r"[^a-z0-9]+", "-", word.lower()).strip("-")
    if len(plain) <= _LONGEST_WORD:
        return plain
    return f"{plain[: _LONGEST_WORD - 9]}-{hashlib.sha256(plain.encode()).hexdigest()[:8]}"
