import pytest
from aiohttp import web

from bot.local.cast import DANA, OLIVE, OPS
from tests.scripted import HANGS, calls, says

MIDRUN = {"approvers": [DANA], "hold_result": False}


async def script(bot, source, kind="python", name="job", **fields):
    await bot.service.desk.sandboxes.prepare(kind)
    return await bot.routine(name, source, kind=kind, **fields)


async def ran(bot, source, kind="python", name="job", **fields):
    await script(bot, source, kind, name, **fields)
    return await bot.run(name)


async def ended(bot, run):
    return await bot.run_when(run["id"], lambda run: run["finished_at"])


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        ("python", "print(bot.fetch('URL')['text'], event['payload']['who'])"),
        ("javascript", "console.log((await bot.fetch('URL')).text, event.payload.who)"),
        ("typescript", "const who: string = event.payload.who; console.log((await bot.fetch('URL')).text, who)"),
    ],
)
async def test_a_script_gets_its_event_and_pages_as_they_are(bot, site, kind, source):
    site.pages["/"] = "<b>Hi</b>"
    await bot.hook(await script(bot, source.replace("URL", site.url), kind, webhook={}), {"who": "Zoë"})

    assert await bot.results("job", 1) == ["<b>Hi</b> Zoë"]


@pytest.mark.parametrize(
    ("source", "status", "reason"),
    [
        ("x = 1", "clean", "printed nothing"),
        ("print('a')\nbot.nothing_to_report('Quiet')\nprint(1 / 0)", "clean", "Quiet"),
        ("print('a')\n1 / 0", "failed", "line 2"),
        ("try:\n    bot.fail('No data')\nexcept BaseException:\n    print('caught')", "failed", "No data"),
        ("bot.fetch(method='GET')", "failed", "url"),
        ("bot.run_code('python', '1')", "failed", "run_code"),
        ("while True: pass", "failed", "timeout of 2s"),
    ],
)
async def test_how_a_script_ends(bot, source, status, reason):
    run = await ran(bot, source, timeout="2s")

    assert (run["status"], run["result"], run["model"]) == (status, None, None) and reason in run["reason"]


@pytest.mark.parametrize(("kind", "source"), [("python", "x = 1\nif x\n"), ("javascript", "let x;\nlet = = 1;")])
async def test_a_syntax_error_is_refused_with_its_line(bot, kind, source):
    reply = await bot.type(f"/routine new job on demand: ```{kind}\n{source}```")

    assert "line 2" in reply.words and await bot.handles() == []


async def test_scripts_need_no_model(bot):
    await bot.restart(watchbill_model=None, watchbill_model_url=None)
    assert "JavaScript" in (await bot.type("/routine new job on demand: ```js\nconsole.log(1 < 2 && 6 * 7)```")).words

    assert (await bot.run("job"))["result"] == "42"


async def test_a_refused_call_returns_its_reason_and_the_run_warns(bot, site):
    run = await ran(bot, f"print(bot.fetch('{site.url}')['status'])", hosts=["example.com"])

    assert (run["status"], run["result"], site.requests) == ("warned", "0", []) and "`hosts`" in run["warnings"][0]


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        (
            "python",
            "import random, time\nkey = f'{random.random()} {time.time()}'\nbot.fetch('URL', 'POST', key)\n"
            "bot.remember('n', (bot.recall('n') or 0) + 1)\n"
            "print(bot.approve(f'{key} {time.time()}'), bot.recall('n'), key)",
        ),
        (
            "javascript",
            "const key = `${Math.random()} ${Date.now()}`; await bot.fetch('URL', 'POST', key);"
            "await bot.remember('n', (await bot.recall('n') ?? 0) + 1);"
            "console.log(await bot.approve(`${key} ${Date.now()}`) ? 'True' : '', await bot.recall('n'), key)",
        ),
    ],
)
async def test_it_resumes_a_day_later_without_repeating_a_write(bot, site, kind, source):
    site.pages["/"] = "ok"
    run = await ran(bot, source.replace("URL", site.url), kind, full_access=True, approval=MIDRUN)
    request = await bot.sees("Approve", DANA)
    await bot.restart(after=86_400)
    await bot.press(request, "Approve", DANA)

    run, (write,) = await ended(bot, run), site.requests
    assert run["result"] == f"True 1 {write.body.decode()}"


async def test_a_write_waits_and_a_rejection_lists_those_already_made(bot, site):
    site.pages["/"] = "ok"
    run = await ran(bot, f"for n in (1, 2):\n    bot.fetch('{site.url}', 'POST', {{'step': n}})\nprint('all')")
    await bot.press(await bot.sees('{"step": 1}', OLIVE), "Approve")
    await bot.press(await bot.sees('{"step": 2}', OLIVE), "Reject")

    run = await ended(bot, run)
    assert run["status"] == "rejected" and f"POST {site.url} (answered 200)" in run["reason"]
    assert [request.json for request in site.requests] == [{"step": 1}]


