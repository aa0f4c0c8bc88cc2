"""Makes checkouts, and clears away those that nobody holds."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakSet

from playbooks.connections.hosts import PrivateHosts
from playbooks.repos.checkout import Checkout
from playbooks.repos.commands import Commands
from playbooks.repos.folders import claim, locked, remove
from playbooks.repos.git import GitFailed
from playbooks.repos.history import History
from playbooks.repos.mirrors import Mirrors
from playbooks.repos.origin import Origin
from playbooks.repos.records import Remote, RepoError, Snapshot
from playbooks.repos.tracked import TrackedFiles


class Repos:
    def __init__(
        self,
        folder: Path,
        private_hosts: PrivateHosts,
        *,
        seconds: float,
        memory_bytes: int,
        output_bytes: int,
        hidden: Sequence[Path] = (),
    ) -> None:
        """Commands never see `hidden`, nor the folder that holds `folder`, even where those lie in /opt or /usr."""
        folder = folder.resolve()
        self._private_hosts = private_hosts
        self._mirrors = Mirrors(folder / "mirrors")
        self._checkouts = folder / "checkouts"
        self._commands = Commands(
            private_hosts,
            [folder, folder.parent, *hidden],
            seconds=seconds,
            memory_bytes=memory_bytes,
            output_bytes=output_bytes,
        )
        self._open: WeakSet[Checkout] = WeakSet()

    async def sandbox_fault(self) -> str | None:
        """Why commands cannot run here, and how to mend it."""
        return await self._commands.fault()

    async def check_out(
        self, remote: Remote, target: str | None, *, branch: str | None = None, snapshot: Snapshot | None = None
    ) -> Checkout:
        """With no `target`, the default branch. Work begins there, at the head of `branch`, or as in `snapshot`."""
        origin = Origin(remote, self._private_hosts)
        target = target or await origin.default_branch()
        try:
            await self._sweep()
            try:
                return await self._build(origin, target, branch, snapshot, afresh=False)
            except GitFailed:  # the mirror may be damaged
                return await self._build(origin, target, branch, snapshot, afresh=True)
        except OSError as error:
            raise RepoError(f"A checkout could not be made: {error}. An operator must check the disk.") from error

    async def close(self) -> None:
        await asyncio.gather(*(checkout.aclose() for checkout in list(self._open)))

    async def _build(
        self, origin: Origin, target: str, branch: str | None, snapshot: Snapshot | None, *, afresh: bool
    ) -> Checkout:
        async with locked(self._checkouts):  # so that no sweep sees it before it is held
            folder = Path(tempfile.mkdtemp(dir=self._checkouts))
            tracked = TrackedFiles(folder, claim(folder))
        try:
            branches = [target, branch] if branch and not snapshot else [target]
            heads = await self._mirrors.clone(origin, branches, folder / "git", afresh=afresh)
            history = History(tracked, origin, target)
            await (history.restore(snapshot) if snapshot else history.begin(heads[0], heads[-1]))
            await tracked.settle()
        except BaseException:
            await tracked.remove()
            raise
        checkout = Checkout(tracked, history, self._commands)
        self._open.add(checkout)
        return checkout

    async def _sweep(self) -> None:
        async with locked(self._checkouts):
            folders = await asyncio.to_thread(list, self._checkouts.iterdir())
        for folder in folders:
            if (held := claim(folder)) is not None:
                try:
                    await remove(folder)
                finally:
                    os.close(held)
        await self._mirrors.sweep()
