"""Reads the parts of an API request, or refuses them in words."""

from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic import BaseModel, Field
from pydantic_core import from_json

from bot.actions import fields
from bot.actions.desk import NotFound, Refusal
from triggers.senders import bearer_matches

_LARGEST_ID = 2**63 - 1


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, le=_LARGEST_ID)


def bears(request: web.Request, token: str) -> bool:
    return bearer_matches(token, {"authorization": request.headers.get("Authorization", "")})


def paging_of(request: web.Request) -> Paging:
    return fields.read(Paging, {name: value for name, value in request.query.items() if value})


def number_in(request: web.Request, noun: str) -> int:
    text = request.match_info["id"]
    if not text.isdecimal() or len(text) > 18:
        raise NotFound(f"There is no {noun} {text[:40]}.")
    return int(text)


async def body_of(request: web.Request) -> dict[str, Any]:
    try:
        body = from_json((await request.read()).removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as fault:
        raise Refusal(f"The body is not valid JSON: {fault}.") from None
    except (web.RequestPayloadError, HttpProcessingError):
        raise Refusal("The body broke off, or is not in the encoding that its headers name.") from None
    if not isinstance(body, dict):
        raise Refusal("The body must be a JSON object.")
    return body
