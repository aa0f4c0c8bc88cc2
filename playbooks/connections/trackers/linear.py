"""Linear as a tracker. Its issues have no type, so a type is always a label."""

from collections.abc import Collection, Mapping

from playbooks.connections.outbound import Outbound
from playbooks.connections.trackers import linear_queries as queries
from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.api import Api, Reply, retry_after, seconds_until
from playbooks.connections.trackers.records import Account, Issue, ServiceError, Wanted
from playbooks.connections.trackers.text import as_read, as_title, signature, signed, without_mentions

_LONGEST_TITLE = 255
_LONGEST_BODY = 50_000
_WAITING = ("triage", "backlog", "unstarted")
_OPEN = (*_WAITING, "started")
_OUTAGES = {"internal error", "internal server error", "network error", "lock timeout"}


class _LinearApi(Api):
    service = "Linear"

    async def ask(self, document: str, doing: str, **variables: object) -> Json:
        url, body = self.base.removesuffix("/graphql") + "/graphql", {"query": document, "variables": variables}
        return (await self.send("POST", url, doing, body, only_reads=document.startswith("query"))).json["data"]

    async def change(self, document: str, field: str, doing: str, **variables: object) -> Json:
        payload = (await self.ask(document, doing, **variables))[field]
        if not payload["success"].flag:
            raise ServiceError(self.reason(doing, "It declined the change. Check the token's permissions."))
        return payload

    def _authorization(self) -> str:
        token = self.account.token
        return f"Bearer {token}" if token.startswith("lin_oauth_") else token

    def _complaints(self, answer: Json) -> list[str]:
        return [
            error["extensions"]["userPresentableMessage"].text_or_empty or error["message"].text_or_empty
            for error in answer["errors"].items_or_empty
        ]

    def _check(self, reply: Reply) -> None:
        """The status says little: a rate limit is a 400, and other errors can be a 200."""
        errors = reply.json["errors"].items_or_empty
        kinds = {
            error["extensions"][key].text_or_empty.lower().replace("_", " ")
            for error in errors
            for key in ("type", "code")
        }
        if "ratelimited" in kinds or reply.status == 429:
            raise self._limited(reply, _wait(reply.headers))
        if "authentication error" in kinds:
            raise self._bad_token(reply)
        if kinds & _OUTAGES and not any(error["extensions"]["userError"] for error in errors):
            raise self._outage(reply)
        if errors and reply.status < 300:
            raise self.refusal(reply)


