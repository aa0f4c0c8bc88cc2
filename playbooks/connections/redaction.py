"""Takes secrets out of what comes back, since a server may repeat what it was sent."""

import html
import json
from base64 import b64encode
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

_IN_ITS_PLACE = "[secret]"
# Anything shorter is found in ordinary text all the time, and would give itself away by being taken out.
_SHORTEST = 4


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets if len(secret) >= _SHORTEST for form in _spellings(secret)}
        self._forms = sorted(forms, key=len, reverse=True)

    def body(self, body: bytes) -> bytes:
        """Before a page is shortened, which could leave half of a secret."""
        for form in self._forms:
            body = body.replace(form.encode(), _IN_ITS_PLACE.encode())
        return body

    def value(self, value: Any) -> Any:
        """In any JSON value."""
        if not self._forms:
            return value
        if isinstance(value, dict):
            return {self.value(key): self.value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.value(each) for each in value]
        if isinstance(value, str):
            for form in self._forms:
                value = value.replace(form, _IN_ITS_PLACE)
        return value


def _spellings(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    encoded = b64encode(secret.encode()).decode().rstrip("=")
    escaped = {quote(secret), quote(secret, safe=""), quote_plus(secret), html.escape(secret)}
    return {secret, in_json, in_json.replace("/", "\\/"), encoded, *escaped}
