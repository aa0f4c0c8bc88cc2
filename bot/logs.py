"""The service's log, on standard error: one record an event, as JSON or, on a terminal, as text."""

import json
import logging
import sys
import threading
from datetime import UTC, datetime
from typing import Any

from aiohttp.http import HttpProcessingError

from bot.masking import masked
from store.run_logs import run_of

log = logging.getLogger(__name__)

_OWN_PACKAGES = ("bot", "triggers", "playbooks", "store")
# journald splits a line at 48 KB.
_LONGEST_MESSAGE, _LONGEST_TRACEBACK = 2000, 20_000


def start() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Text() if sys.stderr.isatty() else Json())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    logging.getLogger("aiohttp.server").addFilter(_without_the_request)
    # Python would write each of these by itself, unmasked and over many lines.
    logging.captureWarnings(True)
    sys.excepthook = lambda _kind, error, _traceback: log.critical("Watchbill crashed", exc_info=error)
    threading.excepthook = lambda failure: log.error("a thread crashed", exc_info=failure.exc_value)
    sys.unraisablehook = lambda failure: log.warning("an error was ignored", exc_info=failure.exc_value)


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self._fields(record))

    def _fields(self, record: logging.LogRecord) -> dict[str, Any]:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _fit_to_show(_message(record), _LONGEST_MESSAGE),
            "run": run_of(record),
            "routine": getattr(record, "routine", None),
            "status": getattr(record, "status", None),
        }
        if record.exc_info:
            fields["traceback"] = _fit_to_show(self.formatException(record.exc_info), _LONGEST_TRACEBACK)
        return {name: value for name, value in fields.items() if value is not None}


class Text(Json):
    """Only a record's first line starts at the margin."""

    def format(self, record: logging.LogRecord) -> str:
        fields = self._fields(record)
        run = f" [run {fields['run']}]" if "run" in fields else ""
        first = f"{self.formatTime(record)} {record.levelname} {record.name}{run}: {fields['message']}"
        return "\n    ".join(map(_printable, [first, *fields.get("traceback", "").splitlines()]))


def _message(record: logging.LogRecord) -> str:
    try:
        return record.getMessage()
    except (TypeError, ValueError, KeyError):  # or `logging` would print the arguments as they are
        return str(record.msg)


def _fit_to_show(text: str, longest: int) -> str:
    """Masked first, since a cut could leave half of a secret."""
    text = masked(text)
    return text if len(text) <= longest else f"{text[: longest // 2]} … {text[-longest // 2 :]}"


def _printable(line: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in line)


def _without_the_request(record: logging.LogRecord) -> bool:
    """aiohttp quotes the line of a request that it cannot parse, and that may hold a sender's secret."""
    if record.exc_info and isinstance(error := record.exc_info[1], HttpProcessingError):
        record.msg, record.args = "a request was not valid HTTP (%s)", (type(error).__name__,)
        record.levelno, record.levelname, record.exc_info = logging.WARNING, "WARNING", None
    return True
