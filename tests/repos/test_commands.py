import asyncio
import os
import sys
import uuid
from pathlib import Path

import psutil
import pytest
from aiohttp import web

from playbooks.limits import KB, MB
from playbooks.repos import BadPath
from tests.repos.rig import FILES, TOKEN, run, text

pytestmark = pytest.mark.usefixtures("sandbox")

SERVICE = """
import asyncio, os, pathlib, sys
from playbooks.connections.hosts import PrivateHosts
from playbooks.repos import Remote, Repos

async def main(folder, url, token):
    repos = Repos(pathlib.Path(folder), PrivateHosts(""), seconds=60, memory_bytes=1 << 30, output_bytes=1000)
    checkout = await repos.check_out(Remote(url, token, False), None)
    await checkout.run(os.environ["COMMAND"], network=False, keep_changes=False)

asyncio.run(main(*sys.argv[1:]))
"""


def alive(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or ())]


async def until_started(rig):
    async with asyncio.timeout(30):
        while not rig.on_disk("checkouts/*/tree/started"):  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_a_command_sees_the_edits_and_gives_its_code_and_both_streams(checkout):
    await checkout.write("new.txt", "new\n")
    ran = await run(checkout, "cat new.txt; echo oops >/dev/stderr; sleep 9 & kill $!; wait $! 2>/dev/null")
    assert (ran.code, ran.output, ran.trouble) == (143, "new\noops\n", None)


async def test_a_command_sees_nothing_of_the_service(rig, checkout, monkeypatch):
    monkeypatch.setenv("WATCHBILL_SECRET", "hush")
    places = f"{rig.folder} {Path.home()} {Path.cwd()} .git /etc/shadow"
    ran = await run(checkout, f"env; cat /proc/1/environ; for each in {places}; do test -e $each && echo SEEN; done")
    assert "HOME=/home/sandbox" in ran.output
    assert not any(word in ran.output for word in ("hush", TOKEN, "SEEN", "PROXY"))
    ran = await run(checkout, "for each in / /usr /etc /dev . ~ /tmp; do test -w $each && echo $each; done")
    assert ran.output.split() == [".", "/home/sandbox", "/tmp"]


async def test_a_private_folder_inside_the_system_is_covered(rig):
    checkout = await rig.check_out(on=rig.machine("other", hidden=[Path("/usr/share")]))
    ran = await run(checkout, "ls /usr/share")
    assert (ran.code, ran.output) == (0, "")


async def test_tracked_files_are_put_back_and_artefacts_stay_until_cleaned(checkout):
    await checkout.write("README.md", "Edited\n")
    before = await checkout.snapshot()
    await run(checkout, "echo Edites >README.md; rm -r src; mkdir build; touch build/out stray ~/cache; chmod 0 build")
    assert await checkout.snapshot() == before
    assert (
        await run(checkout, "cat README.md src/deep/tax.py build/out stray ~/cache")
    ).output == "Edited\nRATE = 20\n"
    await checkout.clean()
    assert (await run(checkout, "ls; ls ~; cat README.md")).output == "README.md\ndeps.lock\nsrc\nEdited\n"


@pytest.mark.parametrize(
    "command", ["echo '# Shoq' >README.md", "chmod +x README.md", "mv src moved; ln -s moved src", "chmod 0 src"]
)
async def test_a_change_that_is_hard_to_see_is_put_back_too(checkout, command):
    look = "cat README.md src/cart.py; stat -c '%F' src; test -x README.md"
    before = await run(checkout, look)
    await run(checkout, command)
    assert await run(checkout, look) == before


async def test_only_changes_to_tracked_files_are_kept(checkout):
    command = "echo left-pad 2 >deps.lock; rm README.md; touch stray src/cart.py; ln -sf deps.lock .gitignore"
    await run(checkout, command, keep_changes=True)
    assert (await checkout.snapshot()).changed == ("README.md", "deps.lock")
    assert await text(checkout, "deps.lock") == "left-pad 2\n"
    assert await text(checkout, ".gitignore") == FILES[".gitignore"]


@pytest.mark.parametrize("keep_changes", [False, True])
async def test_planted_links_and_fifos_lead_nowhere(rig, checkout, keep_changes):
    outside = rig.folder / "outside"
    outside.mkdir()
    (outside / "cart.py").write_text("private")
    plant = f"rm -r src; ln -s {outside} src; ln -s {outside} out; mkfifo pipe .gitattributes"
    assert (await run(checkout, plant, keep_changes=keep_changes)).code == 0
    for attempt in (text(checkout, "out/cart.py"), checkout.write("out/new", ""), text(checkout, "pipe")):
        with pytest.raises(BadPath):
            await attempt
    assert await checkout.search("private", "", 10) == ([], False)
    await checkout.write("README.md", "Still works\n")
    await checkout.clean()
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"cart.py": "private"}


