import zoneinfo
from datetime import datetime, timedelta

import pytest

from triggers.timetable import Unreadable, read_schedule, read_zone, zones


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("europe/HELSINKI", "Europe/Helsinki"),
        (" America/New York ", "America/New_York"),
        ("utc", "UTC"),
        ("GMT", "UTC"),
        ("EST", "America/New_York"),
        ("pt", "America/Los_Angeles"),
        ("CET", "Europe/Berlin"),
        ("Asia/Calcutta", "Asia/Calcutta"),
    ],
)
def test_it_finds_a_zone_by_name(name, key):
    assert read_zone(name).key == key


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("Europe/Helsinky", "unknown time zone. Did you mean Europe/Helsinki"),
        ("new york", "Did you mean America/New_York"),
        ("Europe", "unknown time zone"),
        ("../zones", "unknown time zone"),
        ("", "unknown time zone"),
        ("ist", "ambiguous"),
    ],
)
def test_it_refuses_a_name_without_one_zone(name, phrase):
    with pytest.raises(Unreadable, match=phrase):
        read_zone(name)


def test_a_winter_name_still_has_summer_time():
    assert datetime(2027, 7, 1, tzinfo=read_zone("EST")).utcoffset() == timedelta(hours=-4)


def test_every_short_name_is_a_zone_in_tzdata():
    assert {read_zone(short).key for short in zones._SHORT_NAMES} <= zoneinfo.available_timezones()


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("9am ET on weekdays", "America/New_York"),
        ("daily at 9am Pacific Time", "America/Los_Angeles"),
        ("daily at 9 (Europe/Berlin)", "Europe/Berlin"),
        ("daily at 9am(CET)", "Europe/Berlin"),
        ("mon/wed at 9, America/Port-au-Prince", "America/Port-au-Prince"),
        ("daily at 9am Etc/GMT+5", "Etc/GMT+5"),
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", "Asia/Tokyo"),
        ("`0 9 * * mon-fri/2` utc", "UTC"),
    ],
)
def test_a_zone_in_the_text_wins(text, key):
    timetable = read_schedule(text, "Africa/Cairo")
    assert timetable.zone.key == key
    assert timetable.words.endswith(f"({key})")
