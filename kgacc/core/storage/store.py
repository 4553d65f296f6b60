"""The ordered key-value interface that the core keeps its state in, and typed rows on it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from heapq import merge
from itertools import groupby, islice
from typing import Any, Generic, Protocol, TypeVar

import msgspec
from sortedcontainers import SortedList

T = TypeVar("T")

# Rows handled between two chances for the runner to do other work.
CHUNK = 10_000

encode = msgspec.msgpack.Encoder().encode
_decoder: Any = cache(msgspec.msgpack.Decoder)

# A value of None deletes the row.
Changes = dict[bytes, bytes | None]
PIECE_BYTES = 400_000


class Scannable(Protocol):
    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Rows under the prefix from `start` on, in key order. A write ends the scan's validity."""


class Store(Scannable, Protocol):
    def get_many(self, keys: Sequence[bytes]) -> Sequence[bytes | None]: ...

    def write(self, changes: Mapping[bytes, bytes | None]) -> None: ...


def get(store: Store, key: bytes) -> bytes | None:
    return store.get_many([key])[0]


def read(store: Store, key: bytes, kind: type[T]) -> T | None:
    """The value in a row, if there is one."""
    return read_many(store, key, [""], kind)[0]


def read_many(store: Store, prefix: bytes, names: Iterable[str], kind: type[T]) -> list[T | None]:
    """The value of each of these names under the prefix, or None."""
    decode, rows = _decoder(kind).decode, store.get_many([prefix + name.encode() for name in names])
    return [None if row is None else decode(row) for row in rows]


def read_all(store: Scannable, prefix: bytes, kind: type[T]) -> dict[str, T]:
    """The values under the prefix, by their names. Bytes of a key that are no text are escaped."""
    decode, start = _decoder(kind).decode, len(prefix)
    return {key[start:].decode(errors="surrogateescape"): decode(row) for key, row in store.scan(prefix)}


def put(store: Store, key: bytes, value: object) -> None:
    """Store a value in a row. None deletes the row."""
    put_many(store, key, {"": value})


def put_many(store: Store, prefix: bytes, values: Mapping[str, object]) -> None:
    """Store values under the prefix and their names. None deletes a row."""
    store.write({prefix + name.encode(): None if x is None else encode(x) for name, x in values.items()})


def removal(store: Scannable, prefix: bytes) -> Changes:
    """The changes that delete every row under the prefix."""
    return {key: None for key, _ in store.scan(prefix)}


def chunks(store: Scannable, prefix: bytes, start: bytes = b"") -> Iterator[list[tuple[bytes, bytes]]]:
    """The rows under a prefix, a few at a time. The store may be written between them."""
    while chunk := list(islice(store.scan(prefix, start), CHUNK)):
        yield chunk
        start = chunk[-1][0] + b"\0"


def every_row(store: Scannable, firsts: Iterable[int] = range(255)) -> Iterator[tuple[bytes, bytes]]:
    """The rows whose keys begin with any of these bytes."""
    return (row for first in firsts for row in store.scan(bytes([first])))


def prefix_end(prefix: bytes) -> bytes:
    """The first key after every key that has the prefix."""
    stem = prefix.rstrip(b"\xff")
    return stem[:-1] + bytes([stem[-1] + 1])


class MemoryStore:
    """Rows in memory. Over a base store it stages changes, which the base does not see."""

    def __init__(self, base: Store | None = None) -> None:
        self.changes: Changes = {}
        self._base = base
        # Most batches are never scanned, so keys are sorted only on demand.
        self._sorted: SortedList[bytes] = SortedList()

    def get_many(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        staged = self.changes.get
        if self._base is None:
            return list(map(staged, keys))
        return list(map(staged, keys, self._base.get_many(keys)))

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        changes = self.changes
        self._sort()
        keys = self._sorted.irange(max(prefix, start), prefix_end(prefix), inclusive=(True, False))
        staged = ((key, value) for key in keys if (value := changes[key]) is not None)
        if self._base is None:
            return staged
        return merge(staged, (row for row in self._base.scan(prefix, start) if row[0] not in changes))

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        self.changes.update(changes)

    def updated(self, changes: Changes) -> "MemoryStore":
        """A copy with these changes, of a store that has no base and no deleted rows."""
        copy, known = MemoryStore(), self.changes
        self._sort()
        copy.changes, copy._sorted = known | changes, self._sorted.copy()
        copy._sorted.update([key for key, row in changes.items() if row is not None and key not in known])
        for key in [key for key, row in changes.items() if row is None]:
            del copy.changes[key]
            copy._sorted.discard(key)
        return copy

    def clear(self) -> None:
        self.changes = {}
        self._sorted.clear()

    def _sort(self) -> None:
        if unsorted := len(self.changes) - len(self._sorted):
            newest = reversed(self.changes)
            self._sorted.update([next(newest) for _ in range(unsorted)])


class Prefixed:
    """The part of a store under one prefix, as a store of its own."""

    def __init__(self, base: Store, prefix: bytes) -> None:
        self._base, self._prefix = base, prefix

    def get_many(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        return self._base.get_many([self._prefix + key for key in keys])

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        rows = self._base.scan(self._prefix + prefix, self._prefix + start)
        return ((key[len(self._prefix) :], row) for key, row in rows)

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        self._base.write({self._prefix + key: row for key, row in changes.items()})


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
