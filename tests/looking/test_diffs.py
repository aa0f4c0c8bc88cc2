from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from store.prose import escaped
from triggers.looking.diffs import diff
from triggers.looking.texts import short


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("abcde", "abXde", "  b|- c|+ X|  d"),
        ("ab", "Xab", "+ X|  a"),
        ("abc", "ab", "  b|- c"),
        ("abcdefg", "XbcdefY", "- a|+ X|  b|  …|  f|- g|+ Y"),
        ("abc", "XbY", "- a|+ X|  b|- c|+ Y"),
        ("abcd", "bcda", "- a|  b|  …|  d|+ a"),
        ("aaaaaaa", "XaaaaaY", "- a|+ X|  a|  …|  a|- a|+ Y"),
    ],
)
def test_changed_lines_are_shown_between_their_neighbours(before, after, lines):
    assert diff("\n".join(before), "\n".join(after)).split("\n") == ["```diff", *lines.split("|"), "```"]


def test_a_long_line_is_shown_where_it_differs():
    _, removed, added, _ = diff(*(f"{'word ' * 5000}{price}{' more' * 5000}" for price in ("$5", "$4"))).split("\n")
    assert "word $5 more" in removed and "word $4 more" in added


def test_a_large_repetitive_change_says_how_much_is_left_out():
    found = diff("\n".join("ab" * 100_000), "\n".join("bba" * 50_000))
    shown = sum(line[:2] in ("- ", "+ ") for line in found.split("\n"))
    assert found.endswith(f"```\n{350_000 - shown:,} more changed lines are not shown.")


@given(*[st.lists(st.sampled_from("abcdef"), min_size=1, max_size=10)] * 2)
def test_a_short_diff_accounts_for_every_line(old, new):
    lines = diff("\n".join(old), "\n".join(new)).split("\n")
    removed, added = (Counter(line[2:] for line in lines if line.startswith(sign)) for sign in "-+")
    assert Counter(old) - removed + added == Counter(new)
    assert bool(removed or added) is (old != new)


TEXTS = st.lists(st.sampled_from(["`", "```", "\n", "\n", "\r", "\u2028", "a", "b" * 150, " "]), max_size=200)


@given(TEXTS.map("".join), TEXTS.map("".join))
def test_a_diff_is_short_and_nothing_closes_its_fence(before, after):
    found = diff(before, after)
    assert len(found) <= 2500 and found.count("```") == 2


@given(st.text("ab1 .)(][*_`~<>&;#!+-\\:", min_size=1))
def test_escaped_text_reads_as_itself(text):
    line = short(text, 100)
    tokens = MarkdownIt().enable("strikethrough").parse(escaped(line))
    assert [(token.type, token.content) for token in tokens[1].children] == [("text", line)] if line else not tokens
