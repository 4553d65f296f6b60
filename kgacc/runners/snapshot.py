"""The difference between a graph and a new full snapshot of it, worked out on disk."""

from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from ..core.identity import SEPARATOR, triple_bytes
from ..core.records import Delta, Naming
from ..core.storage.store import CHUNK, encode
from .sqlite import SqliteStore

_PREFIX = b"q"
# What adding a present triple replaces.
_ATTRIBUTES = ("source", "score", "evidence")
_decode = msgspec.msgpack.Decoder(tuple[Delta, bool]).decode


class Snapshot:
    """`held` is the graph as adds. A row is one of them, and whether the snapshot has it too."""

    def __init__(self, scratch: SqliteStore, held: Iterator[Delta]) -> None:
        self._store = scratch
        # The snapshot's triples so far.
        self.taken = 0
        while chunk := list(islice(held, CHUNK)):
            with scratch.transaction(write=True):
                scratch.write({_key(delta): encode((delta, False)) for delta in chunk})

    def news(self, adds: Sequence[Delta]) -> list[Delta]:
        """Take more of the snapshot. Returns the adds that would change something."""
        news: list[Delta] = [delta for delta in adds if type(delta) is Naming]
        adds = [delta for delta in adds if type(delta) is not Naming]
        self.taken += len(adds)
        changes: dict[bytes, bytes] = {}
        with self._store.transaction(write=True):
            keys = [self._held_key(delta) if delta.like else _key(delta) for delta in adds]
            for delta, key, stored in zip(adds, keys, self._store.get_many(keys), strict=True):
                row = changes.get(key, stored)
                held = None if row is None else _decode(row)[0]
                if held is None or _adds_to(delta, held):
                    news.append(held := delta)
                changes[key] = encode((held, True))
            self._store.write(changes)
        return news

    def _held_key(self, delta: Delta) -> bytes:
        own, other = _key(delta), _key(replace(delta, o=delta.like))
        has_own, has_other = self._store.get_many([own, other])
        return other if has_other and not has_own else own

    def missing(self, source: str | None, cause: str | None) -> Iterator[list[Delta]]:
        """Batches of deletes for what the snapshot lacks, of one source if that is given."""
        with self._store.transaction(write=False):
            rows = (_decode(row) for _, row in self._store.scan(_PREFIX))
            deletes = (
                Delta(d.s, d.p, d.o, "delete", graph=d.graph, cause=cause)
                for d, kept in rows
                if not kept and source in (None, d.source)
            )
            while chunk := list(islice(deletes, CHUNK)):
                yield chunk


def _adds_to(delta: Delta, held: Delta) -> bool:
    has_tags = not delta.tags or delta.tags.items() <= (held.tags or {}).items()
    return not has_tags or any(getattr(delta, x) not in (None, getattr(held, x)) for x in _ATTRIBUTES)


def _key(delta: Delta) -> bytes:
    # The subject comes first, because dumps keep an entity's triples together.
    quad = triple_bytes(delta.s, delta.p or "", delta.o or "") + SEPARATOR + (delta.graph or "").encode()
    return _PREFIX + delta.s.encode() + xxh3_128_digest(quad)
