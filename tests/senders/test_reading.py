import json
import pickle
from functools import partial
from urllib.parse import urlencode

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.senders.rig import BODY, NOW, headers_of
from triggers.senders import SENDERS, Forged, read

FORM = {"content-type": "application/x-www-form-urlencoded; charset=utf-8"}


def reading(name, payload, headers=None):
    return read(name, headers or {}, payload if isinstance(payload, bytes) else json.dumps(payload).encode(), NOW)


def ids(name, body=BODY, delivery="d1"):
    return set(reading(name, body, headers_of(name, body, delivery=delivery)).ids)


@pytest.mark.parametrize(
    ("name", "same_id", "same_body"),
    [
        *((name, True, False) for name in ("token", "gitlab", "standard")),
        *((name, True, True) for name in ("github", "linear", "jira", "pagerduty", "shopify")),
        *((name, False, True) for name in ("stripe", "sentry")),
        *((name, False, False) for name in ("grafana", "alertmanager")),
    ],
)
def test_what_counts_as_a_retry(name, same_id, same_body):
    other = b'{"id": "evt_2"}'
    assert bool(ids(name) & ids(name, other)) == same_id
    assert bool(ids(name) & ids(name, delivery="d2")) == same_body
    assert not ids(name) & ids(name, other, "d2")


@pytest.mark.parametrize("name", ["token", "gitlab", "grafana", "alertmanager"])
def test_with_no_id_equal_bodies_are_two_events(name):
    assert reading(name, BODY, {"idempotency-key": " ", "x-gitlab-event-uuid": "shared"}).ids == ()


@pytest.mark.parametrize(("name", "event"), [("stripe", {"id": "evt_1"}), ("pagerduty", {"event": {"id": "E1"}})])
def test_an_id_in_the_body_outlasts_a_change_to_the_rest(name, event):
    assert set(reading(name, event | {"pending": 2}).ids) & set(reading(name, event | {"pending": 1}).ids)


@pytest.mark.parametrize("value", [None, "", True, 1.5, [], {"a": 1}])
def test_a_stripe_event_with_no_usable_id_is_known_by_its_body(value):
    one, again, other = (reading("stripe", {"id": value, "n": n}).ids for n in (1, 1, 2))
    assert one == again != other


def test_a_delivery_id_cannot_pass_for_another_kind():
    genuine = reading("pagerduty", {"event": {"id": "E1"}}).ids
    for claimed in (*genuine, "E1", genuine[-1][-32:]):
        assert not set(genuine) & set(reading("pagerduty", {}, {"x-webhook-id": claimed}).ids)


def test_odd_ids_stay_apart_and_can_be_stored():
    odd = ["x" * 9000, "x" * 9001, "a\0b", "a\udcffb", "a\udcfeb", "é"]
    found = {reading("token", b"", {"idempotency-key": each}).ids[0] for each in odd}
    assert len(found) == len(odd) and all(each.isascii() and each.isprintable() and len(each) < 150 for each in found)


@pytest.mark.parametrize(
    ("name", "headers", "payload", "label"),
    [
        ("token", {}, {"type": "a"}, None),
        ("github", {"x-github-event": "issues"}, {"action": "opened"}, "issues.opened"),
        ("github", {"x-github-event": "push"}, {"action": ["odd"]}, "push"),
        ("gitlab", {}, {"object_kind": "issue", "object_attributes": {"action": "open"}}, "issue.open"),
        ("stripe", {}, {"type": "charge.dispute.created"}, "charge.dispute.created"),
        ("stripe", {}, b'\xef\xbb\xbf{"type": "marked", "x": "\xff"}', "marked"),
        ("linear", {}, {"type": "Issue", "action": "create"}, "Issue.create"),
        ("jira", {}, {"webhookEvent": "jira:issue_created"}, "jira:issue_created"),
        ("sentry", {"sentry-hook-resource": "issue"}, {"action": "created"}, "issue.created"),
        ("pagerduty", {}, {"event": {"event_type": "incident.triggered"}}, "incident.triggered"),
        ("grafana", {}, {"status": "firing"}, "firing"),
        ("alertmanager", {}, {"status": "resolved"}, "resolved"),
        ("shopify", {"x-shopify-topic": "orders/create"}, {}, "orders/create"),
        ("standard", {}, {"type": "<!here>`\0\ud800"}, "here"),
        ("standard", {}, {"type": "x" * 999}, "x" * 80),
    ],
)
def test_the_event_is_named(name, headers, payload, label):
    assert reading(name, payload, headers).label == label


def test_only_githubs_ping_is_ignored():
    assert "ping" in reading("github", {}, {"x-github-event": "ping"}).ignored
    assert reading("github", {"action": "ping"}, {"x-github-event": "issues"}).ignored is None
    assert reading("standard", {"type": "ping"}).ignored is None


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.text("a=%+&_ \r\n\t\0é🎉3D"))
def test_githubs_form_is_unwrapped(text):
    inner = f'{{"action": "opened"}}{text}'.encode()
    found = reading("github", urlencode({"payload": inner, "more": 1}).encode(), FORM)
    assert (found.body, found.content_type) == (inner, "application/json")


def test_a_form_is_read_like_its_json_and_nothing_else_is_unwrapped():
    form = urlencode({"payload": '{"action": "opened"}'}).encode()
    assert reading("github", form, FORM).label == "opened"
    assert reading("github", form, FORM).ids == reading("github", form).ids  # its content type is not signed
    for name, body, headers in [("token", form, FORM), ("github", form, {}), ("github", b'{"a": "&payload=1"}', FORM)]:
        found = reading(name, body, headers)
        assert (found.body, found.content_type) == (body, None)


def test_linear_is_accepted_for_as_long_as_its_retries_are_recognised():
    for sent in ((NOW - 4 * 86_400) * 1000, (NOW + 60) * 1000, 10**400, None, "soon", False):
        reading("linear", {"webhookTimestamp": sent})
    with pytest.raises(Forged, match="too old"):
        reading("linear", {"webhookTimestamp": (NOW - 4 * 86_400) * 1000 - 1})


@pytest.mark.parametrize("name", SENDERS)
def test_an_odd_body_is_still_an_event(name):
    for body in (b"", b"\xff\xfe", b"null", b"[1]", b'"a"', b"{", b"[" * 100_000, b'{"id": %s}' % (b"9" * 9000),
                 b'{"id": "\\ud800", "event": [], "webhookTimestamp": NaN}', b"payload=%", b"payload"):  # fmt: skip
        assert reading(name, body).body == body
        reading(name, body, FORM)


def test_a_reading_can_be_made_in_another_process():
    job = pickle.loads(pickle.dumps(partial(read, "github", headers_of("github"), BODY, NOW)))
    assert pickle.loads(pickle.dumps(job())) == SENDERS["github"].read(headers_of("github"), BODY, NOW)
