"""GitHub's transport: its limits, its pages and its GraphQL endpoint."""

import re
from collections.abc import AsyncIterator, Mapping
from typing import ClassVar
from urllib.parse import urlencode, urlsplit

from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.api import Api, Reply, retry_after, seconds_until
from playbooks.connections.trackers.records import Account, ServiceError

LONGEST_TITLE = 256
LONGEST_BODY = 65_536

_SLUG = re.compile(r"[\w-][\w.-]{0,99}/(?!\.\.?\Z)[\w.-]{1,100}", re.ASCII)
_NEXT_PAGE = re.compile(r'<([^<>]+)>\s*;\s*rel="next"')
_UNSTATED_WAIT = 60.0
_VIEWER = "query Viewer { viewer { login } }"


def git_url(account: Account, slug: str) -> str:
    api = urlsplit(account.url)
    host = api.netloc if api.path.strip("/") else api.netloc.removeprefix("api.")
    return f"{api.scheme}://{host}/{_checked(slug)}.git"


def _checked(slug: str) -> str:
    if not _SLUG.fullmatch(slug):
        raise ServiceError(f"{slug[:80]!r} is not a GitHub repo. Write it like owner/repo.")
    return slug


class GitHubApi(Api):
    service = "GitHub"
    headers: ClassVar[Mapping[str, str]] = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }

    def repo(self, slug: str) -> str:
        return f"{self.base}/repos/{_checked(slug)}"

    async def each(
        self, url: str, doing: str, query: Mapping[str, str] | None = None, *, under: str | None = None
    ) -> AsyncIterator[Json]:
        """The items of every page. `under` is the key that holds them, if a page is not a bare list."""
        url += "?" + urlencode({**(query or {}), "per_page": 100}, errors="replace")
        for _ in self.page_numbers(doing):
            reply = await self.send("GET", url, doing)
            for item in reply.json[under] if under else reply.json:
                yield item
            if not (link := _NEXT_PAGE.search(reply.headers.get("Link", ""))):
                return
            url = link[1]

    async def graphql(self, document: str, doing: str, **variables: object) -> Json:
        url = self.base.removesuffix("/v3") + "/graphql"
        body = {"query": document, "variables": variables}
        reply = await self.send("POST", url, doing, body, only_reads=document.startswith("query"))
        if errors := reply.json["errors"].items_or_empty:
            if any(error["type"].text_or_empty.startswith("RATE_LIMIT") for error in errors):
                raise self._limited(reply, _wait(reply.headers))
            raise self._outage(reply) if "something went wrong" in self.said(reply).lower() else self.refusal(reply)
        return reply.json["data"]

    async def login(self, doing: str) -> str:
        """Whose token this is. REST's /user refuses an App's."""
        return (await self.graphql(_VIEWER, doing))["viewer"]["login"].text

    def _authorization(self) -> str:
        return f"Bearer {self.account.token}"

    def _complaints(self, answer: Json) -> list[str]:
        # An entry is a string, an object with a message, or an object with only a code.
        return [answer["message"].text_or_empty] + [
            error.text_or_empty
            or error["message"].text_or_empty
            or f"{error['field'].text_or_empty} {error['code'].text_or_empty}"
            for error in answer["errors"].items_or_empty
        ]

    def _check(self, reply: Reply) -> None:
        if reply.status == 429 or (
            reply.status == 403
            and ("Retry-After" in reply.headers or _used_up(reply.headers) or "rate limit" in self.said(reply).lower())
        ):
            raise self._limited(reply, _wait(reply.headers))


def _used_up(headers: Mapping[str, str]) -> bool:
    return headers.get("X-RateLimit-Remaining") == "0"


def _wait(headers: Mapping[str, str]) -> float:
    seconds = retry_after(headers)
    if seconds is None and _used_up(headers):
        seconds = seconds_until(headers.get("X-RateLimit-Reset"))
    return _UNSTATED_WAIT if seconds is None else seconds
