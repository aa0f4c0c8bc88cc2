"""Loopback stand-ins for a model provider and a web site."""

import asyncio
import json
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web


@dataclass(frozen=True)
class Step:
    text: str = ""
    calls: tuple = ()
    finish: str = "stop"
    tokens: int = 20
    status: int = 200
    headers: dict = field(default_factory=dict)
    code: str = ""
    then: "Step | None" = None
    raw: str | None = None

    def __add__(self, other):
        """Several calls, or words and a call, in one turn."""
        return Step(self.text + other.text, self.calls + other.calls)


def says(text, *, finish="stop", tokens=20):
    """`finish` is "stop", "length" or "refusal"."""
    return Step(text, finish=finish, tokens=tokens)


def calls(tool, /, **arguments):
    return Step(calls=((tool, arguments),))


def errs(status, message="Scripted error", *, then=None, headers=None, code="api_error"):
    """With `then`, it errs once, and that step answers the retry."""
    return Step(message, status=status, headers=headers or {}, then=then, code=code)


def babbles(body):
    """A 200 that is not in the protocol."""
    return Step(raw=body)


HANGS = Step()


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """With its query."""
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Server:
    def __init__(self):
        self.requests = []
        self._arrived = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", "/{path:.*}", self._receive)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def asked(self, times=1):
        """Wait until that many requests have come."""
        async with asyncio.timeout(30):
            while len(self.requests) < times:
                self._arrived.clear()
                await self._arrived.wait()

    async def _receive(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        received = Request(request.method, request.path_qs, headers, await request.read())
        self.requests.append(received)
        self._arrived.set()
        return await self._answer(received)


class Site(_Server):
    """`pages` maps a path to HTML, to HANGS, or to a function that makes the response. Any method gets it."""

    def __init__(self, pages=None):
        super().__init__()
        self.pages = pages or {}

    @property
    def url(self):
        return self.origin

    async def _answer(self, request):
        page = self.pages.get(request.path.partition("?")[0])
        if page is HANGS:
            await asyncio.Future()
        if page is None:
            return web.Response(status=404, text="Not found")
        return page() if callable(page) else web.Response(text=page, content_type="text/html")


class ScriptedModel(_Server):
    """Turn N of any conversation gets step N of `script`, or else the last.

    It speaks OpenAI's chat completions and Responses under `url`, and Anthropic's Messages under `origin`.
    """

    def __init__(self, *script):
        super().__init__()
        self.script = list(script) or [says("Done.")]
        self._ids = count(1)
        self._erred = []
        self.decide = lambda body: None
        """A step for that request, ahead of the script."""
        self.headers = {}

    @property
    def url(self):
        return f"{self.origin}/v1"

    def heard(self, text):
        """Whether any message so far held the text."""
        return any(text in said for request in self.requests for said in _strings(request.json))

    async def _answer(self, request):
        speak = _PROTOCOLS.get(request.path.partition("?")[0])
        if speak is None:
            return web.json_response({"error": {"message": "No such route"}}, status=404)
        step = self.decide(request.json) or self.script[min(_turns_taken(request.json), len(self.script) - 1)]
        while step.then and any(step is erred for erred in self._erred):
            step = step.then
        if step is HANGS:
            await asyncio.Future()
        if step.raw is not None:
            return web.Response(text=step.raw, content_type="application/json")
        if step.status != 200:
            self._erred.append(step)
            error = {"type": "error", "error": {"type": step.code, "code": step.code, "message": step.text}}
            return web.json_response(error, status=step.status, headers=step.headers)
        made = [(f"call_{next(self._ids)}", tool, arguments) for tool, arguments in step.calls]
        answer = {"id": f"answer_{next(self._ids)}", "model": request.json["model"], **speak(step, made)}
        return (
            _message_stream(answer) if request.json.get("stream") else web.json_response(answer, headers=self.headers)
        )


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _turns_taken(body):
    """In the Responses protocol one turn is several items in a row."""
    items = body.get("messages") or body["input"]
    own = [item.get("role") == "assistant" or item.get("type") == "function_call" for item in items]
    return sum(this and not before for before, this in zip([False, *own], own, strict=False))


def _completion(step, made):
    message = {"role": "assistant", "content": step.text or None}
    if step.finish == "refusal":
        message.update(content=None, refusal=step.text)
    if made:
        message["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
            for call_id, tool, arguments in made
        ]
    finish = "length" if step.finish == "length" else "tool_calls" if made else "stop"
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": step.tokens - 1, "completion_tokens": 1, "total_tokens": step.tokens},
    }


def _response(step, made):
    part = {"type": "output_text", "text": step.text, "annotations": []}
    if step.finish == "refusal":
        part = {"type": "refusal", "refusal": step.text}
    words = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    output = [words] if step.text else []
    output += [
        {"type": "function_call", "id": f"fc_{key}", "call_id": key, "name": tool, "arguments": json.dumps(arguments)}
        for key, tool, arguments in made
    ]
    cut_off = step.finish == "length"
    return {
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": step.tokens - 1,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": 1,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": step.tokens,
        },
    }


def _message(step, made):
    content = [{"type": "text", "text": step.text}] if step.text else []
    content += [{"type": "tool_use", "id": key, "name": tool, "input": arguments} for key, tool, arguments in made]
    stop = {"length": "max_tokens", "refusal": "refusal"}.get(step.finish, "tool_use" if made else "end_turn")
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": stop,
        "usage": {"input_tokens": step.tokens - 1, "output_tokens": 1},
    }


def _message_stream(message):
    """Anthropic's client streams whenever the answer is allowed to be long."""
    events = [{"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}]
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return web.Response(text=text, content_type="text/event-stream")


_PROTOCOLS = {"/v1/chat/completions": _completion, "/v1/responses": _response, "/v1/messages": _message}
