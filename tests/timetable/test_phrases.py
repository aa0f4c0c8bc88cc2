"""Each way of writing a schedule, against the read-back that it must give."""

import re
from pathlib import Path

import pytest

from triggers.timetable import Unreadable, read_schedule

COUNTED = ", counted from the last change"

READINGS = {
    "Every day at 09:00": [
        *("daily", "9am daily", "at 9am", "every morning", "once a day", "every 1 day", "each day at 9 A.M."),
        *("daily at nine", "daily @ 9 o'clock", "daily at 0900", "every 24 hours at 9am", "'daily, at 9:00:00'."),
        *("cron 0 9 * * *", "cron: `0 9 * * *`", "0 9 1-31 * 1", "0 9 1 * 0-7", "mon-sun", "weekdays and weekends"),
    ],
    "Every day at 09:30": ["daily at 930am", "daily at half past 9", "9.30 every day"],
    "Every day at 06:00": ["every morning at 6", "daily at 06", "daily at 6 in the morning"],
    "Every day at 18:00": ["every evening at 6", "daily at 6p", "daily 18"],
    "Every day at 02:00": ["nightly at 2", "daily at 2 at night"],
    "Every day at 00:00": ["every night at 12", "daily at 0:00", "every 24 hours", "@midnight"],
    "Every day at 08:00, 12:00 and 18:00": ["3 times a day at 8am, noon and 6pm", "daily at 8, 12, and 18"],
    "Every day at 09:00 and 17:00": ["twice daily at 9 and 5pm", "at 5pm and at 9am every day", "0 9,17 * * *"],
    "Every weekday at 09:00": [
        *("every weekday", "monday to friday", "monday through friday", "from mon - fri", "M-F", "weekdays only"),
        *("every business day", "every day except weekends", "daily on weekdays", "between monday and friday"),
    ],
    "Every Saturday and Sunday at 10:00": ["weekends at 10", "on the weekend at 10", "0 10 * * sat-sun"],
    "Every Tuesday and Thursday at 09:00": [
        *("tues and thurs", "Tue., Thu.", "tue thu 9am", "every tuesday and every thursday"),
        "twice a week on tuesdays & thursdays",
    ],
    "Every Monday, Tuesday, Wednesday and Friday at 09:00": ["mon-wed, fri", "mon-wed/fri", "weekdays except thu"],
    "Every Friday at 23:00": ["friday nights at 11", "once a week on friday at 11pm"],
    "Every Sunday at 00:00": ["@weekly"],
    "Every weekday in December at 09:00": ["weekdays in december", "0 9 * dec 1-5"],
    f"Every 2 weeks on Monday at 09:00{COUNTED}": [
        *("every other monday", "every 2 weeks on monday", "fortnightly on mon", "on alternate mondays"),
        "every second week on monday",
    ],
    f"Every 2 weeks on each weekday at 09:00{COUNTED}": ["every other week on weekdays"],
    f"Every 3 days at 09:00{COUNTED}": ["every 3 days at 9am", "every third day", "every 3d", "every 72 hours at 9"],
    f"Every 14 days at 09:00{COUNTED}": ["every 2 weeks"],
    f"On the 1st of every 3rd month at 09:00{COUNTED}": ["every 3 months on the 1st"],
    f"Every 45 minutes, on any day{COUNTED}": ["every 45 minutes", "every forty-five mins"],
    f"Every 150 minutes, on any day{COUNTED}": ["every 2 and a half hours", "every 2h30"],
    f"Every 5 hours at :15, on any day{COUNTED}": ["every 5 hours at :15"],
    f"Every 5 hours from 09:00 to 17:00, every weekday{COUNTED}": ["every 5 hours 9-17 on weekdays"],
    "Every 90 minutes from 00:00, every day": [
        *("every 90 minutes", "every 1.5 hours", "every hour and a half", "every 1h30m"),
        "every 1 hour and 30 minutes",
    ],
    "Every 15 minutes from 00:00, every day": ["every quarter of an hour", "4 times an hour", "*/15 * * * *"],
    "Every 30 minutes from 00:00, every day": ["half-hourly", "every 30m", "twice an hour", "every half an hour"],
    "Every 30 minutes from 00:15, every day": ["hourly at :15 and :45", "every 30 minutes at :45", "15/30 * * * *"],
    "Every 2 hours from 00:00, every day": ["every other hour", "every second hour", "once every two hours"],
    "Every 6 hours from 03:00, every day": ["every 6 hours starting at 3am"],
    "Every hour at :00, every day": ["on the hour", "once an hour", "hourly from 00:00 to 24:00", "@hourly"],
    "Every hour at :30, every day": [
        *("hourly at :30", "every hour at half past", "every hour on the half hour", "30 minutes past every hour"),
        "at thirty minutes past the hour",
    ],
    "Every hour from 09:00 to 17:00, every weekday": [
        *("hourly from 9am to 5pm mon-fri", "weekdays, every hour, 9-5pm", "hourly between 9 and 17 on weekdays"),
        "0 9-17 * * 1-5",
    ],
    "Every 2 hours from 09:30 to 15:30, every day": ["every 2 hours at :30 from 9am to 5pm"],
    "Every 2 hours from 20:00 to 08:00, every day": ["every 2 hours 20-8", "every 2 hours from 8pm until 8"],
    "Every 15 minutes from 09:00 to 17:45, every day": ["*/15 9-17 * * *"],
    "At :00 and :45 past every hour, every day": ["*/45 * * * *"],
    "At :00 and :20 past the hours 01, 02, 03 and 09, every day": ["0,20 1-3,9 * * *"],
    "Every day at 00:00, 05:00, 10:00, 15:00 and 20:00": ["0 */5 * * *"],
    "Every Monday at 00:05 and 23:55": ["mondays at 00:05 and 23:55"],
    "On the 1st of every month at 09:00": [
        *("1st of every month", "on the first of the month", "day 1 of each month", "at the start of the month"),
        *("monthly on 1", "once a month on the first day"),
    ],
    "On the 1st and 15th of every month at 09:00": [
        *("on the 1st and 15th", "twice a month on the 1st, the 15th", "monthly on days 1 and 15"),
    ],
    "On the 21st of every month at 09:00": ["monthly on the twenty-first"],
    "On the 1st, 2nd and 3rd of every month at 09:00": ["monthly on the 1st-3rd"],
    "On the 15th and last day of every month at 09:00": ["the 15th and last day of the month", "0 9 15,L * *"],
    "On the last day of every month at 09:00": ["end of the month", "monthly on the last day of the month"],
    "On the second Tuesday of every month at 09:00": ["second tuesday of each month", "0 9 * * tue#2"],
    "On the last Friday of every month at 09:00": ["every last friday", "0 9 * * 5L", "0 9 * * friL"],
    "On the first Monday and third Monday of every month at 09:00": ["every 1st and 3rd monday"],
    "On the 1st day and last Friday of every month, at 09:00": ["1st day and last friday of the month"],
    "On the last weekday of every month at 09:00": ["last weekday of the month", "last business day of every month"],
    "On the 29th of February at 09:00": ["0 9 29 2 *"],
    "On the 1st of every month and also every Monday, at 09:00": ["0 9 1 * 1"],
    "On the 1st, 16th and 31st of every month, when that is a Monday or Friday, at 09:00": ["0 9 */15 * 1,5"],
}

