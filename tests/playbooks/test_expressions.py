import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from playbooks.expressions import BadExpression, check, holds, key_of
from playbooks.template import FULL_FUEL, NeedsMoreFuel

FIELDS = {
    "payload": {
        "n": 7,
        "price": "5.00",
        "title": "Disk Full",
        "none": None,
        "empty": [],
        "which": "state",
        "issue": {"state": "open", "draft": False, "a b": 1},
        "labels": [{"name": "bug"}, {"name": "ui"}, {"colour": "red"}],
        "if": {"or": 1},
    },
    "headers": {"x-event": "issues"},
}


@pytest.mark.parametrize(
    "source",
    [
        "payload.n > 5",
        "{{ payload.n > 5 }}",
        "  {{- payload.n >= 7 -}}\n",
        "5 < payload.n <= 7.5",
        "payload.n > 5\n  and not payload.issue.draft",
        "payload.n * 2 == 14 and payload.n ** 2 == 49 and -payload.n < -1 and payload.n % 2",
        "2 * payload.price|float * -1.5e-1 + 1 == -0.5 and (payload.n * (2 * 2 ** 2))|string == '56'",
        "payload.n in range(5, 600) and payload.n not in [-1, 2.5, none]",
        "payload.price|float < 100 and 100 > payload.price|float",
        "headers['x-event'] == 'issues' and payload[\"issue\"]['a b'] == 1",
        "payload.labels[0].name == 'bug' and payload.labels.1.name == 'ui' and payload.labels[-1].colour == 'red'",
        "payload.title[0] == 'D' and payload.title[:4] == 'Disk'",
        "payload.title[::-1][:4] == 'lluF'",
        "payload.title.strip('D')|trim('l') == 'isk Fu' and True and not None",
        "payload.issue[payload.which] == 'open'",
        "'disk' in payload.title|lower and payload.title.startswith('Disk')",
        "payload.title is startingwith 'Disk' and payload.n is eq payload.n",
        "'bug' in payload.labels|map(attribute='name')",
        "'BUG' in payload.labels|map(attribute='name', default='')|map('upper')",
        "payload.labels|selectattr('name', 'eq', 'ui')|list|length == 1",
        "'open' in [payload.issue.state, payload.title]",
        "payload.issue == {'a b': 1, 'draft': false, 'state': 'open'}",
        "payload.none is none and payload.none is defined",
        "payload.if.or == 1",
        "payload.title != '}} {{ payload.gone %}'",
        "payload.gone is not defined and payload.gone.deeper[0].still is undefined",
        "(payload.gone.deeper) is not defined",
        "payload.gone[payload.which] is not defined",
        "payload.none.deeper is not defined and payload.title.deeper is not defined",
        "payload.items is not defined and payload.issue.items()|length == 3",
        "not (payload.gone is defined and payload.gone > 1)",
        "payload.gone.deeper|default(0) < 1 and payload.gone|d(payload.n) == 7",
        "payload.get('gone') != 1 and 'gone' not in payload",
        "payload.n == 7 or payload.gone == 1",
        "payload.gone.deeper or payload.n",
        "(payload.gone or 'none') == 'none'",
        "payload.n if payload.title else payload.gone",
    ],
)
def test_it_holds(source):
    assert check(source) <= {"payload", "headers"}
    assert holds(source, FIELDS) == (True, None)


@pytest.mark.parametrize(
    "source",
    [
        "payload.n < 5",
        "payload.none",
        "payload.empty",
        "payload.gone is defined",
        "payload.gone.deeper is defined and payload.gone.deeper > 1",
        "payload.n < 5 and payload.gone",
        "payload.labels|selectattr('name', 'eq', 'docs')",
        "1 if payload.none",
    ],
)
def test_a_plain_no_needs_no_reason(source):
    assert holds(source, FIELDS) == (False, None)


