"""Moments as people type them. The expected readings are model-labelled."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bot.actions.desk import Refusal
from bot.actions.preview import preview_moment
from bot.cli import app
from triggers.timetable import Ambiguous, Repeating, Unreadable, moment_at, read_moment

ZONE = "America/New_York"
NOW = datetime(2027, 1, 13, 15, 7, tzinfo=UTC)  # a Wednesday, 10:07

READ = {
    "01-13 10:37": "in half an hour|in a half hour|in .5h|in 1/2 hour|30 min|+30m|in thirty minutes|in 1800 sec",
    "01-13 11:37": "in an hour and a half|in 1h30|in 1 hr, 30 min|in 1 hour and 30 mins|90 minutes from now",
    "01-13 12:00": "noon|@noon|12 noon|at 12|today at midday",
    "01-13 12:07": "in 2hr|2h|in a couple of hours|after 2 hours|in about two hours|`in 2h`",
    "01-13 15:00": "today at 3|wednesday at 3|this afternoon at 3|by 3pm|1500|this wednesday 3p",
    "01-13 20:00": "tonight at 8|8 tonight|this evening at 8|at 8 in the evening|tonite 8pm",
    "01-14 00:00": "midnight|midnight tonight|tonight at 12|today at midnight|12am|thursday 12am",
    "01-14 01:00": "tonight at 1|at 1 at night|tonight at 1am",
    "01-14 09:00": "at 9|tomorrow 9|tmrw @9|tomorrow@9am|tomorrow morning|9am tomorrow|tomorrow, thursday|0900",
    "01-14 09:30": "half past nine tomorrow|930am|9.30|tomorrow - 9:30 sharp|tomorrow 9:30 my time",
    "01-14 22:07": "in 1d12h|in 1.5 days|in a day and a half|in 1 day and 12 hours|in 36h",
    "01-15 09:00": "fri.|coming friday|day after tomorrow|day after tmrw|friday the 15th|15jan|Jan. 15|1/15|15/1",
    "01-15 10:07": "in 2 days|in a couple days|2 days from now|in two business days|in 2d",
    "01-15 15:00": "Friday, January 15, 2027 at 3:00 PM|15-jan-2027 15:00|in 2 days at 3pm|2027-01-15T20:00Z",
    "01-16 00:00": "friday night at midnight|friday night at 12",
    "01-18 09:00": "monday|this monday|next monday|monday next week|3 days from friday",
    "01-18 10:07": "in 3 working days|in 3 weekdays",
    "01-20 09:00": "wednesday|next wednesday|a week from today",
    "01-22 09:00": "friday next week|next week on friday|a week from friday|in 1 week on friday",
    "01-27 10:07": "in a fortnight|in 2 weeks' time|in 1w7d",
    "01-31 09:00": "end of the month|last day of january|the 31st|eom",
    "02-01 09:00": "the first|on the 1st of the month|the 1st of next month|2027/02/01|2027-02-01T19:30:00+05:30",
    "02-13 10:07": "in a month|in 1mo",
    "03-04 09:00": "thu 03/04|march fourth|the 4th of March",
    "03-24 09:00": "24.3|24.03.|on 24.03|24.03 09:00",
}
AMBIGUOUS = {
    "at 3": ["01-13 15:00", "01-14 03:00"],
    "tomorrow 3:30": ["01-14 03:30", "01-14 15:30"],
    "tonight at 5": ["01-13 17:00", "01-14 05:00"],
    "next friday": ["01-15 09:00", "01-22 09:00"],
    "next friday at 3": ["01-15 03:00", "01-15 15:00", "01-22 03:00", "01-22 15:00"],
    "friday at midnight": ["01-15 00:00", "01-16 00:00"],
    "friday night at 2": ["01-15 02:00", "01-16 02:00"],
    "next week": ["01-18 09:00", "01-20 09:00"],
    "this weekend": ["01-16 09:00", "01-17 09:00"],
    "03/04": ["03-04 09:00", "04-03 09:00"],
    "1/2": ["02-01 09:00"],
    "15.03": ["01-13 15:03", "03-15 09:00"],
    "friday 3pm CST": ["01-15 02:00", "01-15 16:00"],
    "tomorrow 9am Pacific/Auckland": ["01-13 15:00", "01-14 15:00"],
}
REFUSED = {
    "past": "today|today at 9|this morning|in 0 minutes|5 minutes ago|last night|monday this week|0001-01-01",
    "180 days": "in 6 months|in 1 year|jan 5|in 99999999999999 days|9999-12-31T23:59:59-12:00|in 4321 hours|09/10",
    "not a valid date": "the 32nd|13/13|2027-13-01|april 31|31.04.2027",
    "not a valid time": "13pm|tomorrow 24:00|9:60|2027-02-01T25:00",
    "contradicts": "thursday jan 15|friday the 16th|tomorrow, friday|in 2 days on monday",
    "/routine": "daily|mondays at 9|0 9 * * 1-5|mon-fri 9am|monday and friday|last friday of the month",
    "say what time": "tonight|tomorrow afternoon",
    "unknown time zone": "9am PTT|9am UTC+2|9am Europe/Helsinky|9am Berlin time",
    "understand": "|5|-2h|jan 15 - 17|now|UTC|eod|in a few days|in 1 hour 30|in 2 hours at 5pm"
    "|in 2 hours 3 hours|in 1.5 months"
    "|quarter to 5|tomorrow 2-3pm|tomorrow please|a week on friday|march|this week|9am ET PT|15 03 2027|tomorrow 14h30",
}


def each(table):
    return [(text, expected) for expected, texts in table.items() for text in texts.split("|")]


def at_home(moment):
    return f"{moment.at - timedelta(hours=5 if moment.at < datetime(2027, 3, 14, tzinfo=UTC) else 4):%m-%d %H:%M}"


@pytest.mark.parametrize(("text", "expected"), each(READ))
def test_it_reads(text, expected):
    assert at_home(read_moment(text, ZONE, NOW)) == expected


@pytest.mark.parametrize("text", AMBIGUOUS)
def test_it_offers_every_reading_in_range(text):
    with pytest.raises(Ambiguous, match="ambiguous") as refusal:
        read_moment(text, ZONE, NOW)
    assert [at_home(reading) for reading in refusal.value.readings] == AMBIGUOUS[text]
    assert all(reading.words in str(refusal.value) for reading in refusal.value.readings)


@pytest.mark.parametrize(("text", "cause"), each(REFUSED))
def test_it_refuses_with_the_cause(text, cause):
    with pytest.raises(Unreadable) as refusal:
        read_moment(text, ZONE, NOW)
    assert cause in str(refusal.value).lower() and not isinstance(refusal.value, Ambiguous)


@pytest.mark.parametrize(
    ("text", "zone", "now", "expected"),
    [
        ("tomorrow 09:00", "Asia/Kolkata", "2027-01-13T12:00Z", "2027-01-14T03:30Z"),
        ("tomorrow 2:30am", ZONE, "2027-03-13T15:00Z", "2027-03-14T07:00Z"),
        ("1:30am", ZONE, "2027-11-07T05:45Z", "2027-11-08T06:30Z"),
        ("in 180 days", ZONE, "2027-06-10T16:00Z", "2027-12-07T17:00Z"),
        ("in 1 month", "UTC", "2027-01-31T10:00Z", "2027-02-28T10:00Z"),
        ("the 31st", "UTC", "2027-02-01T10:00Z", "2027-03-31T09:00Z"),
        ("in 5 seconds", "UTC", "2027-02-01T10:00:01.25Z", "2027-02-01T10:00:06.25Z"),
        ("in 1 day", "UTC", "2027-02-01T10:00:01.25Z", "2027-02-02T10:00:01Z"),
    ],
)
def test_it_keeps_to_the_calendar_and_the_clock(text, zone, now, expected):
    assert read_moment(text, zone, datetime.fromisoformat(now)).at == datetime.fromisoformat(expected)


def test_the_read_back_names_the_day_the_time_and_the_zone():
    assert read_moment("friday 3pm PT", ZONE, NOW).words == "Friday 15 January 2027 at 15:00 (America/Los_Angeles)"
    assert "10:07:05" in read_moment("in 5 seconds", ZONE, NOW).words
    assert "after the clocks go back" in read_moment("in 1h", ZONE, datetime(2027, 11, 7, 5, 30, tzinfo=UTC)).words


def test_a_picked_time_is_checked_and_read_back_alike():
    typed = read_moment("tomorrow", ZONE, NOW)
    assert moment_at(typed.at.astimezone(typed.zone), ZONE, NOW) == typed
    for at, cause in [
        (NOW, "past"),
        (NOW + timedelta(days=180, seconds=1), "180 days"),
        (datetime.max.replace(tzinfo=UTC), "180 days"),
        (typed.at.replace(tzinfo=None), "no zone"),
    ]:
        with pytest.raises(Unreadable, match=cause):
            moment_at(at, ZONE, NOW)


def test_a_schedule_is_never_taken_for_a_moment():
    for line in Path(__file__).with_name("schedules.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        if "next" in case and not case["text"].startswith("last day"):
            with pytest.raises(Repeating):
                read_moment(case["text"], case["tz"], NOW)


def test_a_preview_refuses_as_actions_do():
    assert preview_moment("in 1h", ZONE, NOW.timestamp()).at == NOW + timedelta(hours=1)
    with pytest.raises(Refusal, match="ambiguous") as refusal:
        preview_moment("03/04", ZONE, NOW.timestamp())
    assert len(refusal.value.__cause__.readings) == 2


@pytest.mark.parametrize(
    ("text", "code", "start", "lines"),
    [
        ("monday 9am", 0, "Monday ", 1),
        ("mondays 9am", 0, "Every Monday", 4),
        ("0 9 * * 1", 0, "Every Monday", 4),
        ("tomorrow at 3", 1, 'watchbill: "tomorrow at 3" is ambiguous', 1),
        ("every 5 minutes", 1, 'watchbill: "every 5 minutes" is too often', 1),
    ],
)
def test_the_command_reads_either_kind(text, code, start, lines):
    result = CliRunner().invoke(app, ["when", text, "--tz", ZONE])
    assert (result.exit_code, result.output[: len(start)], len(result.output.splitlines())) == (code, start, lines)
