import asyncio

from bot.local.cast import APPROVALS, DANA, ENG, EVE, FINANCE, GUS, LEADS, OLIVE
from store.durations import DAY


async def home(bot, user=OLIVE):
    await bot.workspace.open_home(user)
    return bot.workspace.home(user)


async def press(bot, label, user=OLIVE, index=0):
    await bot.workspace.press(user, bot.workspace.home(user), label, index)
    return bot.workspace.home(user)


async def test_the_fleet_wall_counts_and_pages(bot):
    await asyncio.gather(
        *(bot.routine(f"r{number}", schedule="every 2 weeks on monday", project=ENG) for number in range(45))
    )
    await bot.routine("last", "{{ 1 // 0 }}", state="paused")
    await bot.run("last")
    words = (await home(bot)).words

    assert "*45* active   ·   *1* paused   ·   *1* run this week" in words
    assert all(
        part in words for part in ("WHEN", "DO", "never run", "next run", "observe", "large_red_square", "It is new")
    )
    pages = [await press(bot, "Fleet Wall")]
    shown = [pages[0].buttons.count("Show")]
    while "More" in bot.workspace.home(OLIVE).buttons:
        shown.append((await press(bot, "More")).buttons.count("Show"))
    assert shown == [20, 20, 6]


async def test_last_weeks_runs_are_not_counted(bot):
    await bot.routine("once")
    await bot.run("once")
    await bot.wait(8 * DAY)

    assert "*0* runs this week" in (await home(bot)).words


async def test_buttons_act_and_details_open_with_a_way_back(bot):
    await bot.routine("report", "the report")
    await home(bot)

    assert "Started run 1" in (await press(bot, "Run now")).words
    await bot.delivered(1)
    assert "Resume" in (await press(bot, "Pause")).buttons
    await press(bot, "Ledger")
    assert "the report" in (await press(bot, "Details")).words
    assert "Details" in (await press(bot, "Back")).buttons

    await press(bot, "Overview")
    await press(bot, "Edit")
    assert bot.workspace.modal(OLIVE).title == "Edit routine"


async def test_requests_wait_for_their_approvers_alone_and_are_decided_there(bot):
    await bot.routine("pay", "Pay *10*", approval={"approvers": [FINANCE], "quorum": 2, "channel": APPROVALS})
    await bot.routine("long", "{{ 'word ' * 1000 }}", approval={"approvers": DANA})
    for handle in ("pay", "long"):
        await bot.run(handle)

    assert "Nothing waits" in (await home(bot)).words
    danas = await home(bot, DANA)
    assert "Pay *10*" in danas.words and "too long" in danas.words and danas.buttons.count("Approve") == 1
    assert "Approve" not in (await press(bot, "Approve", DANA)).buttons
    await home(bot, EVE)
    await press(bot, "Approve", EVE)
    assert await bot.sees("Pay")


async def test_each_person_sees_only_what_is_theirs_to_see(bot, site):
    site.pages["/"] = "fine"
    for line in (
        "/routine new layoffs on demand: say hi",
        "/routine run layoffs",
        f"/watch {site.url}",
        "/ticket new Reorg",
        "/ticket assign T-1 me",
        "/followup in 2 days: resign",
    ):
        await bot.type(line, channel=LEADS)
    private = ("layoffs", "W-1", "Reorg", "resign")

    assert all(word in words for words in [(await home(bot)).words] for word in private)
    for user in (EVE, GUS):
        words = (await home(bot, user)).words
        assert not any(word in words for word in private) and "*0* active   ·   *0* paused   ·   *0* runs" in words
    assert "New routine" not in bot.workspace.home(GUS).buttons
