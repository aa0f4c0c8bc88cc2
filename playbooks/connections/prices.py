"""What a model's tokens cost. The table comes with genai-prices, and is never updated over the network."""

from contextlib import suppress
from typing import TYPE_CHECKING

from playbooks.connections.accounts import ModelAccount

if TYPE_CHECKING:
    from genai_prices.types import AbstractUsage

CHARACTERS_A_TOKEN = 4


def of_usage(account: ModelAccount, usage: "AbstractUsage") -> float | None:
    """In dollars. None if the price is not known."""
    from genai_prices import calc_price

    if price := account.price:
        tokens_in, tokens_out = (getattr(usage, name) or 0 for name in ("input_tokens", "output_tokens"))
        return float(price.input * tokens_in + price.output * tokens_out) / 1e6
    if not account.url:
        with suppress(LookupError, ValueError):
            return float(calc_price(usage, account.name, provider_id=account.provider).total_price)
        return None
    # A gateway of the team's own is known only by the names of the models behind it.
    for url in (account.url, None):
        with suppress(LookupError, ValueError):
            return float(calc_price(usage, account.name, provider_api_url=url).total_price)
    return None


def of_tokens(account: ModelAccount, tokens_in: int, tokens_out: int) -> float | None:
    from genai_prices import Usage

    return of_usage(account, Usage(input_tokens=tokens_in, output_tokens=tokens_out))