async def test_a_repos_own_configuration_never_runs(rig):
    rig.commit({".gitattributes": "* filter=own diff=own merge=own text eol=crlf\n"})
    checkout, mark = await rig.check_out(), rig.folder / "mark"
    settings = "core.fsmonitor filter.own.clean filter.own.smudge diff.own.textconv merge.own.driver"
    plant = f"""set -e; rm README.md; echo 2 >>deps.lock
        for each in . src README.md build/dependency; do
            git init -q $each; git -C $each -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a
            for setting in {settings}; do git -C $each config $setting 'touch {mark}'; done
        done"""
    assert (await run(checkout, plant, keep_changes=True)).code == 0
    await checkout.replace("src/cart.py", "+ 1", "")
    rig.commit({"deps.lock": "other\n"})
    assert await checkout.merge("main") == ("deps.lock",)
    assert "cart.py" in await checkout.diff(10_000)
    assert (await checkout.snapshot()).changed == ("README.md", "deps.lock", "src/cart.py")
    assert await text(checkout, "src/deep/tax.py") == "RATE = 20\n"
    assert (await run(checkout, "test -d build/dependency/.git")).code == 0
    assert not mark.exists()


@pytest.mark.parametrize(
    ("limit", "command", "trouble"),
    [
        ({"seconds": 0.5}, "sleep 60", "timed out"),
        ({"output_bytes": 100 * KB}, "yes", "too much output"),
        # Each of them alone is within the limit.
        (
            {"memory_bytes": 60 * MB},
            "for n in 1 2 3 4; do dd if=/dev/zero bs=25M count=1 | sleep 60 & done; wait",
            "out of memory",
        ),
    ],
)
async def test_a_command_past_a_limit_is_stopped_and_its_changes_dropped(rig, limit, command, trouble):
    checkout = await rig.check_out(on=rig.machine("limited", **limit))
    ran = await run(checkout, f"echo half >deps.lock; echo began; {command}", keep_changes=True)
    assert ran.code is None and trouble in ran.trouble and ran.output.startswith("began\n")
    assert not (await checkout.snapshot()).dirty


async def test_long_output_keeps_its_head_and_tail(checkout):
    output = (await run(checkout, "seq 100000")).output
    assert output.startswith("1\n2\n") and output.endswith("\n100000\n") and "left out" in output
    assert len(output) < 17 * KB


@pytest.mark.parametrize("ending", ["exit", "cancel", "close"])
async def test_all_its_processes_end_with_it(rig, checkout, ending):
    mark = uuid.uuid4().hex
    command = (
        f"setsid sh -c 'touch started; sleep 60; : {mark}' & echo half >deps.lock; until [ -e go ]; do sleep 0.01; done"
    )
    running = asyncio.create_task(run(checkout, command, keep_changes=ending != "exit"))
    await until_started(rig)
    assert alive(mark)
    if ending == "exit":
        rig.on_disk("checkouts/*/tree")[0].joinpath("go").touch()
    elif ending == "cancel":
        running.cancel()
    else:
        await rig.repos.close()
    await asyncio.wait([running])
    assert not alive(mark)
    if ending != "close":
        assert await text(checkout, "deps.lock") == FILES["deps.lock"]


async def test_a_killed_service_takes_its_command_along_and_its_checkout_is_swept(rig):
    mark = uuid.uuid4().hex
    service = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", SERVICE, rig.folder / "data/repos", rig.remote().url, TOKEN),
        env=os.environ | {"COMMAND": f"touch started; sleep 60; : {mark}"},
    )
    await until_started(rig)
    await (await rig.check_out()).aclose()
    assert alive(mark) and len(rig.on_disk("checkouts/*")) == 1
    service.kill()
    await service.wait()
    async with asyncio.timeout(30):
        while alive(mark):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await (await rig.check_out()).aclose()
    assert not rig.on_disk("checkouts/*")


@pytest.mark.parametrize("tunnel", ["", "--proxytunnel"])
async def test_the_network_reaches_only_what_the_operator_allows(rig, checkout, tunnel):
    async def package(request):
        return web.Response(text="x" * 500_000 + request.query_string)

    allowed = await rig.check_out(on=rig.machine("allowed", "127.0.0.1"))
    rig.answer, rig.requests = package, 0
    fetch = f"curl -fsS {tunnel} {rig.remote(host='localhost').url}/package?v=1"
    refused = await run(checkout, fetch, network=True)
    assert refused.code and "WATCHBILL_PRIVATE_HOSTS" in refused.output
    assert (await run(allowed, fetch)).code
    assert (await run(allowed, f"{fetch} --noproxy '*'", network=True)).code
    assert rig.requests == 0
    assert (await run(allowed, f"{fetch} -o got; wc -c <got; tail -c 3 got", network=True)).output == "500003\nv=1"


@pytest.mark.parametrize("stand_in", [None, "#!/bin/sh\necho No permission to make a namespace; exit 1"])
async def test_without_a_sandbox_nothing_runs(rig, monkeypatch, stand_in):
    repos, program = rig.machine("bare"), rig.folder / "bwrap"
    checkout = await rig.check_out(on=repos)
    if stand_in:
        program.write_text(stand_in)
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(rig.folder))
    ran = await run(checkout, "echo ran")
    monkeypatch.undo()
    assert (ran.code, ran.output, ran.trouble) == (None, "", await repos.sandbox_fault())
    assert "install bubblewrap" in ran.trouble and ("No permission" in ran.trouble) == bool(stand_in)
