"""Checks the programs that scripts and repos run in, by running them."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from bot.doctor.findings import Finding, fault, off, ok
from playbooks.connections.hosts import PrivateHosts
from playbooks.limits import Limits
from playbooks.repos import Repos
from playbooks.repos.git import Git
from playbooks.repos.records import RepoError
from playbooks.sandbox import Answer, BadCall, Sandboxes, SandboxUnavailable, Script, ScriptFailed
from store.definition import Language

_SCRIPTS = {"python": "print(6 * 7)", "javascript": "console.log(6 * 7)"}


async def sandbox(language: Language, limits: Limits) -> Finding:
    sandboxes = Sandboxes(memory_bytes=limits.sandbox_bytes, output_bytes=limits.result_bytes)
    mend = "Check WATCHBILL_MAX_SANDBOX, and install Watchbill's requirements again."
    try:
        printed = await sandboxes.run(Script(language, _SCRIPTS[language]), _no_tools)
    except SandboxUnavailable as trouble:
        return fault(str(trouble))
    except ScriptFailed as failure:
        return fault(f"A script of one line failed: {failure}", mend)
    finally:
        await sandboxes.close()
    return ok("It ran a script.") if printed.strip() == "42" else fault(f"6 * 7 gave {printed!r}", mend)


async def git() -> Finding:
    if not shutil.which("git"):
        return off("It is not installed. Only work on repos needs it.")
    try:
        return ok(f"It is {await Git()('--version')}.")
    except RepoError as error:
        return fault(str(error), "Install git again.")


async def bubblewrap(limits: Limits) -> Finding:
    if not shutil.which("bwrap"):
        return off("It is not installed. Only a repo's set-up and test commands need it.")
    with tempfile.TemporaryDirectory(prefix="watchbill-") as folder:
        repos = Repos(
            Path(folder, "repos"),
            PrivateHosts(""),
            seconds=limits.command_seconds,
            memory_bytes=limits.command_bytes,
            output_bytes=limits.page_bytes,
        )
        trouble = await repos.sandbox_fault()
    return fault(trouble) if trouble else ok("It ran a command.")


async def _no_tools(name: str, _arguments: dict[str, Any]) -> Answer:
    raise BadCall(name)
