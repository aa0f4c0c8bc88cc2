import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playbooks.event_fields import fields_of, shortened_json
from tests.playbooks.rig import event

FORM = "application/x-www-form-urlencoded"


def strictly(text):
    return json.loads(text.encode(), parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("body", "content_type", "payload"),
    [
        (b'{"a": 1}', "application/vnd.api+JSON", {"a": 1}),
        (b' \n{"a": 1}', FORM, {"a": 1}),
        (b"\xef\xbb\xbf[1]", "", [1]),
        (b"12", "application/json", 12),
        (b"12", "text/plain", "12"),
        (b'{"a": "caf\xe9"}', "application/json; charset=ISO-8859-1", {"a": "café"}),
        ('{"a": "é"}'.encode("utf-16"), 'application/json; charset="utf-16"', {"a": "é"}),
        (b'{"a": "caf\xe9"}', "application/json", {"a": "caf\ufffd"}),
        (b'{"a": NaN}', "application/json", {"a": "NaN"}),
        (b'{"a": ', "application/json", '{"a": '),
        (b"a=1&b=x+%C3%A9&a=2&c=\n", FORM, {"a": ["1", "2"], "b": "x é", "c": ""}),
        (b"disk full", FORM, "disk full"),
        (b"[prod] disk full", "text/plain", "[prod] disk full"),
        (b"caf\xc3\xa9", "text/plain; charset=nope", "café"),
        (b"a", "text/plain; charset*=a\0b''x; charset*0=y", "a"),
        (b"", "application/json", ""),
    ],
)
def test_a_body_is_read_as_what_it_is(body, content_type, payload):
    assert fields_of(event(body, content_type))["payload"] == payload


@given(st.binary(), st.sampled_from(["application/json", FORM, "text/plain; charset=", ";"]), st.text(max_size=8))
def test_any_body_gives_valid_json(body, content_type, rest):
    strictly(shortened_json(event(body, content_type + rest), 1000)[0])


def test_a_small_event_is_given_whole():
    text, shortened = shortened_json(event({"a": [1, "\ud800"]}), 1000)
    assert (strictly(text)["payload"], shortened) == ({"a": [1, "\ufffd"]}, False)


@pytest.mark.parametrize(
    "bulk",
    [
        json.dumps("x" * 100_000),
        json.dumps(list(range(20_000))),
        json.dumps({str(n): "x" * 50 for n in range(5000)}),
        json.dumps([[["x" * 100] * 20] * 20] * 20),
        "[" * 500 + json.dumps("x" * 20_000) + "]" * 500,
        "1e999",
    ],
    ids=["string", "list", "map", "nested", "deep", "infinite"],
)
def test_a_large_event_is_shortened_and_keeps_its_small_fields(bulk):
    text, shortened = shortened_json(event(f'{{"bulk": {bulk}, "action": "opened"}}'.encode()), 10_000)
    assert shortened
    assert len(text) <= 10_000
    assert strictly(text)["payload"]["action"] == "opened"
