"""A bare copy of each remote, so that a run fetches only what changed. It is only ever a cache."""

import asyncio
import hashlib
import os
import time
from pathlib import Path

from playbooks.repos.folders import claim, locked, remove
from playbooks.repos.git import ATTRIBUTES, Git
from playbooks.repos.origin import Origin

UNUSED_SECONDS = 30 * 24 * 3600


class Mirrors:
    """Each is `git` in a folder that is its lock, and whose time is that of its last use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def clone(self, origin: Origin, branches: list[str], to: Path, *, afresh: bool) -> list[str]:
        """The heads of the branches. The clone has hard links, so it outlives the mirror."""
        place = self._folder / hashlib.sha256(origin.url.encode()).hexdigest()[:32]
        mirror = place / "git"
        git = Git(mirror)
        async with locked(place):
            os.utime(place)
            if afresh:
                await remove(mirror)
            if not await asyncio.to_thread(_reopen, mirror):
                await git("init", "--quiet", "--bare", "--template=")
            heads = await origin.fetch(git, *branches)
            await git("gc", "--auto", "--quiet")
            local = {"GIT_ALLOW_PROTOCOL": "file"}
            await Git()("clone", "--quiet", "--mirror", "--template=", str(mirror), str(to), environment=local)
        (to / "info").mkdir(exist_ok=True)
        (to / "info/attributes").write_text(ATTRIBUTES)
        return heads

    async def sweep(self) -> None:
        for mirror in await asyncio.to_thread(list, self._folder.glob("*/git")):
            if (held := claim(mirror.parent)) is not None:
                try:
                    if os.fstat(held).st_mtime < time.time() - UNUSED_SECONDS:
                        await remove(mirror)
                finally:
                    os.close(held)


def _reopen(mirror: Path) -> bool:
    """Whether it exists. Clears what a git that was killed left in it, which would cost a whole fetch."""
    for pattern in ("*.lock", "refs/*/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
        for leftover in mirror.glob(pattern):
            leftover.unlink(missing_ok=True)
    return mirror.exists()
