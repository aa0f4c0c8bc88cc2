import pytest

from bot.local.cast import ADA, DANA, ENG, EVE, OLIVE, OPS
from tests.service.missions import boxes, own_step, step, ticked, ticket
from tests.service.rig import eventually


async def through(bot, user, *labels):
    """From `/ticket settings`. A pair is a label and which of its kind."""
    message = await bot.type("/ticket settings", user)
    for each in labels:
        label, index = each if isinstance(each, tuple) else (each, 0)
        message = await bot.press(message, label, user, index)
    return message


async def save(bot, user, values):
    """Return the form's errors, or else the reply."""
    before = len(bot.private(user, ENG))
    await bot.workspace.fill(user, values)
    return await bot.workspace.submit(user) or (await eventually(lambda: bot.private(user, ENG)[before:]))[0]


async def steps(bot, project=None):
    path = f"/projects/{project}/library" if project else "/library"
    return {each["key"]: each for each in (await bot.api("GET", path))["steps"]}


async def test_anyone_reads_and_only_managers_change(bot):
    assert "Edit" not in (await through(bot, DANA, "Shared steps", "Open")).buttons
    assert "Phases" not in (await through(bot, DANA)).buttons
    stale = await through(bot, ADA, "Shared mission settings")
    await save(bot, ADA, {"managers": [DANA]})

    shown = await through(bot, DANA, "Shared steps", "Open")
    assert "Edit" in shown.buttons and "Phases" not in (await through(bot, DANA)).buttons
    await bot.press(stale, "Shared mission settings", ADA)
    await save(bot, ADA, {"managers": []})
    assert "Only admins" in (await bot.press(shown, "Retire", DANA)).words


async def test_an_edited_step_says_that_it_differs_and_can_be_reset(bot):
    await through(bot, ADA, "Shared steps", "Open", "Edit")
    assert "differs" not in (await save(bot, ADA, {})).words
    await through(bot, ADA, "Shared steps", "Open", "Edit")
    shown = await save(bot, ADA, {"rubric": "It has dates.", "rule": "frozen"})
    assert "differs from default" in shown.words and "a model judges it" in shown.words

    assert "retired" in (shown := await bot.press(shown, "Retire", ADA)).words
    assert "differs" not in (await bot.press(shown, "Reset", ADA)).words
    assert not (await steps(bot))["write-plan"]["retired"]


@pytest.mark.parametrize(
    ("button", "values", "expected"),
    [
        ("Add a worker's step", {"instructions": "Check", "paths": "web/**, *.css"}, {"paths": ["web/**", "*.css"]}),
        ("Add a person's step", {"approvers": [DANA, EVE], "quorum": "2"}, {"approvers": [DANA, EVE], "quorum": 2}),
        ("Add a bot's step", {"column": "QA"}, {"column": "QA", "preset": "none"}),
        ("Add guidance", {"instructions": "Be brief", "whole_run": ["yes"]}, {"whole_run": True}),
    ],
)
async def test_a_project_adds_each_kind_of_step_without_code(bot, button, values, expected):
    await through(bot, ADA, "Steps", button)
    assert "this project's own" in (await save(bot, ADA, {"label": "Légal check", **values})).words
    assert expected.items() <= (await steps(bot, ENG))["legal-check"].items()
    assert "legal-check" not in await steps(bot, OPS)
    assert "already" in await bot.refused("PUT", "/library/steps/legal-check", {"label": "x", "instructions": "x"})


@pytest.mark.parametrize(
    ("key", "given", "cause"),
    [
        ("x", {"label": "X"}, "needs `instructions`"),
        ("x", {"label": "X", "instructions": "x", "script": "if (", "language": "javascript"}, "mistake"),
        ("x", {"label": "X", "instructions": "x", "phase": "nope"}, "no phase"),
        ("x", {"label": "X", "kind": "bot", "preset": "quick"}, "No preset"),
        ("x", {"label": "X", "kind": "person", "rubric": "x"}, "has no `rubric`"),
        ("x", {"label": "X", "kind": "person", "approvers": [DANA], "quorum": 2}, "`quorum`"),
        ("x", {"label": "X", "kind": "person", "approvers": ["a@example.com"]}, "needs mail"),
        ("implement", {"paths": ["a"]}, "own work"),
        ("implement", {"kind": "guidance"}, "keeps its kind"),
        ("review", {"level": "verified"}, "no field `level`"),
    ],
)
async def test_a_step_that_could_not_work_is_refused(bot, key, given, cause):
    assert cause in await bot.refused("PUT", f"/library/steps/{key}", given)


