"""Everything that is said to a remote, and what its refusals mean."""

import base64
import hashlib
import re
from urllib.parse import quote, urlsplit

from playbooks.connections.addresses import permitted
from playbooks.connections.hosts import PrivateHosts, canonical_host, is_address
from playbooks.connections.outbound import Refused
from playbooks.repos.git import Answer, Git, GitFailed, gist
from playbooks.repos.records import BranchMoved, Remote, RepoError

_NOT_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]|\.\.|@\{|//|^[-/]|(^|/)\.|\.lock(/|$)|[/.]$|^@?$")
_REFUSALS = (
    (
        "could not read Username|Authentication failed|error: 401|HTTP 401",
        "{name} did not accept the token. It may be missing, revoked or expired: replace it in the repo's connection.",
    ),
    (
        "error: 403|HTTP 403",
        "The token is not allowed to {verb} {name}. Give it that right to the repo's contents.",
    ),
    (
        "repository '.*' not found|error: 404|HTTP 404|is this a git repository",
        "There is no repo at {name}, or the token cannot see it. Check its name and the token's access.",
    ),
    (r"error: 30\d|HTTP 30\d", "{name} has moved, and redirects are not followed. Give the repo's new address."),
    ("certificate", "The TLS certificate of {name} is not trusted, has expired or is for another name."),
)
_OUTAGE = re.compile("unable to access|RPC failed|hung up|early EOF|unexpected disconnect|expected flush")
# Git says these after a transfer that broke on our own side, too.
_DAMAGE = re.compile("corrupt|bad object|unresolved delta|inflate|No space left")


class Origin:
    def __init__(self, remote: Remote, private_hosts: PrivateHosts) -> None:
        self._remote = remote
        self._private_hosts = private_hosts
        try:
            parts = urlsplit(remote.url.strip())
            if parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query:
                raise ValueError
            self._host = canonical_host(parts.hostname or "")
            self._port = parts.port or (443 if parts.scheme == "https" else 80)
            # Rebuilt, so that curl cannot find another host in it than the one that is checked.
            authority = _bracketed(self._host) + (f":{parts.port}" if parts.port else "")
            self.url = f"{parts.scheme}://{authority}{quote(parts.path, '/%~').rstrip('/')}"
        except ValueError:
            raise RepoError(
                "A repo's address must look like https://example.com/owner/name.git, with no user name or token in it."
            ) from None
        self.name = self.url.partition("://")[2].removesuffix(".git")

    async def default_branch(self) -> str:
        listed = await self._read(Git(), "ls-remote", "--symref", self.url, "HEAD")
        if default := re.match(r"ref: refs/heads/(\S+)\tHEAD", listed):
            return default[1]
        raise await self._lacks("default branch")

    async def fetch(self, git: Git, *branches: str) -> list[str]:
        """The head of each. This always asks the remote, with this token, whatever `git` has already."""
        # Named by hash, since a branch `a/b` may come after a deleted `a`.
        refs = [f"refs/fetched/{hashlib.sha256(_ref(branch).encode()).hexdigest()[:32]}" for branch in branches]
        wanted = {f"+{_ref(branch)}:{ref}" for branch, ref in zip(branches, refs, strict=True)}
        answer = await self._ask(git, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", self.url, *wanted)
        if missing := re.search(r"couldn't find remote ref refs/heads/(\S+)", answer.errors):
            raise await self._lacks(f"branch `{missing[1]}`")
        if answer.code:
            raise self._explain(answer.errors, "read")
        return (await git("rev-parse", *refs)).split()

    async def fetch_commit(self, git: Git, commit: str) -> None:
        try:
            await self._read(git, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", self.url, commit)
        except GitFailed:
            raise RepoError(
                f"{self.name} no longer has commit {commit[:12]}, on which this work was built. "
                "Its history was rewritten, so the work has to start again."
            ) from None

    async def push(self, git: Git, commit: str, branch: str) -> None:
        answer = await self._ask(git, "push", "--porcelain", self.url, f"{commit}:{_ref(branch)}")
        if not answer.code:
            return
        verdict = answer.output.decode(errors="replace")
        if "[rejected]" in verdict or re.search("is at [0-9a-f]+ but expected", verdict + answer.errors):
            raise BranchMoved(f"Someone else has pushed to `{branch}` of {self.name}. Merge their commits in first.")
        if refused := re.search(r"\[remote rejected\] (.*)", verdict):
            said = gist("\n".join([*re.findall("^remote: (.*)", answer.errors, re.MULTILINE), refused[1]]))
            raise RepoError(
                f"{self.name} refused the push to `{branch}`, which may be protected. "
                f"Change its rules, or use another branch. It said: {said}"
            )
        raise self._explain(answer.errors, "write to")

    async def _lacks(self, what: str) -> RepoError:
        if not await self._read(Git(), "ls-remote", "--heads", self.url):
            return RepoError(f"{self.name} is empty. Push a first commit to it.")
        return RepoError(f"{self.name} has no {what}. Name a branch that it has.")

    async def _read(self, git: Git, *words: str) -> str:
        answer = await self._ask(git, *words)
        if answer.code:
            raise self._explain(answer.errors, "read")
        return answer.output.decode(errors="replace")

    async def _ask(self, git: Git, *words: str) -> Answer:
        config = {"http.followRedirects": "false", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
        if self._remote.guarded:
            addresses = ",".join(map(_bracketed, await self._addresses()))
            if not is_address(self._host):
                config["http.curloptResolve"] = f"{self._host}:{self._port}:{addresses}"
        secrets = []
        if token := self._remote.token:
            secrets = [base64.b64encode(f"x-access-token:{token}".encode()).decode(), token]
            config["http.extraHeader"] = f"Authorization: Basic {secrets[0]}"
        answer = await git.attempt(*words, config=config)
        if not answer.code:
            return answer
        output, errors = answer.output, answer.errors
        for secret in secrets:  # a server may echo it
            output, errors = output.replace(secret.encode(), b"***"), errors.replace(secret, "***")
        return Answer(answer.code, output, errors)

    async def _addresses(self) -> list[str]:
        try:
            return await permitted(self._host, self._port, self._private_hosts)
        except Refused as refusal:
            raise RepoError(str(refusal)) from None
        except OSError:
            raise RepoError(f"No address was found for {self._host}.", passing=True) from None

    def _explain(self, errors: str, verb: str) -> RepoError:
        own = re.sub("^remote:.*", "", errors, flags=re.MULTILINE).replace(self.url, "")
        for sign, reason in _REFUSALS:
            if re.search(sign, own):
                return RepoError(reason.format(name=self.name, verb=verb))
        if _OUTAGE.search(own) and not _DAMAGE.search(own):
            return RepoError(f"{self.name} is not answering properly. Try again later. {gist(errors)}", passing=True)
        return GitFailed(errors)


def _ref(branch: str) -> str:
    if len(branch) > 250 or _NOT_A_BRANCH.search(branch):
        raise RepoError(f"{branch[:80]!r} cannot be the name of a branch.")
    return f"refs/heads/{branch}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
