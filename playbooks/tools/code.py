"""The agent's way to compute: the scripts' sandbox, without tools."""

import asyncio
import secrets
from dataclasses import replace
from typing import Annotated, Any, NoReturn

from pydantic import Field

from playbooks.sandbox import BadCall, SandboxUnavailable, Script, ScriptFailed
from playbooks.tools import gate
from playbooks.tools.tool import Tool
from playbooks.work import Work
from store.definition import Language

_SECONDS = 60


class RunCode(Tool):
    """Run a program that has the standard library but no files, network or tools. Returns the `output` it prints."""

    name = "run_code"
    language: Language
    source: Annotated[str, Field(max_length=1_000_000)]

    async def use(self, work: Work) -> dict[str, Any]:
        script = Script(self.language, self.source)
        answer: dict[str, Any] = await work.once("tool", f"run_code: {self.language}", lambda: run_alone(work, script))
        if "unavailable" in answer:
            work.warn(f"Its code was not run. {answer['error']}")
        return answer


async def run_alone(work: Work, script: Script) -> dict[str, Any]:
    """Return its `output`, or an `error`."""
    sandboxes = work.kit.sandboxes
    script = replace(script, seed=secrets.randbits(48), now=work.database.clock(), zone=work.definition.timezone)
    try:
        await sandboxes.prepare(script.language)
        async with work.kit.snippets, asyncio.timeout(_SECONDS):
            return {"output": gate.shortened(work, await sandboxes.run(script, _no_tools))}
    except ScriptFailed as failure:
        return {"error": str(failure), "output": gate.shortened(work, failure.printed)}
    except TimeoutError:
        return {"error": f"It did not finish within {_SECONDS} seconds."}
    except SandboxUnavailable as failure:
        return {"error": str(failure), "unavailable": True}


async def _no_tools(name: str, arguments: dict[str, Any]) -> NoReturn:
    raise BadCall("This code has no tools.")
