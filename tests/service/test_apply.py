"""`watchbill apply` and `watchbill export`, as commands against the whole service."""

import socket
from collections import Counter

import pytest
from aiohttp import web

from bot.actions import applying
from bot.actions.desk import Refusal
from bot.local.cast import DANA, ENG, LEADS, OLIVE, OPS
from tests.files.command import Command
from tests.service.process import serving
from tests.service.rig import API_TOKEN

OWNED = 'owner: "@olive"'
SECRET = "a-secret-that-is-long-enough"


@pytest.fixture
def cli(bot, tmp_path):
    return Command(tmp_path, bot.url)


async def shown(bot, handle, *names):
    routine = await bot.api("GET", f"/routines/{handle}")
    return [routine.get(name) for name in names]


async def definitions(bot):
    items = (await bot.api("GET", "/routines"))["items"]
    return {each["handle"]: {**each, "webhook_url": None, "last_check": None, "file": None} for each in items}


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


async def test_a_file_becomes_a_paused_routine_that_runs(bot, cli):
    front = "name: Café report\nschedule: every weekday at 9:30\ndeliver: '#ops'\nexpose: no\ncaps: {tokens: 1_000}"
    cli.save("r/a.md", f"\ufeff---\nkind: template\n{front}\n---\n\nGood morning\n\n".replace("\n", "\r\n"))
    cli.save("r/README.md", "# Our routines")
    cli.save("r/.drafts/b.md", "half done")
    output = await cli.ok("apply", "r", "r/a.md", "--owner", "@dana")
    for words in ("create cafe-report (r/a.md)", "+ deliver: [#ops]", "+Good morning", "Next: ", "1 created"):
        assert words in output
    assert await shown(bot, "cafe-report", "state", "owner", "deliver", "expose") == ["paused", DANA, [OPS], False]
    assert (await bot.run("cafe-report"))["result"] == "Good morning"


async def test_applying_again_makes_no_version_and_tells_nobody(bot, cli):
    front = f"name: A\n{OWNED}\nwebhook:\n  secret: ${{KEY}}\napproval: {{approvers: '@dana'}}\nstate: active"
    cli.write("a.md", front)
    await cli.ok("apply", "a.md", KEY=SECRET)
    assert await cli.ok("apply", "a.md", KEY=SECRET) == "No changes, 1 unchanged.\n"
    assert await shown(bot, "a", "version", "state") == [1, "active"]
    assert "chat.postMessage" not in bot.slack.calls


async def test_an_edit_is_shown_as_a_diff_and_a_dry_run_changes_nothing(bot, cli):
    cli.write("a.md", f"name: A\n{OWNED}\ntimeout: 5m", "one\ntwo")
    assert "1 to create" in await cli.ok("apply", "a.md", "--dry-run")
    assert await bot.handles() == []
    await cli.ok("apply", "a.md")
    cli.write("a.md", f"name: A\n{OWNED}\ntimeout: 10m", "one\n\x1b[2Jthree")
    output = await cli.ok("apply", "a.md", "--dry-run")
    for words in ("update a", "- timeout: 5m", "+ timeout: 10m", "-two", "+\ufffd[2Jthree", "1 to update"):
        assert words in output
    assert "name:" not in output and await shown(bot, "a", "version") == [1]
    await cli.ok("apply", "a.md")
    assert await shown(bot, "a", "version", "timeout") == [2, "10m"]


@pytest.mark.parametrize(
    "removed",
    [
        "timeout: 5m\nnotify: '@dana'\nhosts: []\napproval: {}\nschedule: hourly\ndescription: b\ncaps: {tickets: 1}",
        "timezone: Asia/Tokyo\ndeliver: '#ops'\nproject: '#eng'",
    ],
    ids=["plain fields", "fields that an edit in Slack inherits"],
)
async def test_a_field_that_is_removed_goes_back_to_its_default(bot, cli, removed):
    cli.write("r/a.md", f"name: A\n{OWNED}\n{removed}")
    await cli.ok("apply", "r")
    cli.write("r/a.md", "name: A")
    cli.write("r/b.md", f"name: A\nhandle: b\n{OWNED}")
    await cli.ok("apply", "r")
    found = await definitions(bot)
    assert found["a"] == {**found["b"], "handle": "a", "version": 2}


async def test_the_diff_says_what_an_agent_may_reach_and_cost(bot, cli):
    cli.save("a.md", f"---\nname: A\n{OWNED}\n---\nRead https://status.example.com and post it to #ops.")
    output = await cli.ok("apply", "a.md", "--dry-run")
    for words in ("May reach: status.example.com", "monthly cost", "Warning: The playbook seems to send"):
        assert words in output


