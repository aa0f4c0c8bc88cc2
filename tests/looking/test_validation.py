import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.definition import Check
from tests.looking.rig import URL
from triggers.looking import BadCheck, validate
from triggers.patterns import BadPattern, compiled, found_in


@pytest.mark.parametrize(
    "select", ["#price", "ul > li:nth-child(2), a[href$='.pdf']", "$", "$..a[?@.b == 1]", "data.price", "items[0].name"]
)
def test_good_selectors_pass(select):
    validate(Check(url=URL, select=select, contains="(not a pattern"))


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("matches", "a(b", r"missing \): a\(b"),
        ("lacks_matching", "a(?!b)", "Look-ahead"),
        ("contains", "\u200b", "no visible characters"),
        ("select", "div >", "neither a CSS selector"),
        ("select", "p..x", "neither a CSS selector"),
        ("select", "//div[@id='a']", "XPath"),
        ("select", "$.a[", "JSONPath is not valid"),
        ("select", "$[?nothing(@)]", "JSONPath is not valid"),
        ("select", "$[?@.a =~ /(a+)+b/]", "Write search"),
        ("select", "$[?match(@.a, '(')]", "regular expression"),
        ("select", "$[?" + "(" * 900, "JSONPath is not valid"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_check_names_its_field_and_the_cause(field, value, words):
    with pytest.raises(BadCheck, match=words) as caught:
        validate(Check(url=URL, **{field: value}))
    assert caught.value.field == field


@given(st.text("$.[]()?@*'\"\\a1 ,:=~/|&!<-#^_e{}Qu", min_size=1).filter(str.strip), st.sampled_from(["", "$", "$[?"]))
def test_any_text_passes_or_is_a_bad_check(text, start):
    for fields in ({"select": start + text}, {"matches": text}):
        try:
            validate(Check(url=URL, **fields))
        except BadCheck as error:
            assert error.field in fields


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("(?=a)", "Look-ahead"),
        ("(?<=a)b", "look-behind"),
        ("(?<!a)b", "look-behind"),
        (r"(a)\1", "Backreferences"),
        ("(?P<a>x)(?P=a)", "Backreferences"),
        (r"a\Z", r"\z"),
        ("*.pdf", ".*"),
        ("a{2000}", "1000"),
        ("[a", "missing ]"),
    ],
)
def test_a_bad_pattern_is_explained_and_not_logged(pattern, hint, capfd):
    with pytest.raises(BadPattern) as caught:
        compiled(pattern)
    assert hint in str(caught.value)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("refund", "A REFUND", True),
        ("ÉTÉ", "été", True),
        ("(?-i)OK", "ok", False),
        ("a.b.c", "a\0b\ud800c", True),
        ("(a+)+$", "a" * 10_000 + "!", False),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_pattern_is_found_in_any_text(pattern, text, found):
    assert found_in(pattern, text) is found
