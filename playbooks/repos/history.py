"""A checkout's commits, merges and snapshots."""

from dataclasses import dataclass, replace

from playbooks.limits import MB, size_in_words
from playbooks.repos.git import GitFailed, readable
from playbooks.repos.origin import Origin
from playbooks.repos.records import BadPath, RepoError, Snapshot
from playbooks.repos.tracked import TrackedFiles

MOST_PACK_BYTES = 20 * MB

_CUT = "\n[The diff is cut short here.]"
_FIXED_TIME = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "@4000000000 +0000")


@dataclass(frozen=True, slots=True)
class _Position:
    base: str
    head: str
    head_tree: str
    merging: str | None = None
    conflicts: tuple[str, ...] = ()

    @property
    def parents(self) -> list[str]:
        return [self.head, self.merging] if self.merging else [self.head]


class History:
    _at: _Position
    _kept: tuple[_Position, str]
    """The position and the tree of the last snapshot, or of the start."""

    def __init__(self, tracked: TrackedFiles, origin: Origin, target: str) -> None:
        self.target = target
        self._tracked = tracked
        self._git = tracked.git
        self._origin = origin

    async def begin(self, target_head: str, head: str) -> None:
        base = head if head == target_head else await self._common(target_head, head)
        if base is None:
            raise RepoError(f"The branch shares no history with `{self.target}`. Use one that was made from it.")
        tree = await self._tree_of(head)
        self._start(_Position(base, head, tree), tree)

    async def restore(self, snapshot: Snapshot) -> None:
        if (await self._git.attempt("cat-file", "-e", snapshot.base)).code:
            await self._origin.fetch_commit(self._git, snapshot.base)
        if snapshot.pack:
            await self._git("index-pack", "--stdin", "--fix-thin", stdin=snapshot.pack)
        head_tree = await self._tree_of(snapshot.head)
        at = _Position(snapshot.base, snapshot.head, head_tree, snapshot.merging, tuple(snapshot.conflicts))
        self._start(at, snapshot.tree)

    async def snapshot(self) -> Snapshot:
        at, tree = self._at, self._tracked.tree
        work = await self._work()
        pack = b"" if work == at.base else await self._pack(work)
        if len(pack) > MOST_PACK_BYTES:
            self._start(*self._kept)
            raise RepoError(
                f"The changes come to more than {size_in_words(MOST_PACK_BYTES)}, so the last one was undone. "
                "Leave large and generated files out."
            )
        changed = readable(await self._git("diff-tree", "-r", "--name-only", "-z", at.base, tree)).split("\0")[:-1]
        self._kept = at, tree
        return Snapshot(at.base, at.head, tree, tree != at.head_tree, tuple(changed), at.merging, at.conflicts, pack)

    async def diff(self, most: int) -> str:
        words = ("diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", self._at.base, self._tracked.tree)
        answer = await self._git.attempt(*words, enough=lambda output: len(output) > 4 * most)
        if answer.code:
            raise GitFailed(answer.errors)
        text = answer.output.decode(errors="replace")
        return text if len(text) <= most else (text[: max(0, most - len(_CUT))] + _CUT)[:most]

    async def commit(self, message: str) -> None:
        at, tree = self._at, self._tracked.tree
        if tree == at.head_tree and not at.merging:
            return
        if at.conflicts and (marked := await self._marked()):
            raise BadPath(f"Conflict markers remain in {', '.join(marked)}. Resolve them first.")
        self._at = _Position(at.base, await self._commit(tree, at.parents, message), tree)

    async def conflicts_with(self, branch: str) -> tuple[str, ...]:
        [other] = await self._origin.fetch(self._git, branch)
        return (await self._merged(await self._work(), other))[1]

    async def merge(self, branch: str) -> tuple[str, ...]:
        other, target_head = await self._origin.fetch(self._git, branch, self.target)
        if other == self._at.merging:
            return self._at.conflicts
        if await self._common(other, self._at.head) == other:
            return ()
        await self.commit(f"Save the work before merging {branch}")
        head = self._at.head
        tree, conflicts = await self._merged(head, other)
        # Any branch may bring newer commits of the target with it, and those are not this work's changes.
        base = await self._common(target_head, head, other) or self._at.base
        if conflicts:
            self._at = replace(self._at, base=base, merging=other, conflicts=conflicts)
        elif await self._common(head, other) == head:
            self._at = _Position(base, other, tree)
        else:
            self._at = _Position(base, await self._commit(tree, [head, other], f"Merge {branch}"), tree)
        self._tracked.move_to(tree)
        return conflicts

    async def push(self, branch: str) -> None:
        await self._origin.push(self._git, self._at.head, branch)

    def _start(self, at: _Position, tree: str) -> None:
        self._at, self._kept = at, (at, tree)
        self._tracked.move_to(tree)

    async def _tree_of(self, commit: str) -> str:
        return await self._git("rev-parse", "--verify", f"{commit}^{{tree}}")

    async def _common(self, commit: str, *others: str) -> str | None:
        answer = await self._git.attempt("merge-base", commit, *others)
        if answer.code > 1:
            raise GitFailed(answer.errors)
        return answer.output.decode().strip() or None

    async def _commit(self, tree: str, parents: list[str], message: str, times: dict[str, str] | None = None) -> str:
        text = (message.replace("\0", "").strip() + "\n").encode(errors="replace")
        options = (word for parent in parents for word in ("-p", parent))
        return await self._git("commit-tree", tree, *options, stdin=text, environment=times)

    async def _work(self) -> str:
        """A commit that holds the uncommitted work too. It is never pushed, and the same work gives the same one."""
        if self._tracked.tree == self._at.head_tree and not self._at.merging:
            return self._at.head
        return await self._commit(self._tracked.tree, self._at.parents, "Uncommitted work", _FIXED_TIME)

    async def _pack(self, commit: str) -> bytes:
        answer = await self._git.attempt(
            *("pack-objects", "--quiet", "--revs", "--thin", "--stdout"),
            stdin=f"{commit}\n^{self._at.base}\n".encode(),
            enough=lambda output: len(output) > MOST_PACK_BYTES,
        )
        if answer.code:
            raise GitFailed(answer.errors)
        return answer.output

    async def _merged(self, ours: str, theirs: str) -> tuple[str, tuple[str, ...]]:
        """The tree, with markers in it, and the paths in conflict."""
        # The markers are labelled with these names.
        names = f"update refs/heads/ours {ours}\nupdate refs/heads/theirs {theirs}\n"
        await self._git("update-ref", "--stdin", stdin=names.encode())
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        answer = await self._git.attempt("merge-tree", *options, "ours", "theirs")
        if answer.code > 1 or not answer.output:
            raise GitFailed(answer.errors)
        tree, *conflicts = answer.output.decode(errors="replace").split("\0")[:-1]
        return tree, tuple(conflicts)

    async def _marked(self) -> list[str]:
        paths = (f":(literal){path}" for path in self._at.conflicts)
        answer = await self._tracked.files.attempt("grep", "-lzIE", r"^(<{7}|>{7})(\s|$)", "--", *paths)
        if answer.code > 1:
            raise GitFailed(answer.errors)
        return answer.output.decode(errors="replace").split("\0")[:-1]
