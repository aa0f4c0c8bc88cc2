"""What a newcomer types by mistake is either understood, or answered with the way to say it."""

import json
import shlex

import pytest

from bot.actions import connection_rules
from bot.actions.desk import Refusal
from bot.local.cast import BOT, DANA, ENG, EVE, LEADS, OLIVE
from bot.slack.one_line import read_routine, read_watcher
from store.connections import Settings
from store.durations import DAY
from tests.service.rig import eventually
from tests.service.test_backtests import backtest, fed

DIRECT = "D" + OLIVE[1:]
PAGE = "https://example.com"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("on demand: Say what broke and why, in three lines.", "in lower case"),
        ("on webhook: {{ payload.x }} is down", "Put `say` in front"),
        ("on demand: ```python\nprint(1)\n``` thanks", "nothing after it"),
        ("on demand: ```python\nprint(1)", "closed"),
        ("on demand: ```bash\nls\n```", "not in `bash`"),
        ("on webhook to <#C1> in threads: say hi", "Share a thread by"),
        ("on webhook if payload.a to <#C1> using stats: Sum up", "under Connections"),
        ("every hour <#C1>: say hi", "`to` is missing"),
        ("on webhook <#C1>: say hi", "`to` is missing"),
        ("on message in <#C1> <@U1>: say hi", "`to` is missing"),
        ('on message in <#C1> matching "refund: say hi', "quotation mark"),
    ],
)
def test_a_doubtful_routine_is_refused(line, cause):
    assert cause in str(read_routine(f"x {line}", OLIVE, ENG).mistake)


@pytest.mark.parametrize(
    ("body", "kind"),
    [("```python3\nprint(1)\n```", "python"), ("say what a day", "template"), ("Say What is new?", "template")],
)
def test_a_clear_playbook_gets_its_kind(body, kind):
    line = read_routine(f"x on demand: {body}", OLIVE, ENG)
    assert (line.mistake, line.fields["kind"]) == (None, kind)


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ('contains "Sold', "quotation mark"),
        ("lacks Sold”", "quotation mark"),
        ("lacks matching", "needs its text"),
        ("lacks matching every 5m", "needs its text"),
        ("contains once", "needs its text"),
        ("contains to <#C1>", "needs its text"),
    ],
)
def test_a_check_with_half_a_text_is_refused(check, cause):
    assert cause in str(read_watcher(f"{PAGE} {check}", OLIVE, ENG).mistake)


@pytest.mark.parametrize(
    ("check", "text"), [("sale, every 5m", "sale"), ("sale.", "sale"), ('"sale,"', "sale,"), ('"once"', "once")]
)
def test_punctuation_counts_only_in_quotes(check, text):
    line = read_watcher(f"{PAGE} contains {check}", OLIVE, ENG)
    assert (line.mistake, line.fields["contains"]) == (None, text)


async def test_the_reply_says_which_kind_a_playbook_became(bot):
    assert "just as they are" in (await bot.type("/routine new a on demand: Say the cause of it")).words
    assert "pays for a model" in (await bot.type("/routine new b on webhook: Alert: {{ payload.x }}")).words
    given = {"name": "c", "owner": OLIVE, "webhook": {}, "playbook": "say {{ payload.ref }} deployed"}
    assert "`kind: template`" in await bot.refused("POST", "/routines", given)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"/watch {PAGE} every hour #eng", "`to` is missing. A destination is written `to` #eng"),
        ("/routine new x on demand approved by #eng: say hi", "“#eng” is not one"),
        ("/routine show @dana", "“@dana”"),
        ("/routine new x on alertmanager to thread: say hi", "Share a thread by"),
    ],
)
async def test_a_refusal_names_people_and_channels(bot, line, cause):
    reply = await bot.type(line)
    assert cause in reply.words and not any(each in reply.words for each in (ENG, DANA))


async def test_a_mistake_in_a_message_is_answered_in_its_own_form(bot):
    await bot.restart(watchbill_model=None, watchbill_model_url=None)
    parent = await bot.workspace.post(EVE, ENG, {"text": "Lag"})
    await bot.workspace.post(OLIVE, ENG, {"text": f"<@{BOT}> followup in 2 days"}, parent.ts)
    words = (await bot.sees("You typed", ENG, OLIVE)).words
    assert "@watchbill followup in 2 days" in words and "`@watchbill followup tomorrow" in words

    await bot.workspace.post(OLIVE, DIRECT, {"text": f"watch {PAGE} every hour <#{LEADS}|> <@{DANA}>"})
    words = (await bot.sees("You typed", OLIVE)).words
    assert "#private-channel @dana" in words and "This works: `watch " in words and "/watch" not in words

    await bot.workspace.type(OLIVE, DIRECT, "remind @dana tomorrow at 10 to check the lag")
    assert "remind @dana tomorrow" in (await bot.sees("reminds only you", OLIVE)).words
    assert (await bot.api("GET", "/followups"))["items"] == []


