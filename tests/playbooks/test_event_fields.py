import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playbooks import template
from playbooks.event_fields import fields_and_fault, fields_of, shortened_json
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


@pytest.mark.parametrize(
    ("body", "content_type", "payload"),
    [
        ('{"a": "é"}'.encode("utf-16"), "application/json", {"a": "é"}),
        ('{"a": "é"}'.encode("utf-32"), "application/json; charset=utf-8", {"a": "é"}),
        (b'{"a": "1\n2"}', "application/json", {"a": "1\n2"}),
        (b'{"a": %s, "b": 1}' % (b"7" * 5000), "application/json", {"a": "7" * 5000, "b": 1}),
        (b"host=db&n=1&", FORM, {"host": "db", "n": "1"}),
        (b"host=db&n=1&test", FORM, {"host": "db", "n": "1", "test": ""}),
        (b"disk full & load=9", FORM, "disk full & load=9"),
        (b'{"a": "b=c",}', FORM, '{"a": "b=c",}'),
        (b"a=caf%E9&b=caf\xe9", f"{FORM}; charset=ISO-8859-1", {"a": "café", "b": "café"}),
        (b"a=caf%C3%A9", f"{FORM}; charset=nope", {"a": "café"}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_untidy_body_keeps_its_fields(body, content_type, payload):
    assert fields_of(event(body, content_type))["payload"] == payload


def test_a_multipart_form_has_its_fields_and_files():
    parts = [('"é"', "1\r\n\r\n2"), ("n", ""), ("n", "3"), ('log; filename="a.log"', "up"), ("bin; filename=b", "\0")]
    body = "".join(f"--Xy\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n" for name, value in parts)
    label = "multipart/form-data; boundary=Xy"
    assert fields_of(event(f"{body}--Xy--\r\n".encode(), label))["payload"] == {
        "é": "1\r\n\r\n2",
        "n": ["", "3"],
        "log": {"filename": "a.log", "content_type": "text/plain", "size": 2, "text": "up"},
        "bin": {"filename": "b", "content_type": "text/plain", "size": 1, "text": None},
    }
    fields, fault = fields_and_fault(event(body.encode(), label))
    assert fields["payload"] == body and "not valid multipart" in fault


@pytest.mark.parametrize(
    ("source", "status"),
    [("{{ payload.a }}", "warned"), ("{% if payload.a %}up{% endif %}", "warned"), ("{{ payload }}", "done")],
)
def test_a_template_that_needs_fields_names_the_parsers_error(source, status):
    outcome = template.run(source, event(b'{"a": 1,}'), template.QUICK_FUEL)
    assert outcome.status == status
    assert ["not valid JSON" in each and "line 1" in each for each in outcome.warnings] == [True] * (status == "warned")


@pytest.mark.parametrize("number", [10**49 + 1, -(10**49) - 1, 2**127, 2**127 - 1])
def test_a_long_integer_prints_exactly(number):
    assert template.run("{{ payload.n }}", event({"n": number}), template.QUICK_FUEL).prose.text == str(number)
