"""Reads schedules, in words or cron, and single moments, and says when they fall. The caller supplies the time."""

from triggers.timetable.cadence import Cadence, cadence_of
from triggers.timetable.moments.followup import split_followup
from triggers.timetable.moments.moment import Ambiguous, Moment, moment_at
from triggers.timetable.moments.reading import Repeating, read_moment
from triggers.timetable.refusal import Unreadable
from triggers.timetable.schedule import Timetable, read_schedule
from triggers.timetable.zones import read_zone

__all__ = [
    "Ambiguous",
    "Cadence",
    "Moment",
    "Repeating",
    "Timetable",
    "Unreadable",
    "cadence_of",
    "moment_at",
    "read_moment",
    "read_schedule",
    "read_zone",
    "split_followup",
]
