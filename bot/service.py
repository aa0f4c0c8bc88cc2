"""Wires the parts together, starts them and stops them."""

import asyncio
import gc
import logging
import os
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_address
from typing import TYPE_CHECKING

from aiohttp import web

from bot.actions.departures import Departures
from bot.actions.desk import Desk
from bot.actions.drafting import Drafter
from bot.data_dir import DataDir
from bot.delivery.slack import SlackDelivery
from bot.delivery.url import UrlDelivery
from bot.environment import BadSetting, url_to_reach
from bot.mail import unset
from bot.settings import Settings
from bot.slack.api import SlackApi
from bot.slack.app import SlackApp
from bot.slack.directory import SlackDirectory
from bot.slack.hearing import Hearing
from bot.slack.manifest import app_manifest
from bot.slack.router import Router
from bot.slack.transcripts import SlackTranscripts
from bot.slack.wording import first_commands
from bot.web.server import Gate, application
from playbooks import nights
from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.keyring import Keyring
from playbooks.connections.models import Models
from playbooks.connections.outbound import Outbound
from playbooks.kit import Kit
from playbooks.repos import Repos
from playbooks.runner import Runner
from playbooks.sandbox import Sandboxes
from store import (
    advisories,
    decisions,
    expectations,
    failures,
    listening,
    outbox,
    queue,
    readmit,
    retention,
    timers,
    waiting,
)
from store.database import Database
from store.dispatch import Drain, dispatch_for
from store.vault import Vault, check_key
from triggers import conditions, followups, schedules
from triggers.channels import Channels
from triggers.checker import Checker
from triggers.clock import Clock
from triggers.followups import FollowUps
from triggers.webhooks import Webhooks

if TYPE_CHECKING:
    from bot.local.workspace import Workspace

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Service:
    url: str
    desk: Desk
    clock: Clock
    workspace: "Workspace | None"


