"""What the stand-ins for GitHub, Jira and Linear share: a server on loopback, a board of issues, and faults."""

import asyncio
import json
from dataclasses import dataclass, field

from aiohttp import web

from tests.scripted import Request


@dataclass(frozen=True)
class Fault:
    """It befalls one request: the next whose operation is `on`, or the very next.

    All three have the operations search, claim, comment, create and close. GitHub's others are in its routes.
    """

    kind: str
    on: str | None
    value: object = None


def fails(status=503, *, on=None):
    return Fault("status", on, status)


def rate_limit(seconds=30, *, on=None):
    return Fault("rate limit", on, seconds)


def expired_token(*, on=None):
    return Fault("expired token", on)


def drops_after_doing(*, on=None):
    return Fault("drop", on)


def hangs(*, after_doing, on=None):
    """It never answers. The stand-in's `hanging` is set."""
    return Fault("hang", on, after_doing)


def answers(body, status=200, headers=None, *, on=None):
    """Exactly this, as JSON unless it is a string."""
    return Fault("answer", on, (body if isinstance(body, str) else json.dumps(body), status, headers))


@dataclass
class StoredIssue:
    number: int
    title: str
    body: str
    labels: list
    type: str | None
    comments: list = field(default_factory=list)
    closed: bool = False
    in_progress: bool = False
    completed: bool = False
    """Closed as done, rather than given up."""
    author: str = "someone"

    def close(self, completed=True):
        self.closed, self.in_progress, self.completed = True, False, completed


class Rejection(Exception):
    def __init__(self, response):
        self.response = response


class StandIn:
    user = None
    api_path = ""

    def __init__(self):
        self.issues = []
        self.requests = []
        self.faults = []
        self.page_size = 100
        self.revoked = False
        self.hanging = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=16 << 20)
        self._mount(app.router)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = self.origin + self.api_path
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def add_issue(self, title, body="", labels=(), type="bug"):
        """A type that the board does not have becomes a label, as it would in a team that works without it."""
        own = next((name for name in self.types if type and name.lower() == type.lower()), None)
        labels = [*labels, *([type] if type and not own else [])]
        self.issues.append(StoredIssue(self._next_number(), title, body, labels, own))
        return self.issues[-1]

    def revoke(self):
        self.revoked = True

    def _next_number(self):
        return max((issue.number for issue in self.issues), default=0) + 1

    def _route(self, router, method, path, operation, answer):
        """`operation` is a name, or a function from the request's JSON to one."""

        async def handle(request):
            headers = {name.lower(): value for name, value in request.headers.items()}
            self.requests.append(received := Request(request.method, request.raw_path, headers, await request.read()))
            body = received.json if received.body else None
            fault = self._take_fault(operation(body) if callable(operation) else operation)
            if fault.kind == "status":
                return web.Response(status=fault.value, text="<h1>Something is wrong</h1>", content_type="text/html")
            if fault.kind == "answer":
                return web.Response(text=fault.value[0], status=fault.value[1], headers=fault.value[2])
            if fault.kind == "rate limit":
                return self._rate_limited(request, fault.value)
            if fault.kind == "expired token" or not self._signed_in(request):
                return self._signed_out(request)
            if fault.kind == "hang":
                if fault.value:
                    answer(request, body)
                self.hanging.set()
                await asyncio.Future()
            try:
                response = answer(request, body)
            except Rejection as rejection:
                response = rejection.response
            if fault.kind == "drop":
                request.transport.abort()
            return response if isinstance(response, web.Response) else web.json_response(response)

        router.add_route(method, path, handle)

    def _take_fault(self, operation):
        for index, fault in enumerate(self.faults):
            if fault.on in (None, operation):
                return self.faults.pop(index)
        return Fault("none", None)
