"""One shard's gold triples, and where each stands among its subject's live triples.

A change only marks its subject as stale. The next report places that subject's gold again.
"""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence, Set
from math import inf

import msgspec
from xxhash import xxh3_128_digest

from ..identity import SEPARATOR, triple_bytes
from ..recall.hits import best_first, cells, places
from ..records.delta import Delta
from ..sampling.reports import Cell
from ..storage import keys
from ..storage.store import CHUNK, Changes, MemoryStore, Store, encode, get
from .rows import decode_row, entity_prefix

_FRESH, _STALE = b"", b"!"


class GoldRow(msgspec.Struct, array_like=True):
    p: str
    o: str
    # A withdrawn triple keeps its row until it has been taken out of the counts.
    withdrawn: bool = False
    counted_place: int | None = None
    spelling: tuple[str, str, str] | None = None


_decode = msgspec.msgpack.Decoder(GoldRow).decode


def stored_gold(store: Store) -> Iterator[Delta]:
    for key, stored in store.scan(keys.GOLD):
        if not (row := _decode(stored)).withdrawn:
            yield Delta(*row.spelling or (key[1:].partition(SEPARATOR)[0].decode(), row.p, row.o))


def uncounted(stored: bytes) -> bytes:
    """A gold triple's row, for a shard whose counts do not yet have it."""
    return encode(msgspec.structs.replace(_decode(stored), counted_place=None))


class Gold:
    def __init__(self, store: Store, ks: Sequence[int]) -> None:
        self._store = store
        self._ks = sorted(set(ks))
        states = {key[1:].decode(): state for key, state in store.scan(keys.GOLD_SUBJECT)}
        self._subjects = set(states)
        self._stale = {subject for subject, state in states.items() if state == _STALE}
        decode = msgspec.msgpack.decode
        self.counts: dict[Cell, int] = {
            tuple(decode(key[1:])): decode(count) for key, count in store.scan(keys.GOLD_COUNT)
        }
        if get(store, keys.GOLD_KS) != encode(self._ks):
            self.touch(None)

    def apply(self, deltas: Sequence[Delta]) -> Iterator[int]:
        """Gold is a plain set: attributes, batches and named graphs are ignored."""
        subjects = {delta.s for delta in deltas} - {""}
        self._subjects |= subjects
        self.touch(subjects)
        staged = MemoryStore(self._store)
        for delta in deltas:
            if delta.p is None or delta.o is None:
                rows = {key: _decode(row) for key, row in staged.scan(_prefix(delta.s))}
            else:
                key = _prefix(delta.s) + xxh3_128_digest(triple_bytes(delta.s, delta.p, delta.o))
                rows = {key: _decode(row) if (row := get(staged, key)) else GoldRow(delta.p, delta.o)}
            for key, gold in rows.items():
                gold.withdrawn, gold.spelling = delta.op == "delete", getattr(delta, "spelling", None)
                staged.write({key: encode(gold)})
        self._store.write(staged.changes)
        yield len(deltas)

    def touch(self, subjects: Set[str] | None) -> None:
        """Note that these subjects may change, or with None that any may."""
        if stale := (self._subjects if subjects is None else self._subjects & subjects) - self._stale:
            self._stale |= stale
            self._store.write({keys.GOLD_SUBJECT + subject.encode(): _STALE for subject in stale})

    def settle(self) -> Iterator[None]:
        """Bring the counts up to date."""
        if not self._stale:
            return
        changes: Changes = {}
        moved: Counter[Cell] = Counter()
        for number, subject in enumerate(self._stale, 1):
            rows = {key: _decode(row) for key, row in self._store.scan(_prefix(subject))}
            counted = [(row.counted_place, row.p) for row in rows.values() if row.counted_place is not None]
            moved.subtract(cells([place for place, _ in counted], [p for _, p in counted]))
            changes.update((key, None) for key, row in rows.items() if row.withdrawn)
            rows = {key: row for key, row in rows.items() if not row.withdrawn}
            items = [(row.p, row.o) for row in rows.values()]
            placed = places(items, (yield from self._scores(subject, set(items))), self._ks)
            moved.update(cells(placed, [p for p, _ in items]))
            for (key, row), place in zip(rows.items(), placed, strict=True):
                if row.counted_place != place:
                    changes[key] = encode(GoldRow(row.p, row.o, False, place, row.spelling))
            changes[keys.GOLD_SUBJECT + subject.encode()] = _FRESH if rows else None
            if not rows:
                self._subjects.remove(subject)
            if number % 100 == 0:
                yield
        self._stale = set()
        changes[keys.GOLD_KS] = encode(self._ks) if self._subjects else None
        self.counts = dict(Counter(self.counts) + moved)
        for cell, count in [(cell, self.counts.get(cell)) for cell, change in moved.items() if change]:
            changes[keys.GOLD_COUNT + encode(cell)] = encode(count) if count else None
        self._store.write(changes)

    def _scores(
        self, subject: str, gold: Set[tuple[str, str]]
    ) -> Generator[None, None, dict[tuple[str, str], float]]:
        """The subject's best triples, and those that are gold. One without a score ranks last."""
        scores = {}
        for count, (_, stored) in enumerate(self._store.scan(entity_prefix(subject)), 1):
            row = decode_row(stored)
            scores[row.p, row.o] = -inf if row.score is None else row.score
            if count % CHUNK == 0:
                if len(scores) > 2 * (len(gold) + self._ks[-1]):
                    ranked = enumerate(best_first(scores))
                    scores = {item: scores[item] for at, item in ranked if at < self._ks[-1] or item in gold}
                yield
        return scores


def _prefix(subject: str) -> bytes:
    return keys.GOLD + subject.encode() + SEPARATOR