async def test_state_changes_only_when_the_file_says(bot, cli):
    cli.write("a.md", f"name: A\n{OWNED}")
    await cli.ok("apply", "a.md")
    await bot.api("POST", "/routines/a/resume")
    cli.write("a.md", f"name: A\n{OWNED}", "edited")
    await cli.ok("apply", "a.md")
    assert await shown(bot, "a", "state", "version") == ["active", 2]
    cli.write("a.md", f"name: A\n{OWNED}\nstate: paused", "edited")
    assert "+ state: paused" in await cli.ok("apply", "a.md")
    assert await shown(bot, "a", "state", "version") == ["paused", 2]


async def test_every_fault_is_listed_at_its_line_and_nothing_is_applied(bot, cli):
    cli.write("r/good.md", f"name: Good\n{OWNED}")
    cli.write("r/yaml.md", f"name: Y\n{OWNED}\ndeliver: #ops")
    many = f"name: M\n{OWNED}\nshedule: hourly\nwebhook:\n  filter: a ==\ndeliver: '#nowhere'\ntimeout: 9h"
    cli.write("r/dots.md", f"name: D\n{OWNED}\nwebhook.sender: github")
    cli.write("r/handle.md", f"name: H\n{OWNED}\nhandle: ''")
    cli.write("r/many.md", many, "\nfine\n{% if %}")
    cli.write("r/nobody.md", "name: N")
    cli.write("r/same.md", f"{OWNED}\nname: good!")
    cli.write("r/stripe.md", f"name: S\n{OWNED}\nwebhook: {{sender: stripe}}\nstate: active")
    cli.write("r/two.md", f"name: T\n{OWNED}\nschedule: hourly\nwebhook: {{}}")
    *faults, last = (await cli.refused("apply", "r")).splitlines()
    expected = {
        "r/yaml.md:5": "# starts a comment",
        "r/dots.md:5": "no field `webhook.sender`",
        "r/handle.md:5": "`handle` is empty",
        "r/many.md:5": "Did you mean `schedule`?",
        "r/many.md:7": "`webhook.filter`",
        "r/many.md:8": "#nowhere",
        "r/many.md:9": "8h at most",
        "r/many.md:13": "at line 13",
        "r/nobody.md:1": "--owner",
        "r/same.md:4": "good.md has the handle `good` too",
        "r/stripe.md:6": "cannot be active",
        "r/two.md:5": "one trigger at most",
    }
    assert [fault.partition(": ")[0] for fault in faults] == list(expected)
    assert all(words in fault for fault, words in zip(faults, expected.values(), strict=True))
    assert last == "watchbill: 12 faults. Nothing was applied." and await bot.handles() == []


async def test_a_scripts_syntax_error_names_the_files_line(bot, cli):
    cli.save("a.md", f"---\nname: A\n{OWNED}\nkind: python\n---\n\n```python\nprint(1)\nprint(1 +)\n```\n")
    assert (await cli.refused("apply", "a.md")).startswith("a.md:9: ")
    cli.save("a.md", f"---\nname: A\n{OWNED}\nkind: javascript\n---\n```js\nconst a = 1\nconsole.log(`${{a}}`)\n```")
    await cli.ok("apply", "a.md")
    assert (await bot.run("a"))["result"] == "1"


async def test_a_refusal_in_the_transaction_undoes_all_of_it(bot):
    desk = bot.service.desk
    files = [(f"{name}.md", {"name": name, "kind": "template", "playbook": "x"}) for name in "ab"]
    application = await applying.prepare(desk, files, OLIVE, ())
    await bot.routine("b")
    with pytest.raises(Refusal, match=r"b\.md: There is already"):
        await applying.commit(desk, application)
    assert await bot.handles() == ["b"]


async def test_a_rename_keeps_the_handle_and_a_move_keeps_the_routine(bot, cli):
    cli.write("r/a.md", f"name: First\n{OWNED}")
    await cli.ok("apply", "r")
    file = cli.write("r/a.md", f"name: Second\n{OWNED}")
    assert "handle: first" in await cli.ok("apply", "r", "--prune")
    assert "No changes" in await cli.ok("apply", "r", "--prune")
    (cli.folder / "r/team").mkdir()
    file.rename(cli.folder / "r/team/a.md")
    assert "No changes" in await cli.ok("apply", "r", "--prune")
    assert await bot.handles() == ["first"] and await shown(bot, "first", "name", "version") == ["Second", 2]

    await bot.routine("Third")
    cli.write("r/team/a.md", f"name: Third\n{OWNED}")
    assert "`handle: first` or `handle: third`" in await cli.refused("apply", "r")


