import asyncio
import base64
import os
import random
import socket

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from playbooks.repos import Remote, RepoError
from tests.repos.rig import FILES, SLUG, TOKEN, text


async def failure(attempt):
    with pytest.raises(RepoError) as raised:
        await attempt
    assert TOKEN not in str(raised.value)
    return raised.value


async def test_a_second_checkout_is_fresh_and_fetches_only_what_changed(rig):
    rig.commit({"large.bin": random.Random(0).randbytes(300_000)})
    await (await rig.check_out()).write("README.md", "Edited\n")
    rig.commit({"new.txt": "new\n"})
    rig.host.bytes_sent = 0
    second = await rig.check_out()
    assert rig.host.bytes_sent < 5000
    assert (await text(second, "README.md"), await text(second, "new.txt")) == (FILES["README.md"], "new\n")


async def test_the_default_branch_is_the_remotes(rig):
    rig.commit({"new.txt": "new\n"}, "trunk")
    rig.host.git(SLUG, "symbolic-ref", "HEAD", "refs/heads/trunk")
    checkout = await rig.check_out()
    assert (checkout.target, await text(checkout, "new.txt")) == ("trunk", "new\n")


@pytest.mark.parametrize(
    ("remote", "target", "reason"),
    [
        ({"slug": "acme/gone"}, None, "There is no repo at"),
        ({"slug": "acme/gone"}, "main", "There is no repo at"),
        ({"token": "revoked"}, "main", "did not accept the token"),
        ({"token": None}, None, "did not accept the token"),
        ({}, "gone", "has no branch `gone`"),
        ({}, "main:refs/heads/other", "cannot be the name of a branch"),
        ({"slug": "acme/empty"}, None, "is empty"),
        ({"slug": "acme/empty"}, "main", "is empty"),
    ],
)
async def test_each_mistake_has_its_reason_even_with_a_mirror(rig, checkout, remote, target, reason):
    rig.host.create("acme/empty", {})
    error = await failure(rig.repos.check_out(rig.remote(**remote), target))
    assert reason in str(error) and not error.passing
    assert len(rig.on_disk("checkouts/*")) == 1


@pytest.mark.parametrize(
    ("status", "reason", "passing"),
    [(503, "Try again", True), (429, "Try again", True), (403, "not allowed to", False), (301, "has moved", False)],
)
async def test_a_refusal_is_told_from_an_outage_and_never_shows_the_token(rig, checkout, status, reason, passing):
    async def refuse(request):
        echo = f"{TOKEN} {request.headers['Authorization']}"
        return web.Response(status=status, text=echo, headers={"Location": request.path_qs.replace("shop", "other")})

    rig.answer, rig.requests = refuse, 0
    for attempt in (rig.check_out("main"), checkout.push("work")):
        error = await failure(attempt)
        assert reason in str(error) and error.passing == passing
        assert base64.b64encode(b"x-access-token:").decode() not in str(error)
    assert rig.requests == 2


async def test_a_host_that_is_down_is_an_outage(rig):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        remote = Remote(f"http://127.0.0.1:{deaf.getsockname()[1]}/{SLUG}.git", TOKEN, False)
        assert (await failure(rig.repos.check_out(remote, "main"))).passing


async def test_a_protected_branch_says_so_and_the_work_stays(rig, checkout):
    hook = rig.host.path(SLUG) / "hooks/update"
    hook.parent.mkdir()
    hook.write_text('#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo Needs a pull request; exit 1; }')
    hook.chmod(0o755)
    await checkout.write("new.txt", "new\n")
    await checkout.commit("New")
    error = await failure(checkout.push("main"))
    assert type(error) is RepoError and "protected" in str(error) and "Needs a pull request" in str(error)
    await checkout.push("work")
    assert rig.host.show(SLUG, "work", "new.txt") == "new\n"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_guarded_remote_needs_the_operators_leave(rig, host):
    remote = rig.remote(guarded=True, host=host)
    assert "WATCHBILL_PRIVATE_HOSTS" in str(await failure(rig.repos.check_out(remote, None)))
    assert rig.requests == 0
    assert (await rig.machine("allowed", host).check_out(remote, None)).target == "main"


