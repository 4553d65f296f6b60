"""What a shard notes of its deltas: fixed subjects, closed batches, and findings that leave and come back."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import msgspec
from xxhash import xxh3_64_intdigest

from ..records.delta import AUDIT, Delta
from ..sampling.reports import BatchState, Finding, updated
from ..storage import keys
from ..storage.store import Changes, Store, encode, put, put_many, read_all
from .rows import row_key

# An older one has long been reported. Were it not, its change would still be tested like any other.
AUDITS_KEPT = 10_000
Presence = Literal["awaited", "here", "left", "returned"]

_decode = msgspec.msgpack.Decoder(tuple[str, Presence]).decode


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


class Findings:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._changes: Changes = {}
        # The ids of those that have come back. It is replaced, never altered.
        self.returned = {key[1:].decode(): True for key, _ in store.scan(keys.FINDING_BACK)}

    @cached_property
    def by_key(self) -> dict[bytes, tuple[str, Presence]]:
        """Each one's id and presence, by the last bytes of the triple's own key, which hold no text.

        It has every finding ever made, so it is not read until a delta or a new finding needs it.
        """
        return {key[1:]: _decode(row) for key, row in self._store.scan(keys.FINDING)}

    def add(self, findings: Sequence[Finding]) -> None:
        new = {key: one for one in findings if (key := one.key.to_bytes(8)) not in self.by_key}
        rows = self._store.get_many([row_key(one.s, one.key) for one in new.values()])
        for (key, one), row in zip(new.items(), rows, strict=True):
            self.by_key[key] = one.id, "here" if row else "left" if one.was_sampled else "awaited"
            self._changes[keys.FINDING + key] = encode(self.by_key[key])
        self._store.write(self.rows())

    def moved(self, key: bytes, *, is_here: bool) -> None:
        id_, before = self.by_key[key]
        is_back = is_here and before == "left"
        self.by_key[key] = id_, "returned" if is_back else "here" if is_here else "left"
        self._changes[keys.FINDING + key] = encode(self.by_key[key])
        if is_back or before == "returned":
            self.returned = updated(self.returned, {id_: is_back or None})
            self._changes[keys.FINDING_BACK + id_.encode()] = b"" if is_back else None

    def rows(self) -> Changes:
        """What to store since the last call."""
        changes, self._changes = self._changes, {}
        return changes
