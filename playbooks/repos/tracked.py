"""Keeps a checkout's files equal to a git tree.

The tree is the truth, and the files follow it. Only git's plumbing looks at them, since `status` and `add` would start
git inside a nested repo, under its configuration.
"""

import asyncio
import os
from pathlib import Path

from playbooks.repos.files import steers_ci
from playbooks.repos.folders import disarm, remove, to_the_end
from playbooks.repos.git import Git, gist
from playbooks.repos.records import BadPath


class TrackedFiles:
    def __init__(self, folder: Path, held: int | None) -> None:
        self.folder = folder
        self.root = folder / "tree"
        self.home = folder / "home"
        self.git = Git(folder / "git")
        self.files = Git(folder / "git", self.root)
        self.tree = ""
        self.settled = False
        """False while the files or the index may differ from `tree`, so after a failure or a cancellation too."""
        self._indexed: str | None = None  # the tree that the index is known to hold
        self._held = held

    @property
    def removed(self) -> bool:
        return self._held is None

    def move_to(self, tree: str) -> None:
        self.tree, self.settled = tree, False

    async def settle(self) -> None:
        """Puts tracked files back as `tree` has them. Untracked ones stay."""
        if self.settled:
            return
        changes = await self._changes()
        indexed, self._indexed = self._indexed, None
        # Looking takes a third of the time of putting back, and most commands change no tracked file.
        if indexed != self.tree or changes:
            await to_the_end(asyncio.to_thread(self._unlink_folders, [path for _, path in changes]))
            await self.files("read-tree", "--reset", "-u", self.tree)
        self._indexed, self.settled = self.tree, True

    async def stage(self, path: str) -> None:
        """Takes a file that was just written or deleted into the tree."""
        self._indexed = None
        answer = await self.files.attempt("update-index", "--add", "--remove", "--", path)
        if answer.code or "Ignoring path" in answer.errors:
            await remove(self.root / path)
            raise BadPath(f"Git cannot keep {path}, perhaps as it lies in a submodule. {gist(answer.errors)}")
        self.tree = self._indexed = await self.git("write-tree")
        self.settled = True

    async def absorb(self) -> None:
        """Takes in the tracked files that a command changed or deleted, but no workflow, nor one made into a link."""
        changes = [(status, path) for status, path in await self._changes() if not steers_ci(path)]
        self._indexed = None
        for wanted, options in (("D", ["--force-remove"]), ("M", [])):
            if paths := b"".join(os.fsencode(path) + b"\0" for status, path in changes if status == wanted):
                await self.files("update-index", *options, "-z", "--stdin", stdin=paths)
        self.tree = self._indexed = await self.git("write-tree")

    async def clean(self) -> None:
        self._indexed, self.settled = None, False
        await remove(self.folder / "git/index", self.root, self.home)

    async def remove(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            try:
                await to_the_end(remove(self.folder))
            finally:
                os.close(held)

    async def _changes(self) -> list[tuple[str, str]]:
        """Git's letter and the path, for each file that differs from the index."""
        await self._make_safe()
        fields = (await self.files("diff-files", "--name-status", "-z", "--ignore-submodules=all")).split("\0")
        return list(zip(fields[::2], fields[1::2], strict=False))

    def _unlink_folders(self, paths: list[str]) -> None:
        """`read-tree` leaves a link in a folder's place if the files behind it look unchanged."""
        for folder in sorted({folder for path in paths for folder in Path(path).parents}):  # outermost first
            if (self.root / folder).is_symlink():
                (self.root / folder).unlink()

    async def _make_safe(self) -> None:
        self.root.mkdir(exist_ok=True)
        self.home.mkdir(exist_ok=True)
        (self.folder / "git/index.lock").unlink(missing_ok=True)
        # Git looks into a nested repo only at a tracked path. The others may be dependencies that set-up cloned.
        if nested := await disarm(self.root):
            tracked = set((await self.files("ls-files", "-z")).split("\0"))
            await remove(*(path for path in nested if str(path.parent.relative_to(self.root)) in tracked))
