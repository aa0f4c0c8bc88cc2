"""What a fetched page shows, and whether that is news. No I/O, and all that goes in or comes out can be pickled."""

from triggers.looking.news import judged, look
from triggers.looking.results import Alert, BadCheck, FailedCheck, Look
from triggers.looking.validation import validate

__all__ = ["Alert", "BadCheck", "FailedCheck", "Look", "judged", "look", "validate"]
