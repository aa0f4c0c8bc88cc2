from unittest.mock import Mock

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from bot.local.cast import OLIVE, OPS
from bot.local.guard import this_machine_only
from tests.local.rig import TOKEN, running


@pytest.fixture
async def browser():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as client:
        yield client


@pytest.mark.parametrize("path", ["/", "/?token=wrong", "/static/app.js", "/live", "/files/C/1/F", "/act/submit"])
async def test_the_page_needs_the_link(rig, browser, path):
    response = await browser.request("POST" if "act" in path else "GET", rig.base_url + path)

    assert response.status == 401


async def test_the_link_is_exchanged_for_a_strict_cookie(rig, browser):
    response = await browser.get(rig.workspace.link)

    [cookie] = response.cookies.values()
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Strict")
    assert TOKEN not in cookie.value
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert (await browser.get(rig.base_url + "/static/app.js")).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Forwarded-For": "203.0.113.9"},
    ],
)
async def test_a_request_from_elsewhere_is_refused_even_with_the_cookie(rig, browser, headers):
    await browser.get(rig.workspace.link)
    typed = {"user": OLIVE, "channel": OPS, "text": "hello", "thread": None}

    response = await browser.post(rig.base_url + "/act/type", json=typed, headers=headers)

    assert response.status == 403
    assert rig.workspace.messages_in(OPS) == []


async def test_a_peer_on_another_machine_is_refused():
    transport = Mock(get_extra_info={"peername": ("203.0.113.9", 4000)}.get)
    request = make_mocked_request("GET", "/local/", headers={"Host": "127.0.0.1"}, transport=transport)

    with pytest.raises(web.HTTPForbidden):
        await this_machine_only(request, Mock())


@pytest.mark.parametrize("body", ["not json", "[]", '{"user": 7}'])
async def test_a_malformed_action_is_a_bad_request(rig, browser, body):
    await browser.get(rig.workspace.link)

    assert (await browser.post(rig.base_url + "/act/submit", data=body)).status == 400


async def test_stopping_hangs_up_on_an_open_page(browser):
    async with running() as rig:
        await browser.get(rig.workspace.link)
        socket = await browser.ws_connect(rig.base_url + "/live")

    goodbye = await socket.receive()
    assert (goodbye.type, goodbye.data) == (aiohttp.WSMsgType.CLOSE, aiohttp.WSCloseCode.GOING_AWAY)


async def test_a_file_is_served_as_plain_text(rig, browser):
    await rig.client.files_upload_v2(channel=OPS, filename="page.html", content="<script>1</script>")
    [message] = rig.workspace.messages_in(OPS)
    await browser.get(rig.workspace.link)

    response = await browser.get(f"{rig.base_url}/files/{OPS}/{message.ts}/{message.files[0].id}")

    assert (response.content_type, await response.text()) == ("text/plain", "<script>1</script>")
