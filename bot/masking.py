"""Takes secrets out of what the operator is shown: those that this process was given, and whatever looks like one."""

import os
import re
from functools import lru_cache
from urllib.parse import unquote

from playbooks.connections.redaction import Redactor

# A shorter one may be an ordinary word, as the password `postgres` is, and would give itself away by being taken out.
_SHORTEST = 10
_SECRET_NAME = re.compile(r"(TOKEN|SECRET|KEY|PASSWORD)$", re.IGNORECASE)
_PASSWORD_IN_A_URL = re.compile(r"://[^:/]*:(.+)@|[?&](?:ssl)?password=([^&]+)")
_SHAPES = (
    # Of a URL only the host is safe: its login, path and query may each be the secret.
    (re.compile(r"://\S{0,2000}@"), "://…@"),
    (re.compile(r"(://[^\s/?#]{0,300})[/?#]\S*[^\s.,;:)'\"`>]"), r"\1/…"),
    (re.compile(r"(?i)((?:token|secret|key|password|ticket|signature)=|/approve/)[^\s&'\"]+"), r"\1[secret]"),
    (re.compile(r"\b(Bearer|Basic) [\w.~+/=-]{8,}"), r"\1 [secret]"),
    (re.compile(r"\b(?:xox[a-z]-|xapp-|whsec_|sk-|gh[pousr]_|github_pat_)[\w+/=-]{6,}"), "[secret]"),
)

_known: set[str] = set()


def hide(secret: str) -> None:
    if len(secret) >= _SHORTEST:
        _known.add(secret)


def hide_the_environments() -> None:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            hide(value.strip())
        elif name.upper().endswith(("_URL", "_PROXY")):
            for password in map("".join, _PASSWORD_IN_A_URL.findall(value)):
                hide(password)
                hide(unquote(password))


def masked(text: str) -> str:
    text = _redactor(frozenset(_known)).value(text)
    for shape, in_its_place in _SHAPES:
        text = shape.sub(in_its_place, text)
    return text


@lru_cache(maxsize=1)
def _redactor(secrets: frozenset[str]) -> Redactor:
    return Redactor(secret.encode(errors="replace").decode() for secret in secrets)
