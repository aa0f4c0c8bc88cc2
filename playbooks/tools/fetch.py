"""The `fetch` tool. A read goes straight out; anything else waits for a person, and then goes out as it was shown."""

import json
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from yarl import URL

from playbooks import worker
from playbooks.connections.charsets import decoded
from playbooks.connections.outbound import Page, Refused, TooLarge, Unreachable
from playbooks.connections.pages import HTML_TYPES, excerpt
from playbooks.limits import KB
from playbooks.tools import gate
from playbooks.tools.tool import Tool
from playbooks.work import Work
from store.prose import well_formed

_READS = ("GET", "HEAD")
_DENIED = (401, 403)
_SMALL_PAGE_BYTES = 128 * KB

_Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda method: str(method).upper())
]
# Models often give a JSON body as an object, whatever the schema says.
_Body = Annotated[
    str | None, BeforeValidator(lambda body: json.dumps(body) if isinstance(body, dict | list) else body or None)
]


class Fetch(Tool):
    """Make an HTTP request to an allowed host. Returns `status` and `text`; HTML comes as readable text.

    Credentials are added for you. A request that may change something waits for a person to approve that very request.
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
        # What it has read could leave in a URL, to any host at all.
        exposed = bool(work.private) and "*" in work.hosts and not work.definition.full_access
        answer: dict[str, Any]
        if self.method in _READS and not exposed:
            answer = await work.once("tool", f"fetch: {call}", lambda: self._send(work, is_read=True))
        else:
            checked = await work.once("tool", f"check: {call}", lambda: self._check(work))
            answer = checked if "error" in checked else await self._checked(work, exposed=exposed, **checked)
        if denial := answer.get("denial"):
            work.warn(f"{call[:200]} {denial}")
            answer = {name: value for name, value in answer.items() if name != "denial"}
        if "error" not in answer:
            return answer
        what = "was answered, but that could not be read" if "status" in answer else "did not go through"
        work.warn(f"{call[:200]} {what}. {answer['error']}")
        return {"status": 0, "text": answer["error"], **answer} if work.definition.language else answer

    async def _check(self, work: Work) -> dict[str, Any]:
        """Nobody is asked to approve what would be refused anyway."""
        try:
            url = work.kit.outbound.check(self.method, self.url, work.hosts, self.headers)
            work.keys.headers(url)
        except Refused as refusal:
            return {"error": str(refusal)}
        is_read = self.method in _READS or (self.method == "POST" and work.keys.reads(url))
        return {"is_read": is_read, "connections": [connection.name for connection in work.keys.bound_to(url)]}

    async def _checked(self, work: Work, *, exposed: bool, is_read: bool, connections: list[str]) -> dict[str, Any]:
        call, send = f"{self.method} {self.url}", partial(self._send, work, is_read=is_read)
        answer: dict[str, Any] | None
        if is_read and not exposed:
            answer = await work.once("tool", f"fetch: {call}", send)
        else:
            head = [call, *(f"{name}: {value}" for name, value in (self.headers or {}).items())]
            notes = [f"It goes with the secret of `{name}`." for name in connections]
            notes += ["The run has read private content, and may reach any host."] if exposed else []
            in_full = "\n".join(head if self.body is None else [*head, "", self.body])
            outgoing = gate.Outgoing(call, in_full, " ".join(notes), self.model_dump(), send)
            answer = await gate.through(work, outgoing, is_read=is_read)
        # A script is likely to parse what it gets.
        return answer or {"status": 200, "text": "{}" if work.definition.language else gate.NOT_SENT}

    async def _send(self, work: Work, *, is_read: bool) -> dict[str, Any]:
        body = None if self.body is None or self.method in _READS else self.body.encode()
        answer: dict[str, Any]
        try:
            page = await work.kit.outbound.request(
                self.method, self.url, work.hosts, body=body, headers=self.headers, credentials=work.keys.headers
            )
            answer = await _read(work, page)
            if page.status in _DENIED:
                answer["denial"] = _denial(work, page)
        except TooLarge as refusal:
            answer = {"status": refusal.status, "error": str(refusal)}
        except Refused as refusal:
            answer = {"error": str(refusal)}
        except Unreachable as failure:
            if failure.maybe_sent and not is_read:
                raise gate.in_doubt(str(failure)) from None
            answer = {"error": str(failure)}
        # A write keeps its status, which tells whether it was carried out.
        if is_read and "error" in answer and "status" in answer:
            answer["status"] = 0
        return dict(work.keys.redactor.value(answer))


def _denial(work: Work, page: Page) -> str:
    url = URL(page.url)
    names = [f"`{connection.name}`" for connection in work.keys.bound_to(url)]
    sent = (
        f"The secret of {' and '.join(names)} was sent, so check that it is valid and allows this."
        if work.keys.headers(url)
        else f"No secret was sent, since the routine has no connection with one for {url.host}."
    )
    return f"was answered with {page.status}. {sent} Connections are chosen on the routine, in `connections`."


async def _read(work: Work, page: Page) -> dict[str, Any]:
    body = work.keys.redactor.body(page.body)
    if work.definition.language:
        return {"status": page.status, "text": well_formed(decoded(body, page.charset))}
    read = partial(excerpt, body, page.content_type, page.charset, page.url, gate.LONGEST_FOR_AN_AGENT)
    # A few kilobytes of misnested HTML can parse into millions of elements, so no size of it is safe here.
    if page.content_type not in HTML_TYPES and len(body) <= _SMALL_PAGE_BYTES:
        return {"status": page.status, "text": read()}
    try:
        text = await worker.run(read, input_bytes=len(body), seconds=work.kit.outbound.seconds)
    except worker.TooHeavy as error:
        return {"status": page.status, "error": f"Reading the page {error}."}
    return {"status": page.status, "text": text}
