import time

import pytest

from playbooks.connections.trackers import tracker_for
from tests.trackers.linear import Linear
from tests.trackers.rig import MARKER, account, bugs, error_of
from tests.trackers.standin import answers


@pytest.fixture
async def service():
    async with Linear() as running:
        yield running


async def test_claims_share_one_label_and_take_the_first_started_state(service, tracker):
    service.add_issue("Begun by a person").in_progress = True
    for title in ("One", "Two"):
        service.add_issue(title)
        issue = await tracker.oldest(bugs(service), ())
        assert issue.title == title
        await tracker.claim(issue, "being fixed")
        await tracker.claim(issue, "Being Fixed")
    assert (service.labels, service.moves) == (["being fixed"], ["in-progress", "in-progress"])


async def test_an_oauth_token_is_sent_as_a_bearer(service, outbound):
    service.token = "lin_oauth_token"
    assert await tracker_for(account(service), outbound).find(service.board, MARKER) is None
    assert service.requests[0].headers["authorization"] == "Bearer lin_oauth_token"


@pytest.mark.parametrize(
    ("answer", "saying", "passing"),
    [
        ({"data": {"issueCreate": {"success": False}}}, "declined", False),
        ({"errors": [{"extensions": {"type": "forbidden", "userPresentableMessage": "No scope"}}]}, "No scope", False),
        ({"errors": [{"message": "Try later", "extensions": {"type": "lock timeout"}}]}, "Try later", True),
    ],
)
async def test_a_200_can_be_a_failure(service, tracker, answer, saying, passing):
    service.faults.append(answers(answer, on="create"))
    error = await error_of(tracker.create(service.board, "Debt", "", MARKER), saying)
    assert (error.passing, error.maybe_done) == (passing, passing)


async def test_the_wait_is_for_the_quota_that_ran_out(service, tracker):
    reset = str(int(time.time() + 3000) * 1000)
    headers = {"Complexity-Remaining": "0", "Complexity-Reset": reset, "Requests-Reset": "0"}
    service.faults.append(answers("", 429, {f"X-RateLimit-{name}": value for name, value in headers.items()}))
    assert (await error_of(tracker.find(service.board, MARKER))).retry_after == pytest.approx(3000, abs=100)
