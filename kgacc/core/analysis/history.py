"""Past estimates: points that are thinned for charts, and a summary of each day and month in UTC."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from math import frexp
from typing import NamedTuple

import msgspec
from dateutil.parser import isoparse
from dateutil.relativedelta import relativedelta

from ..errors import SettingsError
from ..records.times import DAY_SECONDS
from ..results import Decision, Estimate, Reason, Status, Stratum
from ..storage import keys
from ..storage.store import Scannable, Store, encode, put, read, read_all

MOST_POINTS = 1200
_RECENT = 200
_BUCKETS = 240
_BELOW_KEPT, _NAME_KEPT = 3, 100
_EPOCH = date(1970, 1, 1)
_LENGTHS = {
    r"\d{4}": relativedelta(years=1),
    r"\d{4}-\d\d": relativedelta(months=1),
    r"\d{4}-?W\d\d": relativedelta(weeks=1),
}


class Point(msgspec.Struct, array_like=True):
    version: int
    seconds: float
    accuracy: float | None
    low: float
    high: float
    triples: int
    reason: Reason
    # Whether this estimate was the first to exceed a margin, and the first after an alarm.
    breach: bool
    alarm: bool = False
    # Stored points have this place.
    spare: tuple[str, ...] = ()
    # Earlier releases kept none of these.
    status: Status | None = None
    labelled: int | None = None
    floor: float | None = None
    decision: Decision | None = None
    strata_below: int = 0
    left_out: tuple[str, ...] = ()
    window: float | None = None
    # What a report on this time needs, since settings change: the first strata that are below their floors.
    confidence: float | None = None
    goes_by: str | None = None
    below: tuple[Stratum, ...] = ()

    @property
    def is_below(self) -> bool:
        return self.decision == "below" or self.strata_below > 0

    @property
    def settled(self) -> float | None:
        """The accuracy, if it had all the labels that were asked for."""
        return self.accuracy if self.reason != "exceeded" else None


class Day(msgspec.Struct, array_like=True):
    """One day's summary, which is never thinned. Its time under a floor is counted up to `counted_to`."""

    number: int
    last: Point
    lowest: float | None
    seconds_below: float
    counted_to: float

    def carried_to(self, number: int) -> "Day":
        """A later day, as it begins."""
        return Day(number, self.last, self.last.settled, 0, number * DAY_SECONDS)

    def after(self, point: Point) -> "Day":
        # A clock that is set back must not reopen an earlier day.
        now = max(point.seconds, self.counted_to)
        day = self if (number := int(now // DAY_SECONDS)) == self.number else self.carried_to(number)
        lowest = min([x for x in (day.lowest, point.settled) if x is not None], default=None)
        return Day(number, point, lowest, day.seconds_below + (now - day.counted_to) * day.last.is_below, now)


def stored_history(store: Store) -> list[Point]:
    return list(read_all(store, keys.HISTORY, Point).values())


def stored_days(store: Scannable) -> list[Day]:
    return list(read_all(store, keys.DAY, Day).values())


class EstimateHistory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._points = stored_history(store)
        self._day = read(store, keys.LAST_DAY, Day)
        # Earlier releases kept points, and no days.
        for point in () if self._day else self._points:
            self._count(point)

    def add(self, e: Estimate, now: float, alarm: bool = False) -> None:
        """Store the estimate as a point."""
        points = self._points
        if not points and e.status == "empty":
            return
        breach = e.reason == "exceeded" and not (points and points[-1].reason == "exceeded")
        below = [replace(x, name=x.name[:_NAME_KEPT]) for x in e.strata if x.decision == "below"]
        # A point has the estimate's fields of the same names.
        same = {name: getattr(e, name) for name in Point.__struct_fields__ if hasattr(e, name)}
        same |= {"window": e.window and e.window.accuracy, "below": tuple(below[:_BELOW_KEPT])}
        points.append(Point(**same, seconds=now, breach=breach, alarm=alarm, strata_below=len(below)))
        self._count(points[-1])
        put(self._store, _key(points[-1]), points[-1])
        if len(points) > MOST_POINTS:
            kept = _thinned(points[:-_RECENT]) | {point.version for point in points[-_RECENT:]}
            self._store.write({_key(point): None for point in points if point.version not in kept})
            self._points = [point for point in points if point.version in kept]

    def _count(self, point: Point) -> None:
        first = Day(int(point.seconds // DAY_SECONDS), point, None, 0, point.seconds)
        self._day = day = (self._day or first).after(point)
        self._store.write(dict.fromkeys([keys.DAY + day.number.to_bytes(4), keys.LAST_DAY], encode(day)))


def _thinned(points: list[Point]) -> set[int]:
    """The versions to keep: in each equal stretch of time, the last point of each kind."""
    span = max(point.seconds for point in points) - min(point.seconds for point in points)
    # Widths that are powers of two nest, so thinning again widens no gap by more than one stretch.
    width = 2.0 ** frexp(span / _BUCKETS)[1]
    last = {(p.seconds // width, _kind(p)): p.version for p in points}
    return {points[0].version, *last.values()}


def _kind(point: Point) -> str:
    if point.alarm:
        return "alarm"
    return "breach" if point.breach else "restored" if point.reason == "restored" else "other"


def _key(point: Point) -> bytes:
    return keys.HISTORY + point.version.to_bytes(8)


class Period(NamedTuple):
    """The days from `first` to `last`, both included."""

    first: date = date.min
    last: date = date.max

    def holds(self, seconds: float) -> bool:
        return self.first <= date_of(seconds) <= self.last


class Stretch(NamedTuple):
    """A day or a month: its last estimate, the lowest with enough labels, and its time under a floor."""

    name: str
    last: Point
    lowest: float | None
    seconds_below: float


def date_of(seconds: float) -> date:
    return _EPOCH + timedelta(days=seconds // DAY_SECONDS)


def parse_period(start: object, end: object) -> Period:
    """The period between two days, weeks, months or years, such as 2026-11, which are both in it whole."""
    period = Period(
        date.min if start is None else _days(start)[0], date.max if end is None else _days(end)[1]
    )
    if period.first > period.last:
        raise SettingsError(f"the period ends on {period.last}, before it begins")
    return period


def stretches(days: Sequence[Day], by: str, period: Period, now: float) -> list[Stretch]:
    found = [
        one for one in _each_day(days, now) if period.first <= date.fromisoformat(one.name) <= period.last
    ]
    if by == "day":
        return found
    months = []
    for name, rows in groupby(found, lambda one: one.name[:7]):
        own = list(rows)
        lowest = min([x.lowest for x in own if x.lowest is not None], default=None)
        months.append(Stretch(name, own[-1].last, lowest, sum([x.seconds_below for x in own])))
    return months


def _each_day(days: Sequence[Day], now: float) -> Iterator[Stretch]:
    """Every day up to now. A day without an estimate has the last one before it."""
    by_number = {day.number: day for day in days}
    day = None
    for number in range(min(by_number), max(*by_number, int(now // DAY_SECONDS)) + 1) if days else ():
        day = by_number.get(number) or (day and day.carried_to(number))
        assert day
        rest = max(0, min(now, (number + 1) * DAY_SECONDS) - day.counted_to) * day.last.is_below
        yield Stretch(str(date_of(number * DAY_SECONDS)), day.last, day.lowest, day.seconds_below + rest)


def _days(given: object) -> tuple[date, date]:
    text = str(given).strip().upper()
    try:
        first = isoparse(text).date()
        length = next((x for form, x in _LENGTHS.items() if re.fullmatch(form, text)), relativedelta(days=1))
        return first, first + length - timedelta(days=1)
    except (ValueError, OverflowError):
        raise SettingsError(
            f"expected a day or a month, such as 2026-11-30 or 2026-11, not {text!r:.60}"
        ) from None
