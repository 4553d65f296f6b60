"""Times, as people and programs write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache

from ..errors import FieldError
from .fields import Declared, spelled

DAY_SECONDS = 86_400
PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_LAST_SECOND = 253_402_300_799  # of the year 9999
# dateutil would take GMT+1 or CET+1 for an hour behind, as POSIX does. People and forms mean an hour ahead.
_ZONE_BEFORE_OFFSET = re.compile(r"(:\d\d(?:[.,]\d+)?\s*(?:[AP]M\s*)?)[A-Z]{3,4}\s*(?=[-+]\d)")
_DIGITS_OF_A_DAY = re.compile(r"(19|20)\d\d[01]\d[0-3]\d")
_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[./-](\d\d?)[./-]\d")
# A text that reads the same on both of these days lacks no part of its date.
_DAYS = datetime(2000, 1, 1), datetime(2001, 3, 3)
_LONGEST = 100


def parse_time(time: object, day_first: bool | None = None) -> float:
    """Seconds since 1970, from those, from milliseconds, or from a date. Without a zone it is UTC."""
    seconds = -1.0
    with suppress(OverflowError):
        if isinstance(time, Declared | date) or (type(time) is int and 10**7 <= time < 10**8):
            time = spelled(time)
        if isinstance(time, str) and len(time) <= _LONGEST:
            text = time.strip()
            is_number = text.replace(".", "", 1).isdecimal() and not _DIGITS_OF_A_DAY.fullmatch(text)
            time = float(text) if is_number else _date(text, day_first) or time
        if isinstance(time, datetime):
            seconds = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
        elif isinstance(time, int | float) and not isinstance(time, bool):
            seconds = time / 1000 if _LAST_SECOND < time < 20 * _LAST_SECOND else float(time)
    if not 0 <= seconds <= _LAST_SECOND:
        raise FieldError(
            "time", f"expected a date, such as 2026-12-25T09:30:00Z, or seconds since 1970, got {time!r:.60}"
        )
    return seconds


@lru_cache(maxsize=4096)
def period_name(day: float, by: str) -> str:
    """The day, week or month in UTC, as ISO 8601 names it, of a day that is counted from 1970."""
    return f"{datetime.fromtimestamp(day * DAY_SECONDS, UTC):{PERIODS[by]}}"


def shown_order(time: object) -> bool | None:
    """Whether this date shows that its day comes first, or its month. None if it shows neither."""
    if isinstance(time, str) and (found := _DAY_AND_MONTH.match(time)):
        first, second = (int(part) > 12 for part in found.groups())
        return first if first != second else None
    return None


def _date(text: str, day_first: bool | None) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    # Imported late, because it is slow to load.
    from dateutil.parser import parse

    orders = [False] if text[:4].isdecimal() else [False, True] if day_first is None else [day_first]
    plain = _ZONE_BEFORE_OFFSET.sub(r"\1", text)
    try:
        dates = [parse(plain, default=day, dayfirst=x, tzinfos=_zone) for x in orders for day in _DAYS]
        dates[0].utcoffset()
    except (ValueError, ArithmeticError):
        return None
    if dates[0] == dates[1] != dates[-1]:
        raise FieldError(
            "time",
            f"{text!r} could have its day or its month first: write it as 2026-12-25, or give --day-first or "
            "--month-first",
        )
    return dates[0] if dates[0] == dates[1] else None


def _zone(name: str | None, offset: int | None) -> int:
    """A name such as IST stands for several zones."""
    if name and offset is None:
        raise ValueError(name)
    return offset or 0


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
