"""Which checks there are, and how long each may take."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from bot.doctor import database, mail, model, programs, slack
from bot.doctor.findings import Finding, fault
from bot.settings import Settings
from playbooks.limits import Limits

_NETWORK = "Check {}, and that this machine can reach it."
_BUSY = "Check that this machine has memory and processor time to spare, and try again."


class Check(NamedTuple):
    name: str
    look: Callable[[], Awaitable[Finding]]
    seconds: float
    if_stuck: str

    async def run(self) -> Finding:
        try:
            async with asyncio.timeout(self.seconds):
                return await self.look()
        except TimeoutError:
            return fault(f"No answer in {self.seconds:g} seconds", self.if_stuck)
        except Exception as error:  # one check must not cost the others their lines
            return fault(f"The check failed ({type(error).__name__}: {error})", self.if_stuck)


def of_the_installation(settings: Settings) -> list[Check]:
    slack_advice, database_advice = _NETWORK.format("SLACK_API_URL"), "Check DATABASE_URL or WATCHBILL_DATA_DIR."
    store = database.Examination(settings)
    return [
        Check("Data directory", partial(database.directory, settings), 10, "Check WATCHBILL_DATA_DIR."),
        Check("Database", store.database, 20, database_advice),
        Check("Secret key", store.secret_key, 20, database_advice),
        Check("Slack bot token", partial(slack.bot_token, settings), 15, slack_advice),
        Check("Slack scopes", partial(slack.scopes, settings), 15, slack_advice),
        Check("Slack app token", partial(slack.app_token, settings), 15, slack_advice),
        Check("Mail", partial(mail.server, settings), 20, _NETWORK.format("the port and scheme in WATCHBILL_SMTP_URL")),
        Check("Model", partial(model.answers, settings), 90, _NETWORK.format("the model's server")),
    ]


def of_the_machine(limits: Limits) -> list[Check]:
    return [
        Check("Git", programs.git, 15, _BUSY),
        Check("Bubblewrap", partial(programs.bubblewrap, limits), 40, _BUSY),
        Check("JavaScript sandbox", partial(programs.sandbox, "javascript", limits), 30, _BUSY),
        # The first time on a machine, it is built.
        Check("Python sandbox", partial(programs.sandbox, "python", limits), 300, _BUSY),
    ]
