"""How Deno is started, for JavaScript and TypeScript. It is granted no permission at all."""

import hashlib
from functools import cache
from pathlib import Path

from playbooks.limits import GB, MB
from playbooks.sandbox.process import Command
from playbooks.sandbox.script import SandboxUnavailable, Script

# Deno lets an entry file import any local file, so the entry is ours, and it loads the script as data.
_ENTRY = Path(__file__).with_name("deno_guest") / "main.js"
# Imports reach the network without these, whatever the permissions.
FLAGS = ("--quiet", "--no-prompt", "--no-config", "--no-lock", "--no-remote", "--no-npm", "--deny-import")
# Nothing can be made under /dev/null, even by root. Otherwise `localStorage` and `caches` would write to disk.
ENVIRONMENT = {"DENO_DIR": "/dev/null/deno", "DENO_NO_UPDATE_CHECK": "1", "DENO_NO_PACKAGE_JSON": "1", "NO_COLOR": "1"}

_RUNTIME_BYTES = 64 * MB


@cache
def deno() -> str:
    try:
        from deno import find_deno_bin  # type: ignore[import-untyped]

        return str(find_deno_bin())
    except (ImportError, FileNotFoundError):
        raise SandboxUnavailable(
            "JavaScript and TypeScript need Deno, which is not installed. Install Watchbill's requirements again."
        ) from None


def command(script: Script, memory_bytes: int) -> Command:
    seed = int.from_bytes(hashlib.sha256(str(script.seed).encode()).digest()[:8])
    heap = f"--v8-flags=--max-old-space-size={memory_bytes // MB},--max-semi-space-size=8"
    return Command(
        [deno(), "run", *FLAGS, f"--seed={seed}", heap, str(_ENTRY)],
        {**ENVIRONMENT, "TZ": script.zone},
        # V8 reserves far more than it uses, so the kernel's limit is only a backstop between two looks at its size.
        data_bytes=2 * memory_bytes + GB,
        # The heap's limit leaves out buffers and WebAssembly.
        resident_bytes=memory_bytes + _RUNTIME_BYTES,
    )