@asynccontextmanager
async def running(settings: Settings, now: Callable[[], float] = time.time) -> AsyncIterator[Service]:
    """The whole service. It stops in the reverse of this order, and leaves unfinished work for the next start."""
    async with AsyncExitStack() as stack:
        data = DataDir(settings.watchbill_data_dir)
        location = settings.database
        database = await Database.open(location, now)
        stack.push_async_callback(database.close)
        vault = Vault(settings.watchbill_secret_key or data.secret("secret-key"))
        await database.write(check_key, vault)

        listener = stack.enter_context(_listen(settings))
        url = url_to_reach(*listener.getsockname()[:2])
        workspace = _local_workspace(settings, data, url) if settings.local else None
        if workspace:
            slack, signing_secret = SlackApi(workspace.bot_token, f"{url}/local/api"), workspace.signing_secret
        else:
            slack = SlackApi(settings.slack_bot_token or "", settings.slack_api_url)
            signing_secret = settings.slack_signing_secret or ""
        stack.push_async_callback(slack.close)

        limits, account = settings.limits, settings.model_account()
        private_hosts = PrivateHosts(settings.watchbill_private_hosts)
        outbound = Outbound(private_hosts, max_bytes=limits.page_bytes, seconds=limits.page_seconds)
        stack.push_async_callback(outbound.close)
        anywhere = Outbound(PrivateHosts("0.0.0.0/0,::/0"), max_bytes=limits.page_bytes, seconds=limits.page_seconds)
        stack.push_async_callback(anywhere.close)
        repos = Repos(
            data.path / "repos",
            private_hosts,
            seconds=limits.command_seconds,
            memory_bytes=limits.command_bytes,
            output_bytes=limits.page_bytes,
        )
        stack.push_async_callback(repos.close)
        models = Models(account, private_hosts)
        stack.push_async_callback(models.close)
        sandboxes = Sandboxes(memory_bytes=limits.sandbox_bytes, output_bytes=limits.result_bytes)
        stack.push_async_callback(sandboxes.close)

        directory = SlackDirectory(slack, now)
        keyring = Keyring(database, directory, vault, models, private_hosts)
        checker, hearing = Checker(database, outbound, keyring, limits), Hearing(slack)
        channels = Channels(database, directory, hearing, limits)
        public_url = settings.watchbill_public_url or url
        has_mail = settings.mail_account() is not None
        desk = Desk(
            database,
            directory,
            vault,
            limits,
            public_url,
            outbound,
            checker,
            models,
            keyring,
            sandboxes,
            repos,
            has_mail,
        )
        router = Router(desk, slack, directory, settings.watchbill_command_prefix)
        departures = Departures(desk)

        def user_changed(user_id: str, deactivated: bool) -> None:
            directory.forget(user_id)
            if deactivated:
                departures.look_again()

        slack_app = SlackApp(slack, router, hearing, channels, user_changed, signing_secret)
        dispatch = dispatch_for(database, location, settings.watchbill_takeover)
        gate = Gate(dispatch)
        app = application(
            desk,
            Webhooks(database, vault, limits),
            gate,
            settings.watchbill_api_token or data.secret("api-token"),
            slack_app.handle_http if signing_secret else None,
            # With a public URL, a proxy brings the world to loopback.
            loopback_only=ip_address(listener.getsockname()[0]).is_loopback and not settings.watchbill_public_url,
        )
        if workspace:
            app.add_subapp("/local", workspace.application())
        server = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS)  # a URL may hold a token
        await server.setup()
        stack.push_async_callback(server.cleanup)
        await web.SockSite(server, listener, backlog=1024).start()

        stack.push_async_callback(slack_app.close)
        await slack_app.connect(settings.slack_app_token)

        transcripts = SlackTranscripts(slack, hearing, directory)
        kit = Kit(
            database, outbound, directory, transcripts, Drafter(desk), keyring, sandboxes, limits, repos, anywhere
        )
        runner = Runner(kit, node=settings.watchbill_node or settings.dyno or socket.gethostname())
        follow_ups = FollowUps(database, directory, has_model=desk.has_model)
        stack.callback(asyncio.create_task(runner.heed_cancellations()).cancel)
        stack.push_async_callback(dispatch.stop)
        await dispatch.start(
            {
                queue.SERIAL_LANE: runner.drain,
                queue.POOL_LANE: runner.drain_slot,
                outbox.SLACK_LANE: SlackDelivery(database, slack, directory).drain,
                outbox.URL_LANE: UrlDelivery(database, outbound, vault).drain,
                outbox.MAIL_LANE: _mail_drain(settings, desk),
                followups.LANE: follow_ups.drain,
                conditions.LANE: checker.drain,
                listening.LANE: channels.drain,
            }
        )
        await database.write(listening.wake_all)
        clock = Clock(
            database,
            {
                "tick": schedules.fire,
                "lane": timers.wake_lanes,
                "reminder": decisions.remind,
                "expiry": decisions.expire,
                "failures": failures.send_folded,
                "debounce": readmit.end_bursts,
                "followup": follow_ups.fire,
                "check": conditions.fire,
                "expect": expectations.fire,
                "quiet": advisories.end_quiet,
                "resume": waiting.resume,
                "shift": partial(nights.begin, models),
                "shift_end": nights.end,
                "morning": nights.tell,
            },
            partial(retention.prune, database, settings.watchbill_keep_runs),
        )
        stack.push_async_callback(clock.stop)
        clock.start()
        stack.callback(asyncio.create_task(departures.keep_watch()).cancel)

        gate.open = True
        try:
            yield Service(url, desk, clock, workspace)
        finally:
            gate.open = False


async def serve(settings: Settings, say: Callable[[str], None]) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with running(settings) as service:
        # What start-up made lives for ever, and a batch's garbage is freed by counting, so collect little and seldom.
        gc.freeze()
        gc.set_threshold(20_000, 10, 10)
        say(f"Watchbill is ready at {service.url}, with its data in {settings.watchbill_data_dir}")
        if service.workspace:
            if settings.database_url:
                say("DATABASE_URL is not used: the local workspace has a database of its own.")
            say(f"No SLACK_BOT_TOKEN is set, so this is the local workspace. Open:\n\n    {service.workspace.link}\n")
        await stopping.wait()
        log.info("stopping; unfinished runs go on at the next start")


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.watchbill_host, settings.port
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise BadSetting(f"cannot listen on WATCHBILL_HOST {host}, PORT {port}: {cause}") from None


def _mail_drain(settings: Settings, desk: Desk) -> Drain:
    if (account := settings.mail_account()) is None:
        return partial(unset.give_up, desk.database)
    from bot.delivery.mail import MailDelivery  # an installation without mail never loads its libraries

    if not settings.local and not settings.watchbill_public_url:
        log.warning("WATCHBILL_PUBLIC_URL is not set, so links to approval forms lead to %s", desk.public_url)
    return MailDelivery(desk.database, desk.directory, desk.vault, desk.public_url, account).drain


def _local_workspace(settings: Settings, data: DataDir, url: str) -> "Workspace":
    from bot.local.workspace import Workspace  # an installation on Slack never loads it

    workspace = Workspace(
        app_manifest(settings.watchbill_command_prefix, url),
        token=data.secret("workspace-token"),
        state_file=data.path / "workspace.jsonl",
        suggestions=first_commands(settings.watchbill_command_prefix),
    )
    workspace.connect(f"{url}/local", f"{url}/slack/events")
    return workspace
