"""The shapes that every route answers in."""

from datetime import UTC, datetime

from aiohttp import web

_RETRY_AFTER = {"Retry-After": "5"}


def error(status: int, message: str) -> web.Response:
    headers = {503: _RETRY_AFTER, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    return web.json_response({"error": message}, status=status, headers=headers)


def unauthorised() -> web.Response:
    return error(401, "The token is missing or wrong. Send WATCHBILL_API_TOKEN as `Authorization: Bearer`.")


def rfc3339(at: float | None) -> str | None:
    if at is None:
        return None
    precision = "milliseconds" if at % 1 else "seconds"
    return datetime.fromtimestamp(at, UTC).isoformat(timespec=precision).replace("+00:00", "Z")
