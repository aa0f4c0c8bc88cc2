import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.looking.rig import DOWN, UP, Answer, alert, as_json, plain, rss, see, story
from triggers.looking import BadCheck, FailedCheck, judged, searching

KINDS = [{}, {"contains": "a"}, {"lacks": "a"}, {"matches": "a|.$"}, {"lacks_matching": "a"}]


@pytest.mark.parametrize(
    ("check", "pages", "told"),
    [
        ({"contains": "major outage"}, [UP, DOWN, DOWN, UP, DOWN], ".!..!"),
        ({"contains": "outage"}, [DOWN, DOWN + "OUTAGE", "OUTAGE", UP], "...."),
        ({"lacks": "operational"}, [UP, "", UP, DOWN, DOWN + "still", UP, DOWN], ".x.!..!"),
        ({"lacks": "operational"}, [DOWN, DOWN], ".."),
        ({"matches": r"v\d+"}, ["<p>v1</p>", "<p>v1 again</p>", "<p>v1 v2</p>"], "..!"),
        ({"matches": r"v\d+"}, ["v1 v2", "V2 v1 v1", "v2", "v1 v2", "none", "v2"], "...!.!"),
        ({"matches": r"\d*"}, ["a", "b", "b 1"], "..!"),
        ({"lacks_matching": r"\d+ left"}, ["3 left", "2 left", "sold out", "gone", "1 left", "gone"], "..!..!"),
        ({}, [UP, UP + "<script>nonce = 7</script>", DOWN, DOWN, UP], "..!.!"),
        ({}, [UP, "", " \n", "<html><title>Status</title><body> </body>", UP], ".xxx."),
        ({}, ["<p>a b</p>", "<p>a</p>\n<p> b</p>", "a&nbsp;&shy;b", "A b"], "...!"),
        ({}, [plain("a b\r\nc"), plain("a\n\nb  c\n"), plain("a b d")], "..!"),
        ({"select": "#price"}, ["<i id=price>5</i> ad", "<i id=price>5</i> other ad", "<i id=price>4</i>"], "..!"),
        ({"select": "#price", "lacks": "5"}, ["<i id=price>5</i>", "moved", "<i id=price></i>"], ".xx"),
        ({}, [UP, as_json("[1]"), as_json("[1]")], ".!."),
        ({}, [UP, rss("a"), rss("a")], ".!."),
    ],
)
def test_what_is_news(check, pages, told):
    assert story(pages, **check) == told


@pytest.mark.parametrize(
    ("phrase", "page", "match"),
    [
        ("MAJOR  outage", DOWN, "Major outage"),
        ("major outage", "<p>Major</p><p>outage</p>", "Major outage"),
        ("in stock", "In&nbsp;stock", "In stock"),
        ("outage", "out&shy;a&#8203;ge", "outage"),
        ("café", "CAFE\u0301", "CAFÉ"),
        ("cafe\u0301", "café", "café"),
        ('we\'re "down"', "We’re “down”", "We’re “down”"),
        ("we’re", "we're", "we're"),
        ("strasse", "<p>ßß<p>Große Straße 1", "Straße"),
        ("sold-out", "… sold\u2011out …", "sold\u2011out"),
        ("office 5", "Oﬃce ５", "Oﬃce ５"),
        ("istanbul", "İSTANBUL", "İSTANBUL"),
        ("a.c (x)", "a.c (x)", "a.c (x)"),
        ("a.c", "abc", None),
        ("outage", "<p>out</p><p>age</p>", None),
        ("cafe", "café", None),
    ],
)
def test_a_phrase_is_found_as_a_reader_would_find_it(phrase, page, match):
    found = alert("-", page, contains=phrase)
    assert (found and found.matches) == (match and [match])
    assert see(page, lacks=phrase).holds is (match is None)


@pytest.mark.parametrize(
    ("pattern", "page", "matches"),
    [
        (r"price: .*", "<p>Price: 5 €<p>ad", ["Price: 5 €"]),
        (r"^down$", "<p>not down<p>Down", ["Down"]),
        (r"status: (up|down)", "<dt>Status:<dd>down", ["Status: down"]),
        (r"a[ -#]b \Qc d\E", "a!b c d", ["a!b c d"]),
        (r"\d+ +left", "é 3&nbsp;left, 4 left, 3 LEFT", ["3 left", "4 left"]),
        ("ÉTÉ", "e\u0301te\u0301", ["été"]),
    ],
)
def test_patterns_run_over_lines_of_visible_text(pattern, page, matches):
    assert alert("-", page, matches=pattern).matches == matches


@pytest.mark.parametrize(
    ("check", "before", "summary", "found", "saw"),
    [
        ({"contains": "outage"}, UP, "now contains “outage”", "> Major outage", "The page contains “outage”."),
        (
            {"lacks": "systems"},
            UP,
            "no longer contains “systems”",
            "It now reads:\n> Major outage",
            "The page does not contain “systems”.",
        ),
        (
            {"matches": r"\bo\w+"},
            UP,
            r"has 1 new match for `\bo\w+`",
            "“outage” in:\n> Major outage",
            r"The page matches “\bo\w+”, with “outage”.",
        ),
        (
            {"select": "p"},
            UP,
            "has changed",
            "```diff\n- All systems operational\n+ Major outage\n```",
            "The selected part reads “Major outage”.",
        ),
    ],
)
def test_what_is_said(check, before, summary, found, saw):
    told = alert(before, DOWN, **check)
    assert (told.summary, told.found, see(DOWN, **check).saw) == (summary, found, saw)


