import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.slack.markup import JOINER, escape, safe_markdown, summary
from store.prose import Prose

LIVE = re.compile(r"<[@#]|<!(?!--)|<https?:[^\s<>|]*\||@(?:here|channel|everyone)\b(?!\.[a-z])")
HOSTILE = st.lists(
    st.sampled_from(
        [
            *[
                "<",
                ">",
                "!",
                "@",
                "#",
                "|",
                "`",
                "```",
                "~~~",
                "\n",
                "\n\n",
                "\r",
                " ",
                "    ",
                "\\",
                "[",
                "]",
                "(",
                ")",
            ],
            *[
                ":",
                "- ",
                "here",
                "<!channel>",
                "<@U9>",
                "https://evil.com",
                "](https://evil.com)",
                "[a]: ",
                "\0",
                "\1",
                "\2",
            ],
        ]
    ),
    max_size=30,
).map("".join)


def from_model(text):
    return safe_markdown(Prose(text), {}).replace(JOINER, "·")


def from_event(text):
    return safe_markdown(Prose(text, links=()), {}).replace(JOINER, "·")


def template(*parts):
    """Every second part is a mention that the author wrote."""
    ends = [len("".join(parts[: index + 1])) for index in range(len(parts))]
    return Prose("".join(parts), tuple(zip(ends[::2], ends[1::2], strict=False)), ())


def test_escape_leaves_no_markup_or_control_character():
    assert escape("<!here> &lt; \0\ud800\n") == "&lt;!here&gt; &amp;lt; ␀\ufffd\n"


@pytest.mark.parametrize(
    "text",
    [
        "**Up** & running: https://a.com/?x=1&y=2, <https://a.com/?x=1&y=2>",
        "> quote\n> > deeper\n\n- > listed",
        "`a < b && c > d` and ``List<`T`>``",
        "```html\n<!DOCTYPE html>\n<!-- c --><p>a</p>\n```",
        "~~~\nif rows[0]:\n    self.run(fns[i](event), a<b.c || d)",
        "1. Run\n   ```\n   a > b\n   ```",
        "> ```\n> a < b\n> ```",
        "Run:\n\n    sort <in >out",
        "ops@here.com, @heredoc, @dana, rows[0]: 5",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert from_model(text) == from_event(text) == text


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("a < b && c > d", "a &lt; b && c &gt; d"),
        ("<!channel> <@U1> <https://evil.com|a>", "&lt;!channel&gt; &lt;@U1&gt; &lt;https://evil.com|a&gt;"),
        ("`<!here>` `<#C1>` `<https://evil.com|a>`", "`<·!here>` `<·#C1>` `<·https://evil.com|a>`"),
        ("```\n<@U1> @here\n```\n<b>", "```\n<·@U1> @·here\n```\n&lt;b&gt;"),
        ("> ```\n> <a>\n<b>", "> ```\n> <a>\n&lt;b&gt;"),
        ("`<a>\n\n<b>`", "`&lt;a&gt;\n\n&lt;b&gt;`"),
        (r"\<a\> \\<b", r"&lt;a&gt; \\&lt;b"),
        ("@Channel _@everyone_ &#64;here @h&#101;re", "@·Channel _@·everyone_ &#64;·here @·h&#101;re"),
        ("https://a.com/@channel", "https://a.com/@%63hannel"),
        ("a\0\x1b\x85\ud800\u202e\r\nb", "a␀␛\ufffd\ufffd\ufffd\nb"),
    ],
)
def test_what_could_be_live_is_broken(text, safe):
    assert from_model(text) == safe


@pytest.mark.parametrize(
    "text",
    [
        "[the run](https://ci.example.com/1?a=1&b=2) ![chart](https://a.com/c.png)",
        "[Example.com/a](https://www.example.com/b) [https://a.com](https://a.com:8443)",
        "[main.py](https://github.com/a) [`README.md`](https://github.com/b) [[1]](https://a.com)",
        "See [the run][1].\n\n[1]: https://ci.example.com",
    ],
)
def test_a_models_links_stay(text):
    assert from_model(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "[https://bank.com](https://evil.com)",
        "![bank.com](https://evil.com)",
        "[Sign in at **bank**&#46;com](https://evil.com)",
        "[bank\u200b.com](https://bank.com.evil.com)",
        "[bank.com](https://bank.com@evil.com)",
        "[bank.com `[`](https://evil.com)",
        r"[bank.com \[](https://evil.com)",
        "[bank.com][1]\n\n[1]: https://evil.com",
        "```\n[bank.com](https://evil.com)",
    ],
)
def test_a_link_that_poses_as_another_host_is_text(text):
    assert "]·" in from_model(text)
    assert from_model(text).replace("·", "") == text


