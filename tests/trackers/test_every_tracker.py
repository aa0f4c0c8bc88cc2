import json
from dataclasses import asdict

import pytest

from playbooks.connections.trackers import Issue, tracker_for
from playbooks.connections.trackers.api import MOST_PAGES
from tests.scripted import Site
from tests.trackers.rig import MARKER, OTHER_MARKER, account, bugs, error_of, loopback
from tests.trackers.standin import answers, drops_after_doing, expired_token, fails, rate_limit


async def test_the_oldest_free_match_is_found_across_pages(service, tracker):
    service.page_size = 2
    service.add_issue("Cart: taken", labels=["web"])
    taken = await tracker.oldest(bugs(service), ())
    service.add_issue("Cart: closed", labels=["web"]).close()
    service.add_issue("Cart: a task", labels=["web"], type="task")
    service.add_issue("Cart: claimed", labels=["web", "In-Progress"])
    service.add_issue("Cart: no label")
    service.add_issue("Login", labels=["web"])
    service.add_issue("The CART is empty", "Steps\n\n1. Add a hat", labels=["Web", "urgent"])
    for _ in range(3):
        service.add_issue("Cart: newer", labels=["web"])

    issue = await tracker.oldest(bugs(service, title_contains="cart", labels=("web",), type="BUG"), {taken.id})

    assert (issue.title, issue.body, issue.board) == ("The CART is empty", "Steps\n\n1. Add a hat", service.board)
    assert issue.key in ("acme/shop#7", "SHOP-7") and issue.url.endswith("7")
    assert Issue(**json.loads(json.dumps(asdict(issue)))) == issue


async def test_a_type_is_optional_and_falls_back_to_a_label(service, tracker):
    service.add_issue("A task", type="task")
    service.add_issue("A leak", labels=["security"], type="task")
    assert await tracker.oldest(bugs(service), ()) is None
    assert (await tracker.oldest(bugs(service, type=None), ())).title == "A task"
    assert (await tracker.oldest(bugs(service, type="Security"), ())).title == "A leak"


async def test_a_long_body_is_clipped(service, tracker):
    service.add_issue("Long", "x" * 30_000)
    assert (await tracker.oldest(bugs(service), ())).body == "x" * 19_999 + "…"


async def test_claiming_commenting_and_closing_are_harmless_to_repeat(service, tracker):
    service.page_size = 2
    stored = service.add_issue("Broken", labels=["web"])
    stored.comments += ["One", "Two", "Three"]
    issue = await tracker.oldest(bugs(service), ())
    for _ in range(2):
        await tracker.claim(issue, "in-progress")
        await tracker.comment(issue, "On it.", MARKER)
        await tracker.comment(issue, "A question.", OTHER_MARKER)
    assert stored.in_progress and "web" in stored.labels and stored.labels.count("in-progress") == 1
    assert [text.partition("\n")[0] for text in stored.comments[3:]] == ["On it.", "A question."]
    assert await tracker.oldest(bugs(service), ()) is None
    for _ in range(2):
        await tracker.close(issue)
    assert stored.closed and stored.completed


async def test_an_issue_that_someone_gave_up_stays_so(service, tracker):
    stored = service.add_issue("Broken")
    issue = await tracker.oldest(bugs(service), ())
    stored.close(completed=False)
    await tracker.claim(issue, "in-progress")
    await tracker.close(issue)
    assert stored.closed and not stored.completed


async def test_a_marker_finds_its_open_issue_and_can_be_used_again(service, tracker):
    assert await tracker.find(service.board, MARKER) is None
    first = await tracker.create(service.board, "Debt", "Split the cart.\n\nSoon.", MARKER)
    assert first.body == "Split the cart.\n\nSoon."
    await tracker.claim(first, "in-progress")
    assert await tracker.find(service.board, MARKER) == first
    await tracker.close(first)
    assert await tracker.find(service.board, MARKER) is None
    second = await tracker.create(service.board, "More debt", "", MARKER)
    assert await tracker.find(service.board, MARKER) == second != first


async def test_a_quoted_marker_does_not_count(service, tracker):
    first = await tracker.create(service.board, "Debt", "", MARKER)
    await tracker.close(first)
    await tracker.create(service.board, "Quoting", service.issues[0].body, OTHER_MARKER)
    assert await tracker.find(service.board, MARKER) is None


async def test_a_create_whose_answer_is_lost_is_sent_once_and_can_be_found(service, tracker):
    service.faults.append(drops_after_doing(on="create"))
    error = await error_of(tracker.create(service.board, "Debt", "", MARKER))
    assert error.maybe_done and error.passing and len(service.issues) == 1
    assert (await tracker.find(service.board, MARKER)).title == "Debt"