async def test_a_script_that_strays_when_it_resumes_does_nothing(bot, site):
    site.pages["/"] = "ok"
    unseeded = "(await import('node:crypto')).randomInt(2 ** 40)"
    run = await ran(bot, f"await bot.fetch('{site.url}', 'POST', String({unseeded}))", "javascript")
    await bot.press(await bot.sees("POST", OLIVE), "Approve")

    run = await ended(bot, run)
    assert run["status"] == "failed" and "did nothing more" in run["reason"] and site.requests == []


async def test_a_restart_during_a_read_goes_on_and_one_during_a_write_says_so(bot, site, monkeypatch):
    monkeypatch.setattr("playbooks.work._WRITE_GRACE_SECONDS", 0)
    site.pages = {"/read": HANGS, "/write": HANGS}
    await script(bot, f"bot.fetch('{site.url}/read')\nbot.fetch('{site.url}/write', 'POST')", full_access=True)
    run = await bot.api("POST", "/routines/job/run")
    await site.asked(1)
    site.pages["/read"] = "ok"
    await bot.restart()
    await site.asked(3)
    await bot.restart()

    assert "nobody knows whether it arrived" in (await ended(bot, run))["reason"]
    assert [request.path for request in site.requests] == ["/read", "/read", "/write"]


async def test_memory_is_the_routines_own_has_a_limit_and_is_untouched_by_a_test(bot):
    await bot.restart(watchbill_max_memory="1KB")
    count = "bot.remember('n', {'n': (bot.recall('n') or {'n': 0})['n'] + 1})\nprint('count', bot.recall('n')['n'])"
    assert (await ran(bot, count))["result"] == "count 1"
    await bot.type("/routine test job")
    assert "Remembered “n”" in (await bot.sees("count 2", "C000000ENG", OLIVE)).words
    assert (await bot.run("job"))["result"] == "count 2"

    fill = "for key in 'ab':\n    bot.remember(key, 'x' * 600)\nbot.remember('a', None)\nbot.remember('c', 'x' * 600)"
    run = await ran(bot, fill + "\nprint([key for key in 'abcn' if bot.recall(key)])", name="other")
    assert run["result"] == "['c']" and ["1 KB" in warning for warning in run["warnings"]] == [True]


async def test_a_script_that_never_stops_calling_is_capped(bot, monkeypatch):
    monkeypatch.setattr("playbooks.work.MOST_STEPS", 20)
    run = await ran(bot, "while True: bot.recall('n')")

    assert run["status"] == "capped" and "20 steps" in run["reason"]


async def test_what_a_script_prints_pings_nobody(bot, site):
    site.pages["/"] = lambda: web.Response(text=f"<!channel> <@{DANA}>")
    await ran(bot, f"print('News', bot.fetch('{site.url}')['text'])")

    assert "<!channel>" not in str((await bot.sees("News", OPS)).blocks)


async def test_the_agent_runs_code_that_has_no_tools(bot, model):
    await bot.service.desk.sandboxes.prepare("python")
    model.script = [
        calls("run_code", language="python", source="print(2 ** 70)")
        + calls("run_code", language="javascript", source="\nawait bot.recall('n')"),
        says("Done"),
    ]
    await bot.routine("sums", "Add up.", kind="markdown")

    assert (await bot.run("sums"))["status"] == "done"
    assert model.heard(str(2**70)) and model.heard("line 2")


async def test_tools_take_what_a_script_would_naturally_pass(bot):
    source = """
import datetime
bot.warn(404)
ticket = bot.create_ticket("Look")["id"]
for at in ("in 2 days", datetime.datetime.now() + datetime.timedelta(days=2)):
    bot.follow_up(ticket, at, "Again")
try:
    int("x")
except ValueError as error:
    bot.fail(error)
"""
    run = await ran(bot, source, project=OPS)

    assert "invalid literal" in run["reason"] and run["warnings"] == ["404"]
    assert len((await bot.api("GET", "/followups"))["items"]) == 2


async def test_one_routine_cannot_take_every_place_for_scripts(bot, site):
    await bot.restart(watchbill_max_scripts=2)
    site.pages["/"] = HANGS
    await script(bot, f"await bot.fetch('{site.url}')", "javascript", "slow", overlap="parallel")
    for _ in range(3):
        await bot.api("POST", "/routines/slow/run")
    await site.asked()

    assert (await ran(bot, "console.log(1)", "javascript"))["status"] == "done" and len(site.requests) == 1


async def test_a_body_that_is_broken_json_is_not_passed_on_in_silence(bot):
    routine = await bot.routine("cut", "console.log(typeof event.payload)", kind="javascript", webhook={})
    _, answer = await bot.hook(routine, None, data=b'{"host": "db-')
    run = await bot.run_when(answer["run"], lambda run: run["finished_at"])
    assert (run["status"], run["result"]) == ("warned", "string") and "not valid JSON" in run["warnings"][0]
