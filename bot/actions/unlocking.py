"""Giving a personal model account's password to the one run that asks for it."""

import asyncio

from bot.actions import deciding
from bot.actions.desk import Desk, Refusal
from playbooks.access import Person
from playbooks.connections import passwords
from store import connections
from store.subjects import Password


async def request_for(desk: Desk, person: Person, approval_id: int) -> tuple[Password, int]:
    """And its run."""
    approval, _ = await deciding.request_for(desk, person, approval_id)
    if not isinstance(approval.subject, Password):
        raise Refusal("That request needs no password.")
    return approval.subject, approval.run_id


async def unlock(desk: Desk, person: Person, approval_id: int, password: str) -> None:
    asked, run_id = await request_for(desk, person, approval_id)
    name = asked.account
    account = (await desk.database.read(connections.named, [name])).get(name)
    if not (account and account.sealed and account.locked and account.personal_to == person.id):
        raise Refusal(f"You no longer have a personal account `{name}`. Reject this request.")
    if (key := await asyncio.to_thread(passwords.unlock, desk.vault.open(account.sealed), password)) is None:
        raise Refusal(f"That is not the password of `{name}`. If it is lost, edit the account and give its key again.")
    desk.keyring.hand_over(run_id, key)
    await deciding.approve(desk, person, approval_id)
