"""A dict of structs that is kept in the store, with each value in pieces that fit one Kafka message."""

from collections.abc import Mapping
from itertools import groupby
from typing import Generic, TypeVar

import msgspec

from .store import Changes, Store, encode

T = TypeVar("T")
PIECE_BYTES = 400_000


def pieces_of(key: bytes, row: bytes) -> Changes:
    starts = enumerate(range(0, len(row), PIECE_BYTES))
    return {key + number.to_bytes(2): row[at : at + PIECE_BYTES] for number, at in starts}


class StoredDict(Generic[T]):
    """A dict that writes through to the store, and is read whole at first. No key may begin another."""

    def __init__(self, store: Store, prefix: bytes, kind: type[T]) -> None:
        self._store, self._prefix = store, prefix
        self.items: dict[bytes, T] = {}
        # Of the values that have more than one.
        self._pieces: dict[bytes, int] = {}
        decode = msgspec.msgpack.Decoder(kind).decode
        for key, rows in groupby(store.scan(prefix), lambda row: row[0][len(prefix) : -2]):
            pieces = [piece for _, piece in rows]
            self.items[key] = decode(b"".join(pieces))
            if len(pieces) > 1:
                self._pieces[key] = len(pieces)

    def put(self, items: Mapping[bytes, T | None]) -> None:
        """Write those that differ from what is stored. None removes its key."""
        changes: Changes = {}
        for key, value in items.items():
            if (old := self.items.get(key)) is value or old == value:
                continue
            for at in range(self._pieces.pop(key, 1)):
                changes[self._prefix + key + at.to_bytes(2)] = None
            pieces = {} if value is None else pieces_of(self._prefix + key, encode(value))
            changes.update(pieces)
            if len(pieces) > 1:
                self._pieces[key] = len(pieces)
            if value is None:
                del self.items[key]
            else:
                self.items[key] = value
        if changes:
            self._store.write(changes)

    def replace(self, before: Mapping[bytes, T], now: Mapping[bytes, T]) -> None:
        """Put some items in the place of others."""
        self.put({**dict.fromkeys(before.keys() - now.keys()), **now})
