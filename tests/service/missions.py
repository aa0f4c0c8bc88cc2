"""What the tests of missions share."""

from bot.local.cast import ENG, OLIVE
from tests.scripted import calls
from tests.service.rig import eventually

KEY, PASSWORD = "sk-personal-0123456789", "correct horse"


def judges(model, *verdicts):
    """The model gives these verdicts in turn, and then the last again."""
    remaining = list(verdicts)

    def decide(body):
        if [tool["function"]["name"] for tool in body.get("tools", ())] == ["answer"]:
            holds = remaining.pop(0) if remaining[1:] else remaining[0]
            return calls("answer", holds=holds, reason="It is all there." if holds else "The totals are missing.")
        return None

    model.decide = decide


async def ticket(bot, title="Fix the wording", **fields):
    return (await bot.api("POST", "/tickets", {"title": title, "project": ENG, "owner": OLIVE, **fields}))["id"]


async def started(bot, *steps, **fields):
    """With nobody watching."""
    made = await ticket(bot)
    return await bot.api("POST", f"/tickets/{made}/start", {"steps": steps, **fields})


async def pick(bot, *steps, mode=None, user=OLIVE, ticket="T-1", **values):
    """Through the picker, with exactly those steps ticked."""
    await bot.type(f"/ticket start {ticket}", user)
    if mode:
        await bot.workspace.choose(user, bot.workspace.modal(user), "mode", mode)
    ticks = {block: [key for key in offered if key in steps] for block, offered in boxes(bot, user).items()}
    await bot.workspace.fill(user, ticks | values)
    assert await bot.workspace.submit(user) == {}


def boxes(bot, user=OLIVE, which="options"):
    return {
        block["block_id"]: [each["value"] for each in block["element"].get(which, ())]
        for block in bot.workspace.modal(user).blocks
        if block["block_id"].startswith("steps_")
    }


def ticked(bot, user=OLIVE):
    return [key for keys in boxes(bot, user, "initial_options").values() for key in keys]


async def when(bot, holds, name="T-1"):
    async def probe():
        found = await bot.api("GET", f"/tickets/{name}")
        return holds(found) and found

    return await eventually(probe, 40)


async def in_column(bot, column, name="T-1"):
    return await when(bot, lambda found: found["column"] == column, name)


async def ended(bot, name="T-1"):
    run = (await bot.api("GET", f"/tickets/{name}"))["last_run"]
    return await bot.run_when(run, lambda run: run["finished_at"])


async def asked(bot, label, channel=ENG):
    """The latest message that has that button."""
    found = await eventually(lambda: [each for each in bot.workspace.messages_in(channel) if label in each.buttons], 40)
    return found[-1]


def receipts(found):
    return [(each["step_key"], each["level"]) for each in found["receipts"]]


async def step(bot, key, project=None, **fields):
    path = f"{f'/projects/{project}' if project else ''}/library/steps/{key}"
    return await bot.api("PUT", path, fields)


async def own_step(bot, key, project=None, **fields):
    return await step(
        bot, key, project, **{"label": key.capitalize(), "phase": "verify", "instructions": "Do it.", **fields}
    )


async def add_personal(bot, model, password=PASSWORD):
    await bot.press(await bot.type("/routine connect"), "Add a model account")
    await bot.workspace.fill(
        OLIVE, {"name": "mine", "model": "own", "url": model.url, "secret": KEY, "password": password}
    )
    return await bot.workspace.submit(OLIVE)


async def unlock(bot, password=PASSWORD):
    await bot.press(request := await asked(bot, "Unlock", OLIVE), "Unlock")
    await bot.workspace.fill(OLIVE, {"password": password})
    if errors := await bot.workspace.submit(OLIVE):
        await bot.workspace.close_modal(OLIVE)
    else:
        await eventually(lambda: "Unlocked by" in bot.now_shown(request).words)
    return errors
