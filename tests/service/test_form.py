import asyncio

import pytest

from bot.local.cast import ADA, APPROVALS, DANA, ENG, EVE, FINANCE, LEADS, OLIVE, OPS
from tests.service.rig import eventually


@pytest.fixture
async def form(bot):
    class Form:
        async def fill(self, **values):
            await bot.workspace.fill(OLIVE, values)

        async def more(self):
            await bot.workspace.press(OLIVE, self.view, "More options")

        async def save(self):
            return await bot.workspace.submit(OLIVE)

        @property
        def view(self):
            return bot.workspace.modal(OLIVE)

    return Form()


@pytest.mark.parametrize(
    ("picked", "words"),
    [
        ({"at": "07:15"}, "day at 07:15"),
        ({"repeat": "weekly", "days": ["0", "3"]}, "Monday and Thursday"),
        ({"repeat": "monthly", "month_day": "-1"}, "last day"),
        ({"repeat": "interval", "minutes": "120", "from": "09:00", "until": "17:00", "days": list("01234")}, "2 hours"),
        ({"repeat": "words", "schedule": "second tuesday of each month", "timezone": "asia/tokyo"}, "Asia/Tokyo"),
    ],
)
async def test_the_form_reads_back_what_it_then_saves(bot, form, picked, words):
    await bot.type("/routine new")
    await form.fill(name="Report", kind="template", playbook="hello", **picked)
    shown = form.view.words

    assert await form.save() == {} and form.view is None
    routine = await bot.api("GET", "/routines/report")
    assert words in routine["when"] and routine["when"] in shown and "Next:" in shown
    assert (routine["state"], routine["deliver"]) == ("paused", [ENG])
    assert "Resume" in (await bot.sees("Report", ENG, OLIVE)).buttons


@pytest.mark.parametrize(
    ("typed", "at_fault", "cause"),
    [
        ({"repeat": "words", "schedule": "every 2 minutes"}, "schedule", "15 minutes"),
        ({"timezone": "Europe/Helsinky"}, "timezone", "Europe/Helsinki"),
        ({"repeat": "interval", "from": "09:00"}, "until", "both ends"),
        ({"playbook": "one\n{% if %}"}, "playbook", "line 2"),
        ({"name": "taken"}, "name", "already"),
    ],
)
async def test_a_refused_form_keeps_what_was_typed(bot, form, typed, at_fault, cause):
    await bot.routine("taken")
    await bot.type("/routine new")
    values = {"name": "Report", "kind": "template", "playbook": "hello", **typed}
    await form.fill(**values)

    assert cause in (await form.save())[at_fault]
    assert values.items() <= form.view.values.items()
    assert await bot.handles() == ["taken"]


async def test_a_mistyped_line_can_be_mended_in_the_form(bot, form):
    reply = await bot.type("/routine new standup evry day to #ops approved by @dana: say Good morning")
    await bot.press(reply, "Mend it in the form")
    await form.fill(schedule="every day at 8am")

    assert await form.save() == {}
    routine = await bot.api("GET", "/routines/standup")
    assert (routine["playbook"], routine["deliver"], routine["approval"]["approvers"]) == (
        "Good morning",
        [OPS],
        [DANA],
    )


async def test_mending_a_line_never_drops_a_gate_or_a_destination_unnoticed(bot, form):
    reply = await bot.type("/routine new refund on demand to #opps approved by @dnaa: say Refund")
    await bot.press(reply, "Mend it in the form")

    assert set(await form.save()) == {"deliver", "approvers"}
    assert "@dnaa" in form.view.words


async def test_every_further_option_is_saved(bot, form):
    await bot.type("/routine new")
    await form.fill(name="All", playbook="Think.", approvers=[ADA])
    await form.more()
    await form.fill(approver_groups=[FINANCE], quorum="2", approval_channel=APPROVALS, expires="2h", hold_result="no")
    await form.fill(description="Does all", editors=[EVE], notify=[OPS], overlap="queue", timeout="9h", missed="skip")
    await form.fill(hosts="example.com, example.org", tokens="5000")
    assert "8h" in (await form.save())["timeout"]
    await form.fill(timeout="1h")

    assert await form.save() == {}
    routine = await bot.api("GET", "/routines/all")
    expected = {
        "approval": {
            "approvers": [ADA, FINANCE],
            "quorum": 2,
            "channel": APPROVALS,
            "expires": "2h",
            "hold_result": False,
        },
        **{"description": "Does all", "editors": [EVE], "notify": [OPS], "overlap": "queue", "timeout": "1h"},
        **{
            "missed": "skip",
            "hosts": ["example.com", "example.org"],
            "caps": {"tokens": 5000, "tickets": 20},
            "kind": "markdown",
        },
    }
    assert {key: routine[key] for key in expected} == expected


