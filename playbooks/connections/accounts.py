"""A model, where it is, and the key to it."""

import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import ValidationError

from store.connections import Price
from store.usage import ALLOWANCE_FORMS, OPERATORS, Allowance

_PRICE = re.compile(r"\$?([0-9]{1,6}(?:\.[0-9]+)?) ?/ ?\$?([0-9]{1,6}(?:\.[0-9]+)?)")


@dataclass(frozen=True, slots=True)
class ModelAccount:
    provider: Literal["anthropic", "openai", "compatible"]
    name: str
    key: str | None = field(default=None, repr=False)
    url: str | None = None
    price: Price | None = None
    guarded: bool = False
    """Whether its URL is kept off private networks, as any is that the operator did not set."""
    connection: str = OPERATORS
    allowance: Allowance | None = None

    def __str__(self) -> str:
        return self.name if self.provider == "compatible" else f"{self.provider}:{self.name}"


def account_for(model: str, url: str | None, key: str | None, price: Price | None) -> ModelAccount | None:
    """None if `model` has no URL and names no known provider."""
    if url:
        return ModelAccount("compatible", model, key, url, price)
    provider, _, name = model.partition(":")
    if provider not in ("anthropic", "openai") or not name:
        return None
    return ModelAccount("anthropic" if provider == "anthropic" else "openai", name, key, None, price)


def read_price(text: str) -> Price:
    if not (found := _PRICE.fullmatch(text.strip())):
        raise ValueError("it must be the dollars for a million tokens in and out, such as 3/15")
    return Price(input=float(found[1]), output=float(found[2]))


def read_allowance(text: str) -> Allowance:
    try:
        return Allowance.model_validate(text)
    except ValidationError:
        raise ValueError(ALLOWANCE_FORMS) from None
