"""Slack's Web API, with each failure sorted by what its caller should do next."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from functools import partial
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

Json = dict[str, Any]

_SECONDS = 30
_DEFAULT_RETRY_AFTER = 5


class Trouble(Enum):
    PASSING = auto()
    """Nothing happened, and the same call may work later."""
    UNCLEAR = auto()
    """It may have gone through."""
    LAYOUT = auto()
    """Slack will not take these blocks."""
    OPERATOR = auto()
    """The token or the app must be mended."""
    REFUSED = auto()


_CODES = {
    Trouble.PASSING: "ratelimited rate_limited service_unavailable request_timeout team_added_to_org "
    "org_login_required",
    Trouble.UNCLEAR: "fatal_error internal_error",
    Trouble.LAYOUT: "invalid_blocks invalid_blocks_format msg_too_long msg_blocks_too_long no_text metadata_too_large "
    "invalid_metadata_format invalid_metadata_schema",
    Trouble.OPERATOR: "invalid_auth not_authed token_revoked token_expired account_inactive missing_scope "
    "message_limit_exceeded not_allowed_token_type",
}
_TROUBLES = {code: trouble for trouble, codes in _CODES.items() for code in codes.split()}


class SlackError(Exception):
    def __init__(self, trouble: Trouble, code: str, retry_after: float | None = None) -> None:
        super().__init__(code)
        self.trouble, self.code, self.retry_after = trouble, code, retry_after

    @property
    def may_pass(self) -> bool:
        return self.trouble in (Trouble.PASSING, Trouble.UNCLEAR)


class SlackApi:
    def __init__(self, token: str, base_url: str) -> None:
        # Without a limit, so that posts which hang hold up no command.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(total=_SECONDS)
        )
        # The library's own retry sends a post twice when its connection drops.
        client = partial(AsyncWebClient, base_url=base_url + "/", session=self._session, retry_handlers=[])
        self._client, self.tokenless = client(token), client()
        self._identity: Json | None = None

    async def close(self) -> None:
        await self._session.close()

    async def identity(self) -> Json:
        self._identity = self._identity or await self.ask("auth.test")
        return self._identity

    async def ask(self, method: str, **arguments: Any) -> Json:
        """For a method that takes form fields, as all that read do."""
        with _sorted_errors():
            return _data(await self._client.api_call(method, params=_given(arguments)))

    async def open_connection(self, app_token: str) -> Json:
        with _sorted_errors():
            return _data(await self.tokenless.apps_connections_open(app_token=app_token))

    async def send(self, method: str, **arguments: Any) -> Json:
        with _sorted_errors():
            return _data(await self._client.api_call(method, json=_given(arguments)))

    async def each(
        self, method: str, key: str, *, patient: bool = False, **arguments: Any
    ) -> AsyncGenerator[Any, None]:
        """If `patient`, it waits for Slack's ration on the first page too."""
        cursor = None
        while cursor != "":
            try:
                page = await self.ask(method, limit=999, cursor=cursor, **arguments)
            except SlackError as error:
                if (cursor is None and not patient) or error.code != "ratelimited":
                    raise
                await asyncio.sleep(error.retry_after or 1)  # to start again would never get past the ration
                continue
            for item in page[key]:
                yield item
            cursor = page.get("response_metadata", {}).get("next_cursor") or ""

    async def respond(self, response_url: str, message: Json) -> None:
        await self._post(response_url, json=message)

    async def upload(self, channel: str, thread_ts: str, name: str, content: bytes) -> None:
        ticket = await self.ask("files.getUploadURLExternal", filename=name, length=len(content))
        await self._post(ticket["upload_url"], data=content)
        files = [{"id": ticket["file_id"], "title": name}]
        await self.send("files.completeUploadExternal", files=files, channel_id=channel, thread_ts=thread_ts)

    async def _post(self, url: str, **body: Any) -> None:
        with _sorted_errors():
            async with self._session.post(url, proxy=self._client.proxy, **body) as answer:
                if not answer.ok:
                    raise _error(answer.status, None, answer.headers.get("Retry-After"))


def _given(arguments: Json) -> Json:
    return {name: value for name, value in arguments.items() if value is not None}


def _data(response: Any) -> Json:
    data: Json = response.data
    return data


@contextmanager
def _sorted_errors() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        # When the body is not JSON, the library hands over aiohttp's own response.
        answer = error.response
        data = getattr(answer, "data", None)
        status = getattr(answer, "status_code", None) or answer.status
        code = data.get("error") if isinstance(data, dict) else None
        raise _error(status, code, answer.headers.get("Retry-After")) from None
    except aiohttp.ClientConnectorError as error:
        raise SlackError(Trouble.PASSING, f"no connection ({error.strerror or 'refused'})") from None
    except TimeoutError:
        raise SlackError(Trouble.UNCLEAR, f"no answer in {_SECONDS} s") from None
    except (aiohttp.ClientError, OSError):
        raise SlackError(Trouble.UNCLEAR, "the connection dropped") from None


def _error(status: int, code: str | None, retry_after: str | None) -> SlackError:
    wait = int(retry_after) if retry_after and retry_after.isdecimal() else None
    if status == 429 or code in ("ratelimited", "rate_limited"):
        return SlackError(Trouble.PASSING, "ratelimited", _DEFAULT_RETRY_AFTER if wait is None else wait)
    if code is None or status >= 500:
        return SlackError(Trouble.UNCLEAR, code or f"HTTP {status}", wait)
    return SlackError(_TROUBLES.get(code, Trouble.REFUSED), code, wait)
