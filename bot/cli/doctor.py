"""`watchbill doctor`."""

import asyncio
import logging
from pathlib import Path

from bot import settings
from bot.cli.progress import waiting
from bot.cli.terminal import say, stop
from bot.doctor import checks
from bot.doctor.checks import Check
from bot.doctor.findings import Finding, fault, ok
from bot.environment import BadSetting
from bot.masking import masked
from playbooks.limits import Limits
from store.prose import counted


def doctor() -> None:
    logging.disable()  # the findings say it all, and a library's own words are not masked here
    try:
        loaded = settings.load(settings.Settings)
    except BadSetting as error:
        mend = "Mend it in the environment or .env. Slack, the database, mail and the model are checked after that."
        first, rest = fault(str(error), mend), checks.of_the_machine(Limits())
    else:
        first, rest = _sources(), checks.of_the_installation(loaded) + checks.of_the_machine(loaded.limits)
    _show("Settings", first)
    if faults := sum(finding.verdict == "FAULT" for finding in (first, *asyncio.run(_side_by_side(rest)))):
        stop(f"{counted(faults, 'fault')}.")
    say("No faults.")


def _sources() -> Finding:
    file = Path(".env").absolute()
    read = f"Read from the environment and {file}." if file.exists() else f"Read from the environment. No {file}."
    return ok(" ".join([read, *(f"{name} is not a setting, and is ignored." for name in settings.ignored_names())]))


async def _side_by_side(all_checks: list[Check]) -> list[Finding]:
    tasks = {check.name: asyncio.create_task(check.run()) for check in all_checks}
    for name, task in tasks.items():
        with waiting(f"Checking: {name}"):
            await task
        _show(name, task.result())
    return [task.result() for task in tasks.values()]


def _show(name: str, finding: Finding) -> None:
    say(f"{finding.verdict:<8}{name:<20}{' '.join(masked(finding.words).split())}")
