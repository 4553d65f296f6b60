"""What a shard notes of its deltas: the subjects that were fixed, and the batches that are closed."""

from xxhash import xxh3_64_intdigest

from ..records import AUDIT, Delta
from ..sampling.reports import BatchState
from ..storage import keys
from ..storage.store import Store, put, put_many, read_all

# An older one has long been reported. Were it not, its change would still be tested like any other.
AUDITS_KEPT = 10_000


def is_fix(delta: Delta) -> bool:
    return (delta.cause or "").strip().lower() == AUDIT


class Audits:
    """The latest changes that had the cause `audit`, as a ring of serial numbers and hashes of subjects."""

    def __init__(self, store: Store) -> None:
        self._store = store
        ring = sorted(read_all(store, keys.AUDITED, tuple[int, int]).values())
        self._serials = {subject: serial for serial, subject in ring}
        self._serial = ring[-1][0] if ring else 0
        self._has_reported = True

    def note(self, delta: Delta) -> None:
        """Remember the subject of a delta that has changed the graph, if its cause is `audit`."""
        hashed = xxh3_64_intdigest(delta.s.encode())
        # A run of changes to one subject takes one place, as long as no report has come between.
        if is_fix(delta) and (self._has_reported or self._serials.get(hashed) != self._serial):
            self._serial, self._has_reported = self._serial + 1, False
            self._serials[hashed] = self._serial
            put(self._store, keys.AUDITED + (self._serial % AUDITS_KEPT).to_bytes(2), (self._serial, hashed))
            if len(self._serials) > 2 * AUDITS_KEPT:
                self._serials = {x: at for x, at in self._serials.items() if at > self._serial - AUDITS_KEPT}

    def last(self, subject: str) -> int:
        """For a report, the serial number of the subject's latest such change, or 0."""
        self._has_reported, serial = True, self._serials.get(xxh3_64_intdigest(subject.encode()), 0)
        return serial if serial > self._serial - AUDITS_KEPT else 0


class Batches:
    """Which batches are closed. Reports hold their `states`, so that is replaced and never altered."""

    def __init__(self, store: Store) -> None:
        self._store, self.states = store, read_all(store, keys.BATCH, BatchState)

    def close(self, name: str) -> None:
        before = self.states.get(name, BatchState())
        self._put(name, BatchState(before.closes + 1, before.reopenings))

    def reopen(self, delta: Delta) -> None:
        """Take note of a delta that has changed its batch. A fix is no late part of it."""
        if (before := self.states.get(name := delta.batch or "")) and not (before.is_open or is_fix(delta)):
            self._put(name, BatchState(before.closes, before.reopenings + 1, is_open=True))

    def _put(self, name: str, state: BatchState) -> None:
        self.states = self.states | {name: state}
        put_many(self._store, keys.BATCH, {name: state})
