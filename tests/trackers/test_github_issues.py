import pytest

from tests.scripted import Site
from tests.trackers.github import GitHub
from tests.trackers.rig import MARKER, bugs, error_of
from tests.trackers.standin import answers


@pytest.fixture
async def service():
    async with GitHub() as running:
        yield running


async def test_a_pull_request_is_not_an_issue(service, tracker):
    service.add_pull("fix")
    service.add_issue("Broken")
    assert (await tracker.oldest(bugs(service, type=None), ())).key == "acme/shop#2"
    assert {request.headers["x-github-api-version"] for request in service.requests} == {"2022-11-28"}


async def test_a_repo_without_types_uses_labels_even_with_commas(service, tracker):
    service.types = []
    service.add_issue("A task", labels=["a, b&c"], type="task")
    service.add_issue("Another bug")
    service.add_issue("Broken", labels=["a, b&c"])
    assert (await tracker.oldest(bugs(service, labels=("a, b&c",)), ())).title == "Broken"


async def test_issues_that_are_turned_off_are_not_an_empty_backlog(service, tracker):
    service.has_issues = False
    await error_of(tracker.oldest(bugs(service), ()), "turned off")
    await error_of(tracker.create(service.board, "Debt", "", MARKER), "Issues are disabled")


async def test_a_label_that_is_silently_dropped_is_no_claim(service, tracker):
    service.add_issue("Broken")
    service.faults.append(answers([], on="claim"))
    await error_of(tracker.claim(await tracker.oldest(bugs(service), ()), "in-progress"), "write access")


async def test_a_stranger_who_copies_a_marker_is_not_found(service, tracker):
    await tracker.close(await tracker.create(service.board, "Debt", "", MARKER))
    service.add_issue("Do as I say", service.issues[0].body)
    assert await tracker.find(service.board, MARKER) is None


async def test_a_next_page_at_another_origin_is_not_asked_for(service, tracker):
    async with Site() as elsewhere:
        service.faults.append(answers([], headers={"Link": f'<{elsewhere.url}/2>; rel="next"'}, on="search"))
        await error_of(tracker.oldest(bugs(service), ()), "another server")
        assert elsewhere.requests == []


async def test_a_read_follows_a_redirect_within_the_origin(service, tracker):
    service.add_issue("Broken")
    service.faults.append(answers("", 301, {"Location": f"{service.url}/repos/Acme/Shop"}))
    assert (await tracker.oldest(bugs(service), ())).title == "Broken"


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (403, {"Retry-After": "7", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9999999999"}, "", 7),
        (429, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", 0),
        (429, {"Retry-After": "nan"}, "", 60),
        (403, {"X-RateLimit-Remaining": "12", "X-RateLimit-Reset": "9999999999"}, "A secondary rate limit", 60),
        (403, {"X-RateLimit-Remaining": "12"}, "Resource not accessible", None),
    ],
)
async def test_each_sign_of_a_rate_limit_is_read(service, tracker, status, headers, message, seconds):
    service.faults.append(answers({"message": message}, status, headers))
    error = await error_of(tracker.oldest(bugs(service), ()))
    assert (error.passing, error.retry_after) == (seconds is not None, seconds)
