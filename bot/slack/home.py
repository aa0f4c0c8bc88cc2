"""App Home: what waits for you, the Fleet Wall, follow-ups, watchers and the Ledger."""

from bot.actions import finding, followups, ledger, overview
from bot.actions.finding import Shown
from bot.slack import cards, followup_lists, history, requests, ticket_cards
from bot.slack.api import Json
from bot.slack.blocks import Screen, actions, button, context, plain, section
from bot.slack.markup import escape
from bot.slack.typed import with_names
from bot.slack.visit import Visit
from bot.slack.wording import bold, moment
from store import overview as stored
from store.subjects import HeldResult

_PAGES = {
    "": "Overview",
    "waiting": "For you",
    "fleet": "Fleet Wall",
    "followups": "Follow-ups",
    "watchers": "Watchers",
    "ledger": "Ledger",
}
_FEW, _FEW_CARDS, _MANY = 3, 6, 20
_STRIP_RUNS = 12
# A request is decided here only if all of it fits.
_LONGEST_REQUEST = 2500
_SQUARES = {
    **dict.fromkeys(("done", "clean"), "large_green_square"),
    **dict.fromkeys(("warned", "capped"), "large_yellow_square"),
    **dict.fromkeys(("queued", "running", "waiting"), "large_blue_square"),
    **dict.fromkeys(("skipped", "rejected", "cancelled"), "white_large_square"),
    "failed": "large_red_square",
}


async def publish(visit: Visit, place: str = "", *, banner: str | None = None, detail: Screen | None = None) -> None:
    """`place` is a page, and after a colon where in it. A `detail` is shown in its place, with a way back."""
    page, _, cursor = place.partition(":")
    tabs = [
        button(label, f"home:{key}", f"{key}:", "primary" if key == page else None) for key, label in _PAGES.items()
    ]
    blocks = [*actions(tabs), *([section(banner)] if banner else ())]
    if detail:
        blocks += [*detail.blocks, *actions([button("Back", "home", place or ":")])]
    else:
        for key in [page] if page else [each for each in _PAGES if each]:
            blocks += await _part(visit, key, int(cursor) if cursor else None, whole=bool(page))
    view = {"type": "home", "private_metadata": place, "blocks": blocks}
    await visit.slack.send("views.publish", user_id=visit.person.id, view=view)


async def _part(visit: Visit, key: str, cursor: int | None, *, whole: bool) -> list[Json]:
    draw = {"waiting": _waiting, "fleet": _fleet, "followups": _followups, "watchers": _watchers, "ledger": _ledger}[
        key
    ]
    rows, following = await draw(visit, cursor, _MANY if whole else _FEW_CARDS if key == "fleet" else _FEW)
    more = button("More", "home", f"{key}:{following if whole else ''}") if following else None
    offer = {
        "fleet": ("New routine", "new"),
        "followups": ("New follow-up", "new_followup"),
        "watchers": ("New watcher", "watch"),
    }.get(key)
    new = button(*offer) if offer and visit.person.full_member else None
    title = "Waiting for you" if key == "waiting" else _PAGES[key]
    return [{"type": "divider"}, {"type": "header", "text": plain(title)}, *rows, *actions([more, new])]


async def _waiting(visit: Visit, after: int | None, most: int) -> tuple[list[Json], int | None]:
    found, following = await overview.waiting(visit.desk, visit.person, after or 0, most)
    rows: list[Json] = []
    for approval, name in found:
        subject = approval.subject
        text = "\n".join([subject.prose.text, *subject.warnings]) if isinstance(subject, HeldResult) else subject.text
        fits = len(escape(text[: _LONGEST_REQUEST + 1])) <= _LONGEST_REQUEST
        asks = await requests.asks(visit.directory, bold(name), subject)
        rows.append(section(f":raising_hand: {asks}, until {moment(approval.expires_at)}:"))
        # As plain text, so that no character of it is taken for formatting.
        rows.append(
            {
                "type": "section",
                "text": plain(with_names(text).strip() or "(nothing)", _LONGEST_REQUEST if fits else 300),
            }
        )
        rows += (
            actions(requests.buttons(approval))
            if fits
            else [context("It is too long to show here. Decide it on its message.")]
        )
    if not after:
        rows += map(ticket_cards.row, await overview.assigned(visit.desk, visit.person, min(most, 10)))
    return rows or [context("Nothing waits for you.")], following


async def _fleet(visit: Visit, before: int | None, most: int) -> tuple[list[Json], int | None]:
    active, paused, ran = await overview.counts(visit.desk, visit.person)
    found = await finding.page(visit.desk, visit.person, before, most + 1)
    strips = await visit.desk.database.read(
        stored.recent_statuses, [each.routine.id for each in found[:most]], _STRIP_RUNS
    )
    rows = [
        section(f"*{active:,}* active   ·   *{paused:,}* paused   ·   *{ran:,}* run{'' if ran == 1 else 's'} this week")
    ]
    for routine in found[:most]:
        rows += _card(routine, strips[routine.routine.id])
    return rows, found[most - 1].routine.id if found[most:] else None


def _card(routine: Shown, statuses: list[str]) -> list[Json]:
    stored_routine = routine.routine
    coming = f"next run {moment(routine.coming[0])}" if routine.coming and stored_routine.active else None
    strip = "".join(f":{_SQUARES[status]}:" for status in statuses)
    last = f"last run {cards.last_run(routine)}" if routine.last_run else "never run"
    buttons = [
        button("Pause", "pause", stored_routine.id)
        if stored_routine.active
        else button("Resume", "resume", stored_routine.id),
        button("Run now", "run", stored_routine.id),
        button("Edit", "edit", stored_routine.id),
    ]
    return [
        section(
            f"{cards.headline(routine, 300)}\n{cards.when_and_do(routine, 300)}",
            button("Show", "show", stored_routine.id),
        ),
        context(strip, last, coming, f"autonomy: {routine.definition.autonomy}"),
        *actions([*(buttons if routine.may_change else ()), button("History", "history", stored_routine.id)]),
    ]


async def _followups(visit: Visit, skip: int | None, most: int) -> tuple[list[Json], int | None]:
    found = await followups.own(visit.desk, visit.person, skip or 0, most + 1)
    if skip and not found:  # the last of its page has just gone
        return await _followups(visit, max(skip - most, 0), most)
    rows = [followup_lists.row(each) for each in found[:most]] or [context("You have none pending.")]
    return rows, (skip or 0) + most if found[most:] else None


async def _watchers(visit: Visit, before: int | None, most: int) -> tuple[list[Json], int | None]:
    found = await finding.page(visit.desk, visit.person, before, most + 1, "watcher")
    return [cards.row(each) for each in found[:most]] or [context("There are none that you can see.")], found[
        most - 1
    ].routine.id if found[most:] else None


async def _ledger(visit: Visit, before: int | None, most: int) -> tuple[list[Json], int | None]:
    entries, following = await ledger.page(visit.desk, visit.person, None, before, most)
    return history.rows(entries) or [context("There are no runs yet.")], following
