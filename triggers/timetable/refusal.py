"""The one error that reading raises."""


class Unreadable(ValueError):
    """The text has no single meaning. The message is written for the person who typed it."""


def ambiguous(written: str, one: str, other: str) -> Unreadable:
    return Unreadable(f'"{written}" is ambiguous. Write "{one}" or "{other}".')
