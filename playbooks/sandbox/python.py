"""How CPython on wasmtime is started, and the compiled component that it needs in the cache."""

import asyncio
import hashlib
import os
import platform
import sys
from importlib import metadata
from pathlib import Path

from playbooks.limits import MB
from playbooks.sandbox.process import Command, started
from playbooks.sandbox.script import SandboxUnavailable

_HERE = Path(__file__).parent
_PROGRAMS = _HERE / "programs"
_BUILD_SECONDS = 900


class Python:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._component: Path | None = None
        self._folders: list[str] = []
        self._building: asyncio.Task[None] | None = None
        self._rebuilt = False

    async def is_built(self) -> bool:
        return (await self._locate()).is_file()

    async def prepare(self) -> None:
        if not await self.is_built():
            await self._build_together()

    async def rebuild_once(self) -> bool:
        """False if a new build has been tried already, so that a lasting fault does not cost one for every run."""
        if not self._rebuilt:
            self._rebuilt = True
            await self._build_together("--again")
        elif self._building and not self._building.done():
            await self._build_together()
        else:
            return False
        return True

    async def close(self) -> None:
        if self._building:
            self._building.cancel()
            await asyncio.wait([self._building])

    def command(self, memory_bytes: int) -> Command:
        """Only once it is built."""
        return _program("host.py", str(self._component), str(memory_bytes), *self._folders)

    def stand_in(self, memory_bytes: int) -> Command:
        """Checks syntax while there is no component to do so."""
        return _program("syntax.py", data_bytes=memory_bytes + 64 * MB)

    async def _locate(self) -> Path:
        if self._component is None:
            name, self._folders = await asyncio.to_thread(_installed)
            self._component = self._cache / name
        return self._component

    async def _build_together(self, *options: str) -> None:
        """Callers share one build, and it goes on when a run that waits for it times out."""
        if self._building is None or self._building.done():
            self._building = asyncio.create_task(self._build(options))
        building = self._building
        await asyncio.wait([building])
        if building.cancelled():
            raise SandboxUnavailable("Watchbill stopped before its Python sandbox was built. Run the script again.")
        building.result()

    async def _build(self, options: tuple[str, ...]) -> None:
        command = _program("build.py", str(await self._locate()), os.pathsep.join(sys.path), *options)
        try:
            async with asyncio.timeout(_BUILD_SECONDS), started(command) as child:
                child.stdin.write(b"\n")
                _, complaints = await asyncio.gather(child.stdout.read(), child.stderr.read())
                if (status := await child.wait()) == 0:
                    return
            why = complaints.decode(errors="replace").strip().rpartition("\n")[2][-300:] or f"status {status}"
        except TimeoutError:
            why = f"it took more than {_BUILD_SECONDS // 60} minutes"
        raise SandboxUnavailable(
            f"The Python sandbox could not be built ({why}). That needs about 500 MB of memory, and 100 MB of disk in "
            f"{self._cache}. Mend that, and run `python -m playbooks.sandbox`."
        )


def _installed() -> tuple[str, list[str]]:
    """The component's file name, which changes with all that goes into it; and the folders of wasmtime and tzdata."""
    try:
        wasmtime, componentize, tzdata = map(metadata.distribution, ("wasmtime", "componentize-py", "tzdata"))
    except metadata.PackageNotFoundError as missing:
        raise SandboxUnavailable(
            f"Python scripts need {missing.name}, which is not installed. Install Watchbill's requirements again."
        ) from None
    digest = hashlib.sha256(f"{wasmtime.version} {componentize.version} {sys.platform} {platform.machine()}".encode())
    for path in [_PROGRAMS / "build.py", *sorted((_HERE / "python_guest").glob("*.*"))]:
        digest.update(path.read_bytes())
    folders = [str(wasmtime.locate_file("")), str(tzdata.locate_file("tzdata/zoneinfo"))]
    return f"python-{digest.hexdigest()[:16]}.cwasm", folders


def _program(name: str, *arguments: str, data_bytes: int | None = None) -> Command:
    # Some builds of Python find their own library only by this. A script never sees it.
    loader = {key: os.environ[key] for key in ("LD_LIBRARY_PATH",) if key in os.environ}
    return Command([sys.executable, "-I", "-S", str(_PROGRAMS / name), *arguments], loader, data_bytes)
