"""The `fetch` tool. A read goes straight out; anything else waits for a person, and then goes out as it was shown."""

import json
import re
from typing import Annotated, Any, Literal

from anyio import to_process
from pydantic import BeforeValidator, Field

from playbooks.connections.outbound import Page, Refused, Unreachable
from playbooks.connections.pages import readable
from playbooks.limits import KB
from playbooks.tools.tool import Tool
from playbooks.work import Ends, Work
from store.runs import Outcome
from store.subjects import Write

_READS = ("GET", "HEAD")
_SMALL_PAGE_BYTES = 128 * KB
_LONGEST_TEXT = 100_000

_Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda method: str(method).upper())
]
# Models often give a JSON body as an object, whatever the schema says.
_Body = Annotated[
    str | None, BeforeValidator(lambda body: json.dumps(body) if isinstance(body, dict | list) else body or None)
]


class Fetch(Tool):
    """Make an HTTP request to an allowed host. Returns `status` and `text`; HTML comes as readable text.

    Any method but GET and HEAD first waits for a person to approve that very request.
    """

    name = "fetch"
    url: str = Field(max_length=8000)
    method: _Method = "GET"
    body: _Body = None
    headers: dict[str, str] | None = None

    async def use(self, work: Work) -> dict[str, Any]:
        call = f"{self.method} {self.url}"
        answer: dict[str, Any]
        if self.method in _READS:
            answer = await work.once("tool", f"fetch: {call}", lambda: self._send(work))
        else:
            answer = await work.once("tool", f"check: {call}", lambda: self._check(work)) or await self._write(work)
        if "error" in answer:
            work.warn(f"{call[:200]} did not go through. {answer['error']}")
        return answer

    async def _check(self, work: Work) -> dict[str, Any]:
        """Nobody is asked to approve what would be refused anyway."""
        try:
            work.outbound.check(self.method, self.url, work.hosts, self.headers)
        except Refused as refusal:
            return {"error": str(refusal)}
        return {}

    async def _write(self, work: Work) -> dict[str, Any]:
        call = f"{self.method} {self.url}"
        if work.rehearsing:
            await work.once("rehearsal", f"Asked for approval to send {call} {self.body or ''}")
            return {"status": 200, "text": "This run is a test, so the request was not sent."}

        async def send() -> tuple[str, dict[str, Any]]:
            answer = await self._send(work)
            return f"answered {answer['status']}" if "status" in answer else answer["error"], answer

        # Anything but approval ends the run while it waits, so there is no refusal to handle here.
        await work.ask(f"approve: {call}", Write(self._spelled_out()))
        answer: dict[str, Any] = await work.write(call, self.model_dump(), send)
        return answer

    def _spelled_out(self) -> str:
        head = [f"{self.method} {self.url}", *(f"{name}: {value}" for name, value in (self.headers or {}).items())]
        text = "\n".join(head if self.body is None else [*head, "", self.body])
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        return f"{fence}\n{text}\n{fence}"

    async def _send(self, work: Work) -> dict[str, Any]:
        body = None if self.body is None or self.method in _READS else self.body.encode()
        try:
            page = await work.outbound.request(self.method, self.url, work.hosts, body=body, headers=self.headers)
        except Refused as refusal:
            return {"error": str(refusal)}
        except Unreachable as failure:
            if failure.maybe_sent and self.method not in _READS:
                reason = f"{failure} The request may have arrived, so it was not sent again. Check that by hand."
                raise Ends(Outcome("failed", reason=reason)) from None
            return {"error": str(failure)}
        return {"status": page.status, "text": await _text_of(page)}


async def _text_of(page: Page) -> str:
    arguments = (page.body, page.content_type, page.charset, page.url)
    if len(page.body) <= _SMALL_PAGE_BYTES:
        text = readable(*arguments)
    else:
        text = await to_process.run_sync(readable, *arguments, cancellable=True)
    if len(text) > _LONGEST_TEXT:
        return f"{text[:_LONGEST_TEXT]}\n[Shortened: {len(text) - _LONGEST_TEXT} more characters were left out.]"
    return text
