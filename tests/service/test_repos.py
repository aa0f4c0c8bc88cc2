import shutil

import pytest

from bot.files.starters import starters
from bot.local.cast import ADA, DANA, ENG, OLIVE, OPS
from playbooks.repos import Repos
from tests.scripted import calls, says
from tests.service.missions import asked, in_column, own_step, pick, receipts, ticked, ticket, when
from tests.service.pipelines import FIX, REPO, SLUG
from tests.service.rig import eventually

OPEN = calls("open_pr", title="Count twins", body="Why")


async def test_under_observe_it_reads_and_has_no_way_to_edit(world):
    world.model.script = [calls("list_files") + calls("read_file", path="shop.py"), FIX + OPEN, says("Read")]
    run = await world.run(await world.routine(autonomy="observe"))
    assert world.model.heard("requirements.lock") and world.model.heard("sum(set(prices))")
    assert run["status"] == "warned" and "`edit_file`, which it does not have" in run["warnings"][0]
    assert run["ticket"] == "T-1" and not world.github.pulls


async def test_no_autonomy_gives_the_agent_a_merge_tool_or_the_workflows(world):
    workflow = calls("write_file", path="x/../.github/workflows/ci.yml", text="on: push")
    world.model.script = [FIX + workflow + OPEN + calls("merge"), says("Proposed")]
    run = await world.run(await world.routine(autonomy="merge"))
    (pull,) = world.github.pulls
    assert (pull.title, pull.draft, pull.state) == ("Count twins", True, "open")
    assert "workflows" in run["warnings"][0] and "`merge`, which it does not have" in run["warnings"][1]


async def test_a_script_has_the_same_tools_and_the_cap_holds(world):
    script = "await bot.edit_file('shop.py', 'set(prices)', 'prices'); await bot.open_pr('T', 'B')"
    run = await world.run(await world.routine(kind="javascript", playbook=script, caps={"prs": 0}))
    assert run["status"] == "capped" and "`caps.prs`" in run["reason"] and not world.github.pulls


async def test_edits_that_are_not_proposed_are_not_lost_in_silence(world):
    world.model.script = [FIX, says("Fixed")]
    assert "did not propose" in (await world.run(await world.routine()))["warnings"][0]


async def test_a_waiting_runs_checkout_is_rebuilt_from_the_database(world, tmp_path):
    bot = world.bot
    world.model.script = [
        FIX + calls("commit", message="First") + calls("write_file", path="a", text="b"),
        calls("approve", action="Go?"),
        OPEN,
        says("Proposed"),
    ]
    await world.run(await world.routine())
    await bot.stop()
    shutil.rmtree(tmp_path / "data" / "repos")
    await bot.start()
    await bot.press(await asked(bot, "Approve", OLIVE), "Approve")
    await bot.sees("Proposed", ENG)
    branch = world.github.pulls[0].branch
    assert "set(" not in world.git.show(SLUG, branch, "shop.py") and world.git.show(SLUG, branch, "a") == "b"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "acme/gone"),
        ("revoked", "token"),
        ("setup", "set-up command"),
        ("untested", "no test command"),
        ("no sandbox", "No bwrap"),
    ],
)
async def test_what_is_broken_is_named_and_is_never_verified(world, fault, cause, monkeypatch):
    async def no_sandbox(_):
        return "No bwrap here."

    name = (
        await world.repo(
            **{"missing": {"slug": "acme/gone"}, "setup": {"setup": "exit 3"}, "untested": {"test": ""}}.get(fault, {})
        )
    )["name"]
    if fault == "revoked":
        world.github.revoke()
    elif fault == "no sandbox":
        monkeypatch.setattr(Repos, "sandbox_fault", no_sandbox)
        assert "no step that needs them is `verified`" in (await world.repo())["warnings"][0]
    world.follows(work=[FIX])
    await ticket(world.bot, repos=[name])
    run = await world.settled((await world.bot.api("POST", "/tickets/T-1/start", {"preset": "quick"}))["last_run"])
    assert run["status"] == "failed" and cause in run["reason"]
    assert "verified" not in dict(receipts(await world.bot.api("GET", "/tickets/T-1"))).values()

    if fault == "setup":
        await world.repo()
        world.follows()
        await world.bot.api("POST", "/tickets/T-1/start", {"preset": "quick"})
        await in_column(world.bot, "Review")
        assert "set(" not in world.git.show(SLUG, world.github.pulls[0].branch, "shop.py")


