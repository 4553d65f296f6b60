"""Each stratum's counts and its reserve of anchors.

The reserve is an index of every row whose priority is below the stratum's `cut`. Deleting an anchor
therefore promotes the next one by itself. Reports go less deep; when deletions or a request push them
past the cut, the reserve is refilled from the stored graph.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from math import inf

import msgspec

from ..constants import FIRST_PHASE_FACTOR
from ..identity import SEPARATOR, name_key, priority_of
from ..sampling.order import first_phase_size, position_after, relative_depth
from ..sampling.reports import Depth, Orders, Request, StratumView
from ..settings import Settings
from ..storage import keys
from ..storage.store import Changes, Store, chunks, encode, put, read, read_all, removal
from .rows import Row, decode_row

# Expected draws of an unstratified graph over all shards, before the evaluator asks for more.
REPORTED = 185
# A reserve holds at least this many anchors, and this many times what is reported.
RESERVED = 1000
RESERVE_FACTOR = 2
# A shard sizes the first phase by its own triples, which are only roughly its share of the graph's.
_SLACK = 1.2
# Among the moved keys, this says that the cut has moved, and so any of them may have.
ANY = -1
_TRIM_ANCHORS = 4
# By stratum, the key and subject of each anchor, the best priority first.
FirstPhases = dict[str, list[tuple[int, bytes]]]


class Reservoir(msgspec.Struct, array_like=True):
    name: str
    triples: int = 0
    cut: float = inf
    depth: float = 0.0  # expected draws that the evaluator asked for
    weight: float = 0.0


class Reservoirs:
    def __init__(self, store: Store, settings: Settings, shards: int) -> None:
        self._store = store
        self._settings = settings
        self._shards = shards
        self.strata = {one.name: one for one in read_all(store, keys.STRATUM, Reservoir).values()}
        self._pool_depth = read(store, keys.POOL_DEPTH, float) or 0.0
        # For each changed stratum, the rows that entered (True) or left its reserve.
        self._moves: dict[str, dict[bytes, bool]] = {}
        # For each stratum: its depth at the last `take_changes`, and the keys that have moved since.
        self._reported: dict[str, object] = {}
        self._moved = defaultdict[str, set[int]](set)
        self._untrimmed = 0
        self._views: dict[str, StratumView] | None = None
        self._orders = read(store, keys.ORDERS, Orders) or Orders()

    def enter(self, name: str, key: bytes, weight: float | None = None) -> None:
        reservoir = self.strata.get(name)
        if reservoir is None:
            reservoir = self.strata[name] = Reservoir(name)
        moves = self._moves.get(name)
        if moves is None:
            moves = self._moves[name] = {}
        reservoir.triples += 1
        if weight:
            reservoir.weight += weight
        # The first byte alone rules out nearly all.
        if key[-8] < 256 * reservoir.cut and priority_of(key[-8:]) < reservoir.cut:
            moves[key] = True

    def leave(self, name: str, key: bytes, weight: float | None = None) -> None:
        reservoir = self.strata[name]
        moves = self._moves.setdefault(name, {})
        reservoir.triples -= 1
        reservoir.weight -= weight or 0
        if priority_of(key[-8:]) < reservoir.cut:
            moves[key] = False

    def save(self) -> None:
        """Write what entered and left, and trim the reserves that have grown too deep."""
        changes: Changes = {}
        self._views = None
        # Trimming passes over every stratum, so it waits for several times as many anchors.
        self._untrimmed += sum(map(len, self._moves.values()))
        is_due = self._untrimmed >= _TRIM_ANCHORS * len(self.strata)
        self._untrimmed *= not is_due
        for name, cut in self._cuts().items() if is_due else ():
            reservoir = self.strata[name]
            if reservoir.cut > 2 * cut:
                reservoir.cut = cut
                self._moved[name].add(ANY)
                self._moves.setdefault(name, {})
                for key, _ in self._store.scan(keys.ANCHOR + name_key(name)):
                    if priority_of(key[9:17]) >= cut:
                        changes[key] = None
        for name, moves in self._moves.items():
            reservoir, stratum_key = self.strata[name], name_key(name)
            for key, entered in moves.items():
                if priority_of(key[-8:]) < reservoir.cut:
                    changes[_anchor_key(stratum_key, key)] = b"" if entered else None
                    self._moved[name].add(int.from_bytes(key[-8:]))
            changes[keys.STRATUM + stratum_key] = encode(reservoir) if reservoir.triples else None
            if not reservoir.triples:
                del self.strata[name]
        self._moves, self._views = {}, None
        self._store.write(changes)

    def forget(self, name: str) -> None:
        """Give up a stratum whose triples stay in the graph."""
        key = name_key(name)
        self._store.write(removal(self._store, keys.ANCHOR + key) | {keys.STRATUM + key: None})
        del self.strata[name]
        self._views = None

    def views(self) -> dict[str, StratumView]:
        """How deep to report each stratum. Small ones share the depth of their pool."""
        if self._views is None:
            pool, triples = self._pool(), self._triples()

            def position(size: int, asked: float) -> float:
                usual = REPORTED * relative_depth(size / triples) / self._shards
                return position_after(max(usual, asked), size)

            shared = position(sum(self.strata[x].triples for x in pool), self._pool_depth)
            anchors = _SLACK * first_phase_size(self._settings.epsilon) / self._shards
            first_phase, self._views = position_after(anchors, triples), {}
            for name, own in self.strata.items():
                threshold = shared if name in pool else position(own.triples, own.depth)
                self._views[name] = StratumView(
                    own.triples,
                    threshold,
                    max(first_phase, FIRST_PHASE_FACTOR * threshold),
                    self._orders.of(name),
                    own.weight,
                )
        return self._views

    def reorder(self, orders: Orders) -> None:
        self._orders, self._views = orders, None
        put(self._store, keys.ORDERS, orders)

    def deepen(self, request: Request) -> None:
        """Keep depths as numbers of anchors, so that reports do not grow with the graph."""
        if not request.depths and request.pool is None:
            return
        total = self._triples()
        for name, reservoir in self.strata.items():
            depth = request.depths.get(name_key(name))
            if depth is None and self._settings.stands_alone(name, reservoir.triples / total):
                depth = request.pool
            wanted = _anchors(depth, reservoir.triples) if depth else 0.0
            if wanted != reservoir.depth:
                reservoir.depth = wanted
                self._moves.setdefault(name, {})
        if request.pool:
            self._pool_depth = _anchors(request.pool, sum(self.strata[name].triples for name in self._pool()))
            put(self._store, keys.POOL_DEPTH, self._pool_depth)
        self.save()

    def refill(
        self, graph: Store, stratum_of: Callable[[Row], str], placed: Callable[[bytes], bytes] = bytes
    ) -> Iterator[None]:
        """If any reserve has drained, bring all of them back to depth in one scan of the graph.

        `placed` gives the key under which a row has entered.
        """
        if all(self.strata[name].cut >= last_priority(view) for name, view in self.views().items()):
            return
        cuts = {name: cut for name, cut in self._cuts().items() if cut > self.strata[name].cut}
        deepest = max(cuts.values())
        changes: Changes = {}
        for chunk in chunks(graph, keys.TRIPLE):
            for key, row in chunk:
                if (priority := priority_of((key := placed(key))[-8:])) < deepest:
                    name = stratum_of(decode_row(row))
                    if name in cuts and self.strata[name].cut <= priority < cuts[name]:
                        changes[_anchor_key(name_key(name), key)] = b""
            yield
        for name, cut in cuts.items():
            self.strata[name].cut = cut
            self._moved[name].add(ANY)
            changes[keys.STRATUM + name_key(name)] = encode(self.strata[name])
        self._store.write(changes)

    def first_phases(self, names: Iterable[str]) -> Generator[None, None, FirstPhases]:
        """Read the anchors of these strata, down to the last that is reported."""
        found: FirstPhases = {}
        for name in names:
            view, found[name] = self.views().get(name), []
            end = last_priority(view) * 2**64 if view else 0
            for row, _ in self._store.scan(keys.ANCHOR + name_key(name)):
                if (key := int.from_bytes(row[9:17])) >= end:
                    break
                found[name].append((key, row[17:]))
            yield
        return found

    def take_changes(self) -> dict[str, set[int]]:
        """The strata whose anchors may differ from those at the last call, with the keys that have moved."""
        views, moved, before = self.views(), self._moved, self._reported
        self._reported = {name: (x.threshold, x.first_phase, x.orders) for name, x in views.items()}
        self._moved = defaultdict(set)
        return {
            name: moved[name]
            for name in before | views
            if before.get(name) != self._reported.get(name)
            or ANY in moved[name]
            or any(
                x.position(key) < views[name].first_phase for key in moved[name] for x in views[name].orders
            )
        }

    def _triples(self) -> int:
        return sum(reservoir.triples for reservoir in self.strata.values()) or 1

    def _pool(self) -> set[str]:
        total, stands_alone = self._triples(), self._settings.stands_alone
        return {
            name
            for name, reservoir in self.strata.items()
            if not reservoir.depth and not stands_alone(name, reservoir.triples / total)
        }

    def _cuts(self) -> dict[str, float]:
        # A small stratum reserves what it would need on leaving the pool, so growth needs no refill.
        share, reserved = self._settings.smallest_own_share, RESERVED / self._shards
        least = self._triples() * share
        small = position_after(reserved * relative_depth(share), least)
        return {
            name: max(
                last_priority(view, RESERVE_FACTOR),
                small if view.triples < least else position_after(reserved, view.triples),
            )
            for name, view in self.views().items()
        }


def last_priority(view: StratumView, factor: float = 1) -> float:
    """The priority below which lie all the anchors of so many first phases."""
    return max([order.priority(factor * view.first_phase) for order in view.orders])


def _anchors(depth: Depth, triples: int) -> float:
    # One more, so that rounding cannot leave the threshold just short.
    return min(depth.position * max(1, triples), depth.draws) + 1


def _anchor_key(stratum_key: bytes, row_key: bytes) -> bytes:
    return keys.ANCHOR + stratum_key + row_key[-8:] + row_key[1 : -8 - len(SEPARATOR)]
