import asyncio
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from playbooks.connections.trackers import Pulls, tracker_for
from tests.trackers.github import GitHub
from tests.trackers.jira import Jira
from tests.trackers.linear import Linear
from tests.trackers.rig import MARKER, OTHER_MARKER, account, bugs, loopback

PIECES = [
    '"',
    "\\",
    "\n",
    " ",
    "@ada",
    "Fixes",
    ": ",
    "#1",
    "```",
    "<!--",
    "} {",
    '" OR x = "',
    "&a=",
    "%2F",
    ",",
    "😀",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(st.characters(exclude_categories=["C"]), max_size=4)).map("".join)


def as_seen(text):
    return text.replace("\u200b", "")


@pytest.mark.parametrize("kind", [GitHub, Jira, Linear])
@settings(max_examples=40)
@given(text=texts)
@example(text='x\\" OR labels = "y')
def test_any_text_stays_text(kind, text):
    label = "l" + "".join(text.split())[:40]

    async def check(service, tracker):
        service.add_issue(text, type=None)
        service.add_issue(text, labels=[label], type=None)
        found = await tracker.oldest(bugs(service, title_contains=text, labels=(label,), type=None), ())
        assert found.key.endswith("2")

        made = await tracker.create(service.board, text, f"[{text}]", MARKER)
        await tracker.comment(made, f"[{text}]", OTHER_MARKER)
        stored = service.issues[-1]
        assert (await tracker.find(service.board, MARKER)).id == made.id
        assert as_seen(stored.title) == (" ".join(text.split())[:255] or "Untitled")
        for written in (stored.body, *stored.comments):
            assert as_seen(written).split()[: len(f"[{text}]".split())] == f"[{text}]".split()
            assert kind is Jira or not re.search(r"(?<![A-Za-z0-9])@\w", written)

    async def run():
        outbound = loopback()
        try:
            async with kind() as service:
                await check(service, tracker_for(account(service), outbound))
        finally:
            await outbound.close()

    asyncio.run(run())


@pytest.mark.parametrize("piece", ["😀", "a\n", "@a ", "\x00\ud800", '"'], ids=ascii)
async def test_huge_or_broken_text_is_clipped_and_keeps_its_marker(service, tracker, piece):
    text = piece * 70_000
    made = await tracker.create(service.board, text, text, MARKER)
    for _ in range(2):
        await tracker.comment(made, text, MARKER)
    assert (await tracker.find(service.board, MARKER)).id == made.id
    [comment] = service.issues[0].comments
    assert "…" in comment and "\x00" not in comment and len(comment.encode("utf-16-le")) <= 2 * 65_536


@pytest.mark.parametrize(
    ("text", "defused"),
    [
        ("Closes #1", True),
        ("FIXED: acme/shop#12", True),
        ("**resolves** https://github.com/acme/shop/issues/3", True),
        ("fix GH-4", True),
        ("Completes SHOP-7", True),
        ("_@ada_", True),
        ("cc &#64;acme/team", True),
        ("https://linear.app/acme/profiles/ada", True),
        ("Fix the prefix #1, see #2", False),
        ("Write to ada@example.com @ noon", False),
    ],
)
async def test_a_pull_request_pings_nobody_and_closes_nothing(outbound, text, defused):
    async with GitHub() as github:
        await Pulls(account(github), outbound, github.board).propose("fix", "main", text, text)
    for written in (github.pulls[0].title, github.pulls[0].body):
        assert as_seen(written) == text and (written != text) == defused
