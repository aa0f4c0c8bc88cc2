"""Checks the operator's model with one short question."""

from bot.doctor.findings import Finding, fault, off, ok
from bot.settings import Settings
from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.models import Model, ModelFailed


async def answers(settings: Settings) -> Finding:
    if (account := settings.model_account()) is None:
        return off("Templates, scripts and content checks need none. For agents, set WATCHBILL_MODEL.")
    model = Model(account, PrivateHosts(settings.watchbill_private_hosts))
    try:
        turn = await (await model.chat()).begin("Answer in one word.", ["Are you there?"], {}, ()).request()
    except ModelFailed as failure:
        names = "WATCHBILL_MODEL_URL and WATCHBILL_MODEL_KEY" if account.url else f"{account.provider.upper()}_API_KEY"
        saw = str(failure).removesuffix(" Ask the operator to check its key.")
        return fault(saw, f"Check WATCHBILL_MODEL{', ' if account.url else ' and '}{names}.")
    finally:
        await model.close()
    unpriced = " Its price is not known, so money caps need WATCHBILL_MODEL_PRICE." if turn["usd"] is None else ""
    return ok(f"{account} answered, for {turn['tokens']:,} tokens.{unpriced}")
