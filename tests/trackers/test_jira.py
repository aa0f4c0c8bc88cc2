import pytest

from playbooks.connections.trackers import tracker_for
from tests.trackers.jira import Jira
from tests.trackers.rig import MARKER, account, bugs, error_of
from tests.trackers.standin import fails

RESOLUTIONS = [{"id": "1", "name": "Won't Do"}, {"id": "2", "name": "Not Done"}, {"id": "3", "name": "Fixed"}]


@pytest.fixture
async def service():
    async with Jira() as running:
        yield running


@pytest.fixture
async def issue(service, tracker):
    service.add_issue("Broken")
    return await tracker.oldest(bugs(service), ())


async def test_hits_that_search_still_shows_are_checked_again(service, tracker):
    started, labelled, deleted, _ = (service.add_issue(title) for title in "ABCD")
    service.freeze_search()
    started.in_progress = True
    labelled.labels.append("in-progress")
    service.issues.remove(deleted)
    assert (await tracker.oldest(bugs(service), ())).title == "D"


async def test_find_lags_but_never_returns_a_closed_issue(service, tracker):
    service.freeze_search()
    made = await tracker.create(service.board, "Debt", "", MARKER)
    assert tracker.lags and await tracker.find(service.board, MARKER) is None
    service.freeze_search()
    await tracker.close(made)
    assert await tracker.find(service.board, MARKER) is None
    assert service.issues[0].type == "Task"


async def test_a_claim_starts_work_once_with_a_label_that_has_no_spaces(service, tracker, issue):
    service.faults.append(fails(409, on="claim"))
    assert (await error_of(tracker.claim(issue, "being fixed"))).passing
    for _ in range(2):
        await tracker.claim(issue, "being fixed")
    assert (service.issues[0].labels, service.moves) == (["being-fixed"], [("In Progress", {})])


async def test_the_label_alone_claims_where_work_cannot_be_started(service, tracker, issue):
    service.transitions = [("Blocked", "indeterminate", {}), ("Doing", "indeterminate", {"team": {"required": True}})]
    await tracker.claim(issue, "being fixed")
    assert service.moves == []
    assert await tracker.oldest(bugs(service, in_progress_label="being fixed"), ()) is None


@pytest.mark.parametrize(
    ("offered", "move"),
    [
        ({"Won't Do": {}, "Closed": {}, "Done": {}}, ("Done", {})),
        ({"Closed as duplicate": {}, "Closed": {}}, ("Closed", {})),
        ({"Erledigt": {}}, ("Erledigt", {})),
        ({"Done": {"team": {"required": True}}, "Resolved": {}}, ("Resolved", {})),
        (
            {"Closed": {"resolution": {"required": True, "allowedValues": RESOLUTIONS}}},
            ("Closed", {"resolution": {"id": "3"}}),
        ),
        ({"Closed": {"resolution": {"required": False, "allowedValues": RESOLUTIONS[:2]}}}, None),
        ({"Won’t Do": {}}, None),
        ({"Abgelehnt": {}, "Erledigt": {}}, None),
        ({}, None),
    ],
)
async def test_closing_completes_or_does_nothing(service, tracker, issue, offered, move):
    service.transitions = [(name, "done", screen) for name, screen in offered.items()]
    await (tracker.close(issue) if move else error_of(tracker.close(issue), "by hand"))
    assert service.moves == ([move] if move else [])


async def test_a_scoped_token_still_links_to_the_site(outbound):
    async with Jira(scoped=True) as jira:
        made = await tracker_for(account(jira), outbound).create("shop", "Debt", "", MARKER)
    assert made.url == f"{jira.origin}/browse/SHOP-1"


async def test_a_rich_description_is_read_as_text(service, tracker):
    def node(kind, *content):
        return {"type": kind, "content": content}

    def text(words, **others):
        return {"type": "text", "text": words, **others}

    link = text("log", marks=[{"type": "link", "attrs": {"href": "https://example.com/1"}}])
    service.descriptions[service.add_issue("Broken").number] = node(
        "doc",
        node("paragraph", {"type": "mention", "attrs": {"text": "@Ada"}}, {"type": "hardBreak"}, link),
        node("bulletList", node("listItem", node("paragraph", text("Pay")))),
        node("codeBlock", text("KeyError")),
        node("aNewKindOfNode"),
    )
    body = (await tracker.oldest(bugs(service), ())).body
    assert body == "@Ada\nlog (https://example.com/1)\n\n- Pay\n\n```\nKeyError\n```"