def test_only_the_authors_links_stay_in_a_template():
    text = "[a](https://evil.com) [run](https://ci.com) ![b](x)\n\n[ERROR]: failed"
    safe = safe_markdown(Prose(text, links=(text.index("](https://ci"),)), {})
    assert safe.replace(JOINER, "·") == "[a]·(https://evil.com) [run](https://ci.com) ![b]·(x)\n\n[ERROR]·: failed"


@pytest.mark.parametrize(
    ("parts", "inserted", "safe"),
    [
        (["\0\r\n", "@dana", ": <@U1>"], "<@U1>", "␀\n<@U1>: &lt;@U1&gt;"),
        (["", "@dana", " and ", "<!here>", ""], "<@U1>", "<@U1> and &lt;!here&gt;"),
        (["`<", "@dana", ">`"], "@U1", "`<·@U1>`"),
        (["@", "@dana", "re"], "he", "@he·re"),
        (["[a]", "@dana", "(https://evil.com)"], "", "[a]·(https://evil.com)"),
    ],
)
def test_the_authors_mentions_are_inserted(parts, inserted, safe):
    assert safe_markdown(template(*parts), {"@dana": inserted}).replace(JOINER, "·") == safe


@given(HOSTILE, HOSTILE, st.sampled_from(["<@U1>", "@dana", "here", ""]), st.booleans())
def test_only_the_inserted_mention_is_live(before, after, inserted, by_template):
    prose = template(before, "@x", after)
    prose = prose if by_template else Prose(prose.text, prose.mentions)
    for safe in (safe_markdown(prose, {"@x": inserted}), summary(prose, {"@x": inserted})):
        assert inserted in safe or (inserted != "<@U1>" and "…" in safe)
        assert not LIVE.search(safe.replace("<@U1>", " ", 1))
        assert not re.search(r"[\x00-\x08]", safe)


@given(HOSTILE)
@example("[a]\n\n> - [a]:\n>   https://evil.com")
def test_an_event_hides_no_target_wherever_code_is_thought_to_be(text):
    safe = safe_markdown(Prose(f"[label{text}", links=()), {})
    for parser in (MarkdownIt(), MarkdownIt().disable(["backticks", "fence", "code"])):
        tokens = [token for block in parser.parse(safe) for token in block.children or []]
        hidden = [token for token in tokens if token.type in ("link_open", "image") and token.markup != "autolink"]
        assert not [
            token for token in hidden if str(token.attrs.get("href", token.attrs.get("src"))).startswith("http")
        ]


def test_a_summary_is_one_escaped_line():
    assert summary(template("a <b>\n\n& ", "@dana", "\n"), {"@dana": "<@U1>"}) == "a &lt;b&gt; &amp; <@U1>"


def test_a_summary_keeps_live_mentions_from_past_its_end():
    prose = template("<" * 199, "@a", "x" * 50, "@b", " ", "@c", " ", "@b", "")
    assert summary(prose, {"@a": "<@U1>", "@b": "<!here>", "@c": "@c"}) == "&lt;" * 199 + "<@U1>… <!here>"


@pytest.mark.parametrize(("people", "kept"), [(170, 170), (210, 210), (400, 214)])
def test_a_summary_gives_its_bytes_to_mentions_first(people, kept):
    mentions = {f"@p{number}": f"<@U{number:09}>" for number in range(people)}
    text = summary(template("😀" * 300, *(part for name in mentions for part in (name, " "))), mentions)
    assert len(text.encode()) <= 3000
    assert text.count("<") == len(re.findall(r"<@U\d{9}>", text)) == kept
