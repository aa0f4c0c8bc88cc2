import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.looking.rig import UP, Answer, alert, as_json, rss, see, story, text_of
from triggers.looking import judged, news


def atom(*keys):
    entries = "".join(f'<entry><id>{key}</id><title>{key}</title><link href="/{key}"/></entry>' for key in keys)
    return Answer(f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>', "text/plain")


def rdf(*keys):
    items = "".join(f'<item rdf:about="{key}"><title>{key}</title><link>/{key}</link></item>' for key in keys)
    spaces = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"'
    return Answer(f"<!-- made today -->\n<rdf:RDF {spaces}><channel/>{items}</rdf:RDF>", "text/html")


def json_feed(*keys):
    items = [{"id": key, "title": key, "url": f"/{key}"} for key in keys]
    return as_json({"version": "https://jsonfeed.org/version/1.1", "items": items})


def item(title, link):
    return f"<title>{title}</title><link>{link}</link>"


@pytest.mark.parametrize("feed", [rss, atom, rdf, json_feed])
def test_only_unseen_entries_are_news(feed):
    assert story([feed(*keys) for keys in ["ab", "ba", "a", "", "ab", "cab", "cab"]]) == ".....!."
    told = alert(feed("a"), feed("c", "b", "b", "a"))
    assert told.summary == "has 2 new entries"
    assert told.found == "c: https://example.com/c\nb: https://example.com/b"
    assert told.entries == [{"title": key, "link": f"https://example.com/{key}"} for key in "cb"]
    assert see(feed("b", "a")).saw == "The feed has 2 entries; the first is “b”."


@pytest.mark.parametrize(
    ("check", "pages", "told"),
    [
        ({}, [rss("a:One"), rss("a:Won", built="Tue")], ".."),
        ({}, [rss(), rss("a")], ".!"),
        ({}, [rss(item("One", "/1")), rss(item("Won", "/1")), rss(item("One", "/2"))], "..!"),
        ({}, [rss(item("One", "/")), rss(item("Two", "/"), item("One", "/")), rss(item("Two", "/"))], ".!."),
        ({}, [rss("<description>One</description>"), rss("<description>Two</description>")], ".!"),
        ({"contains": "outage"}, [rss("a:Outage"), rss("b:Fine", "a:Outage"), rss("c:Outage", "a:Outage")], "..!"),
        ({"contains": "outage"}, [rss("a:Outage"), rss("b:Fine"), rss("a:Outage, again")], "..."),
        ({"contains": "resolved"}, [rss("a:Outage"), rss("a:Resolved"), rss("a:Resolved at last")], ".!."),
        ({"contains": "major outage"}, [rss(), rss("<description>Major &lt;b>outage&lt;/b></description>")], ".!"),
        ({"contains": "example.com"}, [rss(), rss("a")], ".."),
        ({"matches": r"v\d"}, [rss("a:v1"), rss("b:Notes", "a:v1"), rss("c:v1 again", "a:v1")], "..!"),
        ({"lacks": "outage"}, [rss("a:Outage"), rss("b", "a:Outage"), rss("b"), rss("c")], "..!."),
    ],
)
def test_what_is_news_in_a_feed(check, pages, told):
    assert story(pages, **check) == told


@pytest.mark.parametrize(
    "wrong",
    [
        UP,
        as_json({"error": "slow down"}),
        as_json({"version": "https://jsonfeed.org/version/1", "items": 3}),
        Answer(rss("c", "a").body[:-30], "application/rss+xml"),
        Answer("<rss><channel><b>Fatal error</channel></rss>", "text/xml"),
        Answer("<Error>AccessDenied</Error>", "application/xml"),
        Answer("file:///feed.xml", "application/rss+xml"),
    ],
)
def test_what_was_a_feed_must_stay_a_whole_feed(wrong):
    assert story([rss("a"), wrong, rss("a"), rss("b")]) == ".x.!"


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        (item("Tea & jam&nbsp;now", "/a?b=1&amp;c=2"), "Tea & jam now: https://example.com/a?b=1&c=2"),
        (item("<![CDATA[<b>Big</b>\nnews]]>", "x y"), "Big news: https://example.com/news/x%20y"),
        (item("[a](https://x.example)", "javascript:go()"), r"\[a](https://x.example)"),
        (item("1. a_b *c*", "http://["), r"1\. a_b \*c\*"),
        ("<guid>https://example.com/7</guid>", "Untitled: https://example.com/7"),
        ("<guid>7</guid><description>Only text</description>", "Only text"),
        ('<title>Show</title><enclosure url="https://example.com/1.mp3"/>', "Show: https://example.com/1.mp3"),
    ],
)
def test_an_entry_is_one_plain_line(entry, line):
    assert alert(rss(), rss(entry)).found == line


def test_a_flood_of_entries_is_counted_and_not_all_shown():
    told = alert(rss(), rss(*(f"{number}:Entry {number}" for number in range(200))), contains="entry")
    assert (told.summary, len(told.entries), told.matches) == ("has 200 new entries with “entry”", 50, ["Entry"])
    assert told.found.endswith("150 more entries are not shown.")


def test_the_oldest_entries_are_forgotten_but_never_those_still_there(monkeypatch):
    monkeypatch.setattr(news, "MOST_REMEMBERED", 2)
    assert story([rss(key, "x", "y", "z") for key in "abcdba"]) == ".!!!.!"


def test_only_new_entries_are_judged():
    first = judged(see(rss("a:Old"), means="an outage"), False, "No.")
    second = see(rss("b:Down", "a:Old"), first.baseline, means="an outage")
    assert second.to_judge == "Down"
    assert judged(second, True, "It is down.").alert.found == "It is down.\n\nDown: https://example.com/b"


@pytest.mark.parametrize("codec", ["windows-1251", "koi8-r", "utf-16"])
def test_a_feed_names_its_own_encoding(codec):
    body = rss("a:Привет").body.replace("?>", f' encoding="{codec}"?>').encode(codec)
    assert text_of(Answer(body, "text/xml")) == "Привет"


@pytest.mark.parametrize("space", ["", "\n"])
def test_entities_are_not_expanded(space, tmp_path):
    (tmp_path / "note").write_text("private")
    entities = ['<!ENTITY e0 "expanded">', f'<!ENTITY file SYSTEM "{(tmp_path / "note").as_uri()}">']
    entities += [f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10)]
    body = rss(item("Hello &e0; &e9; &file;", "/a")).body.replace("?>", f"?><!DOCTYPE rss [{space.join(entities)}]>")
    text = text_of(Answer(body, "text/xml"))
    assert text.startswith("Hello") and "expanded" not in text and "private" not in text


@given(st.lists(st.lists(st.sampled_from("abcdef"), max_size=4), min_size=1, max_size=5))
def test_each_entry_is_told_once(feeds):
    baseline, told = see(json_feed()).baseline, []
    for keys in feeds:
        result = see(json_feed(*keys), baseline)
        baseline = result.baseline
        told += [entry["title"] for entry in result.alert.entries] if result.alert else []
    assert told == list(dict.fromkeys(key for keys in feeds for key in keys))