@pytest.mark.parametrize(
    "shape",
    [
        "X",
        "not X",
        "X != 1",
        "X < 1",
        "not (X == 1)",
        "X not in [1]",
        "1 not in X",
        "X|length == 0",
        "X|tojson",
        "X is not string",
        "X is not none",
        "X is ne(1)",
        "[X]",
        "X ~ 'a'",
        "not X.startswith('a')",
        "not X or true",
        "X == 1 or true",
        "payload.none or X",
    ],
)
@pytest.mark.parametrize(
    "field", ["payload.gone", "payload.gone.deeper", "payload.labels[9]", "headers['gone']", "text"]
)
def test_a_missing_field_makes_it_false_and_is_named(shape, field):
    assert holds(shape.replace("X", field), FIELDS) == (False, f"`{field}` is not in the event.")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("payload.price > 100", "`payload.price|float`"),
        ("100 <= payload.price", "`payload.price` is not a number"),
        ("payload.none < 1", "`payload.none` is not a number"),
        ("payload.n // 0", "unable to calculate"),
        ("payload.issue[payload.title] != 1", "undefined"),
        ("(payload.empty|first).name != 'bug'", "undefined"),
        ("payload.labels.append(1)", "append"),
        ("payload.issue.clear()", "clear"),
        ("payload.title|truncate('a')", "cannot take"),
        ("payload.n = 1", "`==`"),
    ],
)
def test_an_error_makes_it_false_and_changes_nothing(source, words):
    fields = copy.deepcopy(FIELDS)
    verdict, reason = holds(source, fields, FULL_FUEL)
    assert not verdict and words in reason and "field_" not in reason
    assert key_of(source, fields, FULL_FUEL) is None
    assert fields == FIELDS


@pytest.mark.parametrize(
    "source", ["payload._data", "payload.__class__", "(payload|default(0))._data", "[payload][0]._meter"]
)
def test_only_the_event_is_in_reach(source):
    assert holds(source, FIELDS)[0] is False


def test_check_gives_the_names_that_it_uses():
    assert check("payload.a in range(3) and headers.b|map(attribute='c') and user is string") == {
        "payload",
        "headers",
        "user",
    }
    assert check("text[:start]") == {"text", "start"}
    assert check("true") == set()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("payload.action = 'opened'", "`==`"),
        ("{{ payload.action='opened' }}", "`==`"),
        ("payload.a === 1", "`==`"),
        ("payload.a >= 1 && payload.b", "`and`"),
        ("payload.a != '=' || payload.b", "`or`"),
        ("!payload.a", "`not`"),
        ("payload.a == “opened”", "straight quotes"),
        ("payload.a ==", "end of the expression"),
        ("payload.a == 'open", "string"),
        ("payload.a) or (payload.b", "unexpected"),
        ("{{ }}", "empty"),
        ("{{ payload.a }}-{{ payload.b }}", "one expression"),
        ("{{ payload.a }} == 1", "one expression"),
        ("1 }}{% for a in b %}{% endfor %}{{ 2", "one expression"),
        ("{% if payload.a %}yes{% endif %}", "one expression"),
        ("payload.a|nope", "no filter called `nope`"),
        ("payload.a is not nope", "no test called `nope`"),
        ("payload.a|select('nope')", "no test called `nope`"),
        ("payload.a|selectattr('b', 'nope', 1)", "no test called `nope`"),
        ("len(payload.a)", "no function called `len`"),
        ("namespace(a=1)", "no function called `namespace`"),
        ("payload.a|map('nope')", "no filter called `nope`"),
        ("'\ud800'", "surrogate"),
        ("a" + "+a" * 999, "names and operators"),
        ("(" * 400 + "a" + ")" * 400, "recursion"),
        ("a" + ".b" * 50_000, "longer"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_check_names_what_is_wrong(source, words):
    with pytest.raises(BadExpression) as raised:
        check(source)
    assert words in str(raised.value)


@pytest.mark.parametrize("link", ["+1", "*1", ".b", "|e", "[0]", "~a", " or a", " if a", "()"])
def test_the_longest_chain_is_evaluated(link):
    for length in (300, 490, 1990 // len(link)):
        with suppress(NeedsMoreFuel):
            assert holds("a" + link * length, {"a": 1})[0] in (True, False)


@pytest.mark.parametrize(
    "source", ["1 in payload.list", "'y' in payload.text", "payload.list|tojson", "payload|string"]
)
def test_heavy_work_waits_for_a_worker(source):
    fields = {"payload": {"list": [0] * 20_000 + [1], "text": "x" * 2_000_000 + "y"}}
    for evaluate in (holds, key_of):
        with pytest.raises(NeedsMoreFuel):
            evaluate(source, fields)
    assert holds(source, fields, FULL_FUEL) == (True, None)
    assert key_of(source, fields, FULL_FUEL)


@pytest.mark.parametrize("source", ["payload.labels|batch(2)|length == 2", "[1] * 2 == [1, 1]", "7 in range(9000)"])
def test_what_needs_a_worker_is_saved_and_evaluated_there(source):
    check(source)
    with pytest.raises(NeedsMoreFuel):
        holds(source, FIELDS)
    assert holds(source, FIELDS, FULL_FUEL) == (True, None)


def test_a_small_field_of_a_large_event_needs_no_worker():
    assert holds("payload.n == 1", {"payload": {"n": 1, "text": "x" * 2_000_000}}) == (True, None)


def test_work_past_all_fuel_makes_it_false():
    source = "payload|replace('x', payload)"
    assert holds(source, {"payload": "x" * 50_000}, FULL_FUEL) == (False, "It does too much work on this event.")


@pytest.mark.parametrize("source", ["payload", "payload|string", "payload == payload[0]"])
def test_a_deeply_nested_event_gets_an_answer(source):
    fields = {"payload": json.loads("[" * 800 + "]" * 800)}
    assert holds(source, fields, FULL_FUEL)[0] in (True, False)
    key_of(source, fields, FULL_FUEL)


def key(value):
    return key_of("payload", {"payload": value})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (1, "1"),
        (1, 1.0),
        (1.5, "1.5"),
        (10**30, str(10**30)),
        ({"a": 1, "b": [2]}, {"b": ["2"], "a": 1}),
        ("\ud800", "\ufffd"),
    ],
    ids=range(6),
)
def test_equal_values_share_a_key(one, other):
    assert key(one) == key(other) is not None


