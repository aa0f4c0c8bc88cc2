"""A stand-in for Jira Cloud's REST API, version 3."""

import copy
import json
import re
from base64 import b64encode

from aiohttp import web

from tests.trackers.standin import Rejection, StandIn

_STRING = r'"((?:[^"\\\n]|\\["\\])*)"'
_CLAUSE = re.compile(rf"(?:(\w+) (=|!=|~) {_STRING}|\(labels IS EMPTY OR labels != {_STRING}\))(?: AND |\Z)")
_CATEGORIES = {"new": "To Do", "indeterminate": "In Progress", "done": "Done"}
_FIRST_ID = 10_000


def _rejection(status, message):
    return Rejection(web.json_response({"errorMessages": [message], "errors": {}}, status=status))


class Jira(StandIn):
    kind = "jira"
    board = "SHOP"
    user = "bot@example.com"
    token = "ATATT0jira0token"

    def __init__(self, scoped=False):
        super().__init__()
        self.api_path = "/ex/jira/cloud-1" if scoped else ""
        self.types = ["Epic", "Bug", "Task"]
        self.transitions = [
            ("Won't Do", "done", {}),
            ("Blocked", "indeterminate", {}),
            ("In Progress", "indeterminate", {}),
            ("Done", "done", {}),
        ]
        """Each is a status, its category and the fields of its screen."""
        self.moves = []
        """The status and the fields of each transition made."""
        self.descriptions = {}
        """By an issue's number, a document to show in place of its body."""
        self._index = None

    def freeze_search(self):
        """From now on, search sees the issues as they are at this moment."""
        self._index = copy.deepcopy(self.issues)

    def _mount(self, router):
        for method, path, operation, answer in [
            ("GET", "/serverInfo", "site", lambda *_: {"baseUrl": self.origin}),
            ("GET", "/project/{key}", "project", self._show_project),
            ("GET", "/issue/createmeta/{key}/issuetypes", "types", self._show_project),
            ("POST", "/search/jql", "search", self._search),
            ("POST", "/issue", "create", self._create),
            ("GET", "/issue/{id}", "issue", lambda request, _: self._show(self._issue(request))),
            ("PUT", "/issue/{id}", "claim", self._edit),
            ("GET", "/issue/{id}/transitions", "transitions", self._list_transitions),
            ("POST", "/issue/{id}/transitions", self._kind_of_move, self._move),
            ("GET", "/issue/{id}/comment", "comments", self._list_comments),
            ("POST", "/issue/{id}/comment", "comment", self._comment),
        ]:
            self._route(router, method, f"{self.api_path}/rest/api/3{path}", operation, answer)

    def _signed_in(self, request):
        expected = "Basic " + b64encode(f"{self.user}:{self.token}".encode()).decode()
        return not self.revoked and request.headers.get("Authorization") == expected

    def _signed_out(self, request):
        """The request goes on as an anonymous one, and only a header says so."""
        searching = request.path.endswith("/search/jql")
        response = web.json_response({"issues": [], "isLast": True}) if searching else _rejection(404, "None").response
        response.headers["X-Seraph-LoginReason"] = "AUTHENTICATED_FAILED"
        return response

    def _rate_limited(self, request, seconds):
        return web.Response(status=429, headers={"Retry-After": str(seconds), "RateLimit-Reason": "jira-burst-based"})

    def _issue(self, request):
        for issue in self.issues:
            if request.match_info["id"] in (str(_FIRST_ID + issue.number), f"{self.board}-{issue.number}"):
                return issue
        raise _rejection(404, "Issue does not exist or you do not have permission to see it.")

    def _show_project(self, request, body):
        if request.match_info["key"] != self.board:
            raise _rejection(404, f"No project could be found with key '{request.match_info['key']}'.")
        types = [{"id": str(index), "name": name, "subtask": False} for index, name in enumerate(self.types)]
        return {"key": self.board, "issueTypes": types}

    def _show(self, issue, only=None):
        fields = {
            "summary": issue.title,
            "description": self.descriptions.get(issue.number) or (_document(issue.body) if issue.body else None),
            "labels": issue.labels,
            "status": {"statusCategory": {"key": _category(issue)}},
        }
        shown = {name: value for name, value in fields.items() if only is None or name in only}
        return {"id": str(_FIRST_ID + issue.number), "key": f"{self.board}-{issue.number}", "fields": shown}

    def _search(self, request, body):
        where, _, order = body["jql"].rpartition(" ORDER BY ")
        clauses = list(_CLAUSE.finditer(where))
        if not clauses or "".join(clause[0] for clause in clauses) != where:
            raise _rejection(400, "Error in the JQL Query.")
        indexed = self.issues if self._index is None else self._index
        found = [issue for issue in indexed if all(self._holds(clause, issue) for clause in clauses)]
        found.sort(key=lambda issue: issue.number, reverse=order != "created ASC")
        start = int(body.get("nextPageToken", 0))
        end = start + min(body.get("maxResults", 50), self.page_size)
        more = {"nextPageToken": str(end)} if end < len(found) else {}
        hits = [self._show(issue, body.get("fields", ())) for issue in found[start:end]]
        return {"issues": hits, "isLast": not more, **more}

    def _holds(self, clause, issue):
        name, operator, written, excluded = clause.groups()
        value = re.sub(r"\\(.)", r"\1", written if name else excluded).lower()
        values = {
            "project": [self.board],
            "statusCategory": [_CATEGORIES[_category(issue)]],
            "issuetype": [issue.type] if issue.type else [],
            "labels": issue.labels,
            "description": re.findall(r"\w+", issue.body),
        }[name or "labels"]
        has = value in map(str.lower, values)
        if not name:
            return not has
        return bool(values) and not has if operator == "!=" else has

    def _create(self, request, body):
        fields = body["fields"]
        if fields["project"]["key"] != self.board or not re.fullmatch(r"[^\r\n]{1,255}", fields["summary"]):
            raise _rejection(400, "The project or the summary is not valid.")
        kind = self.types[int(fields["issuetype"]["id"])]
        issue = self.add_issue(fields["summary"], _text(fields["description"]), type=kind)
        return web.json_response({key: self._show(issue)[key] for key in ("id", "key")}, status=201)

    def _edit(self, request, body):
        issue, added = self._issue(request), [change["add"] for change in body["update"]["labels"]]
        if any(" " in label for label in added):
            raise _rejection(400, "A label cannot contain spaces.")
        issue.labels += [label for label in added if label not in issue.labels]
        return web.Response(status=204)

    def _list_transitions(self, request, body):
        expanded = request.query.get("expand") == "transitions.fields"
        return {
            "transitions": [
                {"id": str(index), "name": name, "to": {"name": name, "statusCategory": {"key": category}}}
                | ({"fields": screen} if expanded else {})
                for index, (name, category, screen) in enumerate(self.transitions)
            ]
        }

    def _kind_of_move(self, body):
        return "close" if self.transitions[int(body["transition"]["id"])][1] == "done" else "claim"

    def _move(self, request, body):
        issue, filled = self._issue(request), body.get("fields", {})
        name, category, screen = self.transitions[int(body["transition"]["id"])]
        if not {key for key, field in screen.items() if field["required"]} <= set(filled) <= set(screen):
            raise _rejection(400, "The fields do not fit the transition's screen.")
        self.moves.append((name, filled))
        issue.closed, issue.in_progress = False, True
        if category == "done":
            issue.close(name != "Won't Do")
        return web.Response(status=204)

    def _list_comments(self, request, body):
        comments, start = self._issue(request).comments, int(request.query.get("startAt", 0))
        shown = [{"body": _document(text)} for text in comments[start : start + self.page_size]]
        return {"comments": shown, "startAt": start, "total": len(comments)}

    def _comment(self, request, body):
        self._issue(request).comments.append(_text(body["body"]))
        return web.json_response({"id": "1"}, status=201)


def _category(issue):
    return "done" if issue.closed else "indeterminate" if issue.in_progress else "new"


def _document(text):
    return {
        "type": "doc",
        "version": 1,
        "content": [{"type": "paragraph", "content": [{"type": "text", "text": text}]}],
    }


def _text(document):
    """It takes only the nodes that plain text needs."""
    if not isinstance(document, dict) or document.get("version") != 1 or len(json.dumps(document)) > 32_767:
        raise _rejection(400, "The value is not an Atlassian Document, or is too long.")
    paragraphs = [
        ["\n" if node["type"] == "hardBreak" else node["type"] == "text" and node["text"] for node in each["content"]]
        for each in document["content"]
    ]
    if not all(map(all, paragraphs)):
        raise _rejection(400, "INVALID_INPUT")
    return "\n\n".join(map("".join, paragraphs))
