"""Keeping it running: under systemd, cron and a Procfile."""

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.service.process import ROOT
from tests.service.rig import eventually

BIN = Path(sys.executable).parent
AWKWARD = ["my bot 100%h", 'it\'s "$HOME" \\%n \\\\ ${x} é\\']


def described(folder, *options):
    """By a copy of the command in that folder. Gives what it prints, and its advice."""
    folder.mkdir()
    program = shutil.copy(BIN / "watchbill", folder)
    shell = {"PATH": "/usr/bin:/bin", "PYTHONPATH": str(ROOT), "PORT": "0", "WATCHBILL_DATA_DIR": str(folder / "data")}
    shell |= {"WATCHBILL_API_TOKEN": "hush-hush-hush-hush", "DATABASE_URL": "postgres://me:hush@db/x"}
    (folder / ".env").write_text("WATCHBILL_SECRET_KEY=hush-in-the-dotenv-file\n")
    done = subprocess.run([program, "service", *options], cwd=folder, env=shell, capture_output=True, text=True)
    assert done.returncode == 0 and "hush" not in done.stdout + done.stderr
    return done.stdout, done.stderr


@asynccontextmanager
async def started(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = await asyncio.create_subprocess_exec(*command, **pipes, **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    each.kill()
        await process.wait()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", AWKWARD)
def test_systemd_reads_the_unit_as_it_was_meant(tmp_path, name):
    unit, advice = described(folder := tmp_path / name)
    (file := tmp_path / "watchbill.service").write_text(unit)
    surroundings = {"XDG_RUNTIME_DIR": str(tmp_path), "HOME": str(tmp_path), "PATH": os.environ["PATH"]}

    def verified(**variables):
        command = ["systemd-analyze", "--user", "verify", file]
        return subprocess.run(command, env=surroundings | variables, capture_output=True, text=True)

    checked, read = verified(), verified(SYSTEMD_LOG_LEVEL="debug").stdout
    assert checked.returncode == 0 and "watchbill" not in checked.stderr
    assert f"WorkingDirectory: {folder}\n" in read and f"Environment: WATCHBILL_DATA_DIR={folder}/data\n" in read
    assert "systemctl --user enable" in advice and "DATABASE_URL, WATCHBILL_API_TOKEN" in advice


async def test_the_cron_line_starts_one_copy_in_silence_and_another_after_a_crash(tmp_path):
    line, _ = described(folder := tmp_path / AWKWARD[1], "--cron")
    assert line.startswith("* * * * * ") and line.count("\n") == 1 and not re.search(r"(?<!\\)%|\\\\", line)
    minute = ("/bin/sh", "-c", line.removeprefix("* * * * * ").replace("\\%", "%"))
    log = folder / "data" / "watchbill.log"

    async with started(*minute, env={}) as first:
        await eventually(lambda: log.exists() and "Open:" in log.read_text(), 60)
        assert psutil.Process(first.pid).cwd() == str(folder)
        before = log.read_text()
        async with started(*minute, env={}) as second:
            assert await asyncio.wait_for(second.communicate(), 60) == (b"", None) and second.returncode == 0
        assert log.read_text() == before and log.stat().st_mode & 0o077 == 0
        first.kill()
        assert await first.stdout.read() == b""
    async with started(*minute, env={}):
        await eventually(lambda: log.read_text().count("Watchbill is ready") == 2, 60)


async def test_the_procfile_serves_under_honcho_and_stops_in_order(tmp_path, slack):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    given = {name.upper(): value for name, value in slack.settings.items()}
    given |= {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    given |= {"PORT": str(port), "WATCHBILL_DATA_DIR": "data"}
    shutil.copy(ROOT / "Procfile", tmp_path)

    async with started(BIN / "honcho", "start", cwd=tmp_path, env=given) as honcho, asyncio.timeout(60):
        await honcho.stdout.readuntil(b"Watchbill is ready")
        listening = [
            each.laddr for child in psutil.Process(honcho.pid).children(True) for each in child.net_connections()
        ]
        assert ("0.0.0.0", port) in listening
        honcho.send_signal(signal.SIGTERM)
        rest, _ = await honcho.communicate()

    assert b"unfinished runs go on" in rest and b"web.1 stopped (rc=0)" in rest
