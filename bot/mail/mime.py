"""A draft as the bytes that go to the server."""

import asyncio
from datetime import UTC, datetime
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, formataddr

from bot.mail import layout
from bot.mail.account import Sender
from bot.mail.body import one_line
from bot.mail.drafts import Draft
from store.outbox import Message

# Headers are set raw, since the library would decode an encoded line break in one and write it out as a real one.
_POLICY = SMTP.clone(refold_source="none", cte_type="7bit")


def message_id(sender: Sender, message: Message) -> str:
    # With the time, since ids start again in a new database.
    return f"<watchbill.{int(message.created_at * 1e6):x}.{message.id}@{sender.address.rpartition('@')[2]}>"


async def encoded(sender: Sender, message: Message, draft: Draft, reply_to: str | None) -> bytes:
    subject = one_line(f"{'Re: ' if reply_to else ''}{draft.subject}", 250)
    charset = "us-ascii" if subject.isascii() and "=?" not in subject else "utf-8"
    headers = {
        "From": formataddr((sender.name, sender.address)),
        "To": message.destination,
        "Subject": Header(subject, charset, header_name="Subject").encode(),
        "Date": format_datetime(datetime.fromtimestamp(message.created_at, UTC)),
        "Message-ID": message_id(sender, message),
        **({"In-Reply-To": reply_to, "References": reply_to} if reply_to else {}),
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "OOF, AutoReply",
    }
    return await asyncio.to_thread(_flattened, headers, layout.plain(draft), await layout.html(draft))


def _flattened(headers: dict[str, str], plain: str, html: str) -> bytes:
    mail = EmailMessage(_POLICY)
    for name, value in headers.items():
        mail.set_raw(name, value)
    mail.set_content(plain, cte="quoted-printable")
    mail.add_alternative(html, subtype="html", cte="quoted-printable")
    return mail.as_bytes()
