"""`watchbill connect`, as a command against the whole service."""

import pytest

from bot.local.cast import DANA, FINANCE, OLIVE
from tests.files.command import Command
from tests.scripted import ScriptedModel, calls, says

SECRET = "s3cret-that-nobody-sees"


@pytest.fixture
def cli(bot, tmp_path):
    return Command(tmp_path, bot.url)


async def stored(bot):
    return {each["name"]: each for each in (await bot.api("GET", "/connections"))["items"]}


async def header_sent(bot, model, site, name):
    """By a routine that uses the connection `api`."""
    site.pages["/"], model.script = "up", [calls("fetch", url=site.url), says("Up.")]
    await bot.routine("probe", f"Read {site.url}", kind="markdown", connections="api")
    assert (await bot.run("probe"))["status"] == "done"
    return site.requests[-1].headers[name]


@pytest.mark.parametrize("piped", [f"{SECRET}", f"{SECRET}\n", f"\ufeff{SECRET}\r\n"])
async def test_a_piped_secret_reaches_its_host_and_is_never_shown(bot, cli, model, site, piped):
    options = ("--host", "127.0.0.1", "--header", "X-Key: key {}", "--allow", "@olive")
    output = await cli.ok("connect", "add", "api", *options, stdin=piped.encode())
    assert await header_sent(bot, model, site, "x-key") == f"key {SECRET}"
    listing = await cli.ok("connect", "list")
    assert listing.splitlines()[1].split() == ["api", "secret", "127.0.0.1", "yes", "admins,", OLIVE]
    assert SECRET not in output + listing


async def test_on_a_terminal_the_secret_is_asked_for_and_not_echoed(bot, cli, model, site):
    arguments = ("connect", "add", "api", "--host", "127.0.0.1", "--allow", "everyone")
    code, screen = await cli.on_a_terminal(*arguments, asks="Secret for api", types=SECRET)
    assert code == 0 and SECRET not in screen
    assert await header_sent(bot, model, site, "authorization") == f"Bearer {SECRET}"


async def test_a_secret_that_is_left_out_is_kept_and_removing_names_who_uses_it(bot, cli, model, site):
    assert "secret is missing" in await cli.refused("connect", "add", "api", "--host", "127.0.0.1")
    await cli.ok("connect", "add", "api", "--host", "127.0.0.1", stdin=SECRET.encode())
    await cli.ok("connect", "add", "api", "--host", "127.0.0.1", "--allow", "@olive", "--no-secret", stdin=b"unread")
    assert await header_sent(bot, model, site, "authorization") == f"Bearer {SECRET}"
    assert "probe" in await cli.ok("connect", "remove", "api")
    assert "no connection `api`" in await cli.refused("connect", "remove", "api")
    assert "no connections" in await cli.ok("connect", "list")


async def test_a_model_account_answers_the_routines_that_name_it(bot, cli):
    async with ScriptedModel(says("From the other one.")) as other:
        options = ("--model", "small", "--model-url", other.url, "--price", "$3/15", "--allow", "everyone")
        await cli.ok("connect", "add", "other", *options, "--url", bot.url, PORT="")
        await bot.routine("ask", "Say something.", kind="markdown", model="other")
        assert (await bot.run("ask"))["result"] == "From the other one."
    assert (await stored(bot))["other"]["price"] == {"input": 3, "output": 15}


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        (
            ["--host", "a.test,b.test", "--host", "c.test", "--read-path", "/q", "--allow", "@dana, @finance"],
            {"hosts": ["a.test", "b.test", "c.test"], "read_paths": ["/q"], "allow": [DANA, FINANCE]},
        ),
        (["--model", "anthropic:some-model"], {"kind": "model", "model": "anthropic:some-model"}),
        (["--mailbox", "imaps://ops@mail.test"], {"kind": "mailbox", "url": "imaps://ops@mail.test"}),
        (
            ["--mcp", "https://mcp.test/mcp", "--read-only", "find,list"],
            {"kind": "mcp", "url": "https://mcp.test/mcp", "read_only": ["find", "list"]},
        ),
        (["--mcp-command", "serve --in 'My Files'", "--variable", "KEY"], {"command": ["serve", "--in", "My Files"]}),
        (["--mcp-command", "serve"], {"kind": "mcp", "has_secret": False}),
    ],
)
async def test_each_kind_is_stored_as_given(bot, cli, options, settings):
    await cli.ok("connect", "add", "it", *options, stdin=SECRET.encode())
    assert (await stored(bot))["it"].items() >= {"has_secret": True, **settings}.items()
    assert "it " in await cli.ok("connect", "list")


@pytest.mark.parametrize(
    ("arguments", "piped", "words"),
    [
        (["it"], b"x", "exactly one of --host"),
        (["it", "--host", "a.test", "--model", "openai:x"], b"x", "exactly one of --host"),
        (["it", "--host", "a.test", "--price", "1/2"], b"x", "--price does not go with --host"),
        (["it", "--model", "openai:x", "--price", "nan/2"], b"x", "such as 3/15"),
        (["it", "--mcp-command", "serve 'open"], b"", "no closing quotation"),
        (["it", "--host", "a.test"], b"\xff", "not UTF-8"),
        (["it", "--host", "a.test"], b"one\ntwo\n", "line break"),
        (["it", "--host", "a.test", "--allow", "@nobody"], b"x", "@nobody"),
        (["a/b c", "--host", "a.test"], b"x", "one word"),
    ],
)
async def test_a_mistake_is_named_and_nothing_is_stored(bot, cli, arguments, piped, words):
    assert words in await cli.refused("connect", "add", *arguments, stdin=piped)
    assert await stored(bot) == {}


async def test_allow_takes_several_people_and_no_secret_is_an_argument(bot, cli):
    arguments = ("connect", "add", "api", "--host", "example.com", "--allow", "@olive")
    await cli.ok(*arguments, "@dana", stdin=b"a-secret")

    assert len((await bot.api("GET", "/connections"))["items"][0]["allow"]) == 2
    assert "a-secret" not in await cli.refused(*arguments, "a-secret")
