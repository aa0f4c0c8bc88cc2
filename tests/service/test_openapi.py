"""The API against its own description. For a longer search, set FUZZ_EXAMPLES and FUZZ_SEED."""

import asyncio
import os
import socket
from itertools import pairwise

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from bot.local.cast import DANA, ENG, OLIVE, OPS
from bot.web.api import Api
from tests.service.rig import API_TOKEN

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 8)), int(os.environ.get("FUZZ_SEED", 1))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
# By the part of the path that comes before them.
EXISTING = {
    "routines": ["alerts", "report", "page", "W-1"],
    "watchers": ["W-1"],
    "runs": [1, 2, 3],
    "inbox": [1, 2],
    "tickets": ["T-1", "T-2"],
    "followups": ["F-1"],
    "projects": [ENG],
    "repos": ["shop"],
    "steps": ["sign-off", "mine"],
    "templates": ["short"],
    "connections": ["key"],
}
# Without these, nearly every body would be refused for its first name.
PLAUSIBLE = {"owner": OLIVE, "project": ENG, "to": DANA, "from": OLIVE, "name": "Short", "playbook": "hello"}
PLAUSIBLE |= {"title": "A ticket", "column": "Done", "timezone": "Asia/Tokyo", "schedule": "every day at 9am"}


async def described(bot):
    status, document = await bot.request("GET", "/api/v1/openapi.json", token=None)
    assert status == 200
    return document


def loaded(document):
    """With its answers closed, so that a field which is not described is a fault."""
    for schema in document["components"]["schemas"].values():
        if "properties" in schema:
            schema["additionalProperties"] = False
    return schemathesis.openapi.from_dict(document)


def pinned(value, url):
    """Whatever could make the service connect to something, or run it, leads to the test's own site or is dropped."""
    if isinstance(value, list):
        return [pinned(each, url) for each in value]
    if not isinstance(value, dict):
        return value
    pins = {"url": url, "deliver": [OPS], "hosts": ["127.0.0.1"]}
    return {
        name: pins[name] if name in pins else pinned(each, url)
        for name, each in value.items()
        if name not in ("command", "script") and (name != "kind" or each not in ("python", "javascript", "typescript"))
    }


def send(bot, case):
    answer = case.call(base_url=bot.url, headers={"Authorization": f"Bearer {API_TOKEN}"})
    case.validate_response(answer, checks=CHECKS)
    return answer


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    strays, resolve = [], socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            strays.append(host)
            raise socket.gaierror
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert strays == []


@pytest.fixture
async def busy(bot, site):
    site.pages["/"] = "<p>In stock</p>"
    alerts = await bot.routine("alerts", "{{ payload.host }} is down", webhook={}, approval={"approvers": DANA})
    await bot.routine("report", kind="markdown", schedule="every day at 9am", expose=True, ticket="each-run")
    await bot.routine("page", condition={"url": site.url})
    await bot.api("POST", "/watchers", {"url": site.url, "owner": OLIVE, "deliver": OPS})
    for host in ("db1", "db2"):
        await bot.hook(alerts, {"host": host})
    await bot.press(await bot.sees("db1 is down", DANA), "Approve", DANA)
    await bot.run("report")
    await bot.api("POST", "/tickets", {"title": "Fix the wording", "project": ENG, "owner": OLIVE})
    await bot.api("PUT", "/library/steps/mine", {"label": "Mine", "instructions": "Do it."})
    started = await bot.api("POST", "/tickets/T-2/start", {"steps": ["mine", "sign-off"]})
    await bot.run_when(started["last_run"], lambda run: run["status"] == "waiting")
    await bot.type("/followup in 2 days: call Dana")
    await bot.connect("key", hosts="127.0.0.1", secret="a-secret-of-some-length")
    return bot


async def test_every_route_is_described_to_anyone_with_nothing_of_the_installation(bot):
    await bot.routine("private-name")
    document = await described(bot)
    operations = {
        (method.upper(), path): each for path, item in document["paths"].items() for method, each in item.items()
    }

    assert operations.keys() == {(route.method, route.path) for route in Api(bot.service.desk, "").routes()}
    assert len({each["operationId"] for each in operations.values()}) == len(operations)
    assert not any(word in str(document) for word in ("private-name", "127.0.0.1", API_TOKEN))
    schemathesis.openapi.from_dict(document).validate()


