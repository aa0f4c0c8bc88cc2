"""Setting and rotating a webhook's secret. That makes no version."""

from dataclasses import replace

from bot.actions import finding
from bot.actions.desk import Actor, Desk, Refusal, id_of
from bot.actions.finding import Reference, Shown
from bot.actions.trigger_rules import checked_secret
from playbooks import access
from store import audit, routines
from store.definition import Definition, Webhook
from store.routines import Routine
from store.secrets import Secrets
from store.transaction import Tx
from store.vault import Vault
from triggers.senders import SENDERS

NO_SECRET = (
    "{} issues the secret, and none is set yet. Give it the routine's URL, then use the command `routine secret`."
)


async def find_with_secret(desk: Desk, actor: Actor, reference: Reference) -> tuple[Shown, Webhook]:
    routine, definition = await finding.find(desk, actor, reference)
    if actor and not access.may_read_secrets(actor, definition):
        raise Refusal(f"Only the owner and the editors of “{definition.name}” can see or change its secret.")
    if definition.webhook is None:
        raise Refusal(
            f"“{definition.name}” has no webhook, so it has no secret to set. An API token goes in a connection: add "
            "one with the command `routine connect`, and choose it under Connections in the routine's form."
        )
    return await finding.show_known(desk, actor, routine.id), definition.webhook


async def rotate(desk: Desk, actor: Actor, reference: Reference, given: str | None, *, overlap: bool) -> Shown:
    """With none given, one is made. With `overlap`, the old one works for another day."""
    shown, webhook = await find_with_secret(desk, actor, reference)
    sender = SENDERS[webhook.sender]
    if not given and sender.issues_secret:
        raise Refusal(f"{sender.title} issues this secret, so paste it here.", "webhook.secret")
    secret = checked_secret(webhook, given) if given else sender.new_secret()

    def change(tx: Tx) -> None:
        routine = routines.lock(tx, [shown.routine.id])[shown.routine.id]
        rotated = Secrets.opened(desk.vault, routine.secret).rotated(secret, tx.now, overlap=overlap)
        routines.set_secret(tx, routine.id, rotated.sealed(desk.vault))
        audit.record(tx, id_of(actor), "rotated", routine)
        if routine.paused_reason == NO_SECRET.format(sender.title):
            routines.pause(tx, routine.id, "Its secret is set, so it can be resumed.")

    await desk.database.write_first(change)
    return await finding.show_known(desk, actor, shown.routine.id)


def secrets_for(vault: Vault, new: Definition, routine: Routine | None, old: Definition | None, now: float) -> Secrets:
    """What a save leaves. A secret that is left out is kept, unless it cannot be the new sender's."""
    secrets = (
        Secrets.opened(vault, routine.secret)
        if routine
        else Secrets(SENDERS["standard"].new_secret(), SENDERS["token"].new_secret())
    )
    if old and old.expose and not new.expose:  # which is how a leaked link is ended
        secrets = replace(secrets, data=SENDERS["token"].new_secret())
    if new.webhook is None:
        return secrets
    sender = SENDERS[new.webhook.sender]
    same_sender = bool(old and old.webhook and old.webhook.sender == new.webhook.sender)
    if new.webhook.secret:
        return secrets.rotated(new.webhook.secret, now, overlap=same_sender)
    if same_sender:
        return secrets
    if sender.issues_secret:
        return secrets.rotated(None, now, overlap=False)
    usable = secrets.webhook and not sender.secret_fault(secrets.webhook)
    return secrets.rotated(secrets.webhook if usable else sender.new_secret(), now, overlap=False)


def missing_secret(vault: Vault, routine: Routine, definition: Definition) -> str | None:
    """Why it cannot be active, if it cannot."""
    if definition.webhook and not Secrets.opened(vault, routine.secret).webhook:
        return NO_SECRET.format(SENDERS[definition.webhook.sender].title)
    return None
