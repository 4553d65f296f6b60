"""Past estimates, thinned so that a chart of any span reads a bounded number of them."""

from collections.abc import Set
from math import frexp

import msgspec

from ..results import Estimate, Reason
from ..storage import keys
from ..storage.store import Store, encode

MOST_POINTS = 1200
_RECENT = 200
_BUCKETS = 240
_BATCHES_KEPT, _NAME_KEPT = 20, 100


class Point(msgspec.Struct, array_like=True):
    version: int
    seconds: float
    accuracy: float | None
    low: float
    high: float
    triples: int
    reason: Reason
    # Whether this estimate was the first to exceed a margin.
    breach: bool
    # Whether it was the first after an alarm, and the first few batches that came with it.
    alarm: bool = False
    batches: tuple[str, ...] = ()


_decode = msgspec.msgpack.Decoder(Point).decode


def stored_history(store: Store) -> list[Point]:
    return [_decode(row) for _, row in store.scan(keys.HISTORY)]


class EstimateHistory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._points = stored_history(store)

    def add(self, e: Estimate, now: float, alarm: bool = False, batches: Set[str] = frozenset()) -> None:
        """Of these batches, it keeps those that no point has yet."""
        points = self._points
        if not points and e.status == "empty":
            return
        breach = e.reason == "exceeded" and not (points and points[-1].reason == "exceeded")
        names = {name[:_NAME_KEPT] for name in sorted(batches)[:_BATCHES_KEPT]}
        new = tuple(sorted(names.difference(*[point.batches for point in points]))) if names else ()
        points.append(
            Point(e.version, now, e.accuracy, e.low, e.high, e.triples, e.reason, breach, alarm, new)
        )
        self._store.write({_key(points[-1]): encode(points[-1])})
        if len(points) > MOST_POINTS:
            kept = _thinned(points[:-_RECENT]) | {point.version for point in points[-_RECENT:]}
            self._store.write({_key(point): None for point in points if point.version not in kept})
            self._points = [point for point in points if point.version in kept]


def _thinned(points: list[Point]) -> set[int]:
    """The versions to keep: in each equal stretch of time, the last point of each kind."""
    span = max(point.seconds for point in points) - min(point.seconds for point in points)
    # Widths that are powers of two nest, so thinning again widens no gap by more than one stretch.
    width = 2.0 ** frexp(span / _BUCKETS)[1]
    last = {(p.seconds // width, _kind(p)): p.version for p in points}
    return {points[0].version, *last.values()}


def _kind(point: Point) -> str:
    if point.alarm or point.batches:
        return "event"
    return "breach" if point.breach else "restored" if point.reason == "restored" else "other"


def _key(point: Point) -> bytes:
    return keys.HISTORY + point.version.to_bytes(8)
