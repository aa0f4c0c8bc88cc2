"""The script's time. It moves only with a tool's answer or a sleep, and WASI has no local time of its own."""

import itertools
import math
import re
import sys
import time
from typing import Any

from . import service

# The C versions ask libc for local time, which is always UTC here. The Python versions ask the `time` module.
sys.modules.update(dict.fromkeys(("_datetime", "_zoneinfo")))  # type: ignore[arg-type]

import zoneinfo  # noqa: E402
from datetime import UTC, datetime, timedelta, tzinfo  # noqa: E402

_strftime, _asctime = time.strftime, time.asctime


class Clock:
    def __init__(self) -> None:
        self._began = self._now = 0.0
        self._zone: tzinfo = UTC
        self._readings = itertools.count(1)

    def install(self) -> None:
        """Before the standard library is imported, since it keeps what it takes from `time`."""
        for name in ("sleep", "localtime", "mktime", "strftime", "asctime", "ctime"):
            setattr(time, name, getattr(self, name))
        for name in ("monotonic", "perf_counter", "process_time", "thread_time"):
            setattr(time, name, self.elapsed)
            setattr(time, name + "_ns", self.elapsed_ns)
        zoneinfo.reset_tzpath(["/zoneinfo"])

    def start(self, now: float, zone: str) -> None:
        self._began = self._now = now
        self._zone = UTC if zone == "UTC" else zoneinfo.ZoneInfo(zone)
        year = time.gmtime(now).tm_year
        seasons = [datetime(year, month, 1, tzinfo=self._zone) for month in (1, 7)]
        winter, summer = sorted(seasons, key=_offset)
        vars(time).update(
            timezone=-_offset(winter),
            altzone=-_offset(summer),
            daylight=int(_offset(winter) != _offset(summer)),
            tzname=(winter.tzname(), summer.tzname()),
        )

    def move_to(self, now: float) -> None:
        self._now = max(self._now, now)
        service.set_clock(self._now)

    def sleep(self, seconds: float, /) -> None:
        if not 0 <= seconds < math.inf:
            raise ValueError("sleep length must be finite and non-negative")
        service.ask(sleep=seconds, until=self._now + seconds)
        self.move_to(self._now + seconds)

    def elapsed(self) -> float:
        return self.elapsed_ns() / 1e9

    def elapsed_ns(self) -> int:
        # Each reading adds a microsecond, so that no duration is zero and a wait for a deadline ends.
        return (round((self._now - self._began) * 1e6) + next(self._readings)) * 1000

    def localtime(self, seconds: float | None = None, /) -> time.struct_time:
        moment = datetime.fromtimestamp(math.floor(self._now if seconds is None else seconds), self._zone)
        return time.struct_time((*moment.timetuple()[:8], int(bool(moment.dst())), moment.tzname(), _offset(moment)))

    def mktime(self, fields: Any, /) -> float:
        # Like C, this carries fields that are out of range, and lets `tm_isdst` choose in an hour that comes twice.
        year, month, day, hours, minutes, seconds, _, _, dst = fields
        first = datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1, tzinfo=self._zone)
        moment = first + timedelta(days=day - 1, hours=hours, minutes=minutes, seconds=seconds)
        return moment.replace(fold=int(dst == 0)).timestamp()

    def strftime(self, pattern: str, fields: Any = None, /) -> str:
        fields = self.localtime() if fields is None else fields

        def spell(code: re.Match[str]) -> str:
            if code[1] == "%":
                return code[0]
            if code[1] == "s":
                return str(int(self.mktime(fields)))
            zoned = fields if getattr(fields, "tm_zone", None) else self.localtime(self.mktime(fields))
            hours, minutes = divmod(abs(zoned.tm_gmtoff or 0) // 60, 60)
            sign = "-" if (zoned.tm_gmtoff or 0) < 0 else "+"
            return zoned.tm_zone if code[1] == "Z" else f"{sign}{hours:02}{minutes:02}"

        return _strftime(re.sub("%([%szZ])", spell, pattern), fields)

    def asctime(self, fields: Any = None, /) -> str:
        return _asctime(self.localtime() if fields is None else fields)

    def ctime(self, seconds: float | None = None, /) -> str:
        return _asctime(self.localtime(seconds))


def _offset(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())
