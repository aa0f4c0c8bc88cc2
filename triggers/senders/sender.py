"""One sender: a row of facts, and what follows from them."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from store.admit import DEDUPE_SECONDS
from store.durations import DAY
from triggers.senders import reading
from triggers.senders.forged import Forged
from triggers.senders.keys import TextKey
from triggers.senders.passwords import Password
from triggers.senders.reading import Field, Header, Reading, Request
from triggers.senders.signatures import Signature


@dataclass(frozen=True, slots=True)
class Sender:
    """Header names are lower case in what it is given. Any of `secrets` may match, which is how they rotate."""

    title: str
    proof: Password | Signature
    secret_form: TextKey = field(default_factory=TextKey)
    issues_secret: bool = False
    """The sender chooses the secret, so a routine has none until someone sets it."""
    ids: tuple[Header | Field, ...] = ()
    """What stays the same over the retries of one delivery."""
    same_body_is_retry: bool = False
    """For a sender that signs no id, since a captured request could be sent again under a new one."""
    label: tuple[Header | Field, ...] = ()
    ignores: Mapping[str, str] = field(default_factory=dict)
    """The events that start no run, by the first part of their label, and why."""
    form_field: str | None = None
    """Where the JSON is, when it comes in a form."""
    sent_at_ms: Field | None = None

    def new_secret(self) -> str:
        return self.secret_form.new()

    def secret_fault(self, secret: str) -> str | None:
        """Why it cannot be this sender's secret, as a clause: "it must be …"."""
        return self.secret_form.fault(secret)

    def screen(self, headers: Mapping[str, str], query_token: str | None, secrets: Sequence[str]) -> None:
        """Raise Forged for whatever can be known before the body is read."""
        self.proof.screen(headers, query_token, self._keys(secrets))

    def verify(
        self, headers: Mapping[str, str], query_token: str | None, body: bytes, secrets: Sequence[str], now: float
    ) -> None:
        """Raise Forged unless the request comes from someone who has one of the secrets. The body is not parsed."""
        self.proof.verify(headers, query_token, body, self._keys(secrets), now)

    def read(self, headers: Mapping[str, str], body: bytes, now: float) -> Reading:
        """Only for a request that was verified. Raises Forged for one that is too old to be told from a retry."""
        request = Request(headers, body)
        unwrapped = reading.form_field(request, self.form_field) if self.form_field else None
        if unwrapped is not None:
            request = Request(headers, unwrapped)
        self._check_age(request, now)
        parts = [source.text(request) for source in self.label]
        return Reading(
            self._ids(request, body),
            request.body,
            content_type=None if unwrapped is None else "application/json",
            label=reading.label(parts),
            ignored=self.ignores.get(parts[0]) if parts else None,
        )

    def curl(self, url: str, secret: str, body: str) -> str:
        """A line for a POSIX shell that sends `body` as this sender would."""
        preamble, headers = self.proof.shell(self.secret_form.key(secret), body)
        data = "--data-raw" if body.startswith("@") else "-d"  # `-d @name` would send a file
        options = " ".join(f"-H {header}" for header in headers)
        return f"{preamble}curl {shlex.quote(url)} {options} {data} {shlex.quote(body)}"

    def _keys(self, secrets: Sequence[str]) -> list[bytes]:
        # Anyone can sign with an empty key.
        if not (keys := [key for secret in secrets if (key := self.secret_form.key(secret))]):
            raise Forged(
                "The routine has no secret that this sender can use. Set one with the command `routine secret`."
            )
        return keys

    def _ids(self, request: Request, signed: bytes) -> tuple[str, ...]:
        ids = [reading.delivery_id(source, text) for source in self.ids if (text := source.text(request))]
        lacks_its_id = not ids and any(isinstance(source, Field) for source in self.ids)
        if self.same_body_is_retry or lacks_its_id:
            ids.append(reading.body_id(signed))
        return tuple(ids)

    def _check_age(self, request: Request, now: float) -> None:
        # A retry may keep its first time, hours later. Whatever is younger than this, its ids will catch.
        sent = self.sent_at_ms.value(request) if self.sent_at_ms else None
        if isinstance(sent, int | float) and not isinstance(sent, bool) and sent < (now - DEDUPE_SECONDS) * 1000:
            raise Forged(
                f"The timestamp in the body is too old: it is from more than {DEDUPE_SECONDS // DAY} days ago."
            )
