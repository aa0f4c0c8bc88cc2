"""One connection to the operator's mail server, and what its refusals mean."""

from contextlib import suppress

import aiosmtplib

from bot.delivery.retries import Undeliverable
from bot.mail.account import MailAccount
from bot.mail.body import one_line
from bot.mail.links import without_tokens

_REPLY_SECONDS, _GOODBYE_SECONDS = 60, 2
_NEEDS_LOGIN = (530, 534, 535, 538)
_TOO_LARGE = 552
_CHECK_SERVER = "The operator can check WATCHBILL_SMTP_URL."


class NotNow(Exception):
    """It may pass, or the operator can mend it, so the mail is worth keeping."""


class Connection:
    """It opens when the first mail is sent."""

    def __init__(self, account: MailAccount) -> None:
        server, self._account = account.server, account
        may_be_clear = account.on_loopback or server.user is None
        self._client = aiosmtplib.SMTP(
            hostname=server.host,
            port=server.port,
            username=server.user,
            password=server.password,
            use_tls=server.tls_from_start,
            start_tls=False if server.tls_from_start else None if may_be_clear else True,  # None: if it is offered
            # A relay on this machine seldom has a certificate for that name, and needs none.
            validate_certs=server.tls_from_start or not account.on_loopback,
            timeout=_REPLY_SECONDS,
        )

    async def send(self, address: str, mail: bytes) -> None:
        try:
            if not self._client.is_connected:
                self._client.close()
                await self._client.connect()
        except (aiosmtplib.SMTPException, OSError) as error:
            refused = isinstance(error, aiosmtplib.SMTPAuthenticationError)
            what = "The mail server refused the login" if refused else "I could not connect to the mail server"
            raise NotNow(f"{what}: {self._said(error)}. {_CHECK_SERVER}") from None
        try:
            await self._client.sendmail(self._account.sender.address, [address], mail)
        except aiosmtplib.SMTPRecipientsRefused as refusal:
            raise self._meaning(refusal.recipients[0]) from None
        except aiosmtplib.SMTPResponseException as refusal:
            raise self._meaning(refusal) from None
        except (aiosmtplib.SMTPException, OSError) as error:
            self._client.close()
            raise NotNow(f"The connection to the mail server broke: {self._said(error)}.") from None
        except ValueError:
            raise Undeliverable("That is not an address that mail can be sent to. Correct it in the routine.") from None

    async def say_goodbye(self) -> None:
        if self._client.is_connected:
            with suppress(aiosmtplib.SMTPException, OSError):
                await self._client.quit(timeout=_GOODBYE_SECONDS)

    def close(self) -> None:
        self._client.close()

    def _meaning(self, refusal: aiosmtplib.SMTPResponseException) -> NotNow | Undeliverable:
        said = self._said(refusal)
        if refusal.code < 500:
            return NotNow(f"The mail server did not take it: {said}.")
        if refusal.code in _NEEDS_LOGIN or isinstance(refusal, aiosmtplib.SMTPHeloError):
            return NotNow(f"The mail server does not let me send: {said}. {_CHECK_SERVER}")
        if isinstance(refusal, aiosmtplib.SMTPRecipientRefused):
            return Undeliverable(f"The mail server refused the address: {said}. Check how the routine spells it.")
        if refusal.code == _TOO_LARGE:
            return Undeliverable(f"The mail server refused the message: {said}. Make the result shorter.")
        if isinstance(refusal, aiosmtplib.SMTPSenderRefused):
            return NotNow(f"The mail server refused the sender: {said}. The operator can check WATCHBILL_MAIL_FROM.")
        return Undeliverable(f"The mail server refused the message: {said}. Ask whoever runs it to let this through.")

    def _said(self, error: Exception) -> str:
        """This is logged and shown to the owner, and a filter's refusal may quote the link that it objects to."""
        replied = isinstance(error, aiosmtplib.SMTPResponseException)
        text = " ".join(map(str, error.args[:2])) if replied else str(error) or type(error).__name__
        if password := self._account.server.password:
            text = text.replace(password, "…")
        return one_line(without_tokens(text), 300).rstrip(".")
