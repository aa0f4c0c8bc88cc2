"""One run's copy of a repo. Its calls take turns, so no file is touched while a command could be moving links."""

import asyncio
import builtins
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from playbooks.repos import files
from playbooks.repos.commands import Commands
from playbooks.repos.folders import to_the_end
from playbooks.repos.history import History
from playbooks.repos.records import Ran, RepoError, Snapshot
from playbooks.repos.searching import list_files, search_files
from playbooks.repos.tracked import TrackedFiles


class Checkout:
    def __init__(self, tracked: TrackedFiles, history: History, commands: Commands) -> None:
        self.target = history.target
        self._tracked = tracked
        self._root = tracked.root
        self._history = history
        self._commands = commands
        self._lock = asyncio.Lock()
        self._closing = asyncio.Event()

    async def list(self, path: str, glob: str | None, most: int) -> tuple[builtins.list[str], int]:
        """The tracked files at or under `path`, and how many there are in all."""
        async with self._turn():
            inside = await asyncio.to_thread(files.existing, self._root, path)
            return await list_files(self._tracked.files, inside, glob, most)

    async def read(self, path: str, start: int, lines: int) -> tuple[str, int]:
        """The text from line `start`, counted from 1, and the file's number of lines."""
        async with self._turn():
            return await asyncio.to_thread(files.read, self._root, path, start, lines)

    async def search(self, pattern: str, path: str, most: int) -> tuple[builtins.list[str], bool]:
        """`path:line:text` for each line that matches a regular expression, and whether there are more."""
        async with self._turn():
            inside = await asyncio.to_thread(files.existing, self._root, path)
            return await search_files(self._tracked.files, self._root, pattern, inside, most)

    async def write(self, path: str, text: str) -> None:
        await self._edit(lambda: files.write(self._root, path, text))

    async def replace(self, path: str, old: str, new: str) -> None:
        await self._edit(lambda: files.replace(self._root, path, old, new))

    async def delete(self, path: str) -> None:
        await self._edit(lambda: files.delete(self._root, path))

    async def diff(self, most_characters: int) -> str:
        """From the base to the working tree."""
        async with self._turn(settled=False):
            return await self._history.diff(most_characters)

    async def snapshot(self) -> Snapshot:
        """If it would be too large, the checkout goes back to the one before."""
        async with self._turn(settled=False):
            return await self._history.snapshot()

    async def commit(self, message: str) -> None:
        """It finishes a merge too. With nothing to commit it does nothing."""
        async with self._turn():
            await self._history.commit(message)

    async def conflicts_with(self, branch: str) -> tuple[str, ...]:
        async with self._turn(settled=False):
            return await self._history.conflicts_with(branch)

    async def merge(self, branch: str) -> tuple[str, ...]:
        """A clean merge is committed. Otherwise markers stay in the paths that are returned."""
        async with self._turn():
            return await self._history.merge(branch)

    async def push(self, branch: str) -> None:
        """Never forced, and harmless to repeat."""
        async with self._turn(settled=False):
            await self._history.push(branch)

    async def run(self, command: str, *, network: bool, keep_changes: bool) -> Ran:
        """What it does to tracked files is put back, unless `keep_changes` and it ends by itself."""
        async with self._turn():
            self._tracked.settled = False
            ran = await self._commands.run(command, self._tracked.folder, network=network, stop=self._closing)
            if keep_changes and not ran.trouble:
                await self._tracked.absorb()
            return ran

    async def clean(self) -> None:
        """Removes everything untracked, and the sandbox's home."""
        async with self._turn(settled=False):
            await self._tracked.clean()

    async def aclose(self) -> None:
        """Ends a command that is running, and removes the checkout."""
        self._closing.set()
        async with self._lock:
            await self._tracked.remove()

    async def _edit(self, change: Callable[[], str]) -> None:
        async with self._turn():
            self._tracked.settled = False
            await self._tracked.stage(await to_the_end(asyncio.to_thread(change)))

    @asynccontextmanager
    async def _turn(self, *, settled: bool = True) -> AsyncIterator[None]:
        """`settled` is for work that looks at the files, and not only at the tree."""
        async with self._lock:
            if self._tracked.removed:
                raise RepoError("The checkout has been closed.", passing=True)
            if settled:
                await self._tracked.settle()
            yield