async def test_every_route_succeeds_with_a_described_body_and_answers_as_described(busy, site):
    schema = loaded(await described(busy))
    await busy.connect("github", kind="github", url=f"{site.url}/api/v3", secret="a-token-of-some-length")
    routine = {"name": "Alerts", "kind": "template", "playbook": "changed", "webhook": {}}
    watcher = {"url": site.url, "contains": "stock", "owner": OLIVE, "deliver": OPS}
    bodies = {
        "NewRoutine": {**routine, "name": "Other", "owner": OLIVE, "deliver": OPS},
        "RoutineChange": {**routine, "approval": {"approvers": DANA}},
        "NewWatcher": watcher,
        "WatcherChange": watcher,
        "Replay": {"which": "failed"},
        "Preview": {"schedule": "every day at 9am"},
        "NewTicket": {"title": "Another", "project": ENG, "owner": OLIVE},
        "Start": {"steps": ["sign-off"]},
        "Move": {"column": "Done"},
        "ProjectChange": {"missions_enabled_override": None},
        "NewRepo": {"slug": "acme/shop", "connection": "github"},
        "LibraryChange": {"enabled": True},
        "StepChange": {"label": "Sign it off"},
        "ProjectStepChange": {"project_values": {"instructions": "Look twice."}},
        "TemplateChange": {"mode": "build", "steps": ["sign-off"]},
        "NewConnection": {"hosts": "127.0.0.1", "allow": "everyone"},
        "TransferOne": {"to": DANA},
        "TransferAll": {"from": OLIVE, "to": DANA},
        "Apply": {"files": {"a.md": {**routine, "name": "Filed", "deliver": OPS}}, "owner": OLIVE},
    }
    instead = {
        "post_routines_by_handle_check": {"handle": "page"},
        "post_runs_by_id_cancel": {"id": 2},
        "get_tickets_by_id": {"id": "T-2"},
    }

    for operation in in_order(schema):
        raw, more = operation.definition.raw, {}
        if "requestBody" in raw:
            more["body"] = bodies[raw["requestBody"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]]
            assert next(iter(operation.body)).is_valid(more["body"]), operation.label
        names = {name: found[0] for name, found in existing_for(operation).items()}
        case = operation.Case(path_parameters=names | instead.get(raw["operationId"], {}), **more)
        answer = await asyncio.to_thread(send, busy, case)
        assert answer.status_code < 300, (operation.label, answer.text)


@pytest.mark.filterwarnings("ignore:Do not use the `random` module")  # the service does, in another thread
async def test_generated_requests_get_described_answers(busy, site):
    schema = loaded(await described(busy))

    def search(operation):
        @hypothesis.seed(SEED)
        @hypothesis.settings(
            max_examples=EXAMPLES,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(
            strategies.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]),
            strategies.randoms(use_true_random=True),
        )
        def attempt(case, chance):
            for name, found in existing_for(operation).items():
                if chance.random() < 0.8:
                    case.path_parameters[name] = chance.choice(found)
            if isinstance(case.body, dict):
                case.body |= {
                    name: PLAUSIBLE[name] for name in case.body if name in PLAUSIBLE and chance.random() < 0.8
                }
                if "/connections/" in operation.path and case.body.get("kind", "secret") != "secret":
                    case.body["url"] = site.url  # or it would be the provider's own
            case.body = pinned(case.body, site.url)
            statuses.append(send(busy, case).status_code)

        attempt()

    statuses, faults = [], []
    for operation in in_order(schema):
        try:
            await asyncio.to_thread(search, operation)
        except (Exception, FailureGroup) as fault:
            faults.append(f"{operation.label}: {fault}")

    assert not faults, "\n\n".join(faults)
    assert {200, 404, 422} <= set(statuses)


def in_order(schema):
    """What deletes goes last, so that the rest find something."""
    return sorted((each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete")


def existing_for(operation):
    parts = operation.path.split("/")
    return {part[1:-1]: EXISTING[noun] for noun, part in pairwise(parts) if part.startswith("{")}