REFUSALS = {
    "daily at 5": 'ambiguous. Write "5am" or "5pm"',
    "daily at 6:30": '"6:30am" or "6:30pm"',
    "hourly 9-5": '"5am" or "5pm"',
    "hourly 7-11pm": '"7am" or "7pm"',
    "hourly from 8pm to 11": '"11am" or "11pm"',
    "hourly from 9 to 7": '"7am" or "7pm"',
    "daily at 8 and 10pm": '"8am" or "8pm"',
    "daily at 8am, 2pm and 7": '"7am" or "7pm"',
    "nightly at 5": "ambiguous",
    "friday night at 2": "ambiguous",
    "fridays at 2 at night": "ambiguous",
    "hourly from 9am to 9am": "ambiguous",
    "every 2 hours from 9am": '"from 09:00 to 23:59" or "starting at 01:00"',
    "every second tuesday": '"every 2 weeks on tuesday" or "second tuesday of the month"',
    "every 2nd day of the month": "ambiguous",
    "every other weekday": "ambiguous",
    "15th and last business day of the month": '"15th day and last business day" or',
    "daily at 9am and 10am on weekends": "ambiguous",
    "every other monday and every friday": "two schedules",
    "biweekly": '"every 2 weeks" or "twice a week"',
    "9am CST": "America/Chicago or Asia/Shanghai",
    "9am ET and 5pm PT": "more than one time zone",
    "daily at 9am UTC-5": "unknown time zone",
    "every morning at 8pm": "not in the morning",
    "every evening": "what time",
    "weekly": "which day of the week",
    "monthly at 9am": "which day of the month",
    "twice a day": "does not name that many",
    "3 times a day at 9am and 5pm": "does not name that many",
    "once on monday": "how often",
    "last friday": "does not repeat",
    "every day 9am-5pm": "needs an interval",
    "hourly at 9am": "together with that interval",
    "every 90 minutes at :15": "can't keep to",
    "every 3 days on weekdays": "moves through the week",
    "every 5 hours every other monday": "can't count both",
    "every 0 days": "from 1 to 366",
    "every 15.5 minutes": "whole number",
    "every second": "15 minutes",
    "every 30 seconds": "15 minutes",
    "every 0 hours": "15 minutes",
    "hourly at :00 and :50": "15 minutes",
    "sun and mon at 00:05 and 23:55": "23:55 and again at 00:05",
    "5,55 0,23 1,L * *": "15 minutes",
    "weekends except sat and sun": "never",
    "hourly at :30 from 09:00 to 09:15": "never",
    "0 9 30 2 *": "never",
    "on the 15th and 29th": "last day",
    "sixth monday of the month": "1st to the 5th",
    "daily at 13pm": "not a valid time",
    "daily at 9:60": "not a valid time",
    "daily at 9.5": "not a valid time",
    "daily 2027": "not a valid time",
    "hourly at :75": "not a valid time",
    "every wendsday": '"wendsday" in a schedule. Did you mean "wednesday"?',
    "mon/wendsday": 'understand "wendsday"',
    "tomorrow at 9": 'understand "tomorrow"',
    "every day at": 'missing after "at"',
    "mon at 9 and fri at 5pm": "two schedules",
    "weekdays at 9am, weekends at 10am": "two schedules",
    "weekdays mon-thu": "understand",
    "mondays on the 1st": "understand",
    "second to last day of the month": "understand",
    "daily at ９": "understand",
    "daily\x00": "control characters",
    "9": "understand",
    "": "empty",
    "daily " * 100: "too long",
    "60 9 * * *": "not a valid minute",
    "R 9 * * *": "not a valid minute",
    "*/0 * * * *": "not a valid minute",
    "0 9 0 * *": "not a valid day of the month",
    "0 9 * * 1#6": "not a valid day of the week",
    "0 22-4/2 * * *": "List the values",
    "@reboot": "@daily",
}


@pytest.mark.parametrize(("text", "words"), [(text, words) for words, texts in READINGS.items() for text in texts])
def test_it_reads_back_what_was_meant(text, words):
    assert read_schedule(text, "Europe/Helsinki").words == f"{words} (Europe/Helsinki)"


@pytest.mark.parametrize(("text", "phrase"), REFUSALS.items(), ids=lambda value: ascii(value[:40]))
def test_it_says_why_it_refuses(text, phrase):
    with pytest.raises(Unreadable, match=re.escape(phrase)):
        read_schedule(text, "UTC")


def documented_examples(refused):
    page = (Path(__file__).parents[2] / "docs" / "schedules.md").read_text("utf-8")
    schedules = page[page.index("## Writing a schedule") : page.index("## Single times")]
    accepted, refusals = schedules.split("## Schedules that are refused")
    return re.findall("`(.+?)`", refusals if refused else accepted)


@pytest.mark.parametrize("text", documented_examples(refused=False))
def test_documented_examples_are_read(text):
    assert read_schedule(text, "UTC").words


@pytest.mark.parametrize("text", documented_examples(refused=True))
def test_documented_refusals_are_refused(text):
    with pytest.raises(Unreadable):
        read_schedule(text, "UTC")
