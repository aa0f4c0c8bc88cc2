"""The link to an approval form. Its token is sealed, so it needs no table and cannot be made or altered outside."""

import base64
import json
import re
from typing import NamedTuple

from cryptography.exceptions import InvalidTag

from store.approvals import Approval
from store.vault import Vault

PATH = "/approve/"

_PURPOSE = "approval "
_TOKEN = re.compile(rf"(?<={PATH})\S+|[\w-]{{60,}}")


class Invitation(NamedTuple):
    approval: int
    asked_at: int
    """Tells a request from another with its id, since ids start again in a new database."""
    address: str

    def is_for(self, approval: Approval) -> bool:
        return self == _invitation(approval, self.address) and self.address in approval.approvers


def link_for(vault: Vault, public_url: str, approval: Approval, address: str) -> str:
    sealed = vault.seal(_PURPOSE + json.dumps(_invitation(approval, address), separators=(",", ":")))
    return f"{public_url}{PATH}{_spelled(sealed)}"


def invitation_in(vault: Vault, token: str) -> Invitation | None:
    try:
        sealed = base64.urlsafe_b64decode(token + "=" * (-len(token) % 4))
        text = vault.open(sealed)
    except (ValueError, InvalidTag):
        return None
    if token != _spelled(sealed) or not text.startswith(_PURPOSE):
        return None
    return Invitation(*json.loads(text.removeprefix(_PURPOSE)))


def without_tokens(text: str) -> str:
    return _TOKEN.sub("…", text)


def _invitation(approval: Approval, address: str) -> Invitation:
    return Invitation(approval.id, int(approval.created_at * 1000), address)


def _spelled(sealed: bytes) -> str:
    return base64.urlsafe_b64encode(sealed).decode().rstrip("=")
