"""`watchbill` as a process of its own."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]


async def spawn(folder, *arguments, **settings):
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "PORT": "0", "WATCHBILL_DATA_DIR": "data"}
    environment |= {name.upper(): str(value) for name, value in settings.items()}
    pipe = asyncio.subprocess.PIPE
    command = (sys.executable, "-m", "bot", *arguments)
    # With the usual limit, a log that nobody reads would fill its pipe and stop the service.
    return await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=environment, stdout=pipe, stderr=pipe, limit=1 << 28
    )


async def finished(folder, *arguments, **settings):
    """Its exit code, output and errors."""
    process = await spawn(folder, *arguments, **settings)
    try:
        output, errors = await asyncio.wait_for(process.communicate(), 60)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    return process.returncode, output.decode(), errors.decode()


@asynccontextmanager
async def serving(folder, link="http://[^\\s,]+", **settings):
    """The process, and the first link of that form that it prints. It is killed at the end."""
    process = await spawn(folder, "serve", **settings)
    try:
        async with asyncio.timeout(60):
            while not (found := re.search(link, (line := await process.stdout.readline()).decode())):
                assert line, (await process.stderr.read()).decode()
        yield process, found[0]
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
