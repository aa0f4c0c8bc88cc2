"""Bytes from outside as text."""

from store.prose import well_formed


def decoded(body: bytes, charset: str | None) -> str:
    """In the charset that the sender named, or else UTF-8. Nothing is guessed, and bad bytes become U+FFFD."""
    # Python counts punycode as a charset, and takes time in the square of the length to read it.
    named = charset if charset and "punycode" not in charset.lower() else "utf-8"
    try:
        text = body.decode(named, "replace")
    except (LookupError, ValueError):  # there is no such charset
        text = body.decode("utf-8", "replace")
    return well_formed(text).removeprefix("\ufeff")
