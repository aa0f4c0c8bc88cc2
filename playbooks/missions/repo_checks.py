"""The checks that Watchbill runs on a repo itself."""

from playbooks.missions.finding import Finding, excerpt, together
from playbooks.repos import Ran
from playbooks.workshop.workshop import Workshop
from playbooks.workshop.worktree import Worktree
from store.library import Level
from store.worktrees import Standing

# The shell's codes for a command that it could not run, and those of a signal.
_NO_VERDICT = 126


class RepoChecks:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._passed_before: dict[str, tuple[str, bool]] = {}
        """Each repo's tree before the failing test was written, and whether its tests passed then."""
        self._failing_tests: dict[str, list[str]] = {}

    async def before_a_failing_test(self) -> None:
        for tree in await self._workshop.open_all():
            if tree.repo.name not in self._passed_before and tree.standing:
                which, ran = await tree.test(afresh=True)
                self._passed_before[tree.repo.name] = tree.standing.tree, (which, ran.code) == ("test", 0)

    async def tests_fail(self) -> Finding:
        touched = [
            (tree, now) for tree, now in self._workshop.changed if now.tree != self._passed_before[tree.repo.name][0]
        ]
        if not touched:
            return Finding(None, "No test was added or changed.", mendable=True)
        return together([await self._fails(tree, standing) for tree, standing in touched])

    async def tests_pass(self) -> Finding:
        changed = {tree.repo.name: standing.changed for tree, standing in self._workshop.changed}
        for name, paths in self._failing_tests.items():
            if set(paths).isdisjoint(changed.get(name, ())):
                return Finding(None, f"The test that failed is gone: {', '.join(paths[:10])}.", mendable=True)
        if not changed:
            return Finding.beside_the_point("No file has changed.")
        return together([await _passes(tree) for tree, _ in self._workshop.changed])

    async def merges(self) -> Finding:
        if not self._workshop.changed:
            return Finding.beside_the_point("No file has changed.")
        return together([await self._merges(tree, standing) for tree, standing in self._workshop.changed])

    async def _fails(self, tree: Worktree, standing: Standing) -> Finding:
        which, ran = await tree.test(afresh=True)
        if which != "test" or not 0 < (ran.code or 0) < _NO_VERDICT:
            ended = "still pass" if (which, ran.code) == ("test", 0) else "gave no verdict"
            return Finding(None, f"The tests {ended}. {_told(tree, which, ran)}", excerpt(ran.output), mendable=True)
        self._failing_tests[tree.repo.name] = standing.changed
        if not self._passed_before[tree.repo.name][1]:
            return Finding(
                "reported",
                f"The tests of {tree.repo.slug} did not pass before either, so this shows nothing.",
                excerpt(ran.output),
            )
        how = f"The tests passed before, and fail with the change to {', '.join(standing.changed[:10])}."
        return Finding("verified", f"{how} {_told(tree, which, ran)}", excerpt(ran.output))

    async def _merges(self, tree: Worktree, standing: Standing) -> Finding:
        target = standing.target
        await self._workshop.commit(tree, f"Merge {target}")
        clashes = await tree.look(
            f"Looked for conflicts with {target}", lambda checkout: checkout.conflicts_with(target)
        )
        if clashes and (conflicts := await tree.change(f"Merged {target} in", lambda checkout: checkout.merge(target))):
            how = f"{tree.repo.slug} conflicts with {target}. These files now have conflict markers:"
            return Finding(None, how, excerpt("\n".join(conflicts)), mendable=True)
        return Finding("verified", f"Git merges {tree.repo.slug} into {target} without a conflict.")


async def _passes(tree: Worktree) -> Finding:
    which, ran = await tree.test(afresh=True)
    level: Level | None = "verified" if (which, ran.code) == ("test", 0) else None
    return Finding(level, _told(tree, which, ran), excerpt(ran.output), mendable=True)


def _told(tree: Worktree, which: str, ran: Ran) -> str:
    ending = f"it exited with {ran.code}." if ran.code is not None else f"it did not finish. {ran.trouble}"
    return f"Watchbill ran the {which} command of {tree.repo.slug}, and {ending}"