async def test_git_dials_the_address_that_was_checked(rig, monkeypatch):
    async def elsewhere(*_):
        return ["127.0.0.2"]

    monkeypatch.setattr("playbooks.repos.origin.permitted", elsewhere)
    app = web.Application()
    app.router.add_route("*", rig.host.ROUTE, rig.host.handle)
    async with TestServer(app, host="127.0.0.2", port=rig.server.port):
        assert (await rig.repos.check_out(rig.remote(guarded=True, host="localhost"), None)).target == "main"
    assert rig.requests == 0


async def test_only_plain_http_addresses_are_taken(rig):
    for url in (f"file://{rig.host.path(SLUG)}", str(rig.host.path(SLUG)), rig.remote(host=f"a:{TOKEN}@127.0.0.1").url):
        assert "must look like" in str(await failure(rig.repos.check_out(Remote(url, None, False), None)))


async def test_the_token_is_in_no_arguments_and_no_file(rig):
    seen = []

    async def look(request):
        for child in psutil.Process().children(recursive=True):
            seen.extend(child.as_dict(["cmdline"])["cmdline"] or ())
        seen.extend(file.read_bytes().decode("latin-1") for file in rig.on_disk("**/*") if file.is_file())
        return await rig.host.handle(request)

    rig.answer = look
    await (await rig.check_out()).push("work")
    assert {"fetch", "push"} <= set(seen)
    secrets = (TOKEN, base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode())
    assert not any(secret in each for each in seen for secret in secrets)


async def test_the_users_git_settings_count_for_nothing(rig, monkeypatch):
    (rig.folder / ".gitconfig").write_text("[broken")
    monkeypatch.setenv("HOME", str(rig.folder))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "broken")
    assert await text(await rig.check_out(), "README.md") == FILES["README.md"]


async def test_two_services_check_out_of_one_folder_at_once(rig):
    checkouts = await asyncio.gather(*(rig.check_out(on=each) for each in [rig.repos, rig.machine("data")] * 3))
    await asyncio.gather(*(each.write("README.md", str(number)) for number, each in enumerate(checkouts)))
    assert [await text(each, "README.md") for each in checkouts] == list("012345")
    await rig.repos.close()
    assert len(rig.on_disk("checkouts/*")) == 3


@pytest.mark.parametrize("part", ["objects/pack/*.pack", "objects/pack/*.idx", "refs/fetched/*", "HEAD", "config"])
@pytest.mark.parametrize("moved", [False, True])
async def test_a_damaged_mirror_is_made_again(rig, checkout, part, moved):
    await checkout.aclose()
    [file] = rig.on_disk(f"mirrors/*/git/{part}")
    content = file.read_bytes()
    file.unlink()
    file.write_bytes(content[: len(content) // 2] + b"[" * (len(content) - len(content) // 2))
    if moved:
        rig.commit({"new.txt": "new\n"})
    assert await text(await rig.check_out(), "src/deep/tax.py") == "RATE = 20\n"


async def test_a_fetch_that_is_cut_off_leaves_nothing_in_the_way(rig):
    reached = asyncio.Event()

    async def stall(request):
        reached.set()
        await asyncio.Event().wait()

    rig.answer = stall
    attempt = asyncio.create_task(rig.check_out("main"))
    await reached.wait()
    attempt.cancel()
    await asyncio.wait([attempt])
    assert not rig.on_disk("checkouts/*")
    rig.answer = None
    assert await text(await rig.check_out(), "README.md") == FILES["README.md"]


async def test_leftovers_and_old_mirrors_go_and_open_checkouts_stay(rig, checkout):
    [mirror], [ref] = rig.on_disk("mirrors/*/git"), rig.on_disk("mirrors/*/git/refs/fetched/*")
    ref.with_suffix(".lock").touch()
    (mirror / "witness").touch()
    dead = rig.folder / "data/repos/checkouts/dead"
    (dead / "tree").mkdir(parents=True)
    rig.commit({"new.txt": "new\n"})
    await rig.check_out(on=rig.machine("data"))
    assert (mirror / "witness").exists() and not dead.exists()

    os.utime(mirror.parent, (0, 0))
    rig.host.create("acme/other", FILES)
    await rig.repos.check_out(rig.remote("acme/other"), None)
    assert not mirror.exists()
    assert await checkout.merge("main") == ()
    assert await text(checkout, "new.txt") == "new\n"
