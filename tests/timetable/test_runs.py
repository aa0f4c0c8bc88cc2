"""Runs that depend on the last change, on the calendar or on a clock change."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from triggers.timetable import read_schedule

WEDNESDAY = datetime(2027, 1, 13, 10, 7, 30, 500, UTC)


def runs(text, zone, since, count, pattern):
    return [f"{run:{pattern}}" for run in islice(read_schedule(text, zone).after(since, since), count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("every 5 hours", ["13 15:07:30", "13 20:07:30", "14 01:07:30"]),
        ("every 45 minutes", ["13 10:52:30", "13 11:37:30", "13 12:22:30"]),
        ("every 5 hours at :15", ["13 15:15:00", "13 20:15:00", "14 01:15:00"]),
        ("every 5 hours 9-17", ["13 15:07:30", "14 09:00:00", "14 14:00:00", "15 09:00:00"]),
        ("every 5 hours at :15 9-17", ["13 15:15:00", "14 09:15:00", "14 14:15:00"]),
        ("every 7 hours on weekends", ["16 00:00:00", "16 07:00:00", "16 14:00:00", "16 21:00:00", "17 04:00:00"]),
    ],
)
def test_an_uneven_interval_counts_from_the_last_change(text, expected):
    assert runs(text, "UTC", WEDNESDAY, len(expected), "%d %T") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("every 3 days at 9am", ["2027-01-16", "2027-01-19", "2027-01-22"]),
        ("every 3 days at 5pm", ["2027-01-13", "2027-01-16", "2027-01-19"]),
        ("every other monday", ["2027-01-18", "2027-02-01", "2027-02-15"]),
        ("every other wednesday at 9am", ["2027-01-20", "2027-02-03"]),
        ("every other wednesday at 5pm", ["2027-01-13", "2027-01-27"]),
        ("every 2 weeks on mon and fri", ["2027-01-15", "2027-01-25", "2027-01-29"]),
        ("every 6 months on the 1st", ["2027-02-01", "2027-08-01", "2028-02-01"]),
        ("last weekday of the month", ["2027-01-29", "2027-02-26", "2027-03-31", "2027-04-30", "2027-05-31"]),
        ("first business day of the month", ["2027-02-01", "2027-03-01", "2027-04-01", "2027-05-03"]),
        ("fifth friday of the month", ["2027-01-29", "2027-04-30", "2027-07-30"]),
        ("0 9 * * 5L", ["2027-01-29", "2027-02-26", "2027-03-26"]),
        ("0 9 20 * 1", ["2027-01-18", "2027-01-20", "2027-01-25"]),
        ("0 9 */2 * 1", ["2027-01-25", "2027-02-01", "2027-02-15"]),
        ("0 9 29 2 *", ["2028-02-29", "2032-02-29"]),
        ("0 9 29 2 */7", ["2032-02-29", "2060-02-29", "2088-02-29", "2128-02-29"]),
    ],
)
def test_it_picks_the_right_days(text, expected):
    assert runs(text, "UTC", WEDNESDAY, len(expected), "%F") == expected


@pytest.mark.parametrize(
    ("text", "zone", "since", "expected"),
    [
        ("every 2 hours", "America/New_York", "2027-03-14T04:30Z", ["14 05:00", "14 08:00"]),
        ("30 */2 * * *", "Europe/Berlin", "2027-03-27T23:00Z", ["27 23:30", "28 02:30"]),
        ("0,30 1 * * *", "America/New_York", "2027-11-07T04:00Z", ["07 05:00", "07 05:30", "08 06:00"]),
        ("*/30 1 * * *", "America/New_York", "2027-11-07T05:10Z", ["07 05:30", "07 06:00", "07 06:30"]),
        ("every 24 hours", "Europe/Berlin", "2027-03-27T12:00Z", ["27 23:00", "28 22:00"]),
        ("every 2 days at 9am", "Europe/Berlin", "2027-03-27T00:00Z", ["27 08:00", "29 07:00"]),
        ("every 5 hours", "Europe/Berlin", "2027-03-27T18:00Z", ["27 23:00", "28 04:00"]),
        # Nuuk skips the last hour of a day, and Samoa once skipped a whole one.
        ("daily at 23:30 and 00:00", "America/Nuuk", "2027-03-27T12:00Z", ["28 01:00", "29 00:30"]),
        ("daily at 9am", "Pacific/Apia", "2011-12-29T12:00Z", ["29 19:00", "30 10:00", "30 19:00"]),
    ],
)
def test_it_crosses_a_clock_change(text, zone, since, expected):
    assert runs(text, zone, datetime.fromisoformat(since), len(expected), "%d %R") == expected


def test_it_counts_a_year_of_missed_ticks():
    first = datetime(2027, 1, 1, tzinfo=UTC)
    last = first + timedelta(days=365)
    timetable = read_schedule("every 15 minutes", "Europe/Berlin")
    assert timetable.between(first, last + timedelta(minutes=14), first) == (365 * 96 + 1, last)


@pytest.mark.parametrize("text", ["daily", "every 45 minutes", "every 5 hours on fridays"])
def test_the_runs_stop_with_the_calendar(text):
    moment = datetime(9999, 12, 20, tzinfo=UTC)
    assert {run.year for run in read_schedule(text, "Pacific/Kiritimati").after(moment, moment)} == {9999}