def test_a_match_is_shown_in_its_context_and_as_plain_text():
    found = alert("-", f"{'before ' * 99} [see](https://x.example) *outage* {'after ' * 99}", contains="outage").found
    assert found.startswith("> …before") and found.endswith("after…") and len(found) < 250
    assert r"\[see](https://x.example) \*outage\*" in found


def test_many_matches_are_counted_and_not_all_shown():
    told = alert("v0", " ".join(f"v{number}" for number in range(301)), matches=r"v\d+")
    assert told.summary.startswith("has 300 new matches") and len(told.matches) == 50
    assert told.found.endswith(f"{300 - told.found.count(' in:')} more matches are not shown.")


def test_too_many_matches_fail_the_check(monkeypatch):
    monkeypatch.setattr(searching, "MOST_MATCHES", 5)
    assert story(["aaaaa", "aaaaaa"], matches="a") == ".x"


def verdicts(steps, **check):
    """Like `story`, for (page, verdict). `?` is a verdict that was asked for and was no news, or was unusable."""
    baseline, told = None, ""
    for page, verdict in steps:
        result = see(page, baseline, means="it is down", **check)
        assert result.alert is None
        if result.to_judge is None:
            baseline, told = result.baseline, told + "."
        elif verdict is None:
            told += "?"
        else:
            result = judged(result, verdict, "It says so.")
            assert (result.holds, result.to_judge) == (verdict, None)
            baseline, told = result.baseline, told + ("!" if result.alert else "?")
    return told


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([(UP, False), (UP + "<script>1</script>", None), (DOWN, True), (DOWN, None)], "?.!."),
        ([(DOWN, True), (DOWN + "still", True), (UP, False), (DOWN, True)], "???!"),
        ([(UP, False), (DOWN, None), (DOWN, True)], "??!"),
        ([(as_json('{"a":1,"b":2}'), False), (as_json('{"b": 2.0, "a": 1}'), None)], "?."),
        (
            [(rss("a"), True), (rss("a:edited"), None), (rss("b", "a"), True), (rss("c"), False), (rss("b"), None)],
            "?.!?.",
        ),
        ([(rss(), None), (rss("a"), None), (rss("a"), True)], ".?!"),
    ],
)
def test_a_model_judges_only_what_has_changed(steps, told):
    assert verdicts(steps) == told


def test_a_verdict_is_told_and_remembered():
    first = judged(see(UP, means="it is down"), False, "")
    second = judged(see(DOWN, first.baseline, means="it is down"), True, "It reports\nan outage.")
    assert first.saw == "The condition does not hold."
    assert (second.alert.summary, second.alert.found) == (
        "now meets the condition “it is down”",
        "It reports an outage.",
    )
    again = see(DOWN, second.baseline, means="it is down")
    assert (again.saw, again.holds) == ("The condition holds: It reports an outage.", True)
    assert again.baseline == second.baseline


def test_too_much_to_judge_asks_for_a_selector():
    page = f"<p>{'word ' * 41_000}<h1>Up</h1>"
    with pytest.raises(FailedCheck, match="selector"):
        see(page, means="it is down")
    assert see(page, means="it is down", select="h1").to_judge == "Up"


@pytest.mark.parametrize("baseline", [b"", b"\x01junk", b"\x02" + see(UP).baseline[1:], see(UP, lacks="x").baseline])
def test_a_baseline_that_does_not_fit_starts_afresh(baseline):
    assert see(DOWN, baseline) == see(DOWN)


@pytest.mark.parametrize("error", [FailedCheck("Why."), BadCheck("Why.", "select")])
def test_errors_cross_between_processes(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), "Why.", vars(error))


def test_importing_leaves_the_large_libraries_alone():
    code = "import sys, triggers.looking; print(*{'feedparser', 'jsonpath', 're2'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True).stdout == "\n"


PIECES = [
    "<p>", "</p>", "<pre>", "<table>", "<td>", "<svg>", "<select>", "<template>", "<frameset>", "<i hidden>", "<rss>",
    "</rss>", "<item>", "<title>", "<![CDATA[", "&#0;", "&#xD800;", "\0", "a", " ", "\n", "ß", "\u0301", "```",
    "[", "]", "{", '"', '"\\ud800"', "1e999", "<?xml encoding='utf-7'?>", "+2AA-", "<meta charset=utf-7>",
]  # fmt: skip
BODIES = st.binary() | st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)
TYPES = st.sampled_from(["text/html", "text/plain", "application/json", "application/xml", ""])


@given(BODIES, BODIES, TYPES, st.sampled_from(KINDS), st.sampled_from([None, None, "*", "p, td", "$..*"]))
def test_any_answer_is_a_look_or_a_failed_check_and_is_no_news_twice(first, second, content_type, check, select):
    assert story([Answer(body, content_type) for body in (first, second, second)], select=select, **check)[2] != "!"


@given(st.text(min_size=1), st.sampled_from(KINDS))
def test_the_same_content_leaves_the_same_baseline(text, check):
    page = plain(f"a {text}")
    baseline = see(page, **check).baseline
    assert see(page, baseline, **check).baseline == baseline == see(page, see(UP, **check).baseline, **check).baseline
