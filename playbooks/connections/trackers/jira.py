"""Jira Cloud as a tracker."""

import re
from base64 import b64encode
from collections.abc import AsyncIterator, Collection
from dataclasses import replace
from urllib.parse import quote

from playbooks.connections.outbound import Outbound
from playbooks.connections.trackers import adf, jira_workflow
from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.api import Api, Reply
from playbooks.connections.trackers.records import Account, Issue, ServiceError, Wanted
from playbooks.connections.trackers.text import as_read, as_title, one_line, signature

_LONGEST_NAME = 255
_PROJECT_KEY = re.compile(r"[A-Za-z]\w{0,254}", re.ASCII)


class _JiraApi(Api):
    service = "Jira"

    def _authorization(self) -> str:
        if not self.account.user:
            raise ServiceError(self.reason("sign in", "Add the email address of the token's owner."))
        return "Basic " + b64encode(f"{self.account.user}:{self.account.token}".encode()).decode()

    def _complaints(self, answer: Json) -> list[str]:
        by_field = answer["errors"]
        fields = by_field.keys if isinstance(by_field.value, dict) else []
        general = [each.text_or_empty for each in (answer["message"], *answer["errorMessages"].items_or_empty)]
        return general + [f"{name}: {by_field[name].text_or_empty}" for name in fields]

    def _check(self, reply: Reply) -> None:
        # Where anonymous callers are allowed, as in search, a bad token gets a 200 with nothing in it.
        login = reply.headers.get("X-Seraph-LoginReason", "")
        if "AUTHENTICATED_FAILED" in login or "AUTHENTICATION_DENIED" in login:
            raise self._bad_token(reply)
        # Someone else changed the issue at the same moment.
        if reply.status == 409:
            raise self.refusal(reply, passing=True)


