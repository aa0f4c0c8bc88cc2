import pytest
from hypothesis import given
from hypothesis import strategies as st

from playbooks.connections.pages import readable

URL = "https://example.com/docs/page"


def read(html):
    return readable(html.encode(), "text/html", None, URL)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("", ""),
        ("<title>T</title><h2>Up</h2><p>All\n  <b>go</b>od &amp; well<br>now", "T\n## Up\nAll good & well\nnow"),
        ("<ul><li><p>one<li><li>two</ul>after", "- one\n- two\nafter"),
        ("a<script>x</script><style>x</style><!-- x --><template>x</template><svg><text>x</text></svg>", "a"),
        ('<p hidden>x<p style="color:red; DISPLAY: none">x<p aria-hidden=true>x<p>a', "a"),
        ("<table><tr><th>A<th>B<th>C<tr><td><p>1</p><td><td><div>3</div></table>z", "A | B | C\n1 | | 3\nz"),
        ("<p>run</p><pre>if a:\n    b</pre>", "run\nif a:\n    b"),
        ('See <a href="../x?a=1&amp;b=2">this</a>.', "See this (https://example.com/x?a=1&b=2)."),
        ('<base href="/v2/"><a href=x><img alt=Logo></a>', "Logo (https://example.com/v2/x)"),
        ('<a href="https://a.org/">https://a.org/</a>', "https://a.org/"),
        ('<a href="javascript:go()">a</a> <a href="#top">b</a> <a href="http://[">c</a> <a href>d</a>', "a b c d"),
        ("<div><b>one<p>two</b></span>three<a href='", "one\ntwothree"),
    ],
)
def test_html_reads_as_text(html, text):
    assert read(html) == text


@pytest.mark.parametrize("tags", ["<div>", "<b>", "<ul><li>", "<table><tr><td>"])
def test_very_deep_html_is_read(tags):
    assert read(f"first {tags * 10_000} last").replace("- ", "").split() == ["first", "last"]


def test_tags_in_a_script_are_not_nesting():
    assert read(f"<script>{'<div>' * 3000}x</script>a") == "a"


@given(
    st.lists(st.sampled_from(["<table>", "<tr>", "<td>", "</td>", "</table>", "<pre>", "</pre>", "<li>", "<b>", "x"]))
)
def test_broken_html_loses_no_text(parts):
    assert read("".join(parts)).count("x") == parts.count("x")


@pytest.mark.parametrize(
    ("body", "content_type", "charset", "text"),
    [
        (b'{"a":  "<b>"}\n', "application/problem+json", None, '{"a":  "<b>"}\n'),
        (b"caf\xe9", "text/plain", "ISO-8859-1", "café"),
        (b"<p>caf\xe9", "text/html", "windows-1252", "café"),
        (b"caf\xe9", "text/plain", None, "caf\ufffd"),
        (b"\x89PNG" * 500, "image/png", None, "[image/png, 2,000 bytes: not text]"),
        (b"", "application/octet-stream", None, ""),
    ],
    ids=["json", "latin-1", "html", "bad bytes", "image", "empty"],
)
def test_the_type_and_charset_decide(body, content_type, charset, text):
    assert readable(body, content_type, charset, URL) == text


@pytest.mark.parametrize("charset", ["no-such-charset", "hex", "idna", "punycode", "undefined", "a\0b", ""])
def test_what_is_not_a_charset_reads_as_utf_8(charset):
    assert readable("\ufeffcafé".encode(), "text/plain", charset, URL) == "café"


@given(st.binary(), st.sampled_from([None, "utf-7", "utf-16", "shift_jis"]), st.sampled_from(["text/html", "text/csv"]))
def test_any_bytes_give_text_that_can_be_encoded(body, charset, content_type):
    readable(b"+2AA-" + body, content_type, charset, URL).encode()
