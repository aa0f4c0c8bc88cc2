"""`/routine transfer`."""

import re

from bot.actions import transfers, watchers
from bot.actions.desk import Refusal
from bot.actions.transfers import Transfer
from bot.slack.blocks import Screen, section, shown
from bot.slack.visit import Visit
from bot.slack.wording import listed, mention
from store.prose import counted

EXAMPLE = "transfer NAME to @dana"

_PERSON = r"(<[^>]*>|\S+)"
_ALL = re.compile(rf"(?:all|everything) (?:from|of) {_PERSON} to {_PERSON}", re.IGNORECASE)
_ONE = re.compile(rf"(.+) to {_PERSON}", re.IGNORECASE)


async def command(visit: Visit, text: str) -> Screen:
    def person(typed: str) -> str:
        return visit.person.id if typed.lower() == "me" else typed

    if found := _ALL.fullmatch(text):
        return await everything(visit, person(found[1]), person(found[2]))
    if not (found := _ONE.fullmatch(text)):
        raise Refusal("It is written `transfer NAME to @person`, or `transfer all from @person to @person`.")
    if found[1].startswith("<@"):
        raise Refusal("To pass on all that someone has, write `transfer all from @person to @person`.")
    is_watcher = found[1][0] in "Ww" and watchers.is_id(found[1])
    reference = await watchers.id_of(visit.desk, visit.person, found[1]) if is_watcher else found[1]
    return _report(await transfers.one(visit.desk, visit.person, reference, person(found[2])))


async def everything(visit: Visit, source: str, to: str) -> Screen:
    return _report(await transfers.everything(visit.desk, visit.person, source, to))


def _report(done: Transfer) -> Screen:
    parts = [
        done.owned and f"owns {listed(f'`{handle}`' for handle in done.owned)}",
        done.tickets and f"has {listed(done.tickets)}",
        done.followups and f"has {counted(done.followups, 'follow-up')}",
        done.named and f"is named in {listed(f'`{handle}`' for handle in done.named)}",
        done.requests and f"has {counted(done.requests, 'open request')} to decide",
    ]
    now = listed(str(part) for part in parts if part)
    text = (
        f":handshake: {mention(done.to.id)} now {now}. URLs and secrets are as they were."
        if now
        else "Nothing was transferred."
    )
    more = [f"There are {len(done.warnings) - 20:,} more warnings."] if done.warnings[20:] else []
    return Screen(
        text, [section(text), *(section(f":warning: {shown(each)}") for each in [*done.warnings[:20], *more])]
    )