class Jira:
    lags = True

    def __init__(self, account: Account, outbound: Outbound) -> None:
        self._api = _JiraApi(account, outbound)
        self._rest = f"{self._api.base}/rest/api/3"

    async def oldest(self, wanted: Wanted, taken: Collection[str]) -> Issue | None:
        doing = f"read the issues of {wanted.board}"
        project = await self._project(wanted.board, doing)
        wanted = wanted.given_types(each["name"].text for each in project["issueTypes"])
        labels, in_progress = tuple(map(_label, wanted.labels)), _label(wanted.in_progress_label)
        wanted = replace(wanted, labels=labels, in_progress_label=in_progress)
        clauses = ['statusCategory = "To Do"', *(f"labels = {_quoted(label)}" for label in labels)]
        # On its own, `!=` would skip the issues that have no labels.
        clauses.append(f"(labels IS EMPTY OR labels != {_quoted(in_progress)})")
        clauses += [f"issuetype = {_quoted(wanted.type)}"] if wanted.type else []
        async for hit in self._search(project, clauses, doing):
            if hit["id"].text not in taken and _fits(wanted, hit):
                found = await self._now(hit, doing)
                if found and _category(found) == "new" and _fits(wanted, found):
                    return _issue(wanted.board, found, await self._site(doing))
        return None

    async def claim(self, issue: Issue, label: str) -> None:
        doing = f"mark {issue.key} as in progress"
        found = (await self._read(issue.id, doing)).json
        if _label(label) not in _labels(found):
            await self._api.send("PUT", self._url(issue.id), doing, {"update": {"labels": [{"add": _label(label)}]}})
        if _category(found) == "new" and (move := jira_workflow.starting(await self._transitions(issue, doing))):
            await self._api.send("POST", f"{self._url(issue.id)}/transitions", doing, move)

    async def comment(self, issue: Issue, text: str, marker: str) -> None:
        doing, url, read = f"comment on {issue.key}", f"{self._url(issue.id)}/comment", 0
        for _ in self._api.page_numbers(doing):
            page = (await self._api.send("GET", f"{url}?startAt={read}&maxResults=100", doing)).json
            comments = [adf.plain_text(each["body"]) for each in page["comments"]]
            if any(signature(marker) in each for each in comments):
                return
            read += len(comments)
            if not comments or read >= page["total"].integer:
                break
        await self._api.send("POST", url, doing, {"body": adf.document(text, signature(marker))})

    async def find(self, board: str, marker: str) -> Issue | None:
        doing, ending = f"read the issues of {board}", signature(marker)
        clauses = ['statusCategory != "Done"', f"description ~ {_quoted(marker)}"]
        async for hit in self._search(await self._project(board, doing), clauses, doing):
            found = await self._now(hit, doing)
            if found and _category(found) != "done" and ending in adf.plain_text(found["fields"]["description"]):
                return _issue(board, found, await self._site(doing))
        return None

    async def create(self, board: str, title: str, body: str, marker: str) -> Issue:
        doing = f"file an issue in {board}"
        fields = {
            "project": {"key": _key(board)},
            "issuetype": {"id": await self._type_to_file(board, doing)},
            "summary": (summary := as_title(title, _LONGEST_NAME)),
            "description": adf.document(body, signature(marker)),
        }
        # Asked first, so that no error after the write can hide that it was done.
        site = await self._site(doing)
        made = (await self._api.send("POST", f"{self._rest}/issue", doing, {"fields": fields})).json
        key = made["key"].text
        return Issue(made["id"].text, key, board, summary, as_read(body), f"{site}/browse/{key}")

    async def close(self, issue: Issue) -> None:
        doing = f"close {issue.key}"
        if _category((await self._read(issue.id, doing)).json) == "done":
            return
        if not (move := jira_workflow.completing(await self._transitions(issue, doing))):
            why = "No transition from its status plainly completes it without asking for more fields. Close it by hand."
            raise ServiceError(self._api.reason(doing, why))
        await self._api.send("POST", f"{self._url(issue.id)}/transitions", doing, move)

    def _url(self, issue_id: str) -> str:
        return f"{self._rest}/issue/{quote(issue_id, safe='', errors='replace')}"

    async def _project(self, board: str, doing: str) -> Json:
        """A search in a project that is missing or hidden may just come back empty."""
        return (await self._api.send("GET", f"{self._rest}/project/{_key(board)}", doing)).json

    async def _search(self, project: Json, clauses: list[str], doing: str) -> AsyncIterator[Json]:
        jql = " AND ".join([f"project = {_quoted(project['key'].text)}", *clauses]) + " ORDER BY created ASC"
        query = {"jql": jql, "fields": ["summary", "labels"], "maxResults": 100}
        for _ in self._api.page_numbers(doing):
            page = (await self._api.send("POST", f"{self._rest}/search/jql", doing, query, only_reads=True)).json
            for hit in page["issues"]:
                yield hit
            if page["isLast"] or (page["isLast"].value is None and not page["nextPageToken"]):
                return
            query["nextPageToken"] = page["nextPageToken"].text

    async def _read(self, issue_id: str, doing: str, expecting: Collection[int] = ()) -> Reply:
        url = f"{self._url(issue_id)}?fields=summary,description,labels,status"
        return await self._api.send("GET", url, doing, expecting=expecting)

    async def _now(self, hit: Json, doing: str) -> Json | None:
        """Search lags behind writes: a hit may have been claimed, closed or deleted."""
        reply = await self._read(hit["id"].text, doing, expecting=[404])
        return None if reply.status == 404 else reply.json

    async def _transitions(self, issue: Issue, doing: str) -> Json:
        url = f"{self._url(issue.id)}/transitions?expand=transitions.fields"
        return (await self._api.send("GET", url, doing)).json["transitions"]

    async def _type_to_file(self, board: str, doing: str) -> str:
        url = f"{self._rest}/issue/createmeta/{_key(board)}/issuetypes?maxResults=200"
        types = [each for each in (await self._api.send("GET", url, doing)).json["issueTypes"] if not each["subtask"]]
        if not types:
            raise ServiceError(self._api.reason(doing, "The token's owner may not create issues there."))
        return min(types, key=lambda each: (each["name"].text != "Task", each["name"].text == "Epic"))["id"].text

    async def _site(self, doing: str) -> str:
        """Where people see issues. A scoped token's base is a gateway that serves only the API."""
        if "/ex/jira/" not in self._api.base:
            return self._api.base
        return (await self._api.send("GET", f"{self._rest}/serverInfo", doing)).json["baseUrl"].text


def _key(board: str) -> str:
    if not _PROJECT_KEY.fullmatch(board):
        raise ServiceError(f"{board[:80]!r} is not the key of a Jira project. Write it like SHOP.")
    return board.upper()


def _quoted(value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _label(name: str) -> str:
    """Jira's labels cannot hold spaces."""
    return one_line(name, _LONGEST_NAME).replace(" ", "-")


def _labels(found: Json) -> list[str]:
    return [label.text for label in found["fields"]["labels"].items_or_empty]


def _fits(wanted: Wanted, found: Json) -> bool:
    """JQL's `~` matches words and their stems, not text, so titles are matched here."""
    return wanted.fits(found["fields"]["summary"].text, _labels(found))


def _category(found: Json) -> str:
    return found["fields"]["status"]["statusCategory"]["key"].text


def _issue(board: str, found: Json, site: str) -> Issue:
    key, body = found["key"].text, as_read(adf.plain_text(found["fields"]["description"]))
    return Issue(found["id"].text, key, board, found["fields"]["summary"].text, body, f"{site}/browse/{key}")
