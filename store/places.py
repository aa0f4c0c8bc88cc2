"""Tells what a saved destination or approver is. Slack's IDs are upper case, and addresses are saved in lower case."""

from urllib.parse import urlsplit

THREAD = "thread"
"""Under the message that fired the run."""


def is_url(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def is_email(place: str) -> bool:
    return "@" in place[1:] and not is_url(place)


def in_slack(place: str) -> bool:
    """Whether it is the ID of a channel, a person or a user group."""
    return place[0].isupper()


def shortened(place: str) -> str:
    """A URL without its path, which is often its secret."""
    if not is_url(place):
        return place
    parts = urlsplit(place)
    return parts.netloc + ("/…" if parts.path.strip("/") or parts.query else "")
