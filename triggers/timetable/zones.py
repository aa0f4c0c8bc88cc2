"""Time zones by name, from the tzdata package so that every node agrees."""

import re
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from triggers.timetable.names import WEEKDAYS
from triggers.timetable.refusal import Unreadable
from triggers.timetable.text import listed, tidy

# These win over tzdata's own EST and MST, which have no summer time.
_SHORT_NAMES = {
    short: name
    for name, shorts in {
        "UTC": "utc gmt z zulu",
        "America/New_York": "et est edt eastern",
        "America/Chicago": "ct cdt central",
        "America/Denver": "mt mst mdt mountain",
        "America/Los_Angeles": "pt pst pdt pacific",
        "America/Anchorage": "akst akdt",
        "America/Sao_Paulo": "brt",
        "Pacific/Honolulu": "hst",
        "Europe/London": "bst uk",
        "Europe/Lisbon": "wet",
        "Europe/Berlin": "cet cest",
        "Europe/Helsinki": "eet eest",
        "Europe/Moscow": "msk",
        "Africa/Johannesburg": "sast",
        "Asia/Singapore": "sgt",
        "Asia/Hong_Kong": "hkt",
        "Asia/Tokyo": "jst",
        "Asia/Seoul": "kst",
        "Australia/Perth": "awst",
        "Australia/Adelaide": "acst acdt",
        "Australia/Sydney": "aet aest aedt",
        "Pacific/Auckland": "nzt nzst nzdt",
    }.items()
    for short in shorts.split()
}
_AMBIGUOUS = {
    "ist": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "cst": ("America/Chicago", "Asia/Shanghai"),
    "ast": ("America/Halifax", "Asia/Riyadh"),
    "gst": ("Asia/Dubai", "Atlantic/South_Georgia"),
}

# The form of a zone. Whether `name` is one is a matter of looking it up.
ZONE = (
    r"(?:in |(?:cron_)?tz=)?(?P<bracket>\()?"
    r"(?P<name>(?:utc|gmt) ?[+-] ?\d[\d:]*|[a-z][\w+-]*(?:/[a-z][\w+-]*)*)"
    r"(?:(?: standard| daylight)? time(?: ?zone)?)?(?(bracket)\))"
)
_CANDIDATE = re.compile(rf"(?:(?<![^ ,])|(?=\()){ZONE}(?![^ ,])", re.ASCII | re.IGNORECASE)


def read_zone(name: str) -> ZoneInfo:
    """The zone for an IANA name in any case, or for a short name with one meaning."""
    if known := _names().get(name.lower()):
        return _load(known)
    name = tidy(name)
    if meanings := _AMBIGUOUS.get(name.lower()):
        raise Unreadable(f'The time zone "{name}" is ambiguous. Write {listed(meanings, "or")}.')
    if known := _names().get(name.lower().replace(" ", "_")):
        return _load(known)
    nearest = _nearest(name.lower().replace(" ", "_"))
    advice = f"Did you mean {nearest}?" if nearest else "Use an IANA name, such as Europe/Berlin or America/New_York."
    raise Unreadable(f'"{name}" is an unknown time zone. {advice}')


def zone_meanings(name: str) -> tuple[ZoneInfo, ...]:
    """As `read_zone`, but a short name with several meanings gives them all."""
    return tuple(map(read_zone, _AMBIGUOUS.get(name.lower(), (name,))))


def is_zone(word: str) -> bool:
    """Whether a lower-case word names a zone, if only ambiguously or by an offset."""
    return word in _names() or word in _AMBIGUOUS or bool(re.match(r"(utc|gmt) ?[+-]", word))


def is_short_name(word: str) -> bool:
    return word in _SHORT_NAMES or word in _AMBIGUOUS


@cache
def place_names() -> frozenset[str]:
    """The regions and cities in IANA names, in lower case and with spaces."""
    return frozenset(place.replace("_", " ") for name in _names() if "/" in name for place in name.split("/"))


def split_zone(text: str) -> tuple[str, ZoneInfo | None]:
    """A tidied text without the zone that it names, and that zone."""
    named: list[ZoneInfo] = []

    def take(candidate: re.Match[str]) -> str:
        if not _is_meant_as_zone(candidate["name"].lower()):
            return candidate[0]
        named.append(read_zone(candidate["name"]))
        return ""

    rest = _CANDIDATE.sub(take, text)
    if not named:
        return text, None
    if len(keys := sorted({zone.key for zone in named})) > 1:
        raise Unreadable(f"That names more than one time zone: {listed(keys)}. Use one of them throughout.")
    # Quotes may have closed before the zone, as in `0 9 * * *` UTC.
    return tidy(rest.strip(", ")), named[0]


def _is_meant_as_zone(word: str) -> bool:
    if is_zone(word):
        return True
    return "/" in word and not any(piece in WEEKDAYS or piece == "noon" for piece in re.split("[/-]", word))


def _nearest(name: str) -> str | None:
    places = {key: known for key, known in _names().items() if "/" in key and not key.startswith("etc/")}
    cities = {key.rpartition("/")[2]: known for key, known in places.items()}
    for word, choices in ((name.rpartition("/")[2], cities), (name, places)):
        if close := get_close_matches(word, choices, n=1, cutoff=0.8):
            return choices[close[0]]
    return None


@cache
def _names() -> dict[str, str]:
    names = files("tzdata").joinpath("zones").read_text(encoding="ascii").split()
    return {name.lower(): name for name in names if name != "Factory"} | _SHORT_NAMES


@cache
def _load(name: str) -> ZoneInfo:
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as data:
        return ZoneInfo.from_file(data, key=name)
