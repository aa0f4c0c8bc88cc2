import asyncio
import os
import pty
import subprocess
import sys

import pytest

from tests.scripted import HANGS
from tests.service.process import ROOT
from tests.service.rig import API_TOKEN, eventually


@pytest.mark.parametrize(
    ("command", "shown"),
    [("apply a.md", "Applying 1 file"), ("export out", "Fetching the routines"), ("doctor", "Checking: Slack")],
)
async def test_a_terminal_is_told_what_a_command_waits_for(tmp_path, site, command, shown):
    site.pages = dict.fromkeys(["/api/v1/apply", "/api/v1/export", "/auth.test"], HANGS)
    (tmp_path / "a.md").write_text("---\nname: a\n---\nhello\n")
    given = {"PYTHONPATH": str(ROOT), "TERM": "xterm", "PORT": site.url.rpartition(":")[2]}
    given |= {"WATCHBILL_API_TOKEN": API_TOKEN, "WATCHBILL_DATA_DIR": "data"}
    given |= {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_SIGNING_SECRET": "s", "SLACK_API_URL": site.url}
    screen, terminal = pty.openpty()
    seen, loop = bytearray(), asyncio.get_running_loop()
    loop.add_reader(screen, lambda: seen.extend(os.read(screen, 4096)))
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": terminal}
    words = (sys.executable, "-m", "bot", *command.split())
    process = await asyncio.create_subprocess_exec(*words, cwd=tmp_path, env=given, **streams)
    try:
        await eventually(lambda: shown.encode() in seen, 60)
    finally:
        process.kill()
        output, _ = await process.communicate()
        loop.remove_reader(screen)
        os.close(screen)
        os.close(terminal)
    assert shown.encode() not in output