class Linear:
    lags = False

    def __init__(self, account: Account, outbound: Outbound) -> None:
        self._api = _LinearApi(account, outbound)

    async def oldest(self, wanted: Wanted, taken: Collection[str]) -> Issue | None:
        doing, wanted = f"read the issues of {wanted.board}", wanted.given_types(())
        filters: list[object] = [{"labels": {"some": {"name": {"eqIgnoreCase": label}}}} for label in wanted.labels]
        filters += [{"title": {"containsIgnoreCase": wanted.title_contains}}] if wanted.title_contains else []
        for hit in await self._oldest_first(wanted.board, _WAITING, filters, doing):
            labels = [label["name"].text for label in hit["labels"]["nodes"]]
            if hit["id"].text not in taken and wanted.fits(hit["title"].text, labels):
                return _issue(wanted.board, await self._read(hit["id"].text, doing))
        return None

    async def claim(self, issue: Issue, label: str) -> None:
        doing = f"mark {issue.key} as in progress"
        found = await self._read(issue.id, doing)
        team = found["team"]["id"].text
        changes: dict[str, object] = {"addedLabelIds": [await self._label(team, label, doing)]}
        if found["state"]["type"].text in _WAITING and (state := await self._first_state(team, "started", doing)):
            changes["stateId"] = state
        await self._update(issue, changes, doing)

    async def comment(self, issue: Issue, text: str, marker: str) -> None:
        doing = f"comment on {issue.key}"
        found = await self._api.ask(queries.COMMENTS, doing, id=issue.id, text=signature(marker))
        if not list(found["issue"]["comments"]["nodes"]):
            fields = {"issueId": issue.id, "body": _body(text, marker)}
            await self._api.change(queries.CREATE_COMMENT, "commentCreate", doing, input=fields)

    async def find(self, board: str, marker: str) -> Issue | None:
        doing = f"read the issues of {board}"
        hits = await self._oldest_first(board, _OPEN, [{"description": {"contains": signature(marker)}}], doing)
        return _issue(board, await self._read(hits[0]["id"].text, doing)) if hits else None

    async def create(self, board: str, title: str, body: str, marker: str) -> Issue:
        doing = f"file an issue in {board}"
        fields = {
            "teamId": await self._team(board, doing),
            "title": as_title(without_mentions(title), _LONGEST_TITLE),
            "description": _body(body, marker),
        }
        made = await self._api.change(queries.CREATE_ISSUE, "issueCreate", doing, input=fields)
        return _issue(board, made["issue"])

    async def close(self, issue: Issue) -> None:
        doing = f"close {issue.key}"
        found = await self._read(issue.id, doing)
        if found["state"]["type"].text not in _OPEN:
            return
        if not (state := await self._first_state(found["team"]["id"].text, "completed", doing)):
            raise ServiceError(self._api.reason(doing, "Its team has no completed status. Add one."))
        await self._update(issue, {"stateId": state}, doing)

    async def _team(self, board: str, doing: str) -> str:
        for team in (await self._api.ask(queries.TEAM, doing, key=board))["teams"]["nodes"]:
            return team["id"].text
        raise ServiceError(self._api.reason(doing, "No team has that key, or the token has no access to it."))

    async def _oldest_first(self, board: str, states: tuple[str, ...], filters: list[object], doing: str) -> list[Json]:
        """Reads every page, since the public API cannot sort upwards."""
        team = await self._team(board, doing)
        where = {"and": [{"team": {"id": {"eq": team}}}, {"state": {"type": {"in": states}}}, *filters]}
        hits: list[Json] = []
        after = None
        for _ in self._api.page_numbers(doing):
            page = (await self._api.ask(queries.ISSUES, doing, filter=where, after=after))["issues"]
            hits += page["nodes"]
            if not page["pageInfo"]["hasNextPage"].flag:
                break
            after = page["pageInfo"]["endCursor"].text
        return sorted(hits, key=lambda hit: hit["createdAt"].text)

    async def _read(self, issue_id: str, doing: str) -> Json:
        return (await self._api.ask(queries.ISSUE, doing, id=issue_id))["issue"]

    async def _update(self, issue: Issue, changes: Mapping[str, object], doing: str) -> None:
        await self._api.change(queries.UPDATE_ISSUE, "issueUpdate", doing, id=issue.id, input=changes)

    async def _first_state(self, team: str, kind: str, doing: str) -> str | None:
        """By position: "In Review" is a started state too."""
        states = list((await self._api.ask(queries.STATES, doing, team=team, type=kind))["workflowStates"]["nodes"])
        return min(states, key=lambda state: state["position"].number)["id"].text if states else None

    async def _label(self, team: str, name: str, doing: str) -> str:
        for label in (await self._api.ask(queries.LABELS, doing, team=team, name=name))["issueLabels"]["nodes"]:
            return label["id"].text
        made = await self._api.change(
            queries.CREATE_LABEL, "issueLabelCreate", doing, input={"teamId": team, "name": name}
        )
        return made["issueLabel"]["id"].text


def _wait(headers: Mapping[str, str]) -> float | None:
    """Requests and their cost have a quota each, which resets at a time in milliseconds."""
    quota = "Complexity" if headers.get("X-RateLimit-Complexity-Remaining") == "0" else "Requests"
    return retry_after(headers) or seconds_until(headers.get(f"X-RateLimit-{quota}-Reset"), per_second=1000)


def _body(text: str, marker: str) -> str:
    # In plain sight, because Linear rewrites Markdown and need not keep an HTML comment.
    return signed(without_mentions(text), signature(marker), _LONGEST_BODY)


def _issue(board: str, found: Json) -> Issue:
    body = as_read(found["description"].text_or_empty)
    return Issue(found["id"].text, found["identifier"].text, board, found["title"].text, body, found["url"].text)
