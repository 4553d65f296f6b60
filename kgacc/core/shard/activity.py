"""How much a shard has changed, and which subjects were last changed because of the audit."""

import msgspec
from xxhash import xxh3_64_intdigest

from ..records import AUDIT, Delta
from ..reports import Activity
from ..storage import keys
from ..storage.store import Changes, Store, encode, get

# An older mark has long been reported. Were it not, its change would still be tested as an unmarked one.
MARKS_KEPT = 10_000


def is_marked(delta: Delta) -> bool:
    return delta.cause is not None and delta.cause.strip().lower() == AUDIT


class ActivityLog:
    def __init__(self, store: Store) -> None:
        row = get(store, keys.ACTIVITY)
        self.counts, self.era = (
            msgspec.msgpack.decode(row, type=tuple[Activity, int]) if row else (Activity(), 0)
        )
        # Each mark's serial number and the hash of its subject.
        ring = sorted(msgspec.msgpack.decode(row, type=tuple[int, int]) for _, row in store.scan(keys.MARK))
        self._ring = dict(ring)
        self._marks = {subject: serial for serial, subject in ring}
        self._serial = ring[-1][0] if ring else 0
        self._changes: Changes = {}

    def mark(self, subject: str) -> None:
        hashed = xxh3_64_intdigest(subject.encode())
        # A run of changes to one subject takes one place, as long as no report can have come between.
        if self._changes and self._ring[self._serial] == hashed:
            return
        self._serial = serial = self._serial + 1
        if (oldest := self._ring.pop(serial - MARKS_KEPT, None)) and self._marks[
            oldest
        ] == serial - MARKS_KEPT:
            del self._marks[oldest]
        self._ring[serial], self._marks[hashed] = hashed, serial
        self._changes[keys.MARK + (serial % MARKS_KEPT).to_bytes(2)] = encode((serial, hashed))

    def mark_of(self, subject: str) -> int:
        return self._marks.get(xxh3_64_intdigest(subject.encode()), 0)

    def rows(self) -> Changes:
        """What to store since the last call."""
        changes, self._changes = self._changes, {}
        return {**changes, keys.ACTIVITY: encode((self.counts, self.era))}
