"""Checkouts of git repos, and their commands in a sandbox."""

from playbooks.repos.checkout import Checkout
from playbooks.repos.records import BadPath, BranchMoved, Ran, Remote, RepoError, Snapshot
from playbooks.repos.repos import Repos

__all__ = ["BadPath", "BranchMoved", "Checkout", "Ran", "Remote", "RepoError", "Repos", "Snapshot"]