async def test_prune_deletes_only_what_came_from_files_here_that_are_gone(bot, cli):
    await bot.routine("by hand")
    files = {name: cli.write(f"{name}.md", f"name: {name}\n{OWNED}") for name in ("r/a", "r/b", "r/c", "r/d/e", "rr/f")}
    await cli.ok("apply", "r", "rr")
    for name in ("r/b", "r/d/e", "rr/f"):
        files[name].unlink()
    assert "No changes" in await cli.ok("apply", "r")
    assert "2 to delete" in await cli.ok("apply", "r", "--prune", "--dry-run")
    assert "delete r-b" in await cli.ok("apply", "a.md", "--prune", cwd="r")
    assert sorted(await bot.handles()) == ["by-hand", "r-a", "r-c", "r-d-e", "rr-f"]
    cli.write("r/c.md", f"name: C\nhandle: c\n{OWNED}")
    await cli.ok("apply", "r", "--prune")
    assert sorted(await bot.handles()) == ["by-hand", "c", "r-a", "rr-f"]

    for paths in (["rr"], ["r", "rr"]):
        assert "--allow-empty" in await cli.refused("apply", *paths, "--prune")
    assert "no such file" in await cli.refused("apply", "typo", "--prune", "--allow-empty")
    assert "1 deleted" in await cli.ok("apply", "rr", "--prune", "--allow-empty")


async def test_a_checkout_is_the_same_wherever_it_is(bot, cli):
    for checkout, names in (("one/ops", "ab"), ("two/ops", "a"), ("two/sales", "c")):
        (cli.folder / checkout / ".git").mkdir(parents=True)
        for name in names:
            cli.write(f"{checkout}/routines/{name}.md", f"name: {name}\n{OWNED}")
    await cli.ok("apply", "one/ops")
    assert "deleted" not in await cli.ok("apply", "routines", "--prune", cwd="two/sales")
    assert "delete b (ops/routines/b.md)" in await cli.ok("apply", ".", "--prune", cwd="two/ops/routines")
    edited = await bot.api("PUT", "/routines/a", {"name": "a", "kind": "template", "playbook": "edited"})
    assert "ops/routines/a.md" in edited["warnings"][0]


async def test_a_secret_is_never_shown_and_leaving_it_out_keeps_it(bot, cli, site, caplog):
    async def opens(secret):
        return (await bot.hook({"handle": "a", "webhook_secret": secret}, {}))[0] == 200

    front = f"name: A\n{OWNED}\ndeliver: {site.url}/hook/{SECRET}\nwebhook:\n  sender: token"
    cli.write("a.md", front + "\n  secret: ${KEY}\n  filter: payload.key != '${KEY}'")
    assert "a.md:8: `webhook.secret` needs the variable KEY" in await cli.refused("apply", "a.md")
    output = await cli.ok("apply", "a.md", KEY=SECRET)
    output += await cli.ok("apply", "a.md", KEY=f"new-{SECRET}")
    assert output.count("secret is set from the file") == 2 and await opens(f"new-{SECRET}")
    cli.write("b.md", f"name: B\n{OWNED}\nnotify: ${{KEY}}\ndeliver: ftp://example.com/literal-{SECRET[::-1]}")
    output += await cli.refused("apply", "b.md", KEY=SECRET)
    assert SECRET not in output + caplog.text and SECRET[::-1] not in output

    cli.write("a.md", front)
    await cli.ok("apply", "a.md")
    assert await opens(f"new-{SECRET}")
    await cli.ok("export", "out")
    assert SECRET not in str(texts(cli.folder / "out"))


