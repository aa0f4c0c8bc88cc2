"""The pull requests of one GitHub repo."""

from collections.abc import AsyncIterator
from typing import Literal
from urllib.parse import quote

from playbooks.connections.outbound import Outbound
from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.ci import verdict
from playbooks.connections.trackers.github import LONGEST_BODY, LONGEST_TITLE, GitHubApi
from playbooks.connections.trackers.records import Account, Ci, HeadMoved, Pull, ServiceError
from playbooks.connections.trackers.text import as_title, clipped, inert

_READY = """mutation Ready($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}"""


class Pulls:
    """Every call is harmless to repeat."""

    def __init__(self, account: Account, outbound: Outbound, slug: str) -> None:
        self._api = GitHubApi(account, outbound)
        self._slug = slug
        self._repo = self._api.repo(slug)

    async def get(self, number: int) -> Pull:
        return _pull(await self._read(number, f"read {self._slug}#{number}"))

    async def open_from(self, branch_prefix: str) -> Pull | None:
        """The newest open one whose branch is in this repo and starts so."""
        async for pull in self._open(f"read the pull requests of {self._slug}"):
            if pull.branch.startswith(branch_prefix):
                return pull
        return None

    async def propose(self, branch: str, target: str, title: str, body: str) -> Pull:
        """Open a draft, or else reword the one that the branch has open."""
        doing = f"open a pull request from {branch} in {self._slug}"
        words = {"title": as_title(_inert(title), LONGEST_TITLE), "body": clipped(_inert(body), LONGEST_BODY)}
        if not (pull := await self._open_at(branch, doing)):
            draft = {**words, "head": branch, "base": target, "draft": True}
            reply = await self._api.send("POST", f"{self._repo}/pulls", doing, draft, expecting=[422])
            if reply.status != 422:
                return _pull(reply.json)
            # An earlier attempt may have landed since the look above.
            if not (pull := await self._open_at(branch, doing)):
                raise self._api.refusal(reply)
        return _pull((await self._api.send("PATCH", self._url(pull.number), doing, words)).json)

    async def mark_ready(self, pull: Pull) -> None:
        doing = f"mark {self._slug}#{pull.number} as ready"
        if (await self._read(pull.number, doing))["draft"]:
            # REST has no way to do this.
            done = await self._api.graphql(_READY, doing, id=pull.node_id)
            if done["markPullRequestReadyForReview"]["pullRequest"]["isDraft"].flag:
                raise ServiceError(self._api.reason(doing, "It is still a draft."))

    async def ci(self, sha: str) -> Ci:
        doing, url = f"read the CI results of {self._slug}", f"{self._repo}/commits/{quote(sha, safe='')}"
        statuses = [each async for each in self._api.each(f"{url}/status", doing, under="statuses")]
        check_runs = [each async for each in self._api.each(f"{url}/check-runs", doing, under="check_runs")]
        return verdict(statuses, check_runs)

    async def approve(self, number: int, sha: str) -> None:
        """GitHub refuses this from the account that opened the pull request."""
        doing, url = f"approve {self._slug}#{number}", f"{self._url(number)}/reviews"
        self._require_head(_pull(await self._read(number, doing)), sha, doing)
        login = await self._api.login(doing)
        own = [
            (review["state"].text, review["commit_id"].value)
            async for review in self._api.each(url, doing)
            if review["user"]["login"].value == login and review["state"].text != "COMMENTED"
        ]
        if own[-1:] != [("APPROVED", sha)]:
            await self._api.send("POST", url, doing, {"event": "APPROVE", "commit_id": sha})

    async def merge(self, number: int, sha: str, method: Literal["squash", "merge", "rebase"]) -> bool:
        """Only that commit. True once it is merged, and False while that is pending or it is in a merge queue."""
        doing = f"merge {self._slug}#{number}"
        found = await self._read(number, doing)
        self._require_head(pull := _pull(found), sha, doing)
        if pull.state == "merged":
            return True
        if pull.state == "closed" or pull.draft:
            why = "Someone closed it." if pull.state == "closed" else "It is still a draft."
            raise ServiceError(self._api.reason(doing, why))
        # The direct call comes first: it says at once which rule forbids a merge, and never merges a whole stack.
        body = {"sha": sha, "merge_method": method}
        reply = await self._api.send("PUT", f"{self._url(number)}/merge", doing, body, expecting=[405, 409])
        if reply.status == 409:
            raise self._moved(sha, doing)
        if reply.status != 405:
            return reply.json["merged"].flag
        said = self._api.said(reply).lower()
        if "merge queue" in said:
            return await self._enqueue(number, sha, doing)
        still_computing = found["mergeable"].value is None and "not mergeable" in said
        if still_computing or "base branch was modified" in said or "already in progress" in said:
            return False
        raise self._api.refusal(reply)

    async def _enqueue(self, number: int, sha: str, doing: str) -> bool:
        url = f"{self._url(number)}/merge-async"
        # Here 409 means that an earlier request is still pending.
        reply = await self._api.send("PUT", url, doing, {"sha": sha, "merge_action": "default"}, expecting=[400, 409])
        result = reply.json
        if result["status"].text == "pending":
            if result["details"]["expected_head_sha"].text != sha:
                raise self._moved(sha, doing)
            request = quote(result["details"]["uuid"].text, safe="", errors="replace")
            result = (await self._api.send("GET", f"{url}/{request}", doing)).json
        if result["status"].text == "failed":
            raise ServiceError(self._api.reason(doing, result["details"]["message"].text))
        return result["status"].text == "merged"

    def _require_head(self, pull: Pull, sha: str, doing: str) -> None:
        if pull.head != sha:
            raise self._moved(sha, doing)

    def _moved(self, sha: str, doing: str) -> HeadMoved:
        return HeadMoved(self._api.reason(doing, f"Its branch has moved since commit {sha[:7]} was checked."))

    def _url(self, number: int) -> str:
        return f"{self._repo}/pulls/{number:d}"

    async def _read(self, number: int, doing: str) -> Json:
        return (await self._api.send("GET", self._url(number), doing)).json

    async def _open_at(self, branch: str, doing: str) -> Pull | None:
        # Without the owner, GitHub ignores the filter.
        async for pull in self._open(doing, head=f"{self._slug.partition('/')[0]}:{branch}"):
            if pull.branch == branch:
                return pull
        return None

    async def _open(self, doing: str, **filters: str) -> AsyncIterator[Pull]:
        query = {"state": "open", "sort": "created", "direction": "desc", **filters}
        async for found in self._api.each(f"{self._repo}/pulls", doing, query):
            # A fork can name its branch as it likes. One that was deleted has no repo.
            if found["head"]["repo"]["id"].value == found["base"]["repo"]["id"].integer:
                yield _pull(found)


def _inert(markdown: str) -> str:
    return inert(clipped(markdown, LONGEST_BODY))


def _pull(found: Json) -> Pull:
    return Pull(
        number=found["number"].integer,
        node_id=found["node_id"].text,
        url=found["html_url"].text,
        branch=found["head"]["ref"].text,
        target=found["base"]["ref"].text,
        head=found["head"]["sha"].text,
        draft=bool(found["draft"]),
        state="merged" if found["merged_at"] else "open" if found["state"].text == "open" else "closed",
    )
