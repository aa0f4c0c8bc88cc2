import asyncio
import socket

import httpx2
import pytest
from aiohttp import web

from playbooks.connections import guarded
from playbooks.connections.hosts import PrivateHosts
from tests.scripted import Site
from tests.service.mailbox import certified


@pytest.fixture
async def site():
    pages = {"/": "hello", "/moved": lambda: web.Response(status=307, headers={"Location": "/"})}
    async with Site(pages) as started:
        yield started


@pytest.fixture
async def dns(monkeypatch):
    """A list of answers, each a list of addresses, that every name is given in turn."""
    answers = []

    async def look_up(_host, port, **_):
        if not answers:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in answers.pop(0)]

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", look_up)
    return answers


async def get(private, url):
    async with guarded.client(None if private is None else PrivateHosts(private)) as client:
        return await client.get(url)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1", "2130706433", "[::ffff:127.0.0.1]"])
async def test_loopback_is_refused_however_it_is_written(site, host):
    with pytest.raises(guarded.Private, match="WATCHBILL_PRIVATE_HOSTS"):
        await get("", site.url.replace("127.0.0.1", host))
    assert site.requests == []


@pytest.mark.parametrize("private", ["127.0.0.0/8", "localhost", None])
async def test_a_permitted_host_or_the_operators_own_is_reached(site, private):
    assert (await get(private, site.url.replace("127.0.0.1", "localhost"))).text == "hello"


async def test_the_address_that_was_checked_is_dialled_under_the_name_that_was_asked_for(site, dns):
    dns.append(["127.0.0.1"])  # a second look-up would fail
    assert (await get("127.0.0.1", site.url.replace("127.0.0.1", "wiki.test"))).text == "hello"
    assert site.requests[0].headers["host"].startswith("wiki.test:")


async def test_of_several_addresses_only_the_permitted_are_tried_and_each_in_turn(site, dns):
    port = httpx2.URL(site.url).port
    with socket.create_server(("127.0.0.2", port)) as forbidden, socket.socket() as deaf:
        deaf.bind(("127.0.0.3", port))
        dns.append(["127.0.0.2", "127.0.0.3", "127.0.0.1"])
        assert (await get("127.0.0.1, 127.0.0.3", f"http://wiki.test:{port}")).text == "hello"
        forbidden.setblocking(False)
        with pytest.raises(BlockingIOError):
            forbidden.accept()


async def test_a_name_with_no_address_is_a_failure_to_connect(dns):
    with pytest.raises(httpx2.ConnectError, match=r"No address was found for wiki\.test"):
        await get("", "http://wiki.test")


@pytest.mark.parametrize("private", ["127.0.0.1", None])
async def test_redirects_are_not_followed_and_proxy_variables_are_ignored(site, private, monkeypatch):
    async with Site() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert (await get(private, f"{site.url}/moved")).status_code == 307
        assert (len(site.requests), proxy.requests) == (1, [])


async def test_a_certificate_is_checked_against_the_name_and_not_the_address(
    aiohttp_server, dns, tmp_path, monkeypatch
):
    server = await aiohttp_server(web.Application(), ssl=certified(tmp_path / "site.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.pem"))
    dns += [["127.0.0.1"], ["127.0.0.1"]]
    assert (await get("127.0.0.1", f"https://127.0.0.1:{server.port}")).status_code == 404
    with pytest.raises(httpx2.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        await get("127.0.0.1", f"https://wiki.test:{server.port}")


@pytest.mark.parametrize("option", ["proxy", "mounts", "transport", "trust_env", "follow_redirects"])
def test_no_option_takes_the_guard_away(option):
    with pytest.raises(TypeError, match=option):
        guarded.client(PrivateHosts(""), **{option: True})


async def test_a_models_sdk_keeps_the_rule(site):
    import openai

    async with openai.AsyncOpenAI(
        base_url=site.url, api_key="key", max_retries=0, http_client=guarded.client(PrivateHosts(""))
    ) as sdk:
        with pytest.raises(openai.APIConnectionError) as raised:
            await sdk.chat.completions.create(model="any", messages=[])
    assert isinstance(raised.value.__cause__, guarded.Private)
    assert site.requests == []
