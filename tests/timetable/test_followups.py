"""Parting a time from its message. The expected splits are model-labelled: the time is in square brackets."""

import re
from datetime import UTC, datetime

import pytest

from triggers.timetable import Unreadable, read_moment, split_followup

NOW = datetime(2027, 1, 13, 15, 7, tzinfo=UTC)

SPLIT = """
[in 2hr] check the deploy|check the deploy [in 2hr]|[2h] check it|check it [2h]|[Tomorrow 9AM] Check  IT|[tomorrow]
[in 2 days] 3 tickets are due|[in 2 hours] 3 tickets are due|[tomorrow] 50 tickets are due|[at 9] 500 errors
[tomorrow] sat nav check|sat nav check [tomorrow]|[sat] call mum|enjoy the sun [tomorrow]|[jan 15] sat nav check
review the May report [tomorrow]|[at 3] may be late|[may 3] call|[tomorrow] march on|monday.com renewal [tomorrow]
call Dana [tomorrow morning at 8]|plan movie night [tomorrow at 8]|say good morning [at 9]|[tomorrow] lunch with Dana
[tomorrow] move the meeting to friday|move the meeting to friday [tomorrow]|move the meeting to friday [in 2 hours]
[tomorrow] prepare the 3pm meeting|[in 2 hours] ask if it ships tomorrow|[at 5pm] prepare tomorrow's agenda
[tomorrow] ask why it failed yesterday|ask why it failed yesterday [in 2 hours]|[tomorrow] friday drinks
[tomorrow] 1:1 with Dana|1:1 with Dana [tomorrow]|review PR 12 [tomorrow]|upgrade to 3.12 [tomorrow]
release 1.2.10 [tomorrow]|[tomorrow] 1.2.10 release|check 24/7 support [tomorrow]|[tomorrow] look at 5 tickets
[tomorrow] 2h workshop prep|3 days of logs to review [tomorrow]|[in 2 hours] min version bump|[tomorrow] 2fa reset
[in 10 minutes] 2 days left warning|[in 1 day 2 hours] call|[in 2 weeks time] call|2nd interview prep [tomorrow]
[the 20th] pay rent|pay rent [on the 1st]|[friday jan 15] call|call [a week from friday]|call Dana [friday next week]
[tomorrow 9am PT] call|[9am PT tomorrow] call|[in 2 hours] PT session|[tomorrow] UK payroll|[tomorrow 9am] QA sync
[tomorrow 9am] CI/CD review|[tomorrow 9am] submit time sheet|migrate to UTC [tomorrow 9am]|[tomorrow 9am] wake: go on
[tomorrow] daily standup notes|weekly report [tomorrow]|check in [tomorrow]|to-do list [tomorrow]|me too [tomorrow]
[tomorrow] see https://x.com/a:b?at=9:00|[tomorrow] :tada: party|tomorrow@example.com mail [in 2h]
"""
LEFT_TO_THE_READER = {
    "[tomorrow at 25:00] call": "not a valid time",
    "[friday 9am PTT] call": "unknown time zone",
    "call [friday 9am PTT]": "unknown time zone",
    "[tomorrow 9am Europe/Helsinky] call": "Europe/Helsinki",
    "[yesterday] call": "past",
    "call [2 hours ago]": "past",
    "call [03/04]": "ambiguous",
    "[next friday at 3] call": "ambiguous",
    "[every mon and thu at 9] check": "repeats",
    "check logs [daily at 9am]": "repeats",
    "[tomorrow after lunch] call": "exact time",
    "call [this time tomorrow]": "exact time",
    "[tomorrow quarter to 5] call": "exact time",
    "call [in 2-3 hours]": "exact time",
    "call [on christmas eve at 9am]": "exact time",
    "[in 5] check it": "unit",
}
UNCLEAR = """
check the deploy|call Dana tomorrow about the deploy|say "see you tomorrow"|move the meeting to friday
tomorrow call Dana at 3pm|at 3pm call Dana tomorrow|friday 3pm meeting notes tomorrow|next week call Dana on friday
move the meeting to 3pm tomorrow|move meeting to friday at 3pm tomorrow|send report by friday|extend trial by 3 days
tomorrow 3 tickets are due|call Dana 9 tomorrow|call Dana 9.30 tomorrow|call 9 30 tomorrow|book seat 12a tomorrow
tomorrow at 9 30 call|tomorrow at nine thirty call|tomorrow at 10 to 5 call|in 1 hour 30 check oven|tomorrow 14h30 call
in 2 days 30 minute call|in 2 days 3 hours of logs expire|on the 3rd may need cover|at 9am sat nav check
tomorrow at 8 evening walk|tomorrow at standup ask Dana|tomorrow sometime after 3 call|tomorrow pm call
monday or tuesday call|call monday and friday|tomorrow at 9 and 5pm call|friday week call|call a week on friday
call the following friday|call 2nd tuesday at 9am|call Dana early tomorrow|at 9am on payday call
tomorrow 9am UK payroll|tomorrow 9am Berlin time call|tomorrow 9am WAT call|tomorrow 9am +02:00 call
call Dana tomorow at 3pm|tomorow at 3pm: call|tomorrow evning at 8 call|call nxt friday
"""


