"""The one web application, and what all of its routes share."""

from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.actions.desk import Desk, NotFound, Refusal
from bot.mail import links
from bot.web import answers, data
from bot.web.api import Api
from bot.web.approval_form import ApprovalForm, error_page
from bot.web.hooks import Hooks
from bot.web.metrics import Metrics
from playbooks.access import DirectoryDown
from playbooks.limits import MB, size_in_words
from store.batcher import Unavailable
from store.dispatch import Dispatch
from triggers.webhooks import Webhooks


@dataclass(slots=True)
class Gate:
    """Closed while the service starts and stops, so that senders try again later."""

    dispatch: Dispatch
    open: bool = False


def application(
    desk: Desk,
    webhooks: Webhooks,
    gate: Gate,
    api_token: str,
    slack_events: Handler | None,
    *,
    loopback_only: bool = False,
) -> web.Application:
    # A playbook can grow six times over as JSON. Webhook bodies are read under a limit of their own.
    largest_request = max(8 * desk.limits.playbook_bytes, 2 * desk.limits.result_bytes, 2 * MB)

    @web.middleware
    async def answer_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path.startswith("/local"):
            return await handler(request)
        error = error_page if request.path.startswith(links.PATH) else answers.error
        if request.path.startswith(data.PATH):
            # Ahead of the gate: once a preflight fails, a browser hides the answer that says why.
            if request.method == "OPTIONS":
                return data.preflight()
            error = data.error
        if not gate.open:
            return error(503, "Watchbill is starting or stopping.")
        try:
            return await handler(request)
        except Refusal as refusal:
            return error(404 if isinstance(refusal, NotFound) else 422, str(refusal))
        except DirectoryDown as outage:
            return error(503, str(outage))
        except Unavailable:
            return error(503, "The database is unavailable.")
        except web.HTTPRequestEntityTooLarge:
            return error(413, f"The body is past the limit of {size_in_words(largest_request)}.")
        except web.HTTPMethodNotAllowed as refusal:
            allowed = ", ".join(sorted(refusal.allowed_methods))
            answer = error(405, f"This route takes {allowed}, not {request.method}.")
            answer.headers["Allow"] = allowed
            return answer
        except web.HTTPNotFound:
            return error(404, "There is no such route.")

    async def healthz(_request: web.Request) -> web.Response:
        if not gate.dispatch.healthy:
            return answers.error(503, "This node is not picking work up, since it cannot reach the database's queue.")
        return web.json_response({"status": "ready"})

    app = web.Application(middlewares=[answer_errors], client_max_size=largest_request)
    hooks = Hooks(webhooks, desk.limits)
    app.add_routes([web.post("/hooks/{handle}", hooks.receive), web.post("/hooks/{handle}/", hooks.receive)])
    app.add_routes([web.get("/healthz", healthz), *Api(desk, api_token).routes(), *ApprovalForm(desk).routes()])
    app.router.add_get("/metrics", Metrics(desk.database, api_token, loopback_only=loopback_only).serve)
    app.add_routes([*data.DataEndpoint(desk).routes(), *data.dashboard_routes()])
    if slack_events:
        app.router.add_post("/slack/events", slack_events)
    return app
