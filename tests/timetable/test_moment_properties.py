"""Generated moments, against slow models that share no code with the package."""

from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from triggers.timetable import Ambiguous, Unreadable, moment_at, read_moment, read_zone, split_followup

MINUTE = timedelta(minutes=1)
CLOCK_CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("America/Santiago", "2027-04-04"),
    ("America/Santiago", "2027-09-05"),
    ("America/Nuuk", "2027-03-28"),
    ("Australia/Lord_Howe", "2027-04-03"),
    ("Australia/Lord_Howe", "2027-10-02"),
]
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@st.composite
def places(draw):
    zone, day = draw(st.sampled_from(CLOCK_CHANGES))
    return zone, datetime.fromisoformat(f"{day}T00:00Z") + draw(st.integers(-1800, 400)) * MINUTE


# Mostly at night, when clocks change.
clocks = (st.integers(-6, 14) | st.integers(0, 95)).map(lambda quarter: time(*divmod(quarter * 15 % 1440, 60)))
VOCABULARY = (
    "in at on the of to from next this last every a half and after ago me tomorrow today tonight friday sat may march "
    "week month weekend morning night noon midnight end 0 1 3 9 31 2027 9am 9.30 25:00 3rd 03/04 2h days hours UTC IST "
    '2027-02-01T14:30Z 99999999999 call Dana PTT time : , - . " \n \x00 ٣ İ'
)
jumbles = st.lists(st.sampled_from(VOCABULARY.split(" ")), max_size=7).map(" ".join)


def first_reaching(wall, zone):
    """The first minute at which the clock reads `wall` or later."""
    at = wall.replace(tzinfo=UTC) - timedelta(hours=12)
    while at.astimezone(read_zone(zone)).replace(tzinfo=None) < wall:
        at += MINUTE
    return at


def local(at, zone):
    return at.astimezone(read_zone(zone)).replace(tzinfo=None)


@quick
@given(places(), st.integers(0, 50), st.integers(1, 59), st.sampled_from(["in {}h{}m", "{} hours {} mins from now"]))
def test_hours_and_minutes_are_elapsed(place, hours, minutes, form):
    zone, now = place
    assert read_moment(form.format(hours, minutes), zone, now).at == now + (hours * 60 + minutes) * MINUTE


@quick
@given(places(), st.integers(1, 3), st.integers(0, 23), st.sampled_from(["in {}d{}h", "in {} days and {} hours"]))
def test_days_keep_the_wall_clock(place, days, hours, form):
    zone, now = place
    expected = first_reaching(local(now, zone) + timedelta(days), zone) + timedelta(hours=hours)
    assert read_moment(form.format(days, hours), zone, now).at == expected


@quick
@given(places(), clocks)
def test_a_bare_time_is_its_next_occurrence(place, clock):
    zone, now = place
    walls = (datetime.combine(local(now, zone).date() + timedelta(days), clock) for days in range(3))
    expected = next(at for wall in walls if (at := first_reaching(wall, zone)) > now)
    assert read_moment(f"{clock:%H:%M}", zone, now).at == expected


@quick
@given(places(), clocks, st.sampled_from(["tomorrow {:%H:%M}", "{:%Y-%m-%d %H:%M}", "{:%a %d %b at %I:%M %p}"]))
def test_a_fixed_time_is_the_first_instant_that_reaches_it(place, clock, form):
    zone, now = place
    wall = datetime.combine(local(now, zone).date() + timedelta(1), clock)
    moment = read_moment(form.format(wall), zone, now)
    assert moment.at == first_reaching(wall, zone)
    assert read_moment(moment.words, "Asia/Tokyo", now) == moment == moment_at(moment.at, zone, now)


@settings(quick, max_examples=600)
@given(places(), jumbles)
def test_any_text_is_in_range_or_refused(place, text):
    zone, now = place
    try:
        moments = [read_moment(text, zone, now)]
    except Ambiguous as refusal:
        moments = refusal.readings
        assert moments
    except Unreadable:
        moments = []
    assert all(now < moment.at <= now + timedelta(days=180, hours=1) for moment in moments)


@settings(quick, max_examples=600)
@given(places(), jumbles)
def test_a_split_drops_only_what_joins_the_parts(place, text):
    with suppress(Unreadable):
        when, message = split_followup(text, *place)
        assert when and when in text and message in text
        parts = sorted((when, message), key=len, reverse=True)
        rest = text.replace(parts[0], " ", 1).replace(parts[1], "", 1)
        assert not set(rest) - set('meto:,-." \n')


@quick
@given(places(), st.sampled_from(["tomorrow", "in 2h", "friday at 9", "03/04 9:00"]), st.text() | jumbles)
def test_a_colon_settles_it(place, when, message):
    assert split_followup(f"{when}: {message}", *place) == (when, message.strip())