def split(text):
    return split_followup(text, "America/New_York", NOW)


def each(table):
    return re.split(r"[|\n]", table.strip())


def check(marked):
    before, when, after = re.split(r"[][]", marked)
    assert split(before + when + after) == (when, (before + after).strip())
    return when


@pytest.mark.parametrize("marked", each(SPLIT))
def test_it_splits(marked):
    check(marked)


@pytest.mark.parametrize("marked", LEFT_TO_THE_READER)
def test_a_time_that_cannot_be_used_is_still_split_off(marked):
    with pytest.raises(Unreadable, match=LEFT_TO_THE_READER[marked]):
        read_moment(check(marked), "America/New_York", NOW)


@pytest.mark.parametrize("text", each(UNCLEAR))
def test_a_doubt_is_refused_with_the_colon(text):
    with pytest.raises(Unreadable, match="colon"):
        split(text)


@pytest.mark.parametrize(
    ("text", "when", "message"),
    [
        ("tomorrow 9:00: check the deploy", "tomorrow 9:00", "check the deploy"),
        ("tomorrow at 9 to check the deploy", "tomorrow at 9", "check the deploy"),
        ("me to check the deploy in 2hr", "in 2hr", "check the deploy"),
        ("to check the deploy in 2hr.", "in 2hr", "check the deploy"),
        ("me in 2hr to check", "in 2hr", "check"),
        ("tomorrow: move the meeting to friday", "tomorrow", "move the meeting to friday"),
        ("tomorrow: 9am standup", "tomorrow", "9am standup"),
        ("tomorrow 9: to do", "tomorrow 9", "to do"),
        ("tomorrow at 9:check", "tomorrow at 9", "check"),
        ("tomorrow at 9:", "tomorrow at 9", ""),
        ("tomorrow, check", "tomorrow", "check"),
        ("tomorrow 9am—check", "tomorrow 9am", "check"),
        ("friday. Check", "friday", "Check"),
        ("check - tomorrow", "tomorrow", "check"),
        ('"tomorrow 9am" check', "tomorrow 9am", "check"),
        ("tomorrow 9am\n- a\n  - b\n", "tomorrow 9am", "- a\n  - b"),
        ("İ ß  ping <@U1|dana>  in\u00a0 2  hours", "in\u00a0 2  hours", "İ ß  ping <@U1|dana>"),
        ("tomorrow read <https://x.com|notes at 5pm>", "tomorrow", "read <https://x.com|notes at 5pm>"),
        ("every 2 hours from 9am to 5pm: x", "every 2 hours from 9am to 5pm", "x"),
    ],
)
def test_only_what_joins_the_parts_is_dropped(text, when, message):
    assert split(text) == (when, message)


@pytest.mark.parametrize("unit", ["word ", "1.", "1", "<a ", "at 9 ", "1:", "mon ", "x \n"])
def test_a_long_message_is_kept_whole(unit):
    message = f"see {unit * (40_000 // len(unit))} end"
    assert split(f"{message} in 2h") == ("in 2h", message)
