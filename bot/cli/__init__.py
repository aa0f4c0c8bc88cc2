"""The `watchbill` command. Each subcommand imports only what it needs, so that the small ones answer at once."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import connect
from bot.cli.terminal import ServiceUrl, stop
from bot.environment import BadSetting

app = typer.Typer(
    help="A self-hosted Slack bot and webhook receiver for unattended work.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(connect.app, name="connect")


@app.command()
def serve(
    unless_running: Annotated[
        bool, typer.Option("--unless-running", help="End quietly if a Watchbill is using the data directory.")
    ] = False,
) -> None:
    """Run the service. With no Slack token it starts the local workspace and prints its link."""
    from bot.cli.serving import serve

    serve(unless_running=unless_running)


@app.command()
def doctor() -> None:
    """Check the settings, Slack, the database, mail, the model and the sandboxes, and say how to mend each."""
    from bot.cli.progress import waiting

    with waiting("Loading the checks"):
        from bot.cli.doctor import doctor

    doctor()


@app.command()
def service(
    cron: Annotated[bool, typer.Option("--cron", help="A crontab line, for a machine without systemd.")] = False,
) -> None:
    """Print a systemd user unit that keeps this installation running, and how to install it."""
    from bot.cli.background import describe

    describe(cron=cron)


@app.command()
def manifest(
    http: Annotated[bool, typer.Option("--http", help="For Slack's HTTP requests, instead of Socket Mode.")] = False,
) -> None:
    """Print the Slack app manifest, and the link that creates the app from it."""
    from bot import settings
    from bot.slack.manifest import app_manifest, creation_link

    try:
        address = settings.load(settings.Address)
    except BadSetting as error:
        stop(error)
    if http and not address.watchbill_public_url:
        stop("--http needs WATCHBILL_PUBLIC_URL, the address at which Slack can reach this service")
    described = app_manifest(address.watchbill_command_prefix, address.watchbill_public_url if http else None)
    typer.echo(json.dumps(described, indent=2))
    sys.stdout.flush()
    # On standard error, so that the manifest can be piped.
    typer.echo(f"\nCreate the app from it:\n{creation_link(described)}", err=True)


@app.command()
def apply(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH…", help="Routine files, and directories of them.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the routines that came from files here which are now gone.")
    ] = False,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Go on, and prune, even if a directory has no routine file.")
    ] = False,
    owner: Annotated[str | None, typer.Option(metavar="@NAME", help="The owner, for files that name none.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
    url: ServiceUrl = None,
) -> None:
    """Make the running service's routines agree with these files. It shows a diff, and changes all or nothing."""
    from bot.cli import applying
    from bot.cli.client import Client

    applying.apply(Client(url), paths, owner, dry_run=dry_run, prune=prune, allow_empty=allow_empty, yes=yes)


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if it is not there.")],
    whole_urls: Annotated[
        bool, typer.Option("--whole-urls", help="Write the secret parts of URLs too, as for another installation.")
    ] = False,
    url: ServiceUrl = None,
) -> None:
    """Write each of the running service's routines to a file, without its secrets."""
    from bot.cli import exporting
    from bot.cli.client import Client

    exporting.export(Client(url), folder, whole_urls=whole_urls)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, or an earlier backup to replace.")],
    local: Annotated[bool, typer.Option("--local", help="Back up the local workspace's database.")] = False,
) -> None:
    """Copy the database to one file, while the service runs. The secret key is not in it."""
    from bot.cli.backup import back_up

    back_up(file, local=local)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup, from SQLite or from PostgreSQL.")],
    replace: Annotated[bool, typer.Option("--replace", help="Throw away all that the database holds.")] = False,
    local: Annotated[bool, typer.Option("--local", help="Restore into the local workspace's database.")] = False,
) -> None:
    """Fill the database from a backup, all or nothing. Stop the service first."""
    from bot.cli.backup import restore

    restore(file, replace=replace, local=local)


@app.command()
def when(
    text: Annotated[list[str], typer.Argument(help='Such as "every weekday at 9am", cron, or "tomorrow at noon".')],
    timezone: Annotated[
        str | None, typer.Option("--timezone", "--tz", help="For a text that names none. Default: this machine's.")
    ] = None,
) -> None:
    """Read back a schedule, with its next runs, or a single time."""
    from contextlib import suppress
    from datetime import UTC, datetime
    from itertools import islice

    from tzlocal import get_localzone_name

    from triggers.timetable import Repeating, Unreadable, read_moment, read_schedule

    written, zone, now = " ".join(text), timezone or get_localzone_name() or "UTC", datetime.now(UTC)
    try:
        with suppress(Repeating):
            typer.echo(read_moment(written, zone, now).words)
            return
        timetable = read_schedule(written, zone)
    except Unreadable as error:
        stop(error)
    typer.echo(timetable.words)
    for run in islice(timetable.after(now, now), 3):
        typer.echo(f"  {run.astimezone(timetable.zone):%a %Y-%m-%d %H:%M %Z}")
