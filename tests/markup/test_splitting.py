import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.slack.splitting import split_markdown, split_plain

PARSER = MarkdownIt().enable("table")
HEADER = "| A | B |\n|---|---|\n"


def split(markdown):
    pieces, more = split_markdown(markdown, 1000)
    assert not more
    return pieces


def kinds(piece):
    return [token.type for token in PARSER.parse(piece)]


def expanded_blocks(piece):
    top = [token.type for token in PARSER.parse(piece) if token.level == 0 and token.nesting >= 0]
    return len(
        re.findall("b|r+", "".join("b" if kind in ("heading_open", "hr", "table_open") else "r" for kind in top))
    )


@pytest.mark.parametrize(
    "text", ["a", "# T\n\ntext\n", HEADER + "| 1 | 2 |", "a" * 10_000, "```\n" + "# c\n" * 99], ids=len
)
def test_what_fits_is_one_unchanged_piece(text):
    assert split_markdown(text, 1) == ([text], False)


@pytest.mark.parametrize("text", ["", " \n", "\n" * 50_000], ids=len)
def test_blank_text_has_no_pieces(text):
    assert split_markdown(text, 1) == ([], False)


@pytest.mark.parametrize(("best", "lesser"), [("\n\n", "\n"), ("\n", " "), (" ", "-")])
def test_the_widest_boundary_is_preferred(best, lesser):
    first, second = "a" * 6000, "b" * 2000 + lesser + "c" * 4000
    assert split(first + best + second) == [first, second]


def test_it_says_whether_text_remains():
    text = "\n\n".join(letter * 9000 for letter in "abc") + "\n" * 30_000
    assert split_markdown(text, 2) == (["a" * 9000, "b" * 9000], True)
    assert split_markdown(text, 3)[1] is False


@pytest.mark.parametrize(
    "unit",
    ["<@U123|dana lee>", "&amp;", "\ud83d\ude00", "[a b](https://a.com)", "`a b`", "👩‍💻", "🇫🇷", "s@here.c"],
    ids=ascii,
)
@pytest.mark.parametrize("shift", range(5))
def test_a_cut_never_falls_inside(unit, shift):
    pieces = split("-" * shift + unit * (12_000 // len(unit)))
    assert len(pieces) > 1
    assert "".join(piece.replace(unit, "") for piece in pieces) == "-" * shift


def test_emoji_count_as_shortcodes():
    pieces = split("🙂" * 1000)
    assert "".join(pieces) == "🙂" * 1000
    assert max(map(len, pieces)) * len(":slightly_smiling_face:") <= 10_000


@pytest.mark.parametrize(("lead", "margin"), [("", ""), ("> ", "> "), ("1. ", "   "), ("- a\n  - ", "    ")])
def test_a_cut_fence_is_closed_and_reopened(lead, margin):
    lines = [f"  line {number}\n" for number in range(2000)]
    pieces = split(f"{lead}````python\n{''.join(margin + line for line in lines)}{margin}````\n\nafter")
    fences = [token for piece in pieces for token in PARSER.parse(piece) if token.type == "fence"]
    assert [fence.info for fence in fences] == ["python"] * len(pieces)
    assert "".join(fence.content for fence in fences) == "".join(lines)
    assert all(piece.endswith("````") for piece in pieces[:-1])


@pytest.mark.parametrize(
    "text",
    ["> ```\n> `" + "🙂" * 300 + "`", "~~~ " + "🙂" * 9 + "\n" * 11_000 + "x", HEADER + "|" + "🙂" * 600],
    ids=["code", "opening line", "row"],
)
def test_one_awkward_line_neither_stalls_nor_vanishes(text):
    assert "".join(split(text)).count("🙂") == text.count("🙂")


@pytest.mark.parametrize("cell", ["x", "x" * 300], ids=len)
def test_a_cut_table_repeats_its_header(cell):
    rows = [f"| {number} | {cell} |" for number in range(250)]
    pieces = split(HEADER + "\n".join(rows))
    assert all(piece.startswith(HEADER) and kinds(piece).count("tr_open") <= 100 for piece in pieces)
    assert [row for piece in pieces for row in piece.splitlines()[2:]] == rows


def test_a_second_table_takes_its_heading_to_the_next_piece():
    section = f"## T\n\n{HEADER}| 1 | 2 |"
    assert split(f"{section}\n\n{section}") == [section, section]


def test_a_table_that_is_too_wide_becomes_text():
    [piece] = split("|a" * 21 + "|\n" + "|-" * 21 + "|\n" + "|b" * 21 + "|")
    assert "table_open" not in kinds(piece)
    assert piece.count("b") == 21


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                ["x", "x ", "x\n", "\n", "\n# x\n", "\n\n---\n", "\n```\n", "\n\n" + HEADER, "| x | x |\n", "🙂"]
            ),
            st.sampled_from([1, 1, 3, 45, 130]) | st.just(1300),
            st.sampled_from(["", "", "x" * 9000]),
        ),
        max_size=6,
    )
)
def test_every_piece_fits_and_nothing_is_dropped(runs):
    text = "".join(unit * (min(times, 130) if "A" in unit else times) + filler for unit, times, filler in runs)
    pieces = split(text)
    for piece in pieces:
        assert piece.strip()
        assert len(piece.replace("🙂", ":slightly_smiling_face:")) <= 10_000
        assert expanded_blocks(piece) <= 40
        assert kinds(piece).count("table_open") <= 1
        assert kinds(piece).count("tr_open") <= 100
    assert re.sub("[^x🙂#]", "", "".join(pieces)) == re.sub("[^x🙂#]", "", text)


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("", []),
        ("ab cd", ["ab cd"]),
        ("a\nb cde", ["a\n", "b cde"]),
        ("ab cdef", ["ab ", "cdef"]),
        ("abcdef", ["abcde", "f"]),
    ],
)
def test_plain_text_is_cut_after_a_newline_then_a_space(text, pieces):
    assert split_plain(text, 5) == pieces


@given(st.text("ab \n😀"), st.integers(1, 9))
def test_plain_pieces_add_up_to_the_text(text, size):
    pieces = split_plain(text, size)
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= size for piece in pieces)