@pytest.mark.parametrize("more", [False, True])
@pytest.mark.parametrize(
    "fields",
    [
        {"schedule": "0 9 * * 1-5", "missed": "skip", "notify": [FINANCE, DANA], "approval": {}},
        {"schedule": "every 45 minutes", "timezone": "Asia/Tokyo", "kind": "markdown", "hosts": []},
        {"webhook": {}, "approval": {"approvers": FINANCE, "channel": APPROVALS, "quorum": 2}, "editors": EVE},
        {
            "webhook": {"sender": "jira", "filter": "payload.a", "debounce": "5s", "debounce_key": "payload.b"},
            "expect": "2h",
        },
        {
            "channel": {"in": ENG, "matches": " a ", "bots": ["B000000001"]},
            "deliver": ["thread", OPS],
            "thread_key": "user",
        },
        {"condition": {"url": "https://example.com", "lacks_matching": "a+", "once": True}, "state": "paused"},
        {"deliver": [f"https://example.com/{number}?a,{'x' * 1500}" for number in range(3)]},
        {"playbook": "".join(f"  line {number} é\n\n" for number in range(4000)), "overlap": "parallel"},
    ],
)
async def test_saving_an_untouched_form_changes_nothing(bot, form, fields, more):
    await bot.routine("kept", **fields)
    before = await bot.api("GET", "/routines/kept")
    await bot.type("/routine edit kept")
    if more and "More options" in form.view.buttons:
        await form.more()

    assert await form.save() == {}
    assert await bot.api("GET", "/routines/kept") == before


async def test_a_long_playbook_is_edited_in_the_middle(bot, form):
    playbook = "\n".join(f"Line {number}" for number in range(1000))
    await bot.routine("long", playbook)
    await bot.type("/routine edit long")
    await form.fill(name="Renamed", playbook_2=form.view.values["playbook_2"].replace("Line 400", "Changed").strip())

    assert await form.save() == {}
    routine = await bot.api("GET", "/routines/long")
    assert (routine["name"], routine["playbook"]) == ("Renamed", playbook.replace("Line 400", "Changed"))


async def test_a_wider_audience_or_a_colleagues_edit_needs_a_tick(bot, form):
    routine = await bot.routine("plans", project=LEADS, deliver=LEADS)
    await bot.type("/routine edit plans")
    await form.fill(deliver=[OPS])
    await form.save()
    assert "wider audience: #ops" in form.view.words

    await form.fill(**{next(iter(form.view.values)): ["yes"]})
    await bot.api("PUT", "/routines/plans", {**routine, "playbook": "theirs"})
    await form.save()
    assert "version 2" in form.view.words and (await bot.api("GET", "/routines/plans"))["deliver"] == [LEADS]

    await form.fill(**{next(iter(form.view.values)): ["yes"]})
    await form.save()
    assert form.view is None and (await bot.api("GET", "/routines/plans"))["deliver"] == [OPS]


@pytest.mark.parametrize("options", ["to @finance", "approved by #ops"])
async def test_a_place_of_the_wrong_sort_still_opens_the_form(bot, form, options):
    await bot.press(await bot.type(f"/routine new x on demand {options}: say hi"), "Mend it in the form")

    assert "Pick what you meant" in form.view.words


async def test_approval_options_with_no_approver_are_not_dropped_unnoticed(bot, form):
    await bot.type("/routine new")
    await form.more()
    await form.fill(name="Gated", playbook="Think.", quorum="2")

    assert "Choose who approves" in (await form.save())["approvers"]


async def test_a_form_that_slack_is_too_slow_for_saves_nothing(bot, form, slack, monkeypatch):
    release = asyncio.Event()

    async def stall(request, handler):
        await release.wait()
        return await handler(request)

    await bot.type("/routine new")
    await form.fill(name="Slow", playbook="Think.")
    slack.faults["conversations.info"] = [stall]
    with monkeypatch.context() as patch:
        patch.setattr("bot.slack.router._CHECK_SECONDS", 0.05)
        assert "slow" in (await form.save())["name"] and await bot.handles() == []
    release.set()
    assert await form.save() == {}


async def test_the_read_back_catches_up_after_a_failed_redraw(bot, form, slack):
    await bot.type("/routine new")
    slack.faults["views.update"] = ["service_unavailable"]
    await form.fill(repeat="monthly")

    assert await eventually(lambda: "1st of every month" in form.view.words)


@pytest.mark.parametrize(
    ("typed", "saved"),
    [
        (
            {"trigger": "webhook", "sender": "gitlab", "filter": "payload.a"},
            {"sender": "gitlab", "filter": "payload.a"},
        ),
        (
            {"trigger": "channel", "source": OPS, "pattern": "a|b", "bots": "yes"},
            {"in": OPS, "matches": "a|b", "bots": True},
        ),
        (
            {"trigger": "condition", "url": "example.com", "check": "contains", "phrase": "down"},
            {"url": "https://example.com", "contains": "down", "every": "15m", "once": False},
        ),
    ],
)
async def test_each_trigger_can_be_set_in_the_form(bot, form, typed, saved):
    await bot.type("/routine new")
    await form.fill(name="x", playbook="Think.", **typed)

    assert await form.save() == {}
    assert (await bot.api("GET", "/routines/x"))[typed["trigger"]] == saved
