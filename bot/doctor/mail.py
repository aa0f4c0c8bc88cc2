"""Checks the mail server, as far as can be done without sending a mail."""

from contextlib import closing

import aiosmtplib

from bot.doctor.findings import Finding, fault, off, ok
from bot.mail.smtp import Connection
from bot.settings import Settings


async def server(settings: Settings) -> Finding:
    if (account := settings.mail_account()) is None:
        return off("For email, set WATCHBILL_SMTP_URL and WATCHBILL_MAIL_FROM.")
    with closing(_Rehearsal(account)) as connection:
        finding = await connection.begin_a_mail()
        await connection.say_goodbye()
    return finding


class _Rehearsal(Connection):
    """It connects just as delivery does, and stops before naming a recipient."""

    async def begin_a_mail(self) -> Finding:
        server, sender = self._account.server, self._account.sender.address
        place = f"{server.host}:{server.port}"
        try:
            await self._client.connect()
            await self._client.mail(sender)
        except aiosmtplib.SMTPAuthenticationError as error:
            mend = "Check the user and password in WATCHBILL_SMTP_URL, and percent-encode them."
            return fault(f"{place} refused the login: {self._said(error)}", mend)
        except aiosmtplib.SMTPSenderRefused as error:
            mend = "Check WATCHBILL_MAIL_FROM, and that WATCHBILL_SMTP_URL has a login that may send as it."
            return fault(f"{place} refused mail from {sender}: {self._said(error)}", mend)
        except (aiosmtplib.SMTPException, OSError) as error:
            mend = "Check the host and port in WATCHBILL_SMTP_URL. Port 465 takes smtps://, and others smtp://."
            return fault(f"No connection to {place}: {self._said(error)}", mend)
        return ok(f"{place} accepts {'the login and ' if server.user else ''}the sender {sender}. Nothing was sent.")
