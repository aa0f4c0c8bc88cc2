"""The `fetch` tool. A read goes straight out; anything else waits for a person, and then goes out as it was shown."""

import json
import re
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from playbooks import worker
from playbooks.connections.outbound import Page, Refused, TooLarge, Unreachable
from playbooks.connections.pages import HTML_TYPES, excerpt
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

    @model_validator(mode="after")
    def _label_body(self) -> Self:
        """Before anyone is asked, so that they see the header too. Servers ignore JSON that is not labelled."""
        headers = self.headers or {}
        if self.body and self.method not in _READS and "content-type" not in map(str.lower, headers):
            is_json = self.body.lstrip().startswith(("{", "["))
            self.headers = {**headers, "Content-Type": "application/json" if is_json else "text/plain; charset=utf-8"}
        return self

    async def use(self, work: Work) -> dict[str, Any]:
        call = f"{self.method} {self.url}"
        answer: dict[str, Any]
        if self.method in _READS:
            answer = await work.once("tool", f"fetch: {call}", lambda: self._send(work))
        else:
            answer = await work.once("tool", f"check: {call}", lambda: self._check(work)) or await self._write(work)
        if "error" in answer:
            what = "was answered, but that could not be read" if "status" in answer else "did not go through"
            work.warn(f"{call[:200]} {what}. {answer['error']}")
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
        except TooLarge as refusal:
            return {"status": refusal.status, "error": str(refusal)}
        except Refused as refusal:
            return {"error": str(refusal)}
        except Unreachable as failure:
            if failure.maybe_sent and self.method not in _READS:
                reason = f"{failure} The request may have arrived, so it was not sent again. Check that by hand."
                raise Ends(Outcome("failed", reason=reason)) from None
            return {"error": str(failure)}
        try:
            return {"status": page.status, "text": await _text_of(page, work.outbound.seconds)}
        except worker.TooHeavy as error:
            return {"status": page.status, "error": f"Reading the page {error}."}


async def _text_of(page: Page, seconds: float) -> str:
    read = partial(excerpt, page.body, page.content_type, page.charset, page.url, _LONGEST_TEXT)
    # A few kilobytes of misnested HTML can parse into millions of elements, so no size of it is safe here.
    if page.content_type not in HTML_TYPES and len(page.body) <= _SMALL_PAGE_BYTES:
        return read()
    return await worker.run(read, input_bytes=len(page.body), seconds=seconds)
