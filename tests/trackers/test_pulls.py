import pytest

from playbooks.connections.trackers import Account, HeadMoved, Pulls, ServiceError, git_url
from tests.gitserver import GitHost
from tests.trackers.github import GitHub
from tests.trackers.rig import account, error_of
from tests.trackers.standin import answers, drops_after_doing, rate_limit

SHA = "a" * 40


@pytest.fixture
async def service():
    async with GitHub() as running:
        yield running


@pytest.fixture
def pulls(service, outbound):
    return Pulls(account(service), outbound, service.board)


@pytest.fixture
def ready(service):
    return service.add_pull("fix", draft=False)


async def test_proposing_again_rewords_the_same_draft(service, pulls):
    fork = service.add_pull("fix", "A stranger's", fork=True)
    service.faults.append(drops_after_doing(on="propose"))
    assert (await error_of(pulls.propose("fix", "main", "First", "One"))).maybe_done
    pull = await pulls.propose("fix", "main", "Second", "Two")
    assert (pull.number, pull.branch, pull.draft, pull.state) == (2, "fix", True, "open")
    assert [(each.title, each.body) for each in service.pulls] == [(fork.title, ""), ("Second", "Two")]
    assert await pulls.get(2) == pull


async def test_a_pull_that_appears_after_the_look_is_reworded(service, pulls, ready):
    service.faults.append(answers([], on="pulls"))
    assert (await pulls.propose("fix", "main", "New", "")).number == ready.number
    assert ready.title == "New"


async def test_a_refused_draft_is_not_opened_as_ready(service, pulls):
    service.faults.append(
        answers({"errors": [{"message": "Draft pull requests are not supported"}]}, 422, on="propose")
    )
    await error_of(pulls.propose("fix", "main", "New", ""), "Draft pull requests are not supported")
    assert service.pulls == []


async def test_the_newest_open_pull_of_this_repo_is_found_by_prefix(service, pulls):
    service.page_size = 1
    service.add_pull("bot/1")
    wanted = service.add_pull("bot/2")
    service.add_pull("bot/3", state="closed")
    service.add_pull("bot/4", fork=True)
    service.add_pull("other/bot/5")
    assert (await pulls.open_from("bot/")).number == wanted.number
    assert await pulls.open_from("none/") is None


async def test_marking_ready_goes_through_graphql_once(service, pulls):
    pull = await pulls.propose("fix", "main", "Fix", "")
    service.faults += [rate_limit(3000, on="ready"), answers({"errors": [{"message": "Not yours"}]}, on="ready")]
    assert (await error_of(pulls.mark_ready(pull))).retry_after == pytest.approx(3000, abs=100)
    assert not (await error_of(pulls.mark_ready(pull), "Not yours")).passing
    await pulls.mark_ready(pull)
    await pulls.mark_ready(pull)
    assert not service.pulls[0].draft
    assert sum(request.path == "/api/graphql" for request in service.requests) == 3


@pytest.mark.parametrize(
    ("statuses", "checks", "state"),
    [
        ([], [], "none"),
        ([], ["skipped", "neutral"], "none"),
        ([], ["success"], "green"),
        (["success"], [], "green"),
        (["success"], ["skipped", "neutral"], "green"),
        (["success", "pending"], ["success"], "pending"),
        (["success"], ["success", "queued"], "pending"),
        (["success", "error"], ["success"], "red"),
        *(
            (["success"], ["in_progress", word], "red")
            for word in ("failure", "cancelled", "timed_out", "action_required", "a_new_word")
        ),
    ],
)
async def test_ci_is_judged_on_every_page_of_both_kinds(service, pulls, statuses, checks, state):
    service.page_size = 1
    service.set_ci(SHA, {word: word for word in statuses}, {word: word for word in checks})
    assert (await pulls.ci(SHA)).state == state


async def test_the_detail_names_each_kind_of_result_and_is_bounded(service, pulls):
    service.set_ci(SHA, {"lint": "success", "deploy": "pending"}, {f"unit {n}": "failure" for n in range(500)})
    detail = (await pulls.ci(SHA)).detail
    assert detail.startswith("Failed: unit 0 (failure) Summary of unit 0\n") and len(detail) < 6000
    assert detail.endswith("…\nPending: deploy\nPassed: lint")


async def test_only_a_second_identity_approves_and_only_once(service, pulls, outbound, ready):
    await error_of(pulls.approve(ready.number, ready.head), "your own pull request")
    reviewer = Pulls(account(service, token=service.second_token), outbound, service.board)
    earlier = [("reviewer", SHA), ("ada", ready.head)]
    ready.approvals += earlier
    assert isinstance(await error_of(reviewer.approve(ready.number, SHA)), HeadMoved)
    for _ in range(2):
        await reviewer.approve(ready.number, ready.head)
    assert ready.approvals == [*earlier, ("reviewer", ready.head)]


