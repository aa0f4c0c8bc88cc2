import asyncio
import os
import shutil
import time

import pytest
from aiohttp import web

from tests.senders.rig import BY_PASSWORD
from triggers.senders import SENDERS

pytestmark = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("openssl")), reason="needs curl and openssl")


@pytest.mark.parametrize("body", ['{"text": "it\'s $HOME, `é` 100%s \\n!"}', "@a-file"], ids=["json", "text"])
@pytest.mark.parametrize("name", SENDERS)
async def test_the_sample_line_is_accepted(aiohttp_server, tmp_path, name, body):
    sender, received = SENDERS[name], []
    awkward = "-it's\"$x`y`\\%s" if name in BY_PASSWORD else '-it\'s a "$x" `é` \\%s'
    secret = sender.new_secret() if name == "standard" else awkward
    assert sender.secret_fault(secret) is None

    async def receive(request):
        received.append(({key.lower(): value for key, value in request.headers.items()}, await request.read()))
        return web.Response()

    app = web.Application()
    app.router.add_post("/hooks/a", receive)
    line = sender.curl(str((await aiohttp_server(app)).make_url("/hooks/a?b=1&c=2")), secret, body)
    shell = await asyncio.create_subprocess_exec("sh", "-c", line, cwd=tmp_path, env={"PATH": os.environ["PATH"]})

    assert await shell.wait() == 0 and "\n" not in line
    [(headers, sent)] = received
    sender.verify(headers, None, sent, [secret], time.time())
    found = sender.read(headers, sent, time.time())
    assert (found.body, found.ignored) == (body.encode(), None)