async def test_only_a_mention_that_its_person_typed_pings_in_a_followup(bot):
    parent = await bot.workspace.post(EVE, ENG, {"text": f"<@{DANA}> sees lag"})
    await bot.workspace.post(
        OLIVE, ENG, {"text": f"<@{BOT}> followup in 1 minute: <@{DANA}> check lag <!here>"}, parent.ts
    )
    assert "@dana check lag" in (await bot.sees("F-1", ENG, OLIVE)).words
    assert "@dana check lag" in (await bot.type("/followup list")).words
    await bot.workspace.use_shortcut(OLIVE, parent, "Follow up")
    await bot.workspace.fill(OLIVE, {"preset": "in 1 hour"})
    await bot.workspace.submit(OLIVE)
    await bot.wait(DAY)

    typed, quoted = [await bot.sees(text, ENG) for text in ("F-1", "F-2")]
    assert (typed.pings, quoted.pings) == ({OLIVE, DANA}, {OLIVE}) and "@dana sees lag" in quoted.words


@pytest.mark.parametrize(
    ("header", "pasted", "kept"),
    [
        ("Authorization: Bearer {}", "Bearer tok_1", "tok_1"),
        ("Authorization: Bearer {}", "authorization: bearer  tok_1", "tok_1"),
        ("Authorization: Bearer {}", "Bearertok", "Bearertok"),
        ("Authorization: {}", "Bearer tok_1", "Bearer tok_1"),
        ("X-Key: {}", "X-Key: tok_1", "tok_1"),
    ],
)
def test_a_headers_words_are_not_sent_twice(header, pasted, kept):
    assert connection_rules.checked_secret(Settings(kind="secret", header=header), pasted) == kept


@pytest.mark.parametrize(("pasted", "cause"), [("Basic dG9r", "Authorization: Basic {}"), ("Bearer", "only the")])
def test_a_secret_that_could_not_work_is_refused(pasted, cause):
    with pytest.raises(Refusal) as refused:
        connection_rules.checked_secret(Settings(kind="secret"), pasted)
    assert cause in str(refused.value)


async def test_a_key_in_the_wrong_place_is_pointed_to_the_right_one(bot):
    stripe = {"sender": "stripe", "secret": "sk_test_12345678"}
    given = {"name": "s", "owner": OLIVE, "kind": "template", "playbook": "hi", "webhook": stripe}
    assert "`whsec_`" in await bot.refused("POST", "/routines", given)
    assert (await bot.routine("s", webhook={**stripe, "secret": "any other string"}))["state"] == "active"

    card = await bot.type("/routine new a on demand: Fetch it with Authorization: Bearer sk_live_12345678")
    assert "Keep it in a connection" in card.words
    assert "a secret" not in (await bot.type("/routine new b on demand: Explain Bearer authentication")).words
    assert "goes in a connection" in (await bot.type("/routine secret a")).text


async def test_a_run_by_hand_says_that_it_has_no_event(bot, site):
    await bot.routine("hook", webhook={})
    reply = await bot.type("/routine run hook")
    assert "no event" in reply.words and "Replay" in reply.words and {"Test", "Inbox"} <= set(reply.buttons)

    await bot.routine("page", condition={"url": site.url, "contains": "x"}, state="paused")
    assert "Check now" in (await bot.type("/routine run page")).buttons
    before = len(site.requests)
    assert "WHEN" in (await bot.type("/routine check page")).words and len(site.requests) > before


@pytest.mark.parametrize(
    ("expression", "outcome"),
    [('payload.run.state == "failed" and payload.n >= 3', "ran"), ("payload.n > 3", "filtered")],
)
async def test_the_cards_sample_passes_the_filter_or_says_that_it_does_not(bot, expression, outcome):
    routine = await bot.routine("hook", "{{ payload.run.name }}", webhook={"filter": expression})
    words = (await bot.type("/routine show hook")).words
    sample = json.loads(shlex.split(words.split("```")[1])[-1])

    assert (await bot.hook(routine, sample))[1]["outcome"] == outcome
    assert ("filter stops this sample" in words) == (outcome == "filtered")


@pytest.mark.parametrize(
    ("script", "does"),
    [("import json\n# Counts orders\nprint(1)", "Counts orders"), ("import json\nprint(1)", "Runs a Python script")],
)
async def test_a_scripts_card_says_what_it_does(bot, script, does):
    await bot.routine("count", script, kind="python")
    assert f"*DO*  {does}" in (await bot.type("/routine show count")).words


async def test_a_thread_key_is_in_sight_and_its_change_shows_in_a_backtest(bot):
    routine = await fed(bot, "db", "web", thread_key="payload.host")
    assert [each["changed"] for each in (await backtest(bot, routine))["items"]] == [False, False]

    await bot.type("/routine edit alerts")
    await bot.workspace.fill(OLIVE, {"thread_key": "'all'"})
    await bot.workspace.press(OLIVE, bot.workspace.modal(OLIVE), "Backtest")
    await eventually(lambda: "2 of 2 change" in bot.workspace.modal(OLIVE).words)
    words = bot.workspace.modal(OLIVE).words
    assert [words.count(f"in thread {number}") for number in (1, 2, 3)] == [1, 1, 2]
