"""A stand-in for GitHub's API: issues, pull requests, CI and, given a `GitHost`, real branches and merges."""

import hashlib
import math
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.trackers.standin import Rejection, StandIn

_DEFAULT_CHECKS = {
    "none": {},
    "pending": {"tests": "in_progress"},
    "green": {"tests": "success"},
    "red": {"tests": "failure"},
}
_IDENTITY = ("-c", "user.name=GitHub", "-c", "user.email=noreply@example.com")


@dataclass
class StoredPull:
    number: int
    title: str
    body: str
    branch: str
    target: str = "main"
    draft: bool = True
    state: str = "open"
    """Or closed, or merged."""
    head: str = ""
    merged_sha: str | None = None
    """The head that was merged."""
    approvals: list = field(default_factory=list)
    """Pairs of a login and a commit."""
    author: str = "watchbill"
    fork: bool = False
    mergeable: bool | None = True
    queue: str | None = None
    """Pending, and then enqueued."""


def _rejection(status, message, *errors):
    return Rejection(web.json_response({"message": message, **({"errors": errors} if errors else {})}, status=status))


class GitHub(StandIn):
    kind = "github"
    api_path = "/api/v3"
    board = "acme/shop"
    token = "ghp_first0identity0token"
    second_token = "ghp_second0identity0token"

    def __init__(self, git=None):
        super().__init__()
        self.git = git
        self.types = ["Bug", "Feature", "Task"]
        self.has_issues = True
        self.pulls = []
        self.default_ci = "none"
        self.merge_queue = False
        self.required_approvals = 0
        self._ci = {}
        if git:
            git.tokens |= {self.token, self.second_token}

    def revoke(self):
        """The first token only."""
        super().revoke()
        if self.git:
            self.git.tokens.discard(self.token)

    def set_ci(self, sha, statuses=None, checks=None):
        """Each maps a name to GitHub's word for its state, such as success, failure, pending or in_progress."""
        self._ci[sha] = (statuses or {}, checks or {})

    def add_pull(self, branch, title="A change", body="", **others):
        head = hashlib.sha1(branch.encode()).hexdigest()
        self.pulls.append(pull := StoredPull(self._next_number(), title, body, branch, head=head, **others))
        return self._refreshed(pull)

    def land(self, pull, method="squash"):
        """Merge it, as a merge queue does in the end. Rebasing is done as squashing."""
        if self.git:
            parents = ["-p", pull.target, *(["-p", pull.head] if method == "merge" else [])]
            commit = self._git(*_IDENTITY, "commit-tree", self._merged_tree(pull), *parents, "-m", pull.title)
            self._git("update-ref", f"refs/heads/{pull.target}", commit)
        pull.state, pull.merged_sha = "merged", pull.head

    def _mount(self, router):
        for method, path, operation, answer in [
            ("GET", "", "repo", lambda *_: {"full_name": self.board, "has_issues": self.has_issues}),
            ("GET", "/issue-types", "types", self._list_types),
            ("GET", "/issues", "search", self._list_issues),
            ("POST", "/issues", "create", self._create_issue),
            ("GET", "/issues/{n}", "issue", lambda request, _: self._show_issue(self._one(self.issues, request))),
            ("PATCH", "/issues/{n}", "close", self._edit_issue),
            ("POST", "/issues/{n}/labels", "claim", self._add_labels),
            ("GET", "/issues/{n}/comments", "comments", self._list_comments),
            ("POST", "/issues/{n}/comments", "comment", self._comment),
            ("GET", "/pulls", "pulls", self._list_pulls),
            ("POST", "/pulls", "propose", self._create_pull),
            ("GET", "/pulls/{n}", "pull", lambda request, _: self._show_pull(self._pull(request))),
            ("PATCH", "/pulls/{n}", "propose", self._edit_pull),
            ("GET", "/pulls/{n}/reviews", "reviews", self._list_reviews),
            ("POST", "/pulls/{n}/reviews", "approve", self._review),
            ("PUT", "/pulls/{n}/merge", "merge", self._merge),
            ("PUT", "/pulls/{n}/merge-async", "enqueue", self._enqueue),
            ("GET", "/pulls/{n}/merge-async/{uuid}", "queue", self._show_queue),
            ("GET", "/commits/{sha}/status", "ci", self._list_statuses),
            ("GET", "/commits/{sha}/check-runs", "ci", self._list_checks),
        ]:
            self._route(router, method, f"/api/v3/repos/{{owner}}/{{name}}{path}", operation, self._in_repo(answer))
        self._route(router, "POST", "/api/graphql", _graphql_operation, self._graphql)
        if self.git:
            router.add_route("*", self.git.ROUTE, self.git.handle)

    def _in_repo(self, answer):
        def checked(request, body):
            if "{owner}/{name}".format_map(request.match_info).lower() != self.board:
                raise _rejection(404, "Not Found")
            fields = body or {}
            if len(fields.get("title", "")) > 256 or len(fields.get("body", "")) > 65_536 or fields.get("title") == "":
                raise _rejection(422, "Validation Failed", {"field": "title or body", "code": "invalid"})
            return answer(request, body)

        return checked

    def _signed_in(self, request):
        """As whom."""
        logins = {self.token: None if self.revoked else "watchbill", self.second_token: "reviewer"}
        return logins.get(request.headers.get("Authorization", "").removeprefix("Bearer "))

    def _signed_out(self, request):
        return _rejection(401, "Bad credentials").response

    def _rate_limited(self, request, seconds):
        headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(math.ceil(time.time() + seconds))}
        error = {"message": "API rate limit exceeded"}
        if request.path == "/api/graphql":
            return web.json_response({"errors": [{"type": "RATE_LIMITED", **error}]}, headers=headers)
        return web.json_response(error, status=403, headers=headers)

    def _next_number(self):
        return max((each.number for each in self.issues + self.pulls), default=0) + 1

    def _one(self, items, request):
        for item in items:
            if str(item.number) == request.match_info["n"]:
                return item
        raise _rejection(404, "Not Found")

    def _page(self, request, items, under=None, **beside):
        size, page = min(int(request.query.get("per_page", 30)), self.page_size), int(request.query.get("page", 1))
        link = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'} if page * size < len(items) else {}
        shown = items[(page - 1) * size : page * size]
        return web.json_response({under: shown, "total_count": len(items), **beside} if under else shown, headers=link)

    def _list_types(self, request, body):
        if not self.types:
            raise _rejection(404, "Not Found")
        return [{"name": name, "is_enabled": True} for name in self.types]

    def _show_issue(self, issue):
        return {
            "number": issue.number,
            "title": issue.title,
            "body": issue.body or None,
            "state": "closed" if issue.closed else "open",
            "labels": [{"name": name} for name in issue.labels],
            "type": issue.type and {"name": issue.type},
            "user": {"login": issue.author},
            "html_url": f"{self.origin}/{self.board}/issues/{issue.number}",
        }

    def _list_issues(self, request, body):
        query = request.query
        labels = set(filter(None, query.get("labels", "").lower().split(",")))
        pulls = [{**self._show_pull(pull), "labels": [], "type": None, "pull_request": {}} for pull in self.pulls]
        found = [
            each
            for each in [*map(self._show_issue, self.issues if self.has_issues else []), *pulls]
            if query.get("state", "open") in ("all", each["state"])
            and labels <= {label["name"].lower() for label in each["labels"]}
            and ("type" not in query or each["type"] == {"name": query["type"]})
            and query.get("creator") in (None, each["user"]["login"])
        ]
        return self._page(request, _ordered(found, query))

    def _create_issue(self, request, body):
        if not self.has_issues:
            raise _rejection(410, "Issues are disabled for this repo")
        issue = self.add_issue(body["title"], body["body"], type=None)
        issue.author = self._signed_in(request)
        return web.json_response(self._show_issue(issue), status=201)

    def _edit_issue(self, request, body):
        issue = self._one(self.issues, request)
        issue.labels = body.get("labels", issue.labels)
        if body.get("state") == "closed":
            issue.close(body.get("state_reason") == "completed")
        return self._show_issue(issue)

    def _add_labels(self, request, body):
        issue = self._one(self.issues, request)
        issue.labels += [name for name in body["labels"] if name.lower() not in map(str.lower, issue.labels)]
        issue.in_progress = not issue.closed
        return self._show_issue(issue)["labels"]

    def _list_comments(self, request, body):
        return self._page(request, [{"body": text} for text in self._one(self.issues, request).comments])

    def _comment(self, request, body):
        self._one(self.issues, request).comments.append(body["body"])
        return web.json_response(body, status=201)

    def _git(self, *arguments, check=True):
        return self.git.git(self.board, *arguments, check=check).strip()

    def _merged_tree(self, pull):
        """None if there are conflicts, whose names follow the tree."""
        lines = self._git("merge-tree", "--write-tree", "--no-messages", pull.target, pull.head, check=False).split()
        return lines[0] if len(lines) == 1 else None

    def _refreshed(self, pull):
        if self.git and pull.state == "open":
            pull.head = self.git.head(self.board, pull.branch) or pull.head
        return pull

    def _pull(self, request):
        pull = self._refreshed(self._one(self.pulls, request))
        if self.git and pull.state == "open":
            pull.mergeable = bool(self._merged_tree(pull))
        return pull

    def _show_pull(self, pull):
        return {
            "number": pull.number,
            "node_id": f"PR_{pull.number}",
            "html_url": f"{self.origin}/{self.board}/pull/{pull.number}",
            "title": pull.title,
            "body": pull.body or None,
            "user": {"login": pull.author},
            "draft": pull.draft,
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if pull.state == "merged" else None,
            "mergeable": pull.mergeable,
            "head": {"ref": pull.branch, "sha": self._refreshed(pull).head, "repo": {"id": 2 if pull.fork else 1}},
            "base": {"ref": pull.target, "repo": {"id": 1}},
        }

    def _list_pulls(self, request, body):
        _, has_owner, branch = request.query.get("head", "").partition(":")
        found = [pull for pull in self.pulls if pull.state == "open" and (not has_owner or pull.branch == branch)]
        return self._page(request, _ordered(map(self._show_pull, found), request.query))

    def _create_pull(self, request, body):
        branch, target = body["head"], body["base"]
        if any(pull.branch == branch and pull.state == "open" and not pull.fork for pull in self.pulls):
            raise _rejection(422, "Validation Failed", {"message": f"A pull request already exists for acme:{branch}."})
        for end in ("head", "base") if self.git else ():
            if not self.git.head(self.board, body[end]):
                raise _rejection(422, "Validation Failed", {"field": end, "code": "invalid"})
        if self.git and not self._git("rev-list", f"{target}..{branch}"):
            raise _rejection(422, "Validation Failed", {"message": f"No commits between {target} and {branch}"})
        others = {"target": target, "draft": body.get("draft", False), "author": self._signed_in(request)}
        pull = self.add_pull(branch, body["title"], body["body"], **others)
        return web.json_response(self._show_pull(pull), status=201)

    def _edit_pull(self, request, body):
        pull = self._pull(request)
        pull.title, pull.body = body.get("title", pull.title), body.get("body", pull.body)
        return self._show_pull(pull)

    def _graphql(self, request, body):
        if _graphql_operation(body) == "viewer":
            return {"data": {"viewer": {"login": self._signed_in(request)}}}
        for pull in self.pulls:
            if f"PR_{pull.number}" == body["variables"]["id"]:
                pull.draft = False
                return {"data": {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}}
        return {"data": None, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a node"}]}

    def _list_reviews(self, request, body):
        approvals = self._pull(request).approvals
        reviews = [{"user": {"login": login}, "state": "APPROVED", "commit_id": sha} for login, sha in approvals]
        return self._page(request, reviews)

    def _review(self, request, body):
        pull, login = self._pull(request), self._signed_in(request)
        if body.get("event") != "APPROVE":
            return {"state": "PENDING"}
        if login == pull.author:
            raise _rejection(422, "Unprocessable Entity", "Can not approve your own pull request")
        pull.approvals.append((login, body.get("commit_id", pull.head)))
        return {"state": "APPROVED"}

    def _merge(self, request, body):
        pull = self._pull(request)
        if body.get("sha", pull.head) != pull.head:
            raise _rejection(409, "Head branch was modified. Review and try the merge again.")
        if self.merge_queue:
            raise _rejection(405, "Repository rule violations found\n\nChanges must be made through the merge queue")
        if pull.state != "open" or pull.draft or not pull.mergeable:
            raise _rejection(405, "Pull Request is not mergeable")
        if len(pull.approvals) < self.required_approvals:
            raise _rejection(405, "At least 1 approving review is required by reviewers with write access.")
        self.land(pull, body.get("merge_method", "merge"))
        return {"merged": True}

    def _enqueue(self, request, body):
        pull = self._pull(request)
        status = {None: 202, "pending": 409, "enqueued": 200}[pull.queue]
        pull.queue = pull.queue or "pending"
        return web.json_response(self._show_queue(request, body), status=status)

    def _show_queue(self, request, body):
        pull = self._pull(request)
        pending = {"uuid": "request-1", "expected_head_sha": pull.head} if pull.queue == "pending" else {}
        return {"status": pull.queue, "details": {"message": "Not merged yet.", **pending}}

    def _results(self, request):
        return self._ci.get(request.match_info["sha"], ({}, _DEFAULT_CHECKS[self.default_ci]))

    def _list_statuses(self, request, body):
        states = self._results(request)[0]
        statuses = [{"context": name, "state": word, "description": f"{name} says so"} for name, word in states.items()]
        words = set(states.values()) or {"pending"}
        state = "failure" if words & {"failure", "error"} else "pending" if "pending" in words else "success"
        return self._page(request, statuses, "statuses", state=state)

    def _list_checks(self, request, body):
        return self._page(request, [_check_run(*each) for each in self._results(request)[1].items()], "check_runs")


def _check_run(name, word):
    running = word in ("queued", "in_progress", "waiting", "requested", "pending")
    return {
        "name": name,
        "status": word if running else "completed",
        "conclusion": None if running else word,
        "output": {"title": None, "summary": None if running else f"Summary of {name}"},
    }


def _ordered(items, query):
    return sorted(items, key=lambda each: each["number"], reverse=query.get("direction", "desc") == "desc")


def _graphql_operation(body):
    return "ready" if "markPullRequestReadyForReview" in body["query"] else "viewer"
