"""Generated schedules, against slow models that share no code with the package."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise, takewhile

from croniter import croniter
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from triggers.timetable import Unreadable, read_schedule, read_zone

MINUTE = timedelta(minutes=1)
SPAN = timedelta(days=3)
DAY_NAMES = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
CLOCK_CHANGES = {
    "America/New_York": ["2027-03-14", "2027-11-07"],
    "Europe/Berlin": ["2027-03-28", "2027-10-31"],
    "America/Santiago": ["2027-04-04", "2027-09-05"],
    "America/Havana": ["2027-03-14", "2027-11-07"],
    "America/Nuuk": ["2027-03-28", "2027-10-31"],
    "Australia/Lord_Howe": ["2027-04-03", "2027-10-02"],
    "Antarctica/Troll": ["2027-03-28", "2027-10-31"],
    "Asia/Kathmandu": ["2027-06-01"],
}


@st.composite
def places(draw):
    """A zone, and a moment shortly before its clocks change."""
    zone = draw(st.sampled_from(list(CLOCK_CHANGES)))
    day = datetime.fromisoformat(f"{draw(st.sampled_from(CLOCK_CHANGES[zone]))}T00:00Z")
    return zone, day + draw(st.integers(-2400, 400)) * MINUTE


# Quarter hours, mostly at night, when clocks change.
slots = (st.integers(-6, 14) | st.integers(0, 95)).map(lambda quarter: quarter * 15 % 1440)
windows = st.none() | st.tuples(slots, slots).filter(lambda ends: ends[0] != ends[1])
weekdays = st.just(set(range(7))) | st.sets(st.integers(0, 6), min_size=1)
even_steps = st.sampled_from([15, 20, 30, 60, 90, 120, 180, 360, 1440])
uneven_steps = st.sampled_from([25, 45, 100, 300, 420, 1500])


def clock(minute):
    return f"{minute // 60:02}:{minute % 60:02}"


def on(days):
    return f" on {', '.join(DAY_NAMES[day] for day in days)}"


def interval_text(step, window, days):
    return f"every {step} minutes" + (f" from {clock(window[0])} to {clock(window[1])}" if window else "") + on(days)


def each_minute(zone, start):
    for ahead in range(1, SPAN // MINUTE + 1):
        instant = start + ahead * MINUTE
        yield instant, instant.astimezone(read_zone(zone)).replace(tzinfo=None)


def is_open(wall, window, days):
    start, end = window or (0, 1439)
    return wall.weekday() in days and (wall.hour * 60 + wall.minute - start) % 1440 <= (end - start) % 1440


def runs_in_span(text, zone, start):
    return list(takewhile(lambda run: run <= start + SPAN, read_schedule(text, zone).after(start, start)))


@settings(max_examples=40)
@given(places(), st.sets(slots, min_size=1, max_size=4), weekdays)
def test_a_fixed_time_runs_when_the_clock_first_reaches_it(place, times, days):
    zone, start = place
    expected, reached = [], None
    for instant, wall in each_minute(zone, start - timedelta(hours=3)):
        reached = reached or wall
        due = False
        while reached < wall:
            reached += MINUTE
            due |= reached.hour * 60 + reached.minute in times and reached.weekday() in days
        if due and instant > start:
            expected.append(instant)
    actual = runs_in_span(f"at {' and '.join(map(clock, sorted(times)))}{on(days)}", zone, start)
    assert [run for run in actual if run <= instant] == expected


@settings(max_examples=40)
@given(places(), even_steps, windows, weekdays)
def test_an_even_interval_runs_whenever_the_clock_shows_a_slot(place, step, window, days):
    zone, start = place
    origin = window[0] if window else 0
    assert runs_in_span(interval_text(step, window, days), zone, start) == [
        instant
        for instant, wall in each_minute(zone, start)
        if is_open(wall, window, days) and (wall.hour * 60 + wall.minute - origin) % step == 0
    ]


@settings(max_examples=40)
@given(places(), uneven_steps, windows, weekdays)
def test_an_uneven_interval_runs_at_the_first_open_minute_a_step_later(place, step, window, days):
    zone, start = place
    history = [start]
    for instant, wall in each_minute(zone, start):
        if instant - history[-1] >= step * MINUTE and is_open(wall, window, days):
            history.append(instant)
    assert runs_in_span(interval_text(step, window, days), zone, start) == history[1:]


def cron_field(lowest, highest):
    """The field as written, and the values that it stands for."""
    values, steps = st.integers(lowest, highest), st.integers(1, highest)
    return st.one_of(
        st.just(("*", range(lowest, highest + 1))),
        steps.map(lambda step: (f"*/{step}", range(lowest, highest + 1, step))),
        st.lists(values, min_size=1, max_size=3).map(lambda picked: (",".join(map(str, picked)), picked)),
        st.builds(
            lambda ends, step: (f"{min(ends)}-{max(ends)}/{step}", range(min(ends), max(ends) + 1, step)),
            st.tuples(values, values),
            steps,
        ),
    )


cron_minutes = st.sampled_from([("7", [7]), ("*/20", [0, 20, 40]), ("*/45", [0, 45]), ("5-50/30", [5, 35])])
crons = st.tuples(cron_minutes, cron_field(0, 23), cron_field(1, 31), cron_field(1, 12), cron_field(0, 7))


@given(crons)
def test_cron_agrees_with_croniter(fields):
    written = [text for text, _ in fields]
    try:
        timetable = read_schedule(" ".join(written), "UTC")
    except Unreadable as refusal:
        assert "never" in str(refusal)
        reject()
    start = datetime(2027, 1, 13, 10, 7, tzinfo=UTC)
    # croniter misreads some ranges, so it is given plain lists.
    expanded = " ".join(",".join(map(str, values)) for _, values in fields)
    either = not (written[2].startswith("*") or written[4].startswith("*"))
    oracle = croniter(expanded, start.replace(tzinfo=None), day_or=either)
    for run in islice(timetable.after(start, start), 8):
        assert run.replace(tzinfo=None) == oracle.get_next(datetime)


schedules = st.builds(interval_text, even_steps | uneven_steps, windows, weekdays) | st.sampled_from(
    [
        *("daily at 02:30", "every 3 days at 01:30", "every other week on sun and mon", "0 0,2 1,L * 0"),
        *("every 2 months on the last sunday", "every 5 hours at :15 on weekdays", "every 2 hours every other sunday"),
    ]
)


@given(schedules, places(), st.integers(0, 300), st.floats(0, 0.999))
def test_any_moment_gives_a_suffix_of_one_ascending_sequence(text, place, index, fraction):
    zone, since = place
    since += timedelta(seconds=17.5)
    timetable = read_schedule(text, zone)
    runs = list(islice(timetable.after(since, since), index + 6))
    assert all(earlier < later for earlier, later in pairwise([since, *runs]))
    assert all(run.tzinfo is UTC and not run.microsecond for run in runs)
    moment = runs[index] + (runs[index + 1] - runs[index]) * fraction
    assert list(islice(timetable.after(moment, since), 5)) == runs[index + 1 :]
    assert timetable.between(runs[index // 2], moment, since) == (index - index // 2 + 1, runs[index])


FRAGMENTS = """
    every, every, other, at, on, the, of, in, and, from, to, between, except, only, starting, a, once, twice, 3 times,
    0, 1, 2, 9, 17, 31, 99999999999999, 1.5, 9am, 5pm, 02:30, 24:00, noon, :15, half past, hour, hours, minutes, 45m,
    day, days, week, month, of the month, daily, weekly, monthly, hourly, mon, friday, weekday, weekends, 1st, second,
    31st, last, end, morning, night, at night, jan, ET, Europe/Berlin, cron, *, */2, L, 1#2, -, /, &amp;, (, ), .
"""
fragments = st.sampled_from([",", *map(str.strip, FRAGMENTS.split(","))])


@settings(max_examples=250)
@given(st.text(max_size=30) | st.lists(fragments, max_size=7).map(" ".join))
def test_any_text_is_read_or_refused(text):
    now = datetime(2027, 1, 13, tzinfo=UTC)
    with suppress(Unreadable):
        assert next(read_schedule(text, "Europe/Berlin").after(now, now)) > now