async def test_a_project_switches_off_and_tightens_only_what_it_may(bot):
    await step(bot, "approve-plan", rule="frozen")
    assert "switched off" in (await through(bot, ADA, "Steps", "Open", "Switch off")).words
    assert not (await through(bot, ADA, "Steps", ("Open", 1))).buttons
    assert "frozen" in await bot.refused("PUT", f"/projects/{ENG}/library/steps/approve-plan", {"instructions": "x"})
    assert "required" in await bot.refused("PUT", f"/projects/{ENG}/library/steps/approve-plan", {"off": True})

    await through(bot, ADA, "Steps", "Open", "Tighten")
    shown = await save(bot, ADA, {"required": ["yes"], "rubric": "It has dates."})
    assert "required" in shown.words and "tightened here" in shown.words and "Switch off" not in shown.buttons
    assert (await steps(bot, OPS))["write-plan"]["rule"] == "offered"


async def test_phases_are_renamed_added_reordered_and_retired(bot):
    await through(bot, ADA, "Phases")
    changes = {"name_design": "", "name_verify": "Check", "name_": "Legal", "place_": "1", "place_verify": "3"}
    assert "Legal → Plan → Check → Build → Ship" in (await save(bot, ADA, changes)).words
    assert list(await steps(bot))[5:9] == ["investigate", "clarity", "design", "review"]
    assert "Plan, in the mode Build" in (await through(bot, ADA, "Shared steps", ("Open", 5))).words


async def test_the_picker_begins_from_the_projects_default_then_the_organisations_then_auto(bot):
    async def opens_with():
        await bot.type("/ticket start T-1")
        found = ticked(bot)
        await bot.workspace.close_modal(OLIVE)
        return found

    await ticket(bot, labels=["Bug"])
    assert await opens_with() == ["investigate", "implement", "review"]
    await bot.api("PUT", "/library/templates/Shared", {"steps": ["design"]})
    await bot.api("PUT", "/library", {"defaults": {"build": "Shared"}})
    assert await opens_with() == ["design"]

    await through(bot, ADA, "Templates", "New build template")
    shown = await save(bot, ADA, {"name": "Hot fix", "steps_verify_0": ["sign-off"], "steps_ship_0": ["move-to-done"]})
    await bot.workspace.choose(ADA, shown, f"tune_step:{ENG}:hot-fix", "sign-off")
    assert DANA in (await save(bot, ADA, {"approvers": [DANA]})).words
    await through(bot, ADA, "Mission settings")
    await save(bot, ADA, {"build": "hot-fix"})
    assert await opens_with() == ["sign-off", "move-to-done"]
    assert "Hot fix" in (await through(bot, EVE, "Templates")).words

    await bot.type("/ticket start T-1")
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "mode", "both")
    assert ticked(bot) == ["write-plan", "approve-plan", "sign-off", "move-to-done"]
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "source_both", "preset:quick")
    assert ticked(bot) == ["write-plan", "implement"]
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "mode", "build")
    assert ticked(bot) == ["implement"]
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "source_build", "*")
    assert await bot.workspace.submit(OLIVE) == {}
    assert DANA in (await bot.sees("is held at", ENG)).words

    await through(bot, ADA, "Templates", "Open", "Delete")
    await ticket(bot)
    await bot.type("/ticket start T-2")
    assert ticked(bot) == ["design"]


async def test_a_full_library_fits_every_screen_and_required_steps_have_no_box(bot):
    await step(bot, "review", rule="required")
    await step(bot, "design", ENG, off=True)
    for number in range(len(await steps(bot)), 300):
        await own_step(bot, f"s{number}", label="é" * 60, instructions="x" * 3000, paths=["web/**/" + "y" * 60])
    assert "limit" in await bot.refused("PUT", "/library/steps/more", {"label": "x", "instructions": "x"})
    await ticket(bot)
    await bot.type("/ticket start T-1")
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "mode", "both")
    offered = [key for keys in boxes(bot).values() for key in keys]
    assert len(offered) == 297 and not {"review", "design"} & set(offered)

    await bot.workspace.fill(OLIVE, boxes(bot))
    assert await bot.workspace.submit(OLIVE) == {}
    card = await bot.sees("held at Approve the plan", ENG)
    assert "More" in (await bot.press(card, "Read the receipts")).buttons
    await bot.press(card, "Skip a step")
    assert bot.workspace.modal(OLIVE) and "More" in (await through(bot, ADA, "Steps", "More")).buttons


async def test_the_api_changes_all_or_nothing_and_takes_back_what_it_gave(bot):
    before = await bot.api("GET", "/library")
    assert "no template" in str(
        await bot.request("PUT", "/api/v1/library", {"phases": ["A"], "defaults": {"build": "x"}})
    )
    await step(bot, "review", ENG, rubric="More")
    for project in (None, ENG):
        for key, shown in (await steps(bot, project)).items():
            assert (
                await bot.api("PUT", f"{f'/projects/{project}' if project else ''}/library/steps/{key}", shown) == shown
            )
    assert await bot.api("GET", "/library") == before
    requiring = {"steps": ["review"], "settings": {"review": {"required": True}}}
    assert "cannot require" in await bot.refused("PUT", "/library/templates/x", requiring)
