"""A stand-in for Linear's GraphQL API. It knows each operation by its name, and evaluates the filters of issues."""

import re
import time
from datetime import UTC, datetime, timedelta

from aiohttp import web

from tests.trackers.standin import Rejection, StandIn

_TEAM = "team-1"
_STATES = [
    {"id": "in-review", "type": "started", "position": 1002.5},
    {"id": "in-progress", "type": "started", "position": 2},
    {"id": "canceled", "type": "canceled", "position": 4},
    {"id": "done", "type": "completed", "position": 3},
]
_COMPARISONS = {
    "eq": lambda value, other: value == other,
    "in": lambda value, others: value in others,
    "eqIgnoreCase": lambda value, other: value.lower() == other.lower(),
    "contains": lambda value, part: part in (value or ""),
    "containsIgnoreCase": lambda value, part: part.lower() in value.lower(),
    "and": lambda value, filters: all(_passes(value, each) for each in filters),
    "some": lambda value, where: any(_passes(each, where) for each in value["nodes"]),
}


def _errors(status, message, headers=None, **extensions):
    body = {"errors": [{"message": message, "extensions": extensions}]}
    return web.json_response(body, status=status, headers=headers)


def _invalid(message):
    return Rejection(_errors(200, "Invalid", type="invalid input", userError=True, userPresentableMessage=message))


class Linear(StandIn):
    kind = "linear"
    board = "SHOP"
    token = "lin_api_linear0token"
    types = ()

    def __init__(self):
        super().__init__()
        self.labels = []
        """Those made through the API."""
        self.moves = []

    def _mount(self, router):
        self._route(router, "POST", "/graphql", _operation, self._answer)

    def _signed_in(self, request):
        expected = f"Bearer {self.token}" if self.token.startswith("lin_oauth_") else self.token
        return not self.revoked and request.headers.get("Authorization") == expected

    def _signed_out(self, request):
        return _errors(400, "Authentication required", type="authentication error", code="AUTHENTICATION_ERROR")

    def _rate_limited(self, request, seconds):
        reset = {"X-RateLimit-Requests-Reset": str(int((time.time() + seconds) * 1000))}
        return _errors(400, "Rate limit exceeded", reset, code="RATELIMITED")

    def _answer(self, request, body):
        answer = {
            "Team": lambda key: {"teams": {"nodes": [{"id": _TEAM}] if key.upper() == self.board else []}},
            "Issues": self._search,
            "Issue": lambda id: {"issue": self._show(self._issue(id))},
            "States": lambda team, type: {"workflowStates": {"nodes": [s for s in _STATES if s["type"] == type]}},
            "Labels": lambda team, name: {"issueLabels": {"nodes": [{"id": each} for each in self._named(name)]}},
            "Comments": self._list_comments,
            "CreateLabel": self._create_label,
            "CreateComment": self._comment,
            "CreateIssue": self._create,
            "UpdateIssue": self._update,
        }[_name(body)]
        return {"data": answer(**body["variables"])}

    def _issue(self, id):
        for issue in self.issues:
            if id == f"issue-{issue.number}":
                return issue
        raise _invalid("Could not find referenced Issue.")

    def _show(self, issue):
        ended = "completed" if issue.completed else "canceled"
        return {
            "id": f"issue-{issue.number}",
            "identifier": f"{self.board}-{issue.number}",
            "title": issue.title,
            "description": issue.body or None,
            "url": f"{self.origin}/acme/issue/{self.board}-{issue.number}",
            "createdAt": f"{datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=issue.number):%FT%T}.000Z",
            "labels": {"nodes": [{"name": name} for name in issue.labels]},
            "state": {"type": ended if issue.closed else "started" if issue.in_progress else "backlog"},
            "team": {"id": _TEAM},
        }

    def _search(self, filter, after):
        """The newest come first."""
        found = [shown for shown in map(self._show, reversed(self.issues)) if _passes(shown, filter)]
        start = int(after or 0)
        end = start + self.page_size
        more = {"hasNextPage": end < len(found), "endCursor": str(end)}
        return {"issues": {"nodes": found[start:end], "pageInfo": more}}

    def _named(self, name):
        """A label's name serves as its id."""
        known = {*self.labels, *(label for issue in self.issues for label in issue.labels)}
        return [label for label in known if label.lower() == name.lower()]

    def _create_label(self, input):
        if self._named(input["name"]):
            raise _invalid("Duplicate label name.")
        self.labels.append(input["name"])
        return {"issueLabelCreate": {"success": True, "issueLabel": {"id": input["name"]}}}

    def _list_comments(self, id, text):
        return {"issue": {"comments": {"nodes": [{"id": "1"} for each in self._issue(id).comments if text in each]}}}

    def _comment(self, input):
        self._issue(input["issueId"]).comments.append(input["body"])
        return {"commentCreate": {"success": True}}

    def _create(self, input):
        if input["teamId"] != _TEAM or not 0 < len(input["title"]) <= 255:
            raise _invalid("The team or the title is not valid.")
        issue = self.add_issue(input["title"], input["description"], type=None)
        return {"issueCreate": {"success": True, "issue": self._show(issue)}}

    def _update(self, id, input):
        issue, added = self._issue(id), input.get("addedLabelIds", [])
        if not all(map(self._named, added)):
            raise _invalid("Could not find referenced IssueLabel.")
        issue.labels += [label for label in added if label not in issue.labels]
        if state := input.get("stateId"):
            self.moves.append(state)
            issue.closed, issue.in_progress = False, True
            if state in ("done", "canceled"):
                issue.close(state == "done")
        return {"issueUpdate": {"success": True}}


def _passes(value, where):
    return all(
        _COMPARISONS[key](value, inner) if key in _COMPARISONS else _passes(value[key], inner)
        for key, inner in where.items()
    )


def _name(body):
    return re.match(r"(?:query|mutation) (\w+)", body["query"])[1]


def _operation(body):
    if _name(body) == "UpdateIssue":
        return "claim" if "addedLabelIds" in body["variables"]["input"] else "close"
    return {"Issues": "search", "CreateComment": "comment", "CreateIssue": "create"}.get(_name(body), _name(body))
