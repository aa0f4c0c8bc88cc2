"""`python -m playbooks.sandbox` gets the sandboxes ready, so that the first script does not have to wait."""

import asyncio
import sys
from typing import get_args

from playbooks.limits import MB
from playbooks.sandbox import Sandboxes, SandboxUnavailable
from store.definition import Language


async def _prepare() -> None:
    sandboxes = Sandboxes(memory_bytes=256 * MB, output_bytes=MB)
    try:
        for language in get_args(Language):
            await sandboxes.prepare(language)
    finally:
        await sandboxes.close()


if __name__ == "__main__":
    try:
        asyncio.run(_prepare())
    except SandboxUnavailable as problem:
        sys.exit(str(problem))
