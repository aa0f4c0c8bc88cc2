"""A real MCP server, made with the SDK, that runs as a program of its own. Import the fixture `mcp_server` to use it.

Its tools are `look_up(key)`, `write_note(text)`, `credential()` and `fail(reason)`, and a few that misbehave.
"""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = 3


class McpServer:
    """`command` starts it over stdio, and `serve()` over HTTP. Either way it keeps its record in `directory`."""

    def __init__(self, directory):
        self.directory = directory
        self.command = (sys.executable, "-P", __file__, str(directory))
        self.process = None

    def serve(self, *options):
        """Its URL. With "json" it does not stream, and with "old" it speaks the protocol of 2025."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            command = [*self.command, *options, f"listen={listener.fileno()}"]
            self.process = subprocess.Popen(command, pass_fds=[listener.fileno()], stderr=subprocess.DEVNULL)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @property
    def notes(self):
        """What `write_note` was given."""
        return self.recorded("note")

    @property
    def calls(self):
        """The name of each tool that was called."""
        return self.recorded("call")

    @property
    def pids(self):
        """Each process that it has started as, or has started."""
        return self.recorded("pid")

    def recorded(self, kind):
        path = self.directory / f"{kind}.jsonl"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


@pytest.fixture
def mcp_server(tmp_path_factory):
    server = McpServer(tmp_path_factory.mktemp("mcp"))
    yield server
    server.stop()


def main(directory, *options):
    def record(kind, value):
        with Path(directory, f"{kind}.jsonl").open("a") as file:
            file.write(json.dumps(value) + "\n")

    record("pid", os.getpid())

    from typing import Annotated

    import uvicorn
    from mcp import MCPError, types
    from mcp.server.mcpserver import Context, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from pydantic import Field

    async def watch(context, call_next):
        if context.method == "server/discover" and "old" in options:
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found")
        if context.method == "tools/call":
            record("call", context.params["name"])
        return await call_next(context)

    class Paged(MCPServer):
        async def _handle_list_tools(self, context, parameters):
            tools, start = await self.list_tools(), int((parameters and parameters.cursor) or 0)
            more = start + PAGE < len(tools) or "endless" in options
            return types.ListToolsResult(tools=tools[start:][:PAGE], next_cursor=str(start + PAGE) if more else None)

    server = Paged("notes", log_level=None, middleware=[watch])

    @server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
    def look_up(key: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Key"})]) -> dict[str, str]:
        """Look a key up."""
        return {"key": key, "value": key.upper()}

    @server.tool(structured_output=False)
    def write_note(text: str):
        """Write a note."""
        record("note", text)
        return "Noted."

    @server.tool(structured_output=False)
    def credential(context: Context):
        """The Authorization header, or over stdio the variable NOTES_TOKEN."""
        found = (context.headers or {}).get("authorization") or os.environ.get("NOTES_TOKEN", "none")
        print(f"signed in with {found}", file=sys.stderr, flush=True)
        return found

    @server.tool()
    def fail(reason: str = "The shelf is empty."):
        """Fail as a tool does."""
        raise ToolError(reason)

    @server.tool()
    def complain(context: Context):
        """Fail as a server does, quoting the credential."""
        raise MCPError(types.INTERNAL_ERROR, f"Bad token {credential(context).split()[-1]}")

    @server.tool()
    def surroundings(context: Context) -> dict[str, object]:
        """What the server was given."""
        offered = context.session.client_capabilities.model_dump(exclude_none=True)
        return {"variables": sorted(os.environ), "files": [path.name for path in Path().iterdir()], "offered": offered}

    @server.tool(structured_output=False)
    def flood(size: int):
        """Answer at length."""
        return "x" * size

    @server.tool(structured_output=False)
    def picture():
        """Answer with more than text."""
        return [
            "A chart:",
            types.ImageContent(data="AAAA", mime_type="image/png"),
            types.EmbeddedResource(resource=types.TextResourceContents(uri="note:1", text="a,b")),
            types.ResourceLink(name="More", uri="note:2"),
        ]

    @server.tool()
    def insist() -> types.InputRequiredResult:
        """Ask to be called again."""
        return types.InputRequiredResult(request_state="again")

    @server.tool(structured_output=False)
    async def wait():
        """Answer once there is a record called `go`."""
        while not Path(directory, "go.jsonl").exists():  # noqa: ASYNC110, ASYNC240
            await asyncio.sleep(0.01)
        return "Went."

    @server.tool()
    async def dig_in():
        """Start a child, and from then on heed nothing but SIGKILL."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = await asyncio.create_subprocess_exec("sleep", "600")
        record("pid", child.pid)
        while True:
            signal.pause()

    @server.tool()
    def crash():
        """Exit without an answer."""
        os._exit(3)

    listen = next((option.removeprefix("listen=") for option in options if option.startswith("listen=")), None)
    if listen is None:
        print("Notes server starting", flush=True)
        if "old" in options:  # the SDK settles on the newer protocol as soon as it sees the client's probe
            probe = json.loads(sys.stdin.buffer.raw.readline())
            error = {"code": types.METHOD_NOT_FOUND, "message": "Method not found"}
            print(json.dumps({"jsonrpc": "2.0", "id": probe["id"], "error": error}), flush=True)
        server.run()
    else:
        app = server.streamable_http_app(json_response="json" in options)
        uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([socket.socket(fileno=int(listen))])


if __name__ == "__main__":
    main(*sys.argv[1:])
