"""The history as the coordinates of an SVG."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from math import floor
from operator import attrgetter
from typing import NamedTuple

from ..core.analysis.history import Point
from ..core.records.times import DAY_SECONDS
from .description import Event

LEFT, RIGHT, TOP, BOTTOM = 44, 690, 18, 178
_DATES = 4


class Chart(NamedTuple):
    band: str
    # Each line's path, by its name.
    lines: dict[str, str]
    # Each with its place, and its text.
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]
    events: list[tuple[float, Event]]


def chart(history: Sequence[Point], events: Sequence[Event], start: float, end: float) -> Chart | None:
    """The time from `start` to `end`, or None without a figure. Each estimate holds until the next."""
    times = pairwise([min(end, max(start, x)) for x in (*[point.seconds for point in history], end)])
    steps = [
        (one, a, b) for one, (a, b) in zip(history, times, strict=True) if a < b and one.accuracy is not None
    ]
    if not steps:
        return None
    lows = [
        x
        for one, *_ in steps
        for x in (one.accuracy if one.settled is None else one.low, one.floor, one.window)
    ]
    least = min(0.9, floor(min([x for x in lows if x is not None]) * 10) / 10)

    def x(seconds: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (seconds - start) / (end - start), 1)

    def y(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * max(0, share - least) / (1 - least), 1)

    def path(share_of: Callable[[Point], float | None]) -> str:
        own = [(share, a, b) for one, a, b in steps if (share := share_of(one)) is not None]
        ends = [None, *[b for *_, b in own]]
        return "".join(
            [
                f"{'L' if a == ends[at] else 'M'}{x(a)},{y(share)}H{x(b)}"
                for at, (share, a, b) in enumerate(own)
            ]
        )

    form = "%Y-%m-%d" if end - start > _DATES * DAY_SECONDS else "%m-%d %H:%M"
    dates = [start + at * (end - 1 - start) / (_DATES - 1) for at in range(_DATES)]
    levels = [tenth / 10 for tenth in range(10, round(least * 10) - 1, -1 if least > 0.4 else -2)]
    return Chart(
        "".join([f"M{x(a)},{y(one.high)}H{x(b)}V{y(one.low)}H{x(a)}Z" for one, a, b in steps]),
        {name: own for name in ("accuracy", "window", "floor") if (own := path(attrgetter(name)))},
        [(y(level), f"{level:.0%}") for level in levels],
        [(x(seconds), datetime.fromtimestamp(seconds, UTC).strftime(form)) for seconds in dates],
        [(x(one.seconds), one) for one in events if start <= one.seconds <= end and one.kind != "passed"],
    )
