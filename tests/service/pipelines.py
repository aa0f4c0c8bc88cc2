"""A small project with a real bug, on real git, behind stand-ins for GitHub and the trackers."""

import shutil
from contextlib import AsyncExitStack

import pytest

from bot.files.starters import starters
from bot.local.cast import ENG, OLIVE
from tests.gitserver import GitHost
from tests.scripted import calls, says
from tests.service.missions import judges
from tests.service.rig import UNFINISHED, eventually
from tests.trackers.github import GitHub
from tests.trackers.jira import Jira
from tests.trackers.linear import Linear

SLUG = "acme/shop"
PROJECT = {
    "shop.py": "def total(prices):\n    return sum(set(prices))\n",
    "test_shop.py": "import unittest\nfrom shop import total\n\n\nclass Total(unittest.TestCase):\n"
    "    def test_adds(self):\n        self.assertEqual(total([1, 2]), 3)\n",
    "requirements.in": "tool==1.0\n",
    "requirements.lock": "tool==1.0\n",
}
FAILING_TEST = PROJECT["test_shop.py"].replace("[1, 2]), 3", "[2, 2]), 4")
FIX = calls("edit_file", path="shop.py", old="set(prices)", new="prices")
REPO = {
    "slug": SLUG,
    "connection": "github",
    "setup": "cp requirements.in requirements.lock",
    "test": "python3 -m unittest",
}


class World:
    def __init__(self, bot, model, git, github):
        self.bot, self.model, self.git, self.github = bot, model, git, github
        self.stack = AsyncExitStack()

    async def repo(self, **changes):
        return await self.bot.api("POST", f"/projects/{ENG}/repos", REPO | changes)

    async def tracker(self, kind, **settings):
        service = (
            self.github
            if kind == "github"
            else await self.stack.enter_async_context({"jira": Jira, "linear": Linear}[kind]())
        )
        user = {"user": service.user} if kind == "jira" else {}
        await self.bot.connect(kind, kind=kind, url=service.url, secret=service.token, **user, **settings)
        return service

    async def starter(self, key, **picked):
        fields = {"owner": OLIVE, "project": ENG, "repos": ["shop"], **starters()[key], **picked}
        routine = await self.bot.api("POST", "/routines", fields)
        assert routine["warnings"] == []
        return routine["handle"]

    async def routine(self, **fields):
        given = {"kind": "markdown", "project": ENG, "deliver": ENG, "repos": ["shop"], "autonomy": "propose"}
        return (await self.bot.routine("job", **{"playbook": "Do it.", **given, **fields}))["handle"]

    async def settled(self, run_id):
        """With time moved on whenever it waits for that."""

        async def probe():
            run = await self.bot.api("GET", f"/runs/{run_id}")
            if run["status"] == "waiting" and run["reason"]:
                await self.bot.wait(301)
                return None
            return (run["status"] not in UNFINISHED or run["status"] == "waiting") and run

        return await eventually(probe, 90)

    async def run(self, handle):
        return await self.settled((await self.bot.api("POST", f"/routines/{handle}/run"))["id"])

    def follows(self, **turns):
        """By the start of each step's label, what the worker does in turn. Its work is judged good."""
        judges(self.model, True)
        judging = self.model.decide

        def decide(body):
            messages = body["messages"]
            last = max(place for place, each in enumerate(messages) if each["role"] == "user")
            taken = sum(each["role"] == "assistant" for each in messages[last:])
            for cue, script in turns.items():
                if _CUES[cue] in messages[last]["content"]:
                    return judging(body) or [*script, says(f"Did the {cue} step.")][min(taken, len(script))]
            return judging(body) or (
                calls("nothing_to_report") if _CUES["questions"] in messages[last]["content"] else None
            )

        self.model.decide = decide

    def fixes_the_bug(self, **turns):
        self.follows(
            **{"repro": [calls("write_file", path="test_twins.py", text=FAILING_TEST)], "work": [FIX], **turns}
        )


_CUES = {
    "analysis": "step now: Analyse",
    "investigation": "step now: Investigate",
    "questions": "List the questions",
    "repro": "step now: Write a failing",
    "work": "step now: Do the work",
    "tests": "step now: Tests pass",
    "conflicts": "step now: No conflicts",
    "mend": "failed. Mend that",
}


@pytest.fixture
async def world(bot, model, tmp_path):
    if not shutil.which("bwrap") or await bot.service.desk.repos.sandbox_fault():
        pytest.skip("needs bubblewrap")
    git = GitHost(tmp_path / "git")
    git.create(SLUG, PROJECT)
    async with GitHub(git) as github:
        made = World(bot, model, git, github)
        github.default_ci = "green"
        async with made.stack:
            await made.tracker("github")
            await made.repo()
            yield made
