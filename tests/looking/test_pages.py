import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playbooks.connections.pages import readable
from tests.looking.rig import URL, Answer, plain, rss, see, story, text_of
from triggers.looking import FailedCheck


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<title>T</title><h1>Up</h1><p>All\n  <b>go</b>od &amp; well<br>now", "Up\nAll good & well\nnow"),
        ("a<script>x</script><style>x</style><!-- x --><template>x</template><noscript>x</noscript>b", "ab"),
        ('<p hidden>x<b hidden>x</b><p style="DISPLAY: none">x<p aria-hidden=true>x<p style>a', "a"),
        ('<a href="/x" title=x>a</a><img alt=x src=x><input value=x>', "a"),
        ("<table><tr><th>A<th>B<tr><td>1<td>2</table>", "A B\n1 2"),
        ("<button>Buy</button><button>Save</button>", "Buy Save"),
        ("a\nb<pre>c\n<b>d\ne</b></pre>f\ng", "a b\nc\nd\ne\nf g"),
        ('<html hidden><body style="visibility:hidden">a', "a"),
        ("<div><b>one<p>two</b></span>three<a href='", "one\ntwothree"),
        ("a\0\0(b", "a(b"),
        (Answer("<html><p>a<script>x</script>", "application/octet-stream"), "a"),
        (Answer('<?xml version="1.0"?><html><p>a</p></html>', "application/xml"), "a"),
        (Answer('<?xml version="1.0"?><a> <b rate="1"/></a>', "text/xml"), '<a>\n<b rate="1"/>\n</a>'),
        (Answer("ok", "application/octet-stream"), "ok"),
        (plain("<b>a</b>\n[INFO] b"), "<b>a</b>\n[INFO] b"),
        (plain("[INFO] b"), "[INFO] b"),
        ("[1] <b>a</b>", "[1] a"),
    ],
)
def test_what_is_visible(page, text):
    assert text_of(page) == text


@pytest.mark.parametrize(
    ("select", "page", "text"),
    [
        ("b", "<b>1</b>x<b>2</b>", "1\n2"),
        ("div", "<div>a<div>b</div></div>c", "a\nb"),
        ("i, b, .x", "<b class=x>1</b><i>2</i>", "1\n2"),
        ("b", "<p hidden><b>1</b><p><b>2<script>x</script></b>", "2"),
        ("li:nth-child(2)", "<li hidden>1<li>2<li>3", "2"),
        ("title", "<title>T</title>a", "T"),
        ("html", "<p>a", "a"),
        ("body", "<title>T</title>a", "a"),
        (" code ", "<pre><code>a\nb</code></pre>", "a\nb"),
        ("rate", Answer("<a><rate/>x<rate><![CDATA[1 < 2]]></rate></a>", "application/xml"), "1 < 2"),
        ("item title", rss("a:One", "b:Two"), "One\nTwo"),
    ],
)
def test_a_selector_narrows_it(select, page, text):
    assert text_of(page, select=select) == text


@pytest.mark.parametrize(
    ("page", "select", "reason"),
    [
        (b"", None, "empty"),
        (codecs.BOM_UTF8, None, "empty"),
        (plain("\u200b"), None, "empty"),
        ("<div id=app></div><script>go()</script>", None, "no visible text"),
        ("<p>a", "#price", "“#price” finds nothing"),
        ("<p hidden>a", "p", "no visible text"),
        ("<p>a", "$.price", "not JSON"),
        ("<p>a", "items[0]", "not JSON"),
        (plain("a"), "p", "plain text"),
        (Answer(b"\x89PNG", "image/png"), None, r"not text \(image/png\)"),
        (Answer(b"%PDF-1.7", "application/octet-stream"), None, "not text"),
        (Answer(b"\x1f\x8b\x08\0\0", "text/html"), None, "not text"),
        (Answer("<html>Sign in", "application/json"), None, "is an HTML page"),
        (Answer("<html>Sign in", "application/rss+xml"), None, "is an HTML page"),
    ],
)
def test_a_failed_check_says_why(page, select, reason):
    with pytest.raises(FailedCheck, match=reason):
        see(page, select=select)


WESTERN, RUSSIAN, JAPANESE = "Café “ouvert” – 5 €", "Привет, мир", "在庫あり"


@pytest.mark.parametrize(
    ("text", "head", "codec", "charset"),
    [
        (WESTERN, "", "cp1252", "windows-1252"),
        (WESTERN, "", "cp1252", "ISO-8859-1"),
        (WESTERN, "<meta charset=iso-8859-1>", "cp1252", None),
        (WESTERN, "<meta charset=iso-8859-1>", "utf-8", "UTF-8"),
        (WESTERN, "<meta charset=iso-8859-1>", "utf-8-sig", "iso-8859-1"),
        (WESTERN, "<meta charset=utf-16>", "utf-8", None),
        (WESTERN, "<meta charset=nonsense>", "utf-8", None),
        (WESTERN, "", "utf-16", "utf-8"),
        (WESTERN, "", "utf-32", None),
        (RUSSIAN, '<meta http-equiv=Content-Type content="text/html; charset=koi8-r">', "koi8-r", None),
        (RUSSIAN, "<meta charset=windows-1251>", "cp1251", "nonsense"),
        (RUSSIAN, '<?xml version="1.0" encoding="windows-1251"?>', "cp1251", None),
        (JAPANESE, "<meta charset=Shift_JIS>", "shift_jis", None),
        (JAPANESE, "<meta charset=iso-2022-jp>", "iso-2022-jp", None),
        (JAPANESE + "①", "", "cp932", "Shift_JIS"),
    ],
)
def test_another_encoding_is_no_change(text, head, codec, charset):
    page = Answer(f"{head}<p>{text}".encode(codec), charset=charset)
    assert see(page) == see(f"<p>{text}")
    assert readable(page.body, "text/html", charset, URL) == text


@pytest.mark.parametrize("tags", ["<div>", "<b>", "<ul><li>", "<table><tr><td>", "<pre>"])
def test_very_deep_html_is_read(tags):
    assert text_of(f"first {tags * 40_000} last").split() == ["first", "last"]


def test_a_selector_reaches_past_thousands_of_tags_left_open():
    page = f"<table id=t>{'<tr><td><font>row' * 3000}<tr><td>last</table>after"
    assert text_of(page, select="#t").endswith("row\nlast")


def test_a_page_of_megabytes_is_compared():
    rows = "".join(f"<p>Row {number} {'of the table ' * 20}" for number in range(10_000))
    assert story([rows, rows + " ", rows + "!"]) == "..!"


TAGS = ["<p>", "</p>", "<b>", "</b>", "<div hidden>", "</div>", "<pre>", "<script>", "</script>", "<br>", "<svg>"]


@given(st.lists(st.sampled_from([*TAGS, "x", "y", " ", "\n"])).map("".join))
def test_a_watcher_and_an_agent_see_the_same_words(html):
    page = f"<p>start</p>{html}"
    assert text_of(page).split() == readable(page.encode(), "text/html", None, URL).split()
