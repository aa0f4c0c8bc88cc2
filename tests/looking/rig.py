import json
import pickle
from dataclasses import dataclass
from xml.sax.saxutils import escape

from store.definition import Check
from triggers.looking import FailedCheck, look

URL = "https://example.com/news/status"
UP, DOWN = "<p>All systems operational</p>", "<p>Major <b>outage</b></p>"


@dataclass
class Answer:
    body: str | bytes
    content_type: str = "text/html"
    charset: str | None = None


def as_json(value, content_type="application/json"):
    return Answer(value if isinstance(value, str) else json.dumps(value), content_type)


def plain(text):
    return Answer(text, "text/plain")


def rss(*items, built="Mon"):
    """An item is XML, or `id` or `id:title`."""

    def item(text):
        key, _, title = text.partition(":")
        fields = f"<guid>{key}</guid><title>{escape(title or key)}</title><link>https://example.com/{key}</link>"
        return f"<item>{text if text.startswith('<') else fields}</item>"

    channel = f"<title>News</title><lastBuildDate>{built}</lastBuildDate>{''.join(map(item, items))}"
    return Answer(f'<?xml version="1.0"?><rss version="2.0"><channel>{channel}</channel></rss>', "application/rss+xml")


def see(page, baseline=None, **check):
    answer = Answer(page) if isinstance(page, str | bytes) else page
    body = answer.body.encode() if isinstance(answer.body, str) else answer.body
    result = look(Check(url=URL, **check), body, answer.content_type, answer.charset, URL, baseline)
    assert pickle.loads(pickle.dumps(result)) == result
    assert 0 < len(result.saw) <= 300
    assert result.alert is None or (baseline is not None and 0 < len(result.alert.found) <= 2500)
    return result


def alert(before, after, **check):
    return see(after, see(before, **check).baseline, **check).alert


def story(pages, **check):
    """A character for each page: `!` for an alert, `x` for a failed check and `.` for neither."""
    baseline, told = None, ""
    for page in pages:
        try:
            result = see(page, baseline, **check)
        except FailedCheck:
            told += "x"
        else:
            baseline, told = result.baseline, told + ("!" if result.alert else ".")
    return told


def text_of(page, **check):
    return see(page, means="anything", **check).to_judge
