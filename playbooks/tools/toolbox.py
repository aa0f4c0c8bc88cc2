"""One run's tools. The agent and scripts call them in the same way."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from playbooks.sandbox import BadCall
from playbooks.tools.fetch import Fetch
from playbooks.tools.foreign import Foreign, Servers
from playbooks.tools.memory import Recall, Remember
from playbooks.tools.outcome import Fail, NothingToReport, Warn
from playbooks.tools.people import Approve, Ask
from playbooks.tools.reading import ReadChannel, ReadMail
from playbooks.tools.tickets import CreateTicket, FollowUp
from playbooks.tools.tool import Tool
from playbooks.work import Work

COMMON: tuple[type[Tool], ...] = (
    *(Fetch, Approve, Ask, Remember, Recall, ReadChannel, ReadMail),
    *(CreateTicket, FollowUp, Warn, NothingToReport, Fail),
)


class Toolbox:
    def __init__(self, work: Work, own: Iterable[type[Tool]], servers: Servers, foreign: Iterable[Foreign]) -> None:
        self._work, self._servers = work, servers
        self.own = {tool.name: tool for tool in own}
        self.foreign = {tool["name"]: tool for tool in foreign}

    def parameters(self) -> dict[str, tuple[str, ...]]:
        """In the order in which a script gives them. An MCP server's tools take theirs by name."""
        return {name: tuple(tool.model_fields) for name, tool in self.own.items()} | dict.fromkeys(self.foreign, ())

    async def use(self, name: str, arguments: str) -> Any:
        """`arguments` is JSON. Raises BadCall, having done nothing, if that is not what the tool takes."""
        self._work.asked = hashlib.sha256(f"{name} {arguments}".encode(errors="surrogatepass")).hexdigest()[:32]
        try:
            if name in self.foreign:
                return await self._servers.call(self._work, self.foreign[name], _an_object(arguments))
            return await self._read(name, arguments).use(self._work)
        finally:
            self._work.asked = None

    def _read(self, name: str, arguments: str) -> Tool:
        if name not in self.own:
            self._work.warn(f"It asked for the tool `{name[:80]}`, which it does not have.")
            raise BadCall(f"There is no such tool. You have: {', '.join(self.parameters()) or 'none'}.")
        try:
            return self.own[name].model_validate_json(arguments)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
            raise BadCall(f"Bad arguments for {name}, so nothing was done. {'; '.join(faults)}") from None


def _an_object(arguments: str) -> dict[str, Any]:
    try:
        if isinstance(given := json.loads(arguments, parse_constant=str), dict):
            return given
    except (ValueError, RecursionError):
        pass
    raise BadCall("Bad arguments, so nothing was done. They must be a JSON object.")
