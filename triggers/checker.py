"""Carries out a check: fetch the page, look at it in a worker if it has changed, and record what came of that."""

import asyncio
import hashlib
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from playbooks import worker
from playbooks.access import DirectoryDown
from playbooks.connections.keyring import Keyring, Unusable
from playbooks.connections.models import NO_MODEL, ModelFailed, no_price
from playbooks.connections.outbound import Outbound, Page, Refused, Unreachable
from playbooks.judge import Verdict, judge
from playbooks.limits import Limits
from store import checks, routines, spending, totals, usage
from store.checks import Standing
from store.database import Database
from store.definition import Definition
from store.transaction import Lease, Tx
from triggers import conditions, looking
from triggers.conditions import Checked
from triggers.looking import FailedCheck

ANY_PUBLIC_HOST = ("*",)

_AT_ONCE, _AT_ONCE_A_HOST, _JUDGED_AT_ONCE = 64, 8, 8
_CONDITIONAL = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Checker:
    def __init__(self, database: Database, outbound: Outbound, keyring: Keyring, limits: Limits) -> None:
        self._database, self._outbound, self._keyring, self._limits = database, outbound, keyring, limits
        self._pages, self._judges = asyncio.Semaphore(_AT_ONCE), asyncio.Semaphore(_JUDGED_AT_ONCE)
        self._hosts: WeakValueDictionary[str | None, asyncio.Semaphore] = WeakValueDictionary()
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def drain(self, lease: Lease) -> None:
        await self.check(int(lease.key.partition(":")[2]), only_if_due=True)

    async def check(self, routine_id: int, *, only_if_due: bool = False) -> None:
        """Return once it is recorded."""
        async with self._turns.setdefault(routine_id, asyncio.Lock()):
            case = await self._database.read_item(_cases, routine_id)
            if case and (case[1].wanted or not only_if_due):
                try:
                    checked = await self._checked(*case)
                except (FailedCheck, Refused, Unreachable, ModelFailed, Unusable, DirectoryDown) as failure:
                    checked = Checked(case[1], error=str(failure))
                except worker.TooHeavy as failure:
                    checked = Checked(case[1], error=f"Reading the page {failure}.")
                await self._database.write_item(conditions.record, checked)

    async def _checked(self, definition: Definition, before: Standing, active: bool) -> Checked:
        check = definition.condition
        assert check
        known = before.validators if active else None
        # The host's turn comes first, so that one slow host cannot fill every place.
        async with (
            self._hosts.setdefault(urlsplit(check.url).hostname, asyncio.Semaphore(_AT_ONCE_A_HOST)),
            self._pages,
        ):
            page = await self._outbound.request("GET", check.url, ANY_PUBLIC_HOST, headers=known and known["headers"])
            if page.status == 304 and known:
                return Checked(before)
            if page.status >= 300 or page.status == 206:
                raise FailedCheck(f"{urlsplit(page.url).hostname} answered {page.status}.")
            validators = _validators(page)
            if known and known["digest"] == validators["digest"]:
                return Checked(before, validators=validators)
            baseline = await self._database.read_item(checks.baselines, before.routine_id) if known else None
            look = await worker.run(
                partial(looking.look, check, page.body, page.content_type, page.charset, page.url, baseline),
                input_bytes=len(page.body) + 4 * len(baseline or b""),
                seconds=self._limits.page_seconds,
            )
        del page
        if look.to_judge is not None:
            async with self._judges:
                verdict = await self._judged(definition, before.routine_id, check.phrase, look.to_judge)
            look = looking.judged(look, verdict.holds, verdict.reason)
        return Checked(before, look, validators, most_queued=self._limits.queued_runs)

    async def _judged(self, definition: Definition, routine_id: int, condition: str, content: str) -> Verdict:
        model = (await self._keyring.keys_for(definition)).model
        if model is None:
            raise FailedCheck(NO_MODEL)
        if definition.caps.usd_per_month:
            if await model.cost(1, 1) is None:
                raise FailedCheck(no_price(model))
            if reason := await self._database.read(spending.stopped, routine_id):
                raise FailedCheck(reason)
        if reason := await self._database.read(usage.spent, model.account.connection, model.account.allowance):
            raise FailedCheck(reason)
        verdict, usd, use = await judge(model, condition, content)

        def account(tx: Tx) -> None:
            usage.record(tx, use)
            totals.add(tx, "spent", {"tokens": use.tokens})
            if usd:
                spending.charge(tx, routine_id, usd)

        await self._database.write(account)
        if verdict is None:
            raise FailedCheck(f"The model {model.account} gave no usable verdict.")
        return verdict


def _cases(tx: Tx, routine_ids: list[int]) -> list[tuple[Definition, Standing, bool] | None]:
    standings = checks.of(tx, routine_ids)
    cases = {
        routine.id: (definition, standings[routine.id], routine.active)
        for routine, definition in routines.with_definitions(tx, routines.by_id(tx, standings).values())
        if definition.condition and not routine.deleted
    }
    return [cases.get(routine_id) for routine_id in routine_ids]


def _validators(page: Page) -> dict[str, Any]:
    given = {asked: page.headers.get(told, "") for told, asked in _CONDITIONAL.items()}
    return {
        "headers": {name: value for name, value in given.items() if value and value.isascii() and value.isprintable()},
        "digest": f"{hashlib.sha256(page.body).hexdigest()} {page.content_type} {page.charset}",
    }
