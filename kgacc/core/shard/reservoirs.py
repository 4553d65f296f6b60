"""Each stratum's counts and its reserve of anchors.

The reserve is an index of every row whose priority is below the stratum's `cut`. Deleting an anchor
therefore promotes the next one by itself. Reports go down to a shallower `frontier`; when deletions
or a request push the frontier past the cut, the reserve is refilled from the stored graph.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from math import inf
from typing import NamedTuple

import msgspec

from ..identity import SEPARATOR, name_key, priority_of
from ..reports import Depth, Request
from ..settings import Settings
from ..storage import keys
from ..storage.store import CHUNK, Changes, Store, encode, get
from .rows import Row, decode_row

# Expected anchors of one stratum over all shards, before the evaluator asks for more.
REPORTED = 170
RESERVED = 1000
RESERVE_FACTOR = 4


class Reservoir(msgspec.Struct, array_like=True):
    name: str
    rows: int = 0  # live triples, and deleted ones that kept their row under version 1
    triples: int = 0
    marked: int = 0
    deletes: int = 0
    cut: float = inf
    depth: float = 0.0  # expected anchors that the evaluator asked for


class Anchors(NamedTuple):
    """How many each subject has. They are the same for any frontier after `last`, up to `next`."""

    subjects: Counter[str]
    last: float
    next: float


class Reservoirs:
    def __init__(self, store: Store, settings: Settings, shards: int) -> None:
        self._store = store
        self._settings = settings
        self._shards = shards
        stored = (msgspec.msgpack.decode(row, type=Reservoir) for _, row in store.scan(keys.STRATUM))
        self.strata = {reservoir.name: reservoir for reservoir in stored}
        pool_depth = get(store, keys.POOL_DEPTH)
        self._pool_depth: float = msgspec.msgpack.decode(pool_depth) if pool_depth else 0.0
        # For each changed stratum, the rows that entered (True) or left its reserve.
        self._moves: dict[str, dict[bytes, bool]] = {}
        # For each stratum, the best priority at which its reserve has changed since `take_moved`.
        self._moved: dict[str, float] = {}
        self._frontiers: dict[str, float] | None = None

    def enter(self, name: str, key: bytes) -> Reservoir:
        reservoir = self.strata.get(name)
        if reservoir is None:
            reservoir = self.strata[name] = Reservoir(name)
        moves = self._moves.get(name)
        if moves is None:
            moves = self._moves[name] = {}
        reservoir.rows += 1
        # The first byte alone rules out nearly all.
        if key[-8] < 256 * reservoir.cut and priority_of(key[-8:]) < reservoir.cut:
            moves[key] = True
        return reservoir

    def leave(self, name: str, key: bytes) -> Reservoir:
        reservoir = self.strata[name]
        moves = self._moves.setdefault(name, {})
        reservoir.rows -= 1
        if priority_of(key[-8:]) < reservoir.cut:
            moves[key] = False
        return reservoir

    def save(self) -> None:
        """Write what entered and left, and trim the reserves that have grown too deep."""
        changes: Changes = {}
        self._frontiers = None
        for name, cut in self._cuts(self.frontiers()).items():
            reservoir = self.strata[name]
            if reservoir.cut > 2 * cut:
                reservoir.cut, self._moved[name] = cut, 0.0
                self._moves.setdefault(name, {})
                for key, _ in self._store.scan(keys.ANCHOR + name_key(name)):
                    if priority_of(key[9:17]) >= cut:
                        changes[key] = None
        for name, moves in self._moves.items():
            reservoir, stratum_key = self.strata[name], name_key(name)
            for key, entered in moves.items():
                if (priority := priority_of(key[-8:])) < reservoir.cut:
                    changes[_anchor_key(stratum_key, key)] = b"" if entered else None
                    self._moved[name] = min(priority, self._moved.get(name, inf))
            changes[keys.STRATUM + stratum_key] = encode(reservoir) if reservoir.rows else None
            if not reservoir.rows:
                del self.strata[name]
                self._moved[name], self._frontiers = 0.0, None
        self._moves = {}
        self._store.write(changes)

    def frontiers(self) -> dict[str, float]:
        """How deep to report each stratum. Small ones share the depth of their pool."""
        if self._frontiers is None:
            pool = self._pool()
            base = REPORTED / self._shards
            shared = _priority(max(base, self._pool_depth), sum(self.strata[name].rows for name in pool))
            self._frontiers = {
                name: shared if name in pool else _priority(max(base, reservoir.depth), reservoir.rows)
                for name, reservoir in self.strata.items()
            }
        return self._frontiers

    def deepen(self, request: Request) -> None:
        """Keep depths as numbers of anchors, so that reports do not grow with the graph."""
        if not request.depths and request.pool is None:
            return
        total = self._rows()
        for name, reservoir in self.strata.items():
            depth = request.depths.get(name_key(name))
            if depth is None and self._settings.stands_alone(name, reservoir.rows / total):
                depth = request.pool
            wanted = _anchors(depth, reservoir.rows) if depth else 0.0
            if wanted != reservoir.depth:
                reservoir.depth = wanted
                self._moves.setdefault(name, {})
        if request.pool:
            self._pool_depth = _anchors(request.pool, sum(self.strata[name].rows for name in self._pool()))
            self._store.write({keys.POOL_DEPTH: encode(self._pool_depth)})
        self.save()

    def refill(self, frontiers: dict[str, float], stratum_of: Callable[[Row], str]) -> Iterator[None]:
        """If any reserve has drained, bring all of them back to depth in one scan of the graph."""
        if all(self.strata[name].cut >= frontier for name, frontier in frontiers.items()):
            return
        cuts = {name: cut for name, cut in self._cuts(frontiers).items() if cut > self.strata[name].cut}
        deepest = max(cuts.values())
        changes: Changes = {}
        start = b""
        while chunk := list(islice(self._store.scan(keys.TRIPLE, start), CHUNK)):
            for key, row in chunk:
                if (priority := priority_of(key[-8:])) < deepest:
                    name = stratum_of(decode_row(row))
                    if self.strata[name].cut <= priority < cuts.get(name, 0):
                        changes[_anchor_key(name_key(name), key)] = b""
            start = chunk[-1][0] + b"\0"
            yield
        for name, cut in cuts.items():
            self.strata[name].cut, self._moved[name] = cut, 0.0
            changes[keys.STRATUM + name_key(name)] = encode(self.strata[name])
        self._store.write(changes)

    def anchors(self, name: str, frontier: float) -> Anchors:
        """Those above the frontier."""
        subjects, last, after = [], -inf, self.strata[name].cut
        for key, _ in self._store.scan(keys.ANCHOR + name_key(name)):
            if (priority := priority_of(key[9:17])) >= frontier:
                after = priority
                break
            subjects.append(key[17:].decode())
            last = priority
        return Anchors(Counter(subjects), last, after)

    def take_moved(self) -> dict[str, float]:
        moved, self._moved = self._moved, {}
        return moved

    def _rows(self) -> int:
        return sum(reservoir.rows for reservoir in self.strata.values()) or 1

    def _pool(self) -> set[str]:
        total, stands_alone = self._rows(), self._settings.stands_alone
        return {
            name
            for name, reservoir in self.strata.items()
            if not reservoir.depth and not stands_alone(name, reservoir.rows / total)
        }

    def _cuts(self, frontiers: dict[str, float]) -> dict[str, float]:
        # A small stratum reserves what it would need on leaving the pool, so growth needs no refill.
        floor = self._rows() * self._settings.smallest_own_share
        reserved = RESERVED / self._shards
        return {
            name: max(RESERVE_FACTOR * frontier, _priority(reserved, max(floor, self.strata[name].rows)))
            for name, frontier in frontiers.items()
        }


def _priority(anchors: float, rows: float) -> float:
    return anchors / rows if anchors < rows else inf


def _anchors(depth: Depth, rows: int) -> float:
    # One more, so that rounding cannot leave the frontier just short.
    return min(depth.priority * max(1, rows), depth.draws) + 1


def _anchor_key(stratum_key: bytes, row_key: bytes) -> bytes:
    return keys.ANCHOR + stratum_key + row_key[-8:] + row_key[1 : -8 - len(SEPARATOR)]