async def test_a_step_applies_by_the_paths_that_changed(world):
    await own_step(world.bot, "python", paths=["*.py"])
    await own_step(world.bot, "web", paths=["web/"])
    world.follows(work=[FIX])
    await ticket(world.bot, repos=[SLUG])
    await world.bot.api("POST", "/tickets/T-1/start", {"steps": ["python", "web", "check-screens"]})
    states = {each["step_key"]: each["state"] for each in (await in_column(world.bot, "Review"))["steps"]}
    assert states == {"open-pr": "passed", "check-screens": "inapplicable", "python": "passed", "web": "inapplicable"}


async def test_a_worker_merges_only_if_a_person_ticked_it(world):
    bot, steps = world.bot, ["tests", "mark-ready", "merge", "move-to-done"]
    await bot.api("PUT", "/library/templates/ship", {"steps": steps})
    await bot.api("PUT", "/library", {"defaults": {"build": "ship"}})
    world.follows(work=[FIX])
    await ticket(bot, repos=["shop"])
    await bot.type("/ticket move T-1 building")
    await in_column(bot, "Review")
    assert world.github.pulls[0].draft

    world.model.decide, world.model.script = (
        lambda _: None,
        [says("-"), calls("write_file", path="a", text="b"), says("Only read")],
    )
    await bot.workspace.type(OLIVE, ENG, "@watchbill change it", (await bot.sees("finished", ENG)).ts)
    await bot.sees("`write_file`, which it does not have", ENG)

    world.follows()
    await pick(bot, *steps)
    assert (await in_column(bot, "Done"))["pull_requests"][0]["merged"] and len(world.github.pulls) == 1


async def test_with_missions_off_ci_is_a_built_in_hold(world):
    await world.bot.api("PUT", "/library", {"enabled": False})
    world.github.default_ci = "pending"
    world.follows(work=[FIX])
    await ticket(world.bot, repos=["shop"])
    run = (await world.bot.api("POST", "/tickets/T-1/start"))["last_run"]
    held = (await when(world.bot, lambda found: found["held_at"]))["held_at"]
    assert held == {"step_key": "ci-green", "label": "Waiting for CI", "implicit": True}
    world.github.default_ci = "none"
    assert "not green" in (await world.settled(run))["warnings"][0]
    assert (await in_column(world.bot, "Review"))["receipts"] == []


async def test_a_repo_is_added_in_the_settings_and_chosen_in_the_picker(world):
    bot = world.bot
    await bot.press(listing := await bot.press(await bot.type("/ticket settings"), "Repos"), "Add a repo")
    await bot.workspace.fill(OLIVE, {"slug": "shop"})
    assert "acme/shop" in (await bot.workspace.submit(OLIVE))["slug"]
    await bot.workspace.fill(OLIVE, {"slug": "https://github.com/acme/Site.git", "test": "make test"})
    assert await bot.workspace.submit(OLIVE) == {} and SLUG in listing.words
    assert [each["name"] for each in (await bot.api("GET", f"/projects/{ENG}/repos"))["items"]] == ["shop", "site"]

    await ticket(bot)
    await bot.type("/ticket start T-1")
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "repos", ["shop"])
    assert ticked(bot) == ["small-commits", "implement", "review", "tests", "check-screens", "resolve-conflicts"]
    world.follows(work=[FIX])
    assert await bot.workspace.submit(OLIVE) == {}
    assert (await in_column(bot, "Review"))["repos"] == ["shop"]
    await bot.sees("acme/shop#1", ENG)


