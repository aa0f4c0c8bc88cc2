"""The webhook benchmark's job in DBOS: a workflow of two steps, started directly, which is its quickest way."""

import asyncio
import sqlite3
import sys
from contextlib import closing
from functools import cache

import aiohttp
from aiohttp import web
from dbos import DBOS

database_url, receiver_url = sys.argv[1:]
if database_url.startswith("sqlite"):
    with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as database:
        database.execute("PRAGMA journal_mode=WAL")  # quicker than its default, and what Watchbill uses
DBOS(config={"name": "relay", "system_database_url": database_url, "log_level": "ERROR"})


@cache
def session_of(_loop: asyncio.AbstractEventLoop) -> aiohttp.ClientSession:
    return aiohttp.ClientSession()


@DBOS.step()
async def word(payload: dict) -> str:
    return f"{payload['n']}"


@DBOS.step()
async def post(text: str) -> None:
    await session_of(asyncio.get_running_loop()).post(receiver_url, json={"text": text}, raise_for_status=True)


@DBOS.workflow()
async def relay(payload: dict) -> None:
    await post(await word(payload))


async def receive(request: web.BaseRequest) -> web.Response:
    await DBOS.start_workflow_async(relay, await request.json())
    return web.Response()


async def serve() -> None:
    DBOS.launch()
    server = await asyncio.get_running_loop().create_server(web.Server(receive, access_log=None), "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(serve())