async def test_a_merge_whose_answer_is_lost_is_true_when_repeated(service, pulls, ready):
    service.faults.append(drops_after_doing(on="merge"))
    assert (await error_of(pulls.merge(ready.number, ready.head, "rebase"))).maybe_done
    assert service.requests[-1].json == {"sha": ready.head, "merge_method": "rebase"}
    assert await pulls.merge(ready.number, ready.head, "rebase")
    assert (await pulls.get(ready.number)).state == "merged"


@pytest.mark.parametrize("state", ["open", "merged"])
async def test_another_head_is_neither_merged_nor_taken_for_merged(pulls, ready, state):
    ready.state = state
    assert isinstance(await error_of(pulls.merge(ready.number, SHA, "squash")), HeadMoved)
    assert ready.merged_sha is None


async def test_a_push_just_before_the_merge_is_a_moved_head(service, pulls, ready):
    service.faults.append(answers({"message": "Head branch was modified."}, 409, on="merge"))
    assert isinstance(await error_of(pulls.merge(ready.number, ready.head, "squash")), HeadMoved)


@pytest.mark.parametrize(
    ("state", "saying"),
    [({"draft": True}, "draft"), ({"state": "closed"}, "closed"), ({"mergeable": False}, "mergeable"), ({}, "review")],
)
async def test_a_merge_that_is_forbidden_says_why(service, pulls, state, saying):
    service.required_approvals = 1
    pull = service.add_pull("fix", **{"draft": False, **state})
    error = await error_of(pulls.merge(pull.number, pull.head, "squash"), saying)
    assert not error.passing and not isinstance(error, HeadMoved)


async def test_a_merge_is_pending_while_github_computes_whether_it_can(pulls, ready):
    ready.mergeable = None
    assert not await pulls.merge(ready.number, ready.head, "squash")


async def test_a_queued_pull_is_not_merged_until_it_lands(service, pulls, ready):
    service.merge_queue = True
    for ready.queue in (None, "pending", "enqueued"):
        assert not await pulls.merge(ready.number, ready.head, "squash")
        assert ready.queue
    service.land(ready)
    assert await pulls.merge(ready.number, ready.head, "squash")


@pytest.mark.parametrize(
    ("fault", "saying"),
    [
        (answers({"status": "failed", "details": {"message": "Merge conflict"}}, on="queue"), "Merge conflict"),
        (answers({"status": "failed", "details": {"message": "It is closed"}}, 400, on="enqueue"), "It is closed"),
        (answers({"status": "pending", "details": {"expected_head_sha": SHA}}, 409, on="enqueue"), "has moved"),
    ],
)
async def test_a_queue_that_refuses_says_why(service, pulls, ready, fault, saying):
    service.merge_queue = True
    service.faults.append(fault)
    await error_of(pulls.merge(ready.number, ready.head, "squash"), saying)


@pytest.mark.parametrize("method", ["squash", "merge"])
async def test_a_real_branch_is_merged_at_its_real_head(tmp_path, outbound, method):
    git, slug = GitHost(tmp_path), GitHub.board
    git.create(slug, {"a": "1"})
    async with GitHub(git) as github:
        pulls = Pulls(account(github), outbound, slug)
        await error_of(pulls.propose("fix", "main", "Fix", ""), "head invalid")
        checked = git.commit(slug, "fix", {"a": "2"})
        await pulls.mark_ready(pull := await pulls.propose("fix", "main", "Fix", ""))
        newer = git.commit(slug, "fix", {"a": "3"})
        assert isinstance(await error_of(pulls.merge(pull.number, checked, method)), HeadMoved)
        git.commit(slug, "main", {"a": "conflict", "b": "kept"})
        await error_of(pulls.merge(pull.number, newer, method), "not mergeable")
        git.commit(slug, "main", {"a": "1"})
        assert await pulls.merge(pull.number, newer, method)
        assert (git.show(slug, "main", "a"), git.show(slug, "main", "b")) == ("3", "kept")
        refs = await outbound.request("GET", f"{git_url(account(github), slug)}/info/refs", ["127.0.0.1"])
        assert refs.headers["WWW-Authenticate"].startswith("Basic")


@pytest.mark.parametrize(
    ("api", "origin"),
    [
        ("https://api.github.com/", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.example.com:8443/api/v3", "https://api.example.com:8443"),
    ],
)
def test_git_is_beside_the_api(api, origin):
    github = Account("github", "work", api, "token")
    assert git_url(github, "acme/shop") == f"{origin}/acme/shop.git"
    with pytest.raises(ServiceError, match="owner/repo"):
        git_url(github, "../shop")