async def test_a_pipeline_is_made_in_the_form_and_merging_needs_a_confirmation(world):
    bot = world.bot
    await bot.type("/routine new")
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "starter", "bug-triage")
    assert "required" in (await bot.workspace.submit(OLIVE))["repos"]
    await bot.workspace.fill(OLIVE, {"repos": ["shop"], "autonomy": "merge", "intake_labels": "p1, web"})
    await bot.workspace.submit(OLIVE)
    assert "merges its own pull requests" in bot.workspace.modal(OLIVE).words
    confirm = next(
        each["block_id"] for each in bot.workspace.modal(OLIVE).blocks if each["block_id"].startswith("confirm")
    )
    await bot.workspace.fill(OLIVE, {confirm: ["yes"]})
    assert await bot.workspace.submit(OLIVE) == {}

    saved = await bot.api("GET", "/routines/bug-triage")
    assert (saved["intake"]["source"], saved["intake"]["board"], saved["intake"]["labels"]) == (
        "github",
        SLUG,
        ["p1", "web"],
    )
    assert saved["mission"]["steps"] == starters()["bug-triage"]["mission"] and saved["autonomy"] == "merge"
    await bot.type("/routine edit bug-triage")
    assert await bot.workspace.submit(OLIVE) == {}
    assert (await bot.api("PUT", "/routines/bug-triage", saved))["version"] == 1


async def test_a_repo_is_only_for_those_who_may_use_its_connection(world):
    bot = world.bot
    handle = await world.routine(editors=[DANA])
    await bot.connect("github", kind="github", url=world.github.url, allow=[OLIVE])
    assert "may not use" in (await bot.type(f"/routine test {handle}", DANA)).words
    assert (
        "may not use"
        in (
            await bot.press(await bot.press(await bot.type("/ticket settings", DANA), "Repos", DANA), "Edit", DANA)
        ).words
    )
    await ticket(bot, repos=["shop"])
    await bot.type("/ticket move T-1 building", DANA)
    assert "@dana may no longer use" in (await asked(bot, "Try again")).words and not world.github.requests


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"repos": ["nope"]}, "It has: shop"),
        ({"repos": ["shop"], "project": OPS}, "no repo"),
        ({"repos": ["shop"], "kind": "template"}, "reads no files"),
        ({"intake": {}}, "go together"),
        ({"intake": {"source": "jira"}, "mission": ["intake"]}, "one tracker"),
        ({"intake": {}, "mission": ["intake"]}, "`intake.board`"),
        ({"mission": ["file-issue"]}, "board to file in"),
        (
            {"repos": ["shop"], "mission": ["merge"], "autonomy": "merge", "approval": {}},
            "before its result is approved",
        ),
        ({"connections": ["github"]}, "is a tracker"),
    ],
)
async def test_a_pipeline_that_could_not_work_is_refused(world, given, cause):
    fields = {"name": "x", "owner": ADA, "playbook": "x", "project": ENG}
    assert cause in await world.bot.refused("POST", "/routines", fields | given)


async def test_a_workspace_files_in_one_tracker_and_a_repo_needs_github(world):
    await world.tracker("linear", files_in="SHOP")
    given = {"kind": "github", "secret": "x", "files_in": SLUG}
    assert "one such tracker" in await world.bot.refused("PUT", "/connections/other", given)
    assert "no connection to GitHub" in await world.bot.refused(
        "POST", f"/projects/{ENG}/repos", REPO | {"connection": "linear"}
    )
    assert "branch" in await world.bot.refused("POST", f"/projects/{ENG}/repos", REPO | {"branch": "--upload-pack=x"})
    await world.bot.api("DELETE", f"/projects/{ENG}/repos/shop")
    assert await eventually(lambda: world.bot.api("GET", f"/projects/{ENG}/repos")) == {"items": [], "next": None}


async def test_a_repo_is_taken_as_people_paste_it_and_only_from_its_connections_host(world):
    await world.bot.connect("hub", kind="github", secret="not-used-here")
    path = f"/projects/{OPS}/repos"
    for typed in ("github.com/acme/till", "https://www.github.com/acme/till/", "git@github.com:acme/till.git"):
        assert (await world.bot.api("POST", path, {"slug": typed, "connection": "hub"}))["slug"] == "acme/till"
    for typed, cause in (("https://gitlab.com/acme/till", "on gitlab.com"), ("github.com/till", "owner and name")):
        assert cause in await world.bot.refused("POST", path, {"slug": typed, "connection": "hub"})
