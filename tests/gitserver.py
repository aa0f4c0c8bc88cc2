"""Real git over HTTP, through `git http-backend`. Mount `GitHost.handle` at `GitHost.ROUTE`."""

import asyncio
import base64
import os
import subprocess
from pathlib import Path

from aiohttp import web

_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


class GitHost:
    ROUTE = "/{owner}/{name}.git/{rest:.*}"

    def __init__(self, root: Path) -> None:
        self.root = root
        self.tokens: set[str] = set()
        self.bytes_sent = 0

    def path(self, slug: str) -> Path:
        return self.root / f"{slug}.git"

    def git(self, slug: str, *arguments: str, stdin: bytes = b"", check: bool = True) -> str:
        command = ["git", f"--git-dir={self.path(slug)}", *arguments]
        return subprocess.run(command, input=stdin, env=_ENVIRONMENT, capture_output=True, check=check).stdout.decode()

    def create(self, slug: str, files: dict[str, str | bytes]) -> str:
        """With no files the repo is empty, and so is the answer."""
        self.path(slug).mkdir(parents=True)
        self.git(slug, "init", "--bare", "--template=", "--initial-branch=main")
        return self.commit(slug, "main", files) if files else ""

    def commit(self, slug: str, branch: str, files: dict, modes: dict[str, str] | None = None) -> str:
        """A new branch starts at main. A file whose content is None is deleted."""
        stream = [f"commit refs/heads/{branch}\ncommitter Ada <ada@example.com> now\ndata 6\nChange\n".encode()]
        if parent := self.head(slug, branch) or self.head(slug, "main"):
            stream.append(f"from {parent}\n".encode())
        for name, content in files.items():
            if content is None:
                stream.append(f"D {name}\n".encode())
            else:
                data = content.encode() if isinstance(content, str) else content
                mode = (modes or {}).get(name, "100644")
                stream.append(f"M {mode} inline {name}\ndata {len(data)}\n".encode() + data + b"\n")
        self.git(slug, "fast-import", "--quiet", "--date-format=now", stdin=b"".join(stream))
        return self.git(slug, "rev-parse", f"refs/heads/{branch}").strip()

    def head(self, slug: str, branch: str) -> str | None:
        return self.git(slug, "rev-parse", "--verify", "--quiet", f"refs/heads/{branch}", check=False).strip() or None

    def show(self, slug: str, ref: str, path: str) -> str:
        return self.git(slug, "cat-file", "blob", f"{ref}:{path}")

    async def handle(self, request: web.Request) -> web.Response:
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Basic" or base64.b64decode(encoded).decode().partition(":")[2] not in self.tokens:
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'}, text="Bad credentials")
        slug = "{owner}/{name}".format_map(request.match_info)
        if not self.path(slug).is_dir():
            return web.Response(status=404, text="Repository not found.")
        body = await request.content.read()  # aiohttp has inflated it, and `request.read` stops at 1 MB
        variables = {
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": f"/{slug}.git/{request.match_info['rest']}",
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
        }
        answer = await asyncio.to_thread(
            subprocess.run, ["git", "http-backend"], input=body, env=_ENVIRONMENT | variables, capture_output=True
        )
        head, _, content = answer.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.bytes_sent += len(content)
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)
