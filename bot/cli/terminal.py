"""What the commands share: how they speak, and how they are told where the service is."""

import re
from typing import Annotated, NoReturn

import typer

from bot import environment

ServiceUrl = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Where Watchbill runs. Default: WATCHBILL_HOST and PORT.")
]

# A playbook or a file's name must not be able to steer the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def harmless(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def say(text: str, *, err: bool = False) -> None:
    typer.echo(harmless(text), err=err)


def stop(cause: object) -> NoReturn:
    say(f"watchbill: {cause}", err=True)
    raise typer.Exit(1)


def load_settings() -> None:
    try:
        environment.load()
    except environment.BadSetting as error:
        stop(error)
