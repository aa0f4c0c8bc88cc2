"""Checks Slack's tokens, and the installed app's scopes against the manifest."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from slack_sdk.errors import SlackApiError

from bot.doctor.findings import Finding, fault, off, ok, unknown
from bot.settings import Settings
from bot.slack.api import SlackApi, SlackError
from bot.slack.manifest import app_manifest

_LOCAL = "The local workspace needs none."
_NEW_BOT_TOKEN = "Copy the Bot User OAuth Token from the app's OAuth & Permissions page."
_NEW_APP_TOKEN = "Under the app's Basic Information, make an app-level token with the scope connections:write."


async def bot_token(settings: Settings) -> Finding:
    if settings.local:
        return off("SLACK_BOT_TOKEN is not set, so `watchbill serve` starts the local workspace.")
    try:
        async with _api(settings) as slack:
            identity = await slack.identity()
    except SlackError as error:
        return _refused("SLACK_BOT_TOKEN", error, _NEW_BOT_TOKEN)
    return ok(f"It is @{identity.get('user', '?')} in the workspace {identity.get('team', '?')}.")


async def scopes(settings: Settings) -> Finding:
    if settings.local:
        return off(_LOCAL)
    async with _api(settings) as slack:
        try:
            await slack.identity()
            answer = await slack.tokenless.auth_test(token=settings.slack_bot_token)  # for its headers
        except (SlackError, SlackApiError):
            return unknown("Slack tells them only to a bot token that it accepts.")
    listed = next((value for name, value in answer.headers.items() if name.lower() == "x-oauth-scopes"), None)
    if listed is None:
        return unknown("Slack's answer has no X-OAuth-Scopes header. Compare the app with `watchbill manifest`.")
    needed, granted = app_manifest("", None)["oauth_config"]["scopes"]["bot"], listed.replace(",", " ").split()
    if missing := [scope for scope in needed if scope not in granted]:
        mend = "Paste the output of `watchbill manifest` into the app's App Manifest page, and reinstall the app."
        return fault(f"The app lacks {', '.join(missing)}", mend)
    return ok(f"The app has all {len(needed)} of the manifest's.")


async def app_token(settings: Settings) -> Finding:
    if settings.local:
        return off(_LOCAL)
    if settings.slack_app_token is None:
        return off("SLACK_APP_TOKEN is not set, so requests come over HTTP. Only those can test SLACK_SIGNING_SECRET.")
    try:
        async with _api(settings) as slack:
            # The socket itself stays shut, since it would take a share of the running service's events.
            await slack.open_connection(settings.slack_app_token)
    except SlackError as error:
        return _refused("SLACK_APP_TOKEN", error, _NEW_APP_TOKEN)
    return ok("Slack offers it a Socket Mode connection.")


@asynccontextmanager
async def _api(settings: Settings) -> AsyncIterator[SlackApi]:
    slack = SlackApi(settings.slack_bot_token or "", settings.slack_api_url)
    try:
        yield slack
    finally:
        await slack.close()


def _refused(setting: str, error: SlackError, mend: str) -> Finding:
    if error.code == "HTTP 404":
        return fault("SLACK_API_URL answered 404", "Unset it, or set it to the address of Slack's Web API.")
    if error.may_pass:
        advice = "Check that this machine can reach Slack, or SLACK_API_URL if that is set, and try again."
        return fault(f"Slack could not be asked about {setting}: {error.code}", advice)
    return fault(f"Slack refused {setting}: {error.code}", mend)
