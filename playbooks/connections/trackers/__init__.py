"""GitHub's pull requests, and three issue trackers behind one interface. They raise, and never wait or retry."""

from playbooks.connections.outbound import Outbound
from playbooks.connections.trackers.github import git_url
from playbooks.connections.trackers.github_issues import GitHubIssues
from playbooks.connections.trackers.jira import Jira
from playbooks.connections.trackers.linear import Linear
from playbooks.connections.trackers.pulls import Pulls
from playbooks.connections.trackers.records import Account, Ci, HeadMoved, Issue, Pull, ServiceError, Tracker, Wanted
from playbooks.connections.trackers.text import inert

__all__ = [
    "Account",
    "Ci",
    "HeadMoved",
    "Issue",
    "Pull",
    "Pulls",
    "ServiceError",
    "Tracker",
    "Wanted",
    "git_url",
    "inert",
    "tracker_for",
]


def tracker_for(account: Account, outbound: Outbound) -> Tracker:
    match account.kind:
        case "github":
            return GitHubIssues(account, outbound)
        case "jira":
            return Jira(account, outbound)
        case "linear":
            return Linear(account, outbound)
