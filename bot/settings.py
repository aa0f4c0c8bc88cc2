"""The operator's settings, from the environment or `.env`. A bad one stops start-up with one line that names it."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator
from pydantic import ByteSize as Bytes
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot import environment, masking
from bot.data_dir import LOCAL_DATABASE, SLACKS_DATABASE
from bot.environment import BadSetting
from bot.mail.account import MailAccount, read_sender, read_server
from playbooks.connections.accounts import ModelAccount, account_for, read_allowance, read_price
from playbooks.connections.hosts import PrivateHosts
from playbooks.limits import Limits
from store.durations import DAY, seconds

log = logging.getLogger(__name__)

_PREFIX = "WATCHBILL_"
_LIMITS = Limits()


def _matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(expected)
        return value

    return AfterValidator(check)


def _base_url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.port == 0:
        raise ValueError("it must be a URL such as https://example.com")
    return value.rstrip("/")


def _database_url(value: str) -> str:
    """The driver would take a piece of such a password for the port or the database, and quote it in its error."""
    if re.search(r"://[^/?#@]*:[^/?#@]*(/[^?]*@|#.*@|\?[^=]*@)|://[^/?#]*@[^/?#]*/[^?]*@", value):
        raise ValueError("its password must be percent-encoded, as %2F for /, %3F for ? and %23 for #")
    return value


def _readable_by(read: Callable[[str], object]) -> AfterValidator:
    def check(value: str) -> str:
        read(value)
        return value

    return AfterValidator(check)


def _size(value: Any) -> int:
    """KB and MB are powers of two here, as they are in the limits that people are shown."""
    try:
        return int(TypeAdapter(Bytes).validate_python(re.sub(r"(?i)([kmg])b?$", r"\1iB", str(value).strip())))
    except ValidationError:
        raise ValueError("it must be a size such as 500KB or 50MB") from None


_Url = Annotated[str, AfterValidator(_base_url)]
_DatabaseUrl = Annotated[
    str,
    _matching(r"postgres(ql)?://\S*", "it must start with postgres:// or postgresql://"),
    AfterValidator(_database_url),
]
_LongSecret = Annotated[str, _matching(r"(?s).{16,}", "it must be a random string of 16 characters or more")]
_Size = Annotated[int, BeforeValidator(_size), Field(gt=0)]
_Seconds = Annotated[int, BeforeValidator(lambda value: value if isinstance(value, int) else seconds(value))]


class Address(BaseSettings):
    """What Slack must know of an installation. `watchbill manifest` needs no more than this."""

    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True, hide_input_in_errors=True)

    watchbill_public_url: _Url | None = None
    watchbill_command_prefix: Annotated[
        str, _matching(r"[a-z0-9_-]{0,23}", "it takes up to 23 lower-case letters, digits, - and _, as in wb-")
    ] = ""


class Settings(Address):
    slack_bot_token: Annotated[str, _matching(r"xoxb-\S+", "a bot token starts with xoxb-")] | None = None
    slack_app_token: Annotated[str, _matching(r"xapp-\S+", "an app-level token starts with xapp-")] | None = None
    slack_signing_secret: str | None = None
    slack_api_url: _Url = "https://slack.com/api"
    port: int = Field(3000, ge=0, le=65535)
    watchbill_host: str = "127.0.0.1"
    watchbill_data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=environment.data_dir)
    database_url: _DatabaseUrl | None = None
    watchbill_secret_key: _LongSecret | None = None
    watchbill_api_token: _LongSecret | None = None
    watchbill_model: str | None = None
    watchbill_model_url: _Url | None = None
    watchbill_model_key: str | None = None
    watchbill_model_price: Annotated[str, _readable_by(read_price)] | None = None
    anthropic_api_key: str | None = None
    openai_api_key: str | None = None
    watchbill_model_allowance: Annotated[str, _readable_by(read_allowance)] | None = None
    watchbill_private_hosts: Annotated[str, _readable_by(PrivateHosts)] = ""
    watchbill_smtp_url: Annotated[str, _readable_by(read_server)] | None = Field(None, repr=False)
    watchbill_mail_from: Annotated[str, _readable_by(read_sender)] | None = None
    watchbill_keep_runs: _Seconds = 30 * DAY
    watchbill_node: Annotated[str, _matching(r"[\w.:-]{1,100}", "it takes letters, digits and . : - _")] | None = None
    watchbill_takeover: Annotated[_Seconds, Field(ge=2)] = 15
    watchbill_max_webhook: _Size = _LIMITS.webhook_bytes
    watchbill_max_page: _Size = _LIMITS.page_bytes
    watchbill_max_page_time: _Seconds = int(_LIMITS.page_seconds)
    watchbill_max_playbook: _Size = _LIMITS.playbook_bytes
    watchbill_max_result: _Size = _LIMITS.result_bytes
    watchbill_max_queued: int = Field(_LIMITS.queued_runs, gt=0)
    watchbill_max_inbox: _Size = _LIMITS.inbox_bytes
    watchbill_max_memory: _Size = _LIMITS.memory_bytes
    watchbill_max_sandbox: _Size = _LIMITS.sandbox_bytes
    watchbill_max_scripts: int = Field(_LIMITS.scripts, gt=0)
    watchbill_max_command: _Size = _LIMITS.command_bytes
    watchbill_max_command_time: _Seconds = int(_LIMITS.command_seconds)
    dyno: str | None = None

    @property
    def local(self) -> bool:
        return self.slack_bot_token is None

    @property
    def database(self) -> Path | str:
        if self.local:
            return self.watchbill_data_dir / LOCAL_DATABASE
        return self.database_url or self.watchbill_data_dir / SLACKS_DATABASE

    @property
    def limits(self) -> Limits:
        return Limits(
            self.watchbill_max_webhook,
            self.watchbill_max_page,
            self.watchbill_max_page_time,
            self.watchbill_max_playbook,
            self.watchbill_max_result,
            self.watchbill_max_queued,
            self.watchbill_max_inbox,
            self.watchbill_max_memory,
            self.watchbill_max_sandbox,
            self.watchbill_max_scripts,
            self.watchbill_max_command,
            self.watchbill_max_command_time,
        )

    def model_account(self) -> ModelAccount | None:
        if self.watchbill_model is None:
            if self.watchbill_model_url or self.watchbill_model_key:
                raise ValueError("WATCHBILL_MODEL is missing: it names the model at WATCHBILL_MODEL_URL")
            if self.watchbill_model_price or self.watchbill_model_allowance:
                given = "PRICE" if self.watchbill_model_price else "ALLOWANCE"
                raise ValueError(f"WATCHBILL_MODEL is missing, though WATCHBILL_MODEL_{given} is set")
            return None
        price = read_price(self.watchbill_model_price) if self.watchbill_model_price else None
        account = account_for(self.watchbill_model, self.watchbill_model_url, self.watchbill_model_key, price)
        if account is None:
            raise ValueError(
                "WATCHBILL_MODEL must be anthropic:NAME or openai:NAME. For any other, set WATCHBILL_MODEL_URL too"
            )
        if self.watchbill_model_allowance:
            account = replace(account, allowance=read_allowance(self.watchbill_model_allowance))
        if account.url:
            return account
        key = self.anthropic_api_key if account.provider == "anthropic" else self.openai_api_key
        if not key:
            raise ValueError(f"{account.provider.upper()}_API_KEY is missing, and WATCHBILL_MODEL needs it")
        return replace(account, key=key)

    def mail_account(self) -> MailAccount | None:
        url, sender = self.watchbill_smtp_url, self.watchbill_mail_from
        if url and not sender:
            raise ValueError("WATCHBILL_MAIL_FROM is missing, though WATCHBILL_SMTP_URL is set")
        if sender and not url:
            raise ValueError("WATCHBILL_SMTP_URL is missing, though WATCHBILL_MAIL_FROM is set")
        if not (url and sender):
            return None
        server = read_server(url)
        return MailAccount(server, read_sender(sender), _is_loopback(server.host))

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        lasting = ("slack_bot_token", "watchbill_public_url", "database_url", "watchbill_secret_key")
        missing = [name.upper() for name in (*lasting, "watchbill_api_token") if not getattr(self, name)]
        if self.dyno and missing:
            raise ValueError(f"{', '.join(missing)} must be set, because a dyno's disk does not last")
        if self.local and (self.slack_app_token or self.slack_signing_secret):
            given = "SLACK_APP_TOKEN" if self.slack_app_token else "SLACK_SIGNING_SECRET"
            raise ValueError(f"SLACK_BOT_TOKEN is missing, though {given} is set")
        if not self.local and not (self.slack_app_token or self.slack_signing_secret):
            raise ValueError("SLACK_BOT_TOKEN needs SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP)")
        if self.local and not _is_loopback(self.watchbill_host):
            raise ValueError("WATCHBILL_HOST must be loopback for the local workspace. Set SLACK_BOT_TOKEN for Slack")
        if self.database_url and not self.watchbill_secret_key:
            raise ValueError("WATCHBILL_SECRET_KEY is required with DATABASE_URL")
        self.model_account()
        self.mail_account()
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


Loaded = TypeVar("Loaded", bound=Address)


def load(kind: type[Loaded]) -> Loaded:
    environment.load()
    masking.hide_the_environments()
    for name in ignored_names():
        log.warning("%s is not a setting, and is ignored", name)
    try:
        return kind()
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise BadSetting(f"{str(fault['loc'][0]).upper()}: {cause}" if fault["loc"] else cause) from None


def ignored_names() -> list[str]:
    """Only a misspelt one is refused, since a container platform makes up such names from a service's own."""
    ignored = []
    known = [name.upper().removeprefix(_PREFIX) for name in Settings.model_fields if name.upper().startswith(_PREFIX)]
    for name in os.environ:
        if name.startswith(_PREFIX) and (rest := name.removeprefix(_PREFIX)) not in known:
            if nearest := get_close_matches(rest, known, 1, cutoff=0.8):
                raise BadSetting(f"{name} is not a setting. Did you mean {_PREFIX}{nearest[0]}?")
            ignored.append(name)
    return ignored
