"""Every command and example in the manual is run, or else parsed, and every link leads somewhere."""

import ast
import json
import re
import shlex
import subprocess
from typing import NamedTuple

import pytest
import typer
import yaml

from bot.cli import app
from bot.files import reading
from bot.local.cast import BOT, ENG, OLIVE
from bot.local.directory import Channel
from bot.settings import Settings
from playbooks import template
from tests.service.missions import ended, started, ticket
from tests.service.process import ROOT

PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
# What stands for the reader's own words in a synopsis.
STAND_INS = {
    "NAME WHEN": "sample hourly",
    "PLAYBOOK": "say hello",
    "NAME": "hook",
    "HANDLE": "hook",
    "TITLE": "A title",
    "COLUMN": "backlog",
    "URL": "https://example.com",
    "@…": "@dana",
    "…": "words",
}


class Example(NamedTuple):
    page: str
    language: str
    text: str


EXAMPLES = [
    Example(page.name, found[2], re.sub(f"(?m)^{found[1]}", "", found[3]))
    for page in PAGES
    for found in FENCE.finditer(page.read_text())
]


def lines_starting(pattern):
    """In a block or in running text, by page."""
    found = {}
    for page in PAGES:
        text = page.read_text()
        blocks = [line.strip() for each in FENCE.finditer(text) for line in each[3].replace("\\\n", "").splitlines()]
        inline = [" ".join(each.split()) for each in re.findall("`([^`]+)`", FENCE.sub("", text))]
        if lines := [line for line in (*blocks, *inline) if re.match(pattern, line)]:
            found[page.name] = list(dict.fromkeys(lines))
    return found


IN_SLACK = lines_starting(r"/(routine|watch|followup|ticket)( |$)|@watchbill ")
IN_A_SHELL = [line for lines in lines_starting("watchbill ").values() for line in lines]


@pytest.fixture
def database_url():
    return None


def filled_in(line, site):
    line = line.replace("[on ACCOUNT]", "on team")
    line = re.sub(r" \[[^\[\]]*\](?=[ :]|$)", "", line)
    for name, words in STAND_INS.items():
        line = line.replace(name, words)
    line = re.sub(
        r"https://[\w.]*example\.com(/[\w./]*)?", lambda found: site.url + ("/json" if "$." in line else "/"), line
    )
    return re.sub(r"\bT-7\b", "T-3", line).replace("T-12", "T-2").replace("F-7", "F-1")


@pytest.mark.parametrize("page", IN_SLACK)
async def test_what_is_typed_in_slack_works(bot, site, model, page):
    site.pages = {"/": "<p>All Systems Operational</p>", "/json": '{"price": 3}'}
    for name in ("support", "alerts", "billing", "sales", "growth"):
        bot.workspace.channels[f"C0{name.upper()}00"] = Channel(f"C0{name.upper()}00", name, {OLIVE, BOT})
    await bot.connect("team", kind="model", model="m", url=model.url, allowance="1M/1d from 02:00")
    await started(bot)
    await ended(bot)
    for _ in range(2):
        await ticket(bot)

    for line in IN_SLACK[page]:
        if "hook" not in await bot.handles():
            await bot.routine("hook", webhook={}, project=ENG)
            await bot.api(
                "PUT", "/routines/hook", {"name": "hook", "kind": "template", "playbook": "again", "webhook": {}}
            )
        reply = await bot.type(filled_in(line, site))
        while bot.workspace.modal(OLIVE):
            await bot.workspace.close_modal(OLIVE)
        # Running text names a command without its arguments.
        only_named = len(line.split()) == 2 and reply and "Say which" in reply.words
        assert only_named or not (reply and ":warning:" in reply.text), f"{line}\n{reply.words}"


@pytest.mark.parametrize("line", IN_A_SHELL)
def test_each_command_and_option_exists(line):
    command, words = (
        typer.main.get_command(app),
        shlex.split(re.sub(r"[\[\]]", "", line.partition(" <")[0]), comments=True)[1:],
    )
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    options = {name for parameter in command.params for name in parameter.opts}
    assert {word for word in words if word.startswith("-")} <= options


@pytest.mark.parametrize(
    "example", [each for each in EXAMPLES if each.language not in ("", "text")], ids=lambda each: each.page
)
async def test_each_example_is_well_formed(example, bot):
    language, text = example.language, example.text
    if language in ("python", "javascript", "typescript"):
        ast.parse(text) if language == "python" else await bot.service.desk.sandboxes.check(language, text)
    elif language == "markdown":
        fields = (
            reading.read(text.encode(), {"DEPLOY_HOOK_SECRET": "a secret of some length"}).fields
            if text.startswith("---")
            else {"name": "x", "playbook": text}
        )
        assert (await bot.api("POST", "/routines", {"owner": OLIVE, **fields}))["warnings"] == []
    elif language == "jinja":
        assert template.check(text if "{" in text else f"{{{{ {text} }}}}") == {"payload"}
    elif language in ("sh", "console"):
        commands = "\n".join(re.findall(r"(?m)^\$ (.*)", text)) if language == "console" else text
        subprocess.run(["bash", "-n"], input=commands.encode(), check=True)  # noqa: ASYNC221
        for body in re.findall(r"/api/v1/routines .*?-d '(.*?)'", text, re.DOTALL):
            assert (await bot.api("POST", "/routines", json.loads(body)))["state"] == "active"
    else:
        assert {"json": json.loads, "yaml": yaml.safe_load}[language](text)


def test_no_plain_block_holds_a_line_that_is_not_tried():
    tried = {line for lines in IN_SLACK.values() for line in lines}
    plain = [line for each in EXAMPLES if each.language in ("", "text") for line in each.text.splitlines()]
    assert len(tried) > 50 and [line for line in plain if line[:1] in "/@" and line.strip() and line not in tried] == []


def test_links_files_targets_and_settings_exist():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", page.read_text()))
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    missing, manual = [], "".join(page.read_text() for page in PAGES)
    for page in PAGES:
        prose = re.sub("`[^`]*`", "", FENCE.sub("", page.read_text()))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            missing += [f"{page.name}: {path}#{anchor}"] * (
                not target.exists() or bool(anchor and anchor not in anchors(target))
            )
    missing += [
        each
        for each in re.findall(r"`((?:bot|triggers|playbooks|store|tests|bench)/[\w./]*)`", manual)
        if not (ROOT / each).exists()
    ]
    missing += [
        each
        for each in re.findall(r"(?m)(?:^|`)make (\w+)", manual)
        if f"\n{each}:" not in (ROOT / "Makefile").read_text()
    ]
    settings = {name.upper() for name in Settings.model_fields if name.startswith("watchbill_")}
    assert missing == [] and set(re.findall(r"\bWATCHBILL_[A-Z_]*[A-Z]\b", manual)) == settings
    assert {page.name for page in PAGES if page.parent != ROOT} <= set(
        re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    )