def test_other_values_have_other_keys():
    values = [
        0,
        1,
        False,
        True,
        "a",
        "A",
        "a,b",
        ["a", "b"],
        ["b", "a"],
        {"a": "b"},
        "\0",
        2**63,
        2**63 + 1,
        10**30,
        10**30 + 1,
    ]
    assert len({key(value) for value in values} - {None}) == len(values)


def test_a_key_is_the_same_in_every_process():
    assert key("db1") == "b5015cd4a25f49aad199701b5c91fa4d"


@pytest.mark.parametrize(
    "source", ["payload.gone", "payload.none", "payload.empty", "''", "{}", "[payload.n, payload.gone]"]
)
def test_no_value_is_no_key(source):
    assert key_of(source, FIELDS) is None


def test_a_key_can_be_made_of_several_fields_or_fall_back():
    assert key_of("[payload.n, payload.title]", FIELDS) == key([7, "Disk Full"])
    assert key_of("{{ payload.n ~ '/' ~ payload.which }}", FIELDS) == key("7/state")
    assert key_of("payload.pull.number or payload.n", FIELDS) == key(7)


PARTS = """payload .n .gone .title .labels [0] [ ] ( ) { } , : | default is not defined or and if else == > = * - 1
'a' ' map range }} {{"""


@seed(1)
@settings(max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PARTS.split()), max_size=8).map(" ".join) | st.text(max_size=20))
def test_any_source_is_refused_or_evaluated(source):
    with suppress(BadExpression):
        check(source)
    verdict, reason = holds(source, FIELDS, FULL_FUEL)
    assert not (verdict and reason)
    key = key_of(source, FIELDS, FULL_FUEL)
    with suppress(NeedsMoreFuel):
        assert holds(source, FIELDS) == (verdict, reason)
        assert key_of(source, FIELDS) == key
