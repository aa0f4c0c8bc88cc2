"""Takes secrets out of what comes back, since a server may repeat what it was sent."""

import re
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

_IN_ITS_PLACE = "[secret]"
# Anything shorter is found in ordinary text all the time, and would give itself away by being taken out.
_SHORTEST = 4
_OTHERWISE = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", " ": r"\+", "\n": r"\\n"}


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        long_enough = sorted((secret for secret in secrets if len(secret) >= _SHORTEST), key=len, reverse=True)
        forms = [form for secret in long_enough for form in (secret, b64encode(secret.encode()).decode().rstrip("="))]
        pattern = "|".join("".join(map(_spellings, form)) for form in forms)
        self._patterns = (re.compile(pattern), re.compile(pattern.encode())) if forms else None

    def body(self, body: bytes) -> bytes:
        """Before a page is shortened, which could leave half of a secret."""
        return self._patterns[1].sub(_IN_ITS_PLACE.encode(), body) if self._patterns else body

    def value(self, value: Any) -> Any:
        """In any JSON value."""
        if not self._patterns:
            return value
        if isinstance(value, dict):
            return {self.value(key): self.value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.value(each) for each in value]
        return self._patterns[0].sub(_IN_ITS_PLACE, value) if isinstance(value, str) else value


def _spellings(character: str) -> str:
    """As it is, or as an encoder of JSON, URLs or HTML may escape it."""
    if character.isascii() and character.isalnum():
        return character
    code, in_a_url = ord(character), "".join(f"%{byte:02x}" for byte in character.encode())
    escapes = [rf"\\u{code:04x}", in_a_url, f"&#0*{code};", f"&#x0*{code:x};"]
    escapes += [_OTHERWISE[character]] if character in _OTHERWISE else []
    return rf"(?:(?i:{'|'.join(escapes)})|\\?{re.escape(character)})"
