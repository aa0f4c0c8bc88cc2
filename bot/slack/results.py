"""How a result looks in Slack, alone or with others in a digest."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from bot.slack import mentions
from bot.slack.blocks import section, shown
from bot.slack.markup import summary
from bot.slack.posts import Post, warned, with_notes
from bot.slack.wording import bold, listed, moment
from playbooks.access import Directory
from store.notices import Result
from store.prose import Prose, joined

_ONE_LINE = re.compile(r"(?![#>|]|[-*+] |```|~~~|\d+[.)] ).*")
_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})", re.MULTILINE)


async def results_post(
    directory: Directory, results: Sequence[Result], live: Callable[[Prose], Awaitable[Mapping[str, str]]]
) -> Post:
    if len(results) > 1:
        names = list(dict.fromkeys(result.about.name for result in results))
        body = joined([_entry(result, named=len(names) > 1) for result in results])
        title = f"{len(results):,} results from {listed(map(bold, names[:5]))}{' and others' if names[5:] else ''}"
        tokens = await live(body)
        pings = " ".join(sorted(set(tokens.values())))[:2000].rpartition(">")
        label = "These came faster than Slack takes messages, so they are together"
        return Post(f"{title} {pings[0]}{pings[1]}".strip(), label, [section(title)], body, tokens)
    (result,) = results
    body = _body(result)
    tokens = await live(body)
    parts = [shown(result.about.name), f"run {result.run}"]
    if result.late_for:
        parts.append(f"late: it was due {moment(result.late_for)}")
    if result.approved_by:
        parts.append(f"approved by {listed([await mentions.name_of(directory, each) for each in result.approved_by])}")
    return Post(summary(body, tokens), "  ·  ".join(parts), body=body, mentions=tokens)


def _body(result: Result) -> Prose:
    return with_notes(result.prose, warned(result.warnings)) or result.prose


def _entry(result: Result, *, named: bool) -> Prose:
    notes = f"{', late' if result.late_for else ''}{', approved' if result.approved_by else ''}"
    label, body = f"`{f'{result.about.handle}, ' if named else ''}run {result.run}{notes}`", _closed(_body(result))
    return joined([Prose(label), body], " " if _ONE_LINE.fullmatch(body.text) else "\n\n")


def _closed(prose: Prose) -> Prose:
    """Code that one result leaves open must not swallow the next."""
    opened = ""
    for fence in _FENCE.findall(prose.text):
        opened = fence if not opened else "" if fence.startswith(opened) else opened
    return replace(prose, text=f"{prose.text}\n{opened}") if opened else prose
