"""Checks what a definition says of its trigger: secrets, expressions, patterns, sources and pages."""

import re
from collections.abc import Iterable
from typing import Any

from bot.actions.desk import Desk, Refusal
from bot.actions.fields import did_you_mean
from bot.actions.places import Places
from playbooks import expressions
from playbooks.access import AmbiguousName
from playbooks.event_fields import FIELD_NAMES
from store.definition import ChannelTrigger, Check, Definition, Webhook
from triggers import looking, patterns
from triggers.senders import SENDERS

_BOT_ID = re.compile(r"(?:<@)?([UWBA][A-Z0-9]{6,20})(?:(?:\|[^>]*)?>)?")


async def checked_trigger(desk: Desk, places: Places, draft: Definition) -> dict[str, Any]:
    """The fields to change."""
    webhook, channel = draft.webhook, draft.channel
    for field, source in (
        ("webhook.filter", webhook and webhook.filter),
        ("webhook.debounce_key", webhook and webhook.debounce_key),
        ("channel.filter", channel and channel.filter),
        ("thread_key", draft.thread_key),
    ):
        if source:
            _check_expression(field, source, FIELD_NAMES.get(draft.trigger, ()))
    if webhook and webhook.secret is not None:
        return {"webhook": webhook.model_copy(update={"secret": checked_secret(webhook, webhook.secret)})}
    if channel:
        return {"channel": await _channel(desk, places, channel)}
    return {"condition": _condition(places, draft.condition)} if draft.condition else {}


def checked_secret(webhook: Webhook, secret: str) -> str:
    """Space around it comes from copying it."""
    if fault := SENDERS[webhook.sender].secret_fault(secret.strip()):
        raise Refusal(f"`webhook.secret`: {fault}.", "webhook.secret")
    return secret.strip()


def _check_expression(field: str, source: str, offered: Iterable[str]) -> None:
    try:
        unknown = sorted(expressions.check(source) - set(offered))
    except expressions.BadExpression as error:
        raise Refusal(f"`{field}`: {str(error).rstrip('.')}.", field) from None
    if unknown:  # it could never be true, so every event would be lost to it
        advice = (
            did_you_mean(unknown[0], offered) or f" It gives {', '.join(offered) or 'no fields'}. Text goes in quotes."
        )
        raise Refusal(f"`{field}` uses `{unknown[0]}`, which the trigger does not give.{advice}", field)


async def _channel(desk: Desk, places: Places, rule: ChannelTrigger) -> ChannelTrigger:
    if rule.matches:
        try:
            patterns.compiled(rule.matches)
        except patterns.BadPattern as error:
            raise Refusal(f"`channel.matches`: {str(error).rstrip('.')}.", "channel.matches") from None
    bots = rule.bots if isinstance(rule.bots, bool) else tuple([await _bot(desk, each) for each in rule.bots]) or False
    return rule.model_copy(update={"source": await places.source(rule.source), "bots": bots})


async def _bot(desk: Desk, reference: str) -> str:
    if given := _BOT_ID.fullmatch(reference):
        return given[1]
    try:
        found = await desk.directory.person("@" + reference.removeprefix("@"), fresh=True)
    except AmbiguousName as doubt:
        raise Refusal(f"`channel.bots`: {doubt}", "channel.bots") from None
    if found is None or not found.bot:
        advice = "The inbox shows the ID of each bot that it hears."
        raise Refusal(f"`channel.bots`: I cannot find a bot called {reference}. {advice}", "channel.bots")
    return found.id


def _condition(places: Places, check: Check) -> Check:
    scheme, found, rest = check.url.partition("://")
    url = f"{scheme.lower()}://{rest}" if found and scheme.isalpha() else f"https://{check.url}"
    if " " in url:
        raise Refusal("`condition.url` has a space in it.", "condition.url")
    places.check_url("condition.url", "GET", url)
    try:
        looking.validate(check)
    except looking.BadCheck as error:
        raise Refusal(f"`{error.field}`: {str(error).rstrip('.')}.", f"condition.{error.field}") from None
    return check.model_copy(update={"url": url, "changes": None})
