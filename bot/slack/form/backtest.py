"""The edit form's Backtest: a second view on top of the form, from which the edit can be saved."""

from contextlib import suppress

from bot.actions import backtests
from bot.slack import comparisons, replies
from bot.slack.api import Json, SlackError
from bot.slack.blocks import Screen, actions, button, modal, note, plain, section, shown
from bot.slack.form import routine
from bot.slack.mistakes import cause_of
from bot.slack.visit import Visit, origin_of
from store import drafts

BACKTEST = "backtest"


async def show(visit: Visit, form: Json) -> None:
    """The view goes up first, since the right to open one lasts three seconds."""
    view_id = draft_id = None
    with suppress(SlackError):
        waiting = _view(visit, [section(":hourglass_flowing_sand: Running the edit. Nothing is sent or saved.")], None)
        view_id = (await visit.slack.send("views.push", trigger_id=visit.trigger_id, view=waiting))["view"]["id"]
    try:
        draft = await routine.as_draft(visit, form)
        started = await backtests.start(
            visit.desk, visit.person, draft["editing"], draft["fields"], backtests.USUAL_EVENTS
        )
        screen = comparisons.of(await backtests.finished(visit.desk, started))
        draft_id = await visit.desk.database.write_first(drafts.keep, visit.person.id, draft)
    except Exception as error:
        screen = note(f":warning: {shown(cause_of(error))}")
    with suppress(SlackError):
        if view_id:
            await visit.slack.send("views.update", view_id=view_id, view=_view(visit, screen.blocks, draft_id))
            return
    # It was closed meanwhile. What it cost is not thrown away.
    saving = actions([button("Save", "save_draft", draft_id, "primary") if draft_id else None])
    await visit.whisper(Screen(screen.text, [*screen.blocks, *saving]))


async def save(visit: Visit, view: Json) -> Screen:
    """The form is closed by now, so a refusal offers the edit back."""
    draft_id = origin_of(view)["draft"]
    try:
        return await replies.save(visit, await replies.kept_draft(visit, draft_id), draft_id)
    except Exception as error:
        return note(
            f":warning: The edit was not saved. {shown(cause_of(error))}", button("Save", "save_draft", draft_id)
        )


def _view(visit: Visit, blocks: list[Json], draft_id: str | None) -> Json:
    view = modal(BACKTEST, "Backtest", "Save", visit.origin(draft=draft_id), blocks)
    return {key: value for key, value in view.items() if key != "submit" or draft_id} | {"close": plain("Back")}
