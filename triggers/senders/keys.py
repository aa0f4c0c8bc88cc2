"""The forms that a secret takes, and the bytes that each stands for."""

import base64
import re
import secrets

_SHORTEST, _LONGEST = 8, 500
_PREFIX = "whsec_"


def as_bytes(text: str) -> bytes:
    """A header can hold half of a surrogate pair, which must neither raise nor pass for another character."""
    return text.encode(errors="surrogatepass")


class TextKey:
    """Used as it is written, even where it starts with `whsec_` as Stripe's does."""

    def new(self) -> str:
        return secrets.token_urlsafe(32)

    def fault(self, secret: str) -> str | None:
        if not _SHORTEST <= len(secret) <= _LONGEST:
            return f"it must be {_SHORTEST} to {_LONGEST} characters long"
        return self._form_fault(secret)

    def key(self, secret: str) -> bytes:
        """Empty for a secret that is not of this form."""
        return as_bytes(secret)

    def _form_fault(self, secret: str) -> str | None:
        if secret != secret.strip():
            return "it must not start or end with a space"
        return None if secret.isprintable() else "it must be one line of printable characters"


class HeaderKey(TextKey):
    """Sent as it is, so it must survive being a header."""

    def _form_fault(self, secret: str) -> str | None:
        return None if re.fullmatch("[!-~]+", secret) else "it must be printable ASCII without spaces"


class StripeKey(TextKey):
    """Its dashboard shows API keys more prominently than the signing secret."""

    def _form_fault(self, secret: str) -> str | None:
        if re.match("[spr]k_(?:test|live)_", secret):
            return f"it must be the endpoint's signing secret, which starts with `{_PREFIX}`, and this is an API key"
        return super()._form_fault(secret)


class Base64Key(TextKey):
    def new(self) -> str:
        return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()

    def key(self, secret: str) -> bytes:
        digits = secret.removeprefix(_PREFIX).rstrip("=")
        try:
            return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
        except ValueError:
            return b""

    def _form_fault(self, secret: str) -> str | None:
        if not self.key(secret):
            return f"it must be base64, with or without `{_PREFIX}` in front"
        if len(secret.removeprefix(_PREFIX)) < _SHORTEST:
            return f"it must have at least {_SHORTEST} characters after `{_PREFIX}`"
        return None
