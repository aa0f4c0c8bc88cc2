"""GitHub Issues as a tracker. It has no in-progress state, so the label alone is the claim."""

from collections.abc import AsyncIterator, Collection, Mapping

from playbooks.connections.outbound import Outbound
from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.github import LONGEST_BODY, LONGEST_TITLE, GitHubApi
from playbooks.connections.trackers.records import Account, Issue, ServiceError, Wanted
from playbooks.connections.trackers.text import as_read, as_title, signature, signed, without_mentions


class GitHubIssues:
    lags = False

    def __init__(self, account: Account, outbound: Outbound) -> None:
        self._api = GitHubApi(account, outbound)

    async def oldest(self, wanted: Wanted, taken: Collection[str]) -> Issue | None:
        doing, repo = f"read the issues of {wanted.board}", self._api.repo(wanted.board)
        # With issues turned off, the list still answers, with only pull requests.
        if not (await self._api.send("GET", repo, doing)).json["has_issues"].flag:
            raise ServiceError(self._api.reason(doing, "Issues are turned off in the repo's settings."))
        if wanted.type:
            types = await self._api.send("GET", f"{repo}/issue-types", doing, expecting=[404])
            offered = [] if types.status == 404 else list(types.json)
            wanted = wanted.given_types(each["name"].text for each in offered if each["is_enabled"].value is not False)
        # The parameter cannot hold a name with a comma, but `fits` checks every label.
        filters = {"labels": ",".join(label for label in wanted.labels if "," not in label), "type": wanted.type}
        query = {"direction": "asc", **{name: value for name, value in filters.items() if value}}
        async for found in self._open(wanted.board, doing, query):
            issue = _issue(wanted.board, found)
            if issue.id not in taken and wanted.fits(issue.title, _names(found["labels"])):
                return issue
        return None

    async def claim(self, issue: Issue, label: str) -> None:
        # This adds to the labels, and makes one that is new. A PATCH would replace them all.
        doing = f"label {issue.key}"
        reply = await self._api.send("POST", f"{self._url(issue)}/labels", doing, {"labels": [label]})
        if label.casefold() not in map(str.casefold, _names(reply.json)):
            raise ServiceError(self._api.reason(doing, "The label was dropped. Give the token write access to issues."))

    async def comment(self, issue: Issue, text: str, marker: str) -> None:
        doing, url = f"comment on {issue.key}", f"{self._url(issue)}/comments"
        async for comment in self._api.each(url, doing):
            if signature(marker) in comment["body"].text_or_empty:
                return
        await self._api.send("POST", url, doing, {"body": _body(text, marker)})

    async def find(self, board: str, marker: str) -> Issue | None:
        doing = f"read the issues of {board}"
        # Anyone can copy a marker into an issue of their own.
        query = {"direction": "desc", "creator": await self._api.login(doing)}
        async for found in self._open(board, doing, query):
            if signature(marker) in found["body"].text_or_empty:
                return _issue(board, found)
        return None

    async def create(self, board: str, title: str, body: str, marker: str) -> Issue:
        fields = {"title": as_title(without_mentions(title), LONGEST_TITLE), "body": _body(body, marker)}
        reply = await self._api.send("POST", f"{self._api.repo(board)}/issues", f"file an issue in {board}", fields)
        return _issue(board, reply.json)

    async def close(self, issue: Issue) -> None:
        doing, url = f"close {issue.key}", self._url(issue)
        if (await self._api.send("GET", url, doing)).json["state"].text == "open":
            await self._api.send("PATCH", url, doing, {"state": "closed", "state_reason": "completed"})

    def _url(self, issue: Issue) -> str:
        return f"{self._api.repo(issue.board)}/issues/{int(issue.id)}"

    async def _open(self, board: str, doing: str, query: Mapping[str, str]) -> AsyncIterator[Json]:
        url = f"{self._api.repo(board)}/issues"
        async for found in self._api.each(url, doing, {"state": "open", "sort": "created", **query}):
            if found["pull_request"].value is None:
                yield found


def _body(text: str, marker: str) -> str:
    return signed(without_mentions(text), f"<!-- {signature(marker)} -->", LONGEST_BODY)


def _names(labels: Json) -> list[str]:
    return [label.text_or_empty or label["name"].text for label in labels]


def _issue(board: str, found: Json) -> Issue:
    number, body = found["number"].integer, as_read(found["body"].text_or_empty)
    return Issue(str(number), f"{board}#{number}", board, found["title"].text, body, found["html_url"].text)
