import asyncio
import gzip
import tracemalloc

import pytest
from aiohttp import web

from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.outbound import MOST_REDIRECTS, Outbound, Page, Refused, Unreachable

LOOPBACK = ["127.0.0.1"]


class Site:
    """A loopback server that records what reaches it."""

    def __init__(self):
        self.seen = []
        self.url = ""
        self.content = b""

    async def answer(self, request):
        self.seen.append((request.method, request.raw_path, request.headers, await request.read()))
        match request.path:
            case "/redirect":
                location = request.query.get("to", "/redirect")
                return web.Response(status=int(request.query.get("status", 302)), headers={"Location": location})
            case "/drop":
                request.transport.abort()
            case "/gzip":
                return web.Response(body=self.content, headers={"Content-Encoding": "gzip"})
            case "/stall" | "/cut":
                response = web.StreamResponse(headers={"Content-Length": "9"})
                await response.prepare(request)
                await response.write(b"part")
                if request.path == "/cut":
                    request.transport.close()
                await asyncio.Event().wait()
        return web.Response(text="hello", headers={"Set-Cookie": "id=1"})


@pytest.fixture
async def start_site(aiohttp_raw_server):
    async def start():
        site = Site()
        site.server = await aiohttp_raw_server(site.answer)
        site.url = f"http://127.0.0.1:{site.server.port}"
        return site

    return start


@pytest.fixture
async def site(start_site):
    return await start_site()


@pytest.fixture
async def door():
    made = []

    def make(private="127.0.0.1", max_bytes=1000, seconds=30):
        made.append(Outbound(PrivateHosts(private), max_bytes=max_bytes, seconds=seconds))
        return made[-1]

    yield make
    for outbound in made:
        await outbound.close()


async def test_it_fetches_a_page(door, site):
    page = await door().request("get", f"{site.url}/a#part", LOOPBACK)
    assert page == Page(f"{site.url}/a", 200, "text/plain", "utf-8", b"hello")


async def test_a_write_arrives_as_written(door, site):
    await door().request("POST", f"{site.url}/%7Ea/é b?sig=a%2Fb%3D", LOOPBACK, body=b"1", headers={"X-Key": "k"})
    [(method, path, headers, body)] = site.seen
    assert (method, path, headers["X-Key"], body) == ("POST", "/%7Ea/%C3%A9%20b?sig=a%2Fb%3D", "k", b"1")


async def test_it_uses_no_cookies_proxy_or_netrc(door, site, start_site, monkeypatch, tmp_path):
    proxy = await start_site()
    (tmp_path / "netrc").write_text("default login dana password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    outbound = door()
    for _ in range(2):
        await outbound.request("GET", site.url.replace("127.0.0.1", "localhost"), ["localhost"])
    assert not proxy.seen
    assert not {"Cookie", "Authorization"} & set(site.seen[1][2])


@pytest.mark.parametrize(
    ("method", "url", "headers", "reason"),
    [
        ("GET", "ftp://a.test/", {}, "http://"),
        ("GET", "a.test", {}, "http://"),
        ("GET", "http://b.test/", {}, "`hosts`"),
        ("GET", "http://a.test@b.test/", {}, "user name"),
        ("GET", "http://a.test/\r\nX: 1", {}, "control"),
        ("GET", "http://a.test:99999/", {}, "valid host"),
        ("GET", "http://[/", {}, "valid host"),
        ("GET", "http:///x", {}, "valid host"),
        ("CONNECT", "http://a.test/", {}, "method"),
        ("GET /", "http://a.test/", {}, "method"),
        ("GET", "http://a.test/", {"HOST": "b.test"}, "cannot be set"),
        ("GET", "http://a.test/", {"X_HTTP_Method_Override": "DELETE"}, "cannot be set"),
        ("POST", "http://a.test/", {"Content-Length": "0"}, "cannot be set"),
        ("POST", "http://a.test/", {"Transfer-Encoding": "chunked"}, "cannot be set"),
        ("GET", "http://a.test/", {"Host ": "b.test"}, "name"),
        ("GET", "http://a.test/", {1: "a"}, "name"),
        *[("GET", "http://a.test/", {"X": value}, "line of text") for value in ("a\r\nb", "\ud800", 1, None)],
    ],
)
async def test_a_check_refuses_without_the_network(door, method, url, headers, reason):
    with pytest.raises(Refused, match=reason):
        door().check(method, url, ["a.test"], headers)


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        *[
            (host, "WATCHBILL_PRIVATE_HOSTS")
            for host in ("127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "１２７.0.0.1")
        ],
        *[(host, "usual form") for host in ("2130706433", "127.1", "0x7f000001", "0177.0.0.1")],
    ],
)
async def test_an_unlisted_private_address_is_never_reached(door, site, host, reason):
    with pytest.raises(Refused, match=reason):
        await door(private="").request("GET", site.url.replace("127.0.0.1", host), ["*"])
    assert not site.seen


