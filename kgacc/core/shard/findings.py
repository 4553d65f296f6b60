"""Notices when a triple that someone has called wrong leaves the graph, and comes back."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import msgspec

from ..sampling.reports import Finding, updated
from ..storage import keys
from ..storage.store import Changes, Store, encode
from .rows import row_key

Presence = Literal["awaited", "here", "left", "returned"]

_decode = msgspec.msgpack.Decoder(tuple[str, Presence]).decode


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
