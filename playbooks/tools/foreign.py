"""The tools of connected MCP servers. One is a read only if an admin has said so, whatever its server claims."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import Any, TypedDict

from playbooks.connections import mcp
from playbooks.connections.keyring import Keys
from playbooks.limits import Limits
from playbooks.tools import gate
from playbooks.work import Ends, Work
from store.runs import Outcome

_CALL_SECONDS = 120
_MOST_TOOLS = 100
_LONGEST_DESCRIPTION = 4000


class Foreign(TypedDict):
    name: str
    server: str
    tool: str
    """Its name on the server."""
    description: str
    schema: dict[str, Any]


class Servers:
    """Each is started or connected when it is first needed."""

    def __init__(self, keys: Keys, limits: Limits) -> None:
        self._keys = keys
        self._sessions = {
            server.name: mcp.Session(server, seconds=_CALL_SECONDS, most_bytes=limits.page_bytes)
            for server in keys.servers()
        }

    async def aclose(self) -> None:
        await asyncio.gather(*(session.close() for session in self._sessions.values()))

    async def listed(self, taken: Collection[str]) -> list[Foreign]:
        """A tool keeps its name, unless another has it too: then its connection's name comes first."""
        try:
            found = [(server, tool) for server, session in self._sessions.items() for tool in await session.tools()]
        except mcp.McpFailed as failure:
            raise Ends(Outcome("failed", reason=self._keys.redactor.value(str(failure)))) from None
        if len(found) > _MOST_TOOLS:
            reason = f"Its MCP servers offer {len(found)} tools, past the limit of {_MOST_TOOLS} a run."
            raise Ends(Outcome("failed", reason=reason))
        uses = Counter([*taken, *(_as_models_take_it(tool.name) for _, tool in found)])
        return [
            Foreign(
                name=_as_models_take_it(
                    tool.name if uses[_as_models_take_it(tool.name)] == 1 else f"{server}_{tool.name}"
                ),
                server=server,
                tool=tool.name,
                description=self._keys.redactor.value(tool.description)[:_LONGEST_DESCRIPTION],
                schema=self._keys.redactor.value(tool.schema),
            )
            for server, tool in found
        ]

    async def call(self, work: Work, foreign: Foreign, arguments: dict[str, Any]) -> gate.Answer:
        summary = f"{foreign['tool']} on {foreign['server']}"
        checked = await work.once("tool", f"check: {summary}", partial(self._check, foreign))
        answer: gate.Answer = checked
        if "error" not in checked:
            send = partial(self._send, work, foreign, arguments, is_read=checked["is_read"])
            if checked["is_read"]:
                answer = await work.once("tool", summary, send)
            else:
                in_full = f"{summary}\n\n{json.dumps(arguments, indent=2, ensure_ascii=False)}"
                sent = await gate.through(work, gate.Outgoing(summary, in_full, "", arguments, send), is_read=False)
                answer = sent or {"text": gate.NOT_SENT, "data": None}
        if "error" in answer:
            work.warn(f"{summary} did not go through. {answer['error'][:500]}")
        return answer

    async def _check(self, foreign: Foreign) -> gate.Answer:
        if foreign["server"] not in self._sessions:
            return {"error": f"`{foreign['server']}` is no longer an MCP server."}
        return {"is_read": self._keys.is_read_only(foreign["server"], foreign["tool"])}

    async def _send(self, work: Work, foreign: Foreign, arguments: dict[str, Any], *, is_read: bool) -> gate.Answer:
        if "error" in (checked := await self._check(foreign)):  # it may have changed while the run waited
            return checked
        redacted = self._keys.redactor.value
        try:
            answer = redacted(await self._sessions[foreign["server"]].call(foreign["tool"], arguments))
        except mcp.McpFailed as failure:
            if failure.maybe_sent and not is_read:
                raise gate.in_doubt(redacted(str(failure))) from None
            return {"error": redacted(str(failure))}
        if "error" in answer:
            return {"error": gate.shortened(work, answer["error"])}
        if work.definition.language:
            return dict(answer)
        return {"text": gate.shortened(work, answer["text"] or json.dumps(answer["data"], ensure_ascii=False))}


def _as_models_take_it(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "_"