@pytest.mark.parametrize(
    ("private", "hosts", "reason"),
    [("127.0.0.1", ["localhost"], "`hosts`"), ("localhost", ["*"], "WATCHBILL_PRIVATE_HOSTS")],
)
async def test_the_rules_hold_at_a_redirect(door, site, private, hosts, reason):
    by_name = site.url.replace("127.0.0.1", "localhost")
    with pytest.raises(Refused, match=reason):
        await door(private).request("GET", f"{by_name}/redirect?to={site.url}/inner", hosts)
    assert len(site.seen) == 1


async def test_headers_follow_a_redirect_only_within_the_origin(door, site, start_site):
    other = await start_site()
    url = f"{site.url}/redirect?to=/redirect?to={other.url}/end"
    page = await door().request("GET", url, LOOPBACK, headers={"X-Key": "k"})
    assert page.url == f"{other.url}/end"
    assert [headers.get("X-Key") for _, _, headers, _ in site.seen + other.seen] == ["k", "k", None]


async def test_endless_redirects_end(door, site):
    with pytest.raises(Unreachable, match="redirected more than"):
        await door().request("GET", f"{site.url}/redirect", LOOPBACK)
    assert len(site.seen) == MOST_REDIRECTS + 1


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_a_write_is_not_redirected(door, site, status):
    page = await door().request("POST", f"{site.url}/redirect?status={status}", LOOPBACK)
    assert (page.status, len(site.seen)) == (status, 1)


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS"])
async def test_a_write_is_not_repeated_when_a_kept_connection_drops(door, site, method):
    outbound = door()
    await outbound.request("GET", site.url, LOOPBACK)
    with pytest.raises(Unreachable, match="was lost") as error:
        await outbound.request(method, f"{site.url}/drop", LOOPBACK, body=b"1")
    assert error.value.maybe_sent
    assert [seen[0] for seen in site.seen] == ["GET", method]


async def test_a_failed_handshake_sent_nothing(door, site):
    with pytest.raises(Unreachable, match="TLS") as error:
        await door().request("POST", site.url.replace("http", "https") + "/secret", LOOPBACK)
    assert not error.value.maybe_sent
    assert "secret" not in str(error.value)


async def test_a_refused_connection_sent_nothing(door, site):
    await site.server.close()
    with pytest.raises(Unreachable, match="did not accept") as error:
        await door().request("POST", site.url, LOOPBACK)
    assert not error.value.maybe_sent


async def test_the_time_limit_covers_the_body(door, site):
    with pytest.raises(Unreachable, match=r"within 0\.2 seconds"):
        await door(seconds=0.2).request("GET", f"{site.url}/stall", LOOPBACK)


@pytest.mark.parametrize("path", ["/cut", "/gzip", "/redirect?to=http://["])
async def test_a_broken_answer_is_not_a_page(door, site, path):
    site.content = b"not gzip"
    with pytest.raises(Unreachable) as error:
        await door().request("GET", site.url + path, LOOPBACK)
    assert error.value.maybe_sent


async def test_a_page_may_fill_the_limit(door, site):
    site.content = gzip.compress(b"a" * 1000)
    assert (await door().request("GET", f"{site.url}/gzip", LOOPBACK)).body == b"a" * 1000


async def test_the_limit_counts_inflated_bytes_without_holding_them(door, site):
    site.content = gzip.compress(bytes(30_000_000))
    outbound = door()
    tracemalloc.start()
    try:
        with pytest.raises(Refused, match="limit of 1,000 bytes"):
            await outbound.request("GET", f"{site.url}/gzip", LOOPBACK)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