async def test_the_service_fills_in_no_variable(bot, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    files = {"a.md": {"name": "A", "description": "${KEY}", "kind": "template", "playbook": "x"}}
    await bot.api("POST", "/apply", {"files": files, "owner": OLIVE})
    assert await shown(bot, "a", "description") == ["${KEY}"]


async def test_a_generated_secret_is_left_to_the_routines_card(bot, cli):
    cli.write("a.md", f"name: A\n{OWNED}\nwebhook: {{}}")
    output = await cli.ok("apply", "a.md")
    secret = (await bot.type("/routine show a")).words.partition("Bearer ")[2][:20]
    assert "`/routine show a`" in output and secret and secret not in output


@pytest.mark.parametrize(("answer", "code", "handles"), [("y", 0, ["a"]), ("", 1, [])])
async def test_on_a_terminal_it_asks_first(bot, cli, answer, code, handles):
    cli.write("a.md", f"name: A\n{OWNED}")
    assert (await cli.on_a_terminal("apply", "a.md", asks="Apply?", types=answer))[0] == code
    assert await bot.handles() == handles


async def test_only_what_was_confirmed_is_applied(bot, cli):
    cli.write("a.md", f"name: A\n{OWNED}")
    code, screen = await cli.on_a_terminal(
        "apply", "a.md", asks="Apply?", types="y", meanwhile=lambda: bot.routine("A", "by hand")
    )
    assert code == 1 and "changed while you were looking" in screen
    assert await shown(bot, "a", "playbook") == ["by hand"]


async def make_routines(bot, site):
    urls = [f"{site.url}/{SECRET}/1", f"{site.url}/{SECRET}/2"]
    await bot.routine("no", "\r\nkept as it is \r\n\r\n", deliver=[OPS, *urls], description="${HOME} 🎉: #1")
    await bot.routine("Отчёт", "Sum up.", kind="markdown", schedule="0 9 * * 1", timezone="UTC", hosts=[])
    await bot.routine("hook", webhook={}, approval={}, editors=[DANA], caps={"tickets": 0}, state="paused")
    await bot.routine("heard", channel={"in": ENG, "matches": "a\n---\nb ", "bots": True}, deliver="thread")
    await bot.routine("page", condition={"url": f"{site.url}/p?key={SECRET}", "lacks": "9:30"}, state="paused")
    await bot.routine("private", project=LEADS, owner=(await leader(bot)), deliver=LEADS, expose=True)


async def leader(bot):
    members = await bot.service.desk.directory.members(LEADS)
    return min([each for each in members if (await bot.service.desk.directory.person(each)).full_member])


async def test_export_then_apply_changes_nothing_and_asks_slack_nothing(bot, cli, site):
    await make_routines(bot, site)
    before = await definitions(bot)
    await bot.wait(600)
    asked = Counter(bot.slack.calls)
    assert "6 new" in await cli.ok("export", "out")
    exported = texts(cli.folder / "out")
    assert SECRET not in str(exported)
    assert await cli.ok("apply", "out", "--prune") == "No changes, 6 unchanged.\n"
    assert "0 new, 0 rewritten, 6 unchanged" in await cli.ok("export", "out")
    assert texts(cli.folder / "out") == exported and await definitions(bot) == before
    assert not (Counter(bot.slack.calls) - asked).keys() & {"users.info", "conversations.info"}

    cli.save("out/no.md", exported["no.md"].replace("kept as it is", "edited").replace(f"{OPS}, ", ""))
    assert SECRET not in await cli.ok("apply", "out")
    assert await shown(bot, "no", "deliver") == [before["no"]["deliver"][1:]]


async def test_an_export_applies_to_an_empty_installation(bot, cli, site, tmp_path):
    await make_routines(bot, site)
    await bot.api("PUT", "/routines/no", {**await bot.api("GET", "/routines/no"), "playbook": "tidy"})
    before = {handle: {**each, "version": 1} for handle, each in (await definitions(bot)).items()}
    await cli.ok("export", "veiled")
    await cli.ok("export", "whole", "--whole-urls")
    assert (tmp_path / "whole/no.md").stat().st_mode & 0o077 == 0

    await bot.restart(watchbill_data_dir=tmp_path / "empty", database_url=None)
    assert "--whole-urls" in await cli.refused("apply", "veiled", "--url", bot.url)
    await cli.ok("apply", "whole", "--url", bot.url + "/")
    assert await definitions(bot) == before


async def test_export_writes_only_a_routines_own_file(bot, cli, site):
    front = f"# Ask Olive first.\nname: Ours\n{OWNED}\ndeliver: ['${{HOOK}}']\nwebhook:\n  secret: ${{KEY}}"
    ours, variables = cli.write("r/deep/x.md", front), {"HOOK": f"{site.url}/{SECRET}", "KEY": SECRET}
    await cli.ok("apply", "r", **variables)
    others = [cli.save("r/a.md", "My notes"), cli.write("r/b.md", "name: B", "a draft"), cli.write("r/c.md", "name: Z")]
    before = [path.read_text() for path in (ours, *others)]
    for name in "abc":
        await bot.routine(name)
    assert "Left r/b.md alone" in await cli.ok("export", "r", **variables)
    assert [path.read_text() for path in (ours, *others)] == before
    assert all(f"handle: {name}\n" in (cli.folder / f"r/{name}.2.md").read_text() for name in "abc")

    edited = await bot.api("GET", "/routines/ours")
    await bot.api("PUT", "/routines/ours", {**edited, "name": "Renamed", "deliver": [*edited["deliver"], OPS]})
    assert "0 new, 1 rewritten, 3 unchanged" in await cli.ok("export", "r")
    assert "name: Renamed" in ours.read_text() and "secret: ${KEY}" in ours.read_text()
    assert f"deliver: ['${{HOOK}}', {OPS}]" in ours.read_text()
    assert "No changes" in await cli.ok("apply", "r/deep", **variables)
    assert "cannot be used" in await cli.refused("export", "r/a.md")


async def test_many_files_ask_slack_about_each_place_once(bot, cli):
    for number in range(300):
        cli.write(f"r/{number}.md", f"name: R{number}\n{OWNED}\ndeliver: ['#ops', '#random']", "x" * 10_000)
    asked = len(bot.slack.calls)
    assert "300 created" in await cli.ok("apply", "r")
    assert len(bot.slack.calls) - asked < 10
    assert "300 new" in await cli.ok("export", "out")


async def test_it_finds_the_service_and_its_token_from_the_settings(tmp_path):
    async with serving(tmp_path) as (_, url):
        cli = Command(tmp_path, url)
        cli.save(".env", f"PORT={cli.settings['PORT']}\nWHO=@olive\nWATCHBILL_MODEL=anthropic:no-key-here\n")
        cli.settings = {}
        cli.write("a.md", "name: A\nowner: ${WHO}")
        assert "1 created" in await cli.ok("apply", "a.md")
        assert "refused the token" in await cli.refused("apply", "a.md", WATCHBILL_API_TOKEN=API_TOKEN)
        assert "watchbill serve" in await cli.refused("export", "out", WATCHBILL_DATA_DIR="elsewhere")


async def test_it_says_when_the_service_is_not_there(tmp_path, site):
    site.pages["/api/v1/export"] = lambda: web.Response(status=302, headers={"Location": "/elsewhere"})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        cli = Command(tmp_path, f"http://127.0.0.1:{unused.getsockname()[1]}")
        cli.write("a.md", "name: A")
        cli.write("b.md", "name:")
        assert "not running" in await cli.refused("export", "out")
        errors = await cli.refused("apply", "a.md", "b.md")
    assert "b.md:3:" in errors and "not running" in errors and not (tmp_path / "out").exists()
    assert "not as Watchbill does" in await cli.refused("export", "out", "--url", site.url)
    assert len(site.requests) == 1
    assert "--url must give an address" in await cli.refused("export", "out", "--url", "watchbill")


async def test_a_url_of_plain_words_is_exported_as_it_is(bot, cli):
    await bot.routine("plain", deliver="https://example.com/v2/results?page=3")
    await cli.ok("export", "out")

    assert "https://example.com/v2/results?page=3" in texts(cli.folder / "out")["plain.md"]


async def test_a_persons_pause_outlasts_a_file_that_says_active(bot, cli):
    cli.write("a.md", f"name: A\n{OWNED}\nstate: active")
    await cli.ok("apply", "a.md")
    await bot.api("POST", "/routines/a/pause")
    await cli.ok("apply", "a.md")
    assert await shown(bot, "a", "state") == ["active"]

    await bot.type("/routine pause a")
    assert "Paused by @olive. It stays paused" in await cli.ok("apply", "a.md")
    assert await shown(bot, "a", "state", "version") == ["paused", 1]
    cli.write("a.md", f"name: A\n{OWNED}\nstate: active", "edited")
    assert "It stays paused" in await cli.ok("apply", "a.md")
    assert await shown(bot, "a", "state", "version") == ["paused", 2]
    await bot.type("/routine resume a")
    assert await cli.ok("apply", "a.md") == "No changes, 1 unchanged.\n"


async def test_a_files_pause_is_the_files_to_undo_until_a_person_pauses_it_too(bot, cli):
    async def apply(state):
        cli.write("@a.md", f"name: A\n{OWNED}\nstate: {state}")
        await cli.ok("apply", "@a.md")
        return (await shown(bot, "a", "state"))[0]

    states = ["active", "paused", "active", "paused"]
    assert [await apply(state) for state in states] == states
    await bot.type("/routine pause a")
    assert await apply("active") == "paused"
