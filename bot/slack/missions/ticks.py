"""The library as boxes to tick, for the picker and for a template."""

from collections.abc import Collection
from itertools import groupby

from bot.slack.api import Json
from bot.slack.blocks import context, entry, option, shown
from bot.slack.form.inputs import Values
from bot.slack.missions import words
from bot.slack.wording import listed
from playbooks.missions.catalogue import Catalogue, Offer
from playbooks.missions.choosing import stretches
from store.definition import Mode

_A_GROUP = 10  # all that Slack takes
_PREFIX = "steps_"


def boxes(
    catalogue: Catalogue, mode: Mode, ticked: Collection[str], drawing: str = "", *, locks: bool = True
) -> list[Json]:
    """Slack keeps what an input holds while its id stays, so each new `drawing` has other ids.

    With `locks`, as for a ticket, required steps and the intake have no box.
    """
    offers = [each for each in catalogue.offers.values() if each.step.fits(stretches(mode)) and not each.step.retired]
    offers = [each for each in offers if not locks or each.step.action != "intake"]
    blocks: list[Json] = []
    for phase, found in groupby(offers, lambda each: each.phase):
        in_phase = list(found)
        required = [each for each in in_phase if locks and each.step.required]
        free = [each for each in in_phase if not each.off and not (locks and each.step.required)]
        for at in range(0, len(free), _A_GROUP):
            options = [_box(each) for each in free[at : at + _A_GROUP]]
            initial = [each for each in options if each["value"] in ticked]
            element = {"type": "checkboxes", "options": options} | ({"initial_options": initial} if initial else {})
            label = f"{phase.name}, continued" if at else phase.name
            blocks.append(entry(f"{_PREFIX}{phase.key}_{at}{drawing}", label, element, optional=True))
        off = [each for each in in_phase if each.off]
        if required or off:
            blocks.append(
                context(_named(f":lock: Required in {shown(phase.name)}", required), _named("Switched off here", off))
            )
    return blocks


def ticked_in(values: Values) -> list[str]:
    return [key for block, keys in values.items() if block.startswith(_PREFIX) for key in keys or ()]


def _box(offer: Offer) -> Json:
    step = offer.step
    return option(
        step.key, step.label, words.nature(step) + (f", if {' '.join(step.paths)} changed" if step.paths else "")
    )


def _named(what: str, offers: list[Offer]) -> str | None:
    return f"{what}: {shown(listed(each.step.label for each in offers), 700)}" if offers else None
