"""`GET /metrics`, for Prometheus. Every value is read from the database, so all nodes give the same."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, get_args

from aiohttp import web

from bot.web.answers import unauthorised
from bot.web.reading import bears
from store import backlog, outbox, timers, totals
from store.database import Database
from store.runs import Ended
from store.totals import Total

if TYPE_CHECKING:
    from prometheus_client import Metric

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_TRANSPORTS = (outbox.SLACK_LANE, outbox.URL_LANE, outbox.MAIL_LANE)
_FORWARDING = ("forwarded", "x-forwarded", "x-original-", "x-real-ip", "via", "cf-connecting-ip", "true-client-ip")


class _Scrape(NamedTuple):
    families: list["Metric"]

    def collect(self) -> list["Metric"]:
        return self.families


class Metrics:
    def __init__(self, database: Database, token: str, *, loopback_only: bool) -> None:
        self._database, self._token, self._loopback_only = database, token, loopback_only

    async def serve(self, request: web.Request) -> web.Response:
        if not (bears(request, self._token) if "Authorization" in request.headers else self._is_local(request)):
            return unauthorised()
        from prometheus_client import generate_latest  # an installation that is never scraped never loads it

        scrape = _Scrape([*await self._gauges(), *await self._counters()])
        return web.Response(body=generate_latest(scrape), headers={"Content-Type": _CONTENT_TYPE})

    def _is_local(self, request: web.Request) -> bool:
        """A proxy or a tunnel on this machine brings the world to loopback, and says so in a header."""
        return self._loopback_only and not any(name.lower().startswith(_FORWARDING) for name in request.headers)

    async def _gauges(self) -> list["Metric"]:
        from prometheus_client.core import GaugeMetricFamily

        now = self._database.clock()  # first, so that a slow scrape does not make the work look late
        timer_at = await self._database.read(timers.earliest)
        queues = {"runs": await backlog.of_runs(self._database), "messages": await backlog.of_messages(self._database)}
        depth = GaugeMetricFamily(
            "watchbill_queue_depth", "Runs that are queued or running, and unsent messages.", labels=["queue"]
        )
        lateness = GaugeMetricFamily(
            "watchbill_lateness_seconds",
            "How long the oldest due timer, run that has not begun, and unsent message has waited.",
            labels=["queue"],
        )
        for name, queue in queues.items():
            depth.add_metric([name], queue.depth)
        for name, since in {"timers": timer_at, **{name: queue.oldest_at for name, queue in queues.items()}}.items():
            lateness.add_metric([name], 0 if since is None else max(now - since, 0))
        return [depth, lateness]

    async def _counters(self) -> list["Metric"]:
        from prometheus_client.core import CounterMetricFamily

        found = await self._database.read(totals.read)

        def by(label: str, values: Iterable[str], total: Total, name: str, meaning: str) -> "Metric":
            family = CounterMetricFamily(f"watchbill_{name}", meaning, labels=[label])
            for value in values:  # zeros too, or a rate would miss the first failure
                family.add_metric([value], found.get(total, {}).get(value, 0))
            return family

        spent = found.get("spent", {})
        return [
            by("outcome", get_args(Ended), "runs", "runs", "Runs that have ended, without tests."),
            by("transport", _TRANSPORTS, "retried", "delivery_retries", "Failed attempts that will be made again."),
            by("transport", _TRANSPORTS, "undelivered", "delivery_failures", "Messages that were given up."),
            CounterMetricFamily("watchbill_spend_dollars", "Spent on models with a known price.", spent.get("usd", 0)),
            CounterMetricFamily("watchbill_spend_tokens", "Tokens that runs have used.", spent.get("tokens", 0)),
        ]
