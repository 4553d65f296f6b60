"""The entities that people have seen or may see: as last reported, and with what has happened to them."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf
from operator import attrgetter

import msgspec

from ..identity import SEPARATOR
from ..reports import Listed, Listing
from ..storage import keys
from ..storage.store import Changes, Store, encode

# A hub's row is cut up, so that each piece fits one Kafka message.
_PIECE_BYTES = 400_000


class Change(msgspec.Struct, array_like=True):
    """A triple that left its stratum or was added, and that has not been taken for a fix.

    `weights` say how many triples of the graph it stood for, within each prefix of `Weights`.
    `booked` is what the ledger made of it.
    """

    row: Listed
    added: bool
    window: int
    marked: bool
    weights: tuple[float, float]
    booked: float | None = None
    # Above 1 if its entity went whole, with triples that were not listed.
    stands_for: float = 1.0
    # An add whose entity, when it came, had a wrong or deleted triple with the same predicate.
    may_replace: bool = False


class Ghost(msgspec.Struct, array_like=True):
    """A labelled triple that a fix took away. It shares the fate of its `partner`, a triple of `host`."""

    row: Listed
    was_wrong: bool
    siblings: float = 0.0
    repaired: bool = False
    host: str = ""
    partner: Listed | None = None
    # While its partner is deleted.
    dormant: bool = False
    # Once a clean-up has ended it: what it added to the draws' sum of squares.
    lost: float | None = None

    @property
    def is_sampled(self) -> bool:
        return not self.dormant and self.lost is None


class Tracked(msgspec.Struct, array_like=True):
    listing: Listing
    changes: list[Change] = []
    ghosts: dict[str, Ghost] = {}
    repairs: dict[str, Listed] = {}

    @property
    def is_active(self) -> bool:
        return bool(self.changes or self.ghosts or self.repairs)

    def sampled(self) -> list[Listed]:
        """Its rows as they would be without fixes, in rank order."""
        rows = [row for row in self.listing.rows if row.id not in self.repairs]
        rows += [ghost.row for ghost in self.ghosts.values() if ghost.is_sampled]
        return sorted(rows, key=attrgetter("priority"))

    def scale(self) -> float:
        """Roughly how many triples it has for each that is listed."""
        listing = self.listing
        if listing.complete_to == inf or not listing.rows:
            return 1.0
        top = sum(row.priority <= listing.complete_to for row in listing.rows)
        return max(1.0, top / listing.complete_to / len(listing.rows))

    def compare(self, now: Listing) -> Iterator[tuple[Listed | None, Listed | None]]:
        """Each triple that has changed, before and now. One that only slid out of view has not."""
        before = {row.id: row for row in self.listing.rows} | self.repairs
        for row in now.rows:
            old = before.pop(row.id, None)
            if (old.stratum, old.era) != (row.stratum, row.era) if old else self.listing.covers(row):
                yield old, row
        yield from ((old, None) for old in before.values() if now.covers(old))


class TrackedRows(dict[str, Tracked]):
    """By subject. Whoever changes one names it in `dirty`, which `save` stores."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pieces: dict[str, int] = {}
        self.dirty: set[str] = set()
        for key, rows in groupby(store.scan(keys.TRACKED), lambda row: row[0][1:].partition(SEPARATOR)[0]):
            pieces = [piece for _, piece in rows]
            self[key.decode()] = msgspec.msgpack.decode(b"".join(pieces), type=Tracked)
            self._pieces[key.decode()] = len(pieces)
        self._active = {subject for subject, entity in self.items() if entity.is_active}

    def active(self) -> list[tuple[str, Tracked]]:
        """Those with changes, ghosts or repairs. They are few, and the others need no looking at."""
        self._active = {s for s in self._active | self.dirty if s in self and self[s].is_active}
        return [(subject, self[subject]) for subject in sorted(self._active)]

    def save(self) -> None:
        if not self.dirty:
            return
        changes: Changes = {}
        for subject in self.dirty:
            row = encode(self[subject]) if subject in self else b""
            pieces, prefix = -(-len(row) // _PIECE_BYTES), keys.TRACKED + subject.encode() + SEPARATOR
            for at in range(max(pieces, self._pieces.pop(subject, 0))):
                changes[prefix + at.to_bytes(2)] = row[at * _PIECE_BYTES : (at + 1) * _PIECE_BYTES] or None
            if pieces:
                self._pieces[subject] = pieces
        self._store.write(changes)
        self._active |= self.dirty
        self.dirty = set()


def stored_removals(store: Store, ids: Iterable[tuple[str, str]]) -> set[str]:
    """Of these subjects' labelled triples, the ids that are known to have left the graph."""
    tracked, gone = TrackedRows(store), set()
    for subject, id_ in ids:
        if (entity := tracked.get(subject)) and all(row.id != id_ for row in entity.listing.rows):
            was_seen_to_go = id_ in entity.ghosts or any(change.row.id == id_ for change in entity.changes)
            if was_seen_to_go or entity.listing.complete_to == inf:
                gone.add(id_)
    return gone