@pytest.mark.parametrize("operation", ["claim", "comment", "close"])
async def test_a_write_whose_answer_is_lost_can_be_repeated(service, tracker, operation):
    stored = service.add_issue("Broken")
    issue = await tracker.oldest(bugs(service), ())

    async def work():
        await tracker.claim(issue, "in-progress")
        await tracker.comment(issue, "On it.", MARKER)
        await tracker.close(issue)

    service.faults.append(drops_after_doing(on=operation))
    assert (await error_of(work())).maybe_done
    await work()
    assert (stored.labels.count("in-progress"), len(stored.comments), stored.completed) == (1, 1, True)


@pytest.mark.parametrize(
    ("fault", "passing", "maybe_done"),
    [
        (fails(502, on="create"), True, True),
        (fails(403, on="create"), False, False),
        (rate_limit(on="create"), True, False),
        (expired_token(on="create"), False, False),
        (answers({}, on="create"), False, True),
    ],
)
async def test_a_failed_write_says_whether_it_may_have_been_done(service, tracker, fault, passing, maybe_done):
    service.faults.append(fault)
    error = await error_of(tracker.create(service.board, "Debt", "", MARKER))
    assert (error.passing, error.maybe_done, service.issues) == (passing, maybe_done, [])


@pytest.mark.parametrize(
    ("fault", "saying", "passing"),
    [
        (fails(503, on="search"), "503", True),
        (fails(404, on="search"), "has access", False),
        (rate_limit(on="search"), "rate limit", True),
        (expired_token(on="search"), "expired", False),
        *(
            (answers(body, on="search"), "not one of", False)
            for body in ("<html>Sign in</html>", "", "[" * 5000, {}, [7], {"issues": [{}], "data": {"issues": 1}})
        ),
    ],
)
async def test_a_failure_never_looks_like_an_empty_backlog(service, tracker, fault, saying, passing):
    service.faults.append(fault)
    error = await error_of(tracker.oldest(bugs(service), ()), saying)
    assert (error.passing, error.maybe_done) == (passing, False) and "connection work" in str(error)


async def test_a_rate_limit_says_how_long(service, tracker):
    service.faults.append(rate_limit(3000))
    assert (await error_of(tracker.find(service.board, MARKER))).retry_after == pytest.approx(3000, abs=100)


async def test_a_revoked_token_is_named_as_the_cause(service, tracker):
    service.revoke()
    await error_of(tracker.oldest(bugs(service), ()), "revoked")


@pytest.mark.parametrize("board", ["acme/gone", "GONE", "", "acme/..", "acme/shop/../x", 'SHOP" OR x = "', "\ud800"])
async def test_a_board_that_does_not_exist_is_an_error(service, tracker, board):
    for call in (tracker.oldest(bugs(service, board=board), ()), tracker.find(board, MARKER)):
        assert not (await error_of(call)).passing
    assert not any(".." in request.path for request in service.requests)


async def test_paging_is_bounded_and_says_so(service, tracker):
    service.page_size = 1
    for _ in range(MOST_PAGES + 1):
        service.add_issue("Other")
    taken = {f"issue-{number}" for number in range(99)} | set(map(str, [*range(99), *range(10_000, 10_099)]))
    await error_of(tracker.oldest(bugs(service), taken), f"over {MOST_PAGES} pages")


async def test_an_error_never_repeats_the_token(service, tracker):
    await tracker.find(service.board, MARKER)
    sent = service.requests[0].headers["authorization"]
    echo = f"No good: {sent} {service.token}"
    service.faults.append(answers({"message": echo, "errors": [{"message": echo}]}, 400))
    error = await error_of(tracker.oldest(bugs(service), ()), "No good")
    assert service.token not in str(error) + repr(account(service)) and sent.split()[-1] not in str(error)


async def test_a_redirect_to_another_origin_is_not_followed(service, tracker):
    async with Site() as elsewhere:
        service.faults.append(answers("", 307, {"Location": elsewhere.url}))
        await error_of(tracker.oldest(bugs(service), ()), "another server|has moved")
        assert elsewhere.requests == []


async def test_a_token_of_two_lines_is_not_sent(service, outbound):
    tracker = tracker_for(account(service, token="two\nlines", user=None), outbound)
    await error_of(tracker.oldest(bugs(service), ()), "one line|email address")
    assert service.requests == []


async def test_an_answer_past_the_limit_is_an_error(service):
    service.add_issue("Long", "x" * 5000)
    small = loopback(max_bytes=1000)
    await error_of(tracker_for(account(service), small).oldest(bugs(service), ()), "over the limit")
    await small.close()
