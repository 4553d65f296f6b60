"""A shard's sample of the triples that have entered the graph in the window, with a reservoir for each day.

It goes by the reversed bytes of the priorities. So it is independent of the graph's sample, and fixes that
follow from either one's verdicts cannot clean the other.
"""

from collections.abc import Generator, Iterator
from math import inf

from ..records.times import parse_time
from ..sampling.order import WINDOW
from ..sampling.reports import DayView, Request
from ..settings import Settings, period_of
from ..storage import keys
from ..storage.store import Prefixed, Store, chunks, put, read
from .reservoirs import Reservoirs
from .rows import Row, decode_row
from .sampler import Sampler

# All days share one pool, and no anchors are wanted beyond the draws.
_POOLED = Settings(pool_share=1, epsilon=0.49)
_STATE = b"#"


def day_of(row: Row) -> str:
    return period_of(row, "day")


def _reversed(key: bytes) -> bytes:
    return key[:-8] + key[:-9:-1]


class Days:
    """The evaluator has the clock, and says which day is the `first`. Triples from `start` on count."""

    def __init__(self, store: Store, settings: Settings, shards: int) -> None:
        self._graph, self._store = store, Prefixed(store, keys.DAYS)
        self._reservoirs = Reservoirs(self._store, _POOLED, shards)
        self.sampler = Sampler(store, self._reservoirs, day_of, settings.draw_size, WINDOW)
        # By day, the number of its triples that have left.
        self.first, self._left = read(self._store, _STATE, tuple[str, dict[str, int]]) or ("", {})
        self._wanted, self.start = self.first, parse_time(self.first) if self.first else inf
        self.views: dict[str, DayView] = {}

    def enter(self, day: str, key: bytes) -> None:
        self._reservoirs.enter(day, _reversed(key))

    def leave(self, row: Row, key: bytes) -> None:
        if isinstance(row.time, float) and row.time >= self.start:
            self._reservoirs.leave(day := day_of(row), _reversed(key))
            self._left[day] = self._left.get(day, 0) + 1

    def save(self) -> None:
        if self.first:
            self._reservoirs.save()
            put(self._store, _STATE, (self.first, self._left))

    def obey(self, request: Request) -> None:
        self._wanted = self._wanted if request.first_day is None else request.first_day
        if request.days:
            if request.days.orders:
                self._reservoirs.reorder(request.days.orders)
            self._reservoirs.deepen(request.days)

    def read(self) -> Generator[None, None, None]:
        """Bring `views` up to date. One that has not changed stays the same object."""
        if self._wanted != self.first:
            yield from self._move()
        yield from self._reservoirs.refill(self._graph, day_of, _reversed)
        anchors = yield from self._reservoirs.first_phases(self._reservoirs.take_changes())
        yield from self.sampler.read(anchors)
        before, self.views = self.views, {}
        for day, view in self._reservoirs.views().items():
            now = DayView(view, self.sampler.draws.get(day, []), self._left.get(day, 0))
            self.views[day] = before[day] if before.get(day) == now else now

    def _move(self) -> Iterator[None]:
        """Give up the days before the one that is wanted. Earlier ones take a scan of the graph."""
        wanted, end = self._wanted, self.start
        for day in [day for day in self._reservoirs.strata if day < wanted or not wanted]:
            self._reservoirs.forget(day)
        self._left = {day: left for day, left in self._left.items() if day >= wanted}
        self.first, self.start = wanted, parse_time(wanted) if wanted else inf
        for chunk in chunks(self._graph, keys.TRIPLE) if self.start < end else ():
            for key, stored in chunk:
                if isinstance((row := decode_row(stored)).time, float) and self.start <= row.time < end:
                    self.enter(day_of(row), key)
            self._reservoirs.save()
            yield
        put(self._store, _STATE, (self.first, self._left))
