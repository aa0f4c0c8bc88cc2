import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.looking.rig import UP, Answer, alert, as_json, plain, see, story, text_of
from triggers.looking import FailedCheck, paths

SHOP = {"data": {"price": 5, "in-stock": True}, "items": [{"name": "Tea", "n": 1}, {"name": "Jam", "n": 2}]}


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ('{"a": 1, "b": 2}', '{\n"b":2,"a":1}', False),
        ('{"a": 1, "b": 2}', '{"b": 3, "a": 1}', True),
        ("[1, 100, 0, 0.5, 10000000000000000000000000]", "[1.0, 1e2, -0.0, 0.50, 1e25]", False),
        ("[9007199254740993]", "[9007199254740992]", True),
        ('["é/🎉"]', r'["\u00e9\/\ud83c\udf89"]', False),
        ("[1]", "[true]", True),
        ("[1]", '["1"]', True),
        ("[1, 2]", "[2, 1]", True),
        ('["a b"]', '["a  b"]', True),
        ('{"a": null}', "{}", True),
        (r'["\ud800", NaN, 1e999]', r'["\ud800",NaN,1e999]', False),
    ],
)
@pytest.mark.parametrize("content_type", ["application/json", "text/plain", "text/html", "application/octet-stream"])
def test_json_is_compared_by_value(before, after, changed, content_type):
    assert bool(alert(as_json(before), as_json(after, content_type))) is changed
    assert see(as_json(after, content_type)) == see(as_json(after))


@pytest.mark.parametrize("wrong", [UP, plain("Bad gateway"), plain('{"a": '), as_json('{"a": 1'), as_json(UP), ""])
def test_what_was_json_must_stay_json(wrong):
    assert story([plain('{"a": "up"}'), wrong, plain('{"a": "up"}')], lacks="up") == ".x."


@pytest.mark.parametrize(
    ("select", "text"),
    [
        ("$.data.price", "5"),
        ("data.price", "5"),
        (".data.in-stock", "true"),
        ("items[-1].name", '"Jam"'),
        ("$..name", '"Tea"\n"Jam"'),
        ("$.data.*", "true\n5"),
        ("$.items[?(@.n > 1)].name", '"Jam"'),
        ("$.items[?match(@.name, 'T.a')].n", "1"),
        ("$.items[?search(@.name, 't|m')].n", "2"),
    ],
)
def test_a_path_selects(select, text):
    assert text_of(as_json(SHOP), select=select) == text


@pytest.mark.parametrize(
    ("document", "select", "reason"),
    [
        ('{"a":\n 1,', None, "line 2, column 4"),
        ("[" * 100_000, None, "too deeply"),
        ("[" * 200 + "]" * 200, "$..a", "too deeply"),
        ("9" * 5000, None, "too long"),
        (SHOP, "$.cost", "finds nothing"),
        (SHOP, "#price", "must be a JSONPath"),
        (SHOP, "$[", "not valid"),
        ('"[1]"', "$[0]", "finds nothing"),
        (SHOP, "$[?$.items in @]", "does not fit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failed_check_says_why(document, select, reason):
    with pytest.raises(FailedCheck, match=reason):
        see(as_json(document), select=select)


@pytest.mark.parametrize("select", ["$" + "..*" * 9, "$" + "[0,0,0,0]" * 30, "$" + "..[?@" * 9 + ".a" + "]" * 9])
def test_a_path_does_a_bounded_amount_of_work(select, monkeypatch):
    monkeypatch.setattr(paths, "MOST_STEPS", 5000)
    with pytest.raises(FailedCheck, match="takes more than"):
        see(as_json("[" * 60 + "]" * 60), select=select)


def test_a_pattern_in_a_path_does_not_backtrack():
    assert text_of(as_json(["a" * 5000 + "!", "aa"]), select="$[?match(@, '(a|aa)+')]") == '"aa"'


@pytest.mark.parametrize(
    "check",
    [
        {"contains": '"status":"down"'},
        {"contains": '"status" : "Down"'},
        {"contains": 'a "big" outage'},
        {"contains": "[1,2]"},
        {"matches": '"status":"down"'},
        {"matches": '"status": "down"'},
        {"matches": r'"status":\s*"down"'},
        {"matches": "^down$", "select": "status"},
    ],
)
def test_json_is_searched_however_it_is_spaced(check):
    after = {"status": "down", "note": 'A "big"\noutage', "ids": [1, 2]}
    assert alert(as_json({"status": "up"}), as_json(after), **check).matches[0]


def test_json_in_another_encoding_is_no_change():
    assert see(Answer('["é"]'.encode("utf-16"), "application/json")) == see(as_json(["é"]))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES, st.sampled_from([None, "$.*", "$..*"]))
def test_how_json_is_written_is_no_news(value, select):
    one = json.dumps({"b": value, "a": 1}, indent=2)
    other = json.dumps({"a": 1.0, "b": value}, ensure_ascii=False, sort_keys=True)
    assert see(as_json(one), select=select) == see(as_json(other), select=select)
