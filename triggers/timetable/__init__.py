"""Reads schedules, in words or cron, and says when they run. The caller supplies the time."""

from triggers.timetable.cadence import Cadence, cadence_of
from triggers.timetable.refusal import Unreadable
from triggers.timetable.schedule import Timetable, read_schedule
from triggers.timetable.zones import read_zone

__all__ = ["Cadence", "Timetable", "Unreadable", "cadence_of", "read_schedule", "read_zone"]
