"""The refusal of a request."""


class Forged(Exception):
    """The message is a sentence for the routine's owner. It quotes nothing from the request, and no secret."""
