"""The difference between a graph and a new full snapshot of it, worked out on disk."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_digest, xxh3_128_digest

from ..core.identity import triple_bytes
from ..core.records.delta import Delta, Naming, packed, unpacked
from ..core.storage.store import CHUNK, encode
from ..runners.sqlite import TEMPORARY_DISK, SqliteStore, explained

_PREFIX = b"q"
# What adding a present triple replaces.
_ATTRIBUTES = ("s", "p", "source", "score", "evidence", "weight")


class _Quad(NamedTuple):
    """A triple in one graph, its sources beside `delta.source`, and whether the snapshot has it."""

    delta: Delta
    other_sources: tuple[str, ...]
    is_kept: bool


_decode = msgspec.msgpack.Decoder(_Quad).decode


class Spool:
    """Batches of deltas that wait on disk, in a file without a name."""

    def __init__(self) -> None:
        self._file, self._batches = TemporaryFile(), 0  # noqa: SIM115

    def append(self, deltas: Sequence[Delta]) -> None:
        with explained(f"use {TEMPORARY_DISK}"):
            pickle.dump(packed(deltas), self._file)
            self._file.flush()
        self._batches += 1

    def __iter__(self) -> Iterator[list[Delta]]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield unpacked(*pickle.load(self._file))

    def close(self) -> None:
        # What a full disk has refused is not wanted any more.
        with suppress(OSError):
            self._file.close()


class Replacement:
    """`held` is the graph as adds. With a `source`, the snapshot stands for that source alone."""

    def __init__(
        self, scratch: SqliteStore, held: Iterator[Delta], source: str | None, form: Callable[[str], str]
    ) -> None:
        self._store, self._source, self._form = scratch, source, form
        # The snapshot's triples so far.
        self.taken = 0
        self.size_before, last = 0, None
        while chunk := list(islice(held, CHUNK)):
            for x in chunk:
                # A triple that is in several graphs comes once for each.
                self.size_before += last != (last := (x.s, x.p, x.o))
            quads = ((_plain(x), getattr(x, "other_sources", ()), False) for x in chunk)
            with scratch.transaction(write=True):
                scratch.write({self._key(quad[0]): encode(quad) for quad in quads})

    def news(self, adds: Sequence[Delta]) -> list[Delta]:
        """Take more of the snapshot. Returns the adds that would change something."""
        news: list[Delta] = [delta for delta in adds if type(delta) is Naming]
        adds = [delta for delta in adds if type(delta) is not Naming]
        self.taken += len(adds)
        changes: dict[bytes, bytes] = {}
        with self._store.transaction(write=True):
            keys = [self._held_key(delta) if delta.like else self._key(delta) for delta in adds]
            for delta, key, stored in zip(adds, keys, self._store.get_many(keys), strict=True):
                held, others, is_kept = (
                    _decode(row) if (row := changes.get(key, stored)) else (None, (), False)
                )
                # A snapshot of the whole graph also says all that there is to say of a triple's sources.
                if held and delta.source and not (is_kept or self._source):
                    delta.only_source = bool(others) or held.source not in (None, delta.source)
                if held is None or delta.only_source or _adds_to(delta, held):
                    news.append(held := delta)
                changes[key] = encode((held, others, True))
            self._store.write(changes)
        return news

    def size_after(self) -> int:
        """The number of triples that the graph will have."""
        return sum(
            sum([not x.only_source for x in self._deletes(quads, None)]) < len(quads)
            for quads in self._triples()
        )

    def missing(self, cause: str | None) -> Iterator[list[Delta]]:
        """Batches of deletes for what the snapshot lacks."""
        deletes = (x for quads in self._triples() for x in self._deletes(quads, cause))
        while chunk := list(islice(deletes, CHUNK)):
            yield chunk

    def _triples(self) -> Iterator[list[_Quad]]:
        for _, rows in groupby(self._store.scan(_PREFIX), lambda row: row[0][:-8]):
            yield [_decode(row) for _, row in rows]

    def _deletes(self, quads: Sequence[_Quad], cause: str | None) -> list[Delta]:
        """For one triple. If another source asserts it too, this one only takes its word back."""
        if not (gone := [quad for quad in quads if not quad.is_kept]):
            return []
        (d, others, _), source = gone[0], self._source
        if source is None or (source == d.source and not others):
            return [Delta(d.s, d.p, d.o, "delete", graph=quad.delta.graph, cause=cause) for quad in gone]
        if source in (d.source, *others) and len(gone) == len(quads):
            return [Delta(d.s, d.p, d.o, "delete", source, cause=cause, only_source=True)]
        return []

    def _key(self, delta: Delta) -> bytes:
        # The subject comes first, because dumps keep an entity's triples together.
        s, p, o = self._form(delta.s), self._form(delta.p or ""), self._form(delta.o or "")
        return (
            _PREFIX
            + s.encode()
            + xxh3_128_digest(triple_bytes(s, p, o))
            + xxh3_64_digest((delta.graph or "").encode())
        )

    def _held_key(self, delta: Delta) -> bytes:
        own, other = self._key(delta), self._key(replace(delta, o=delta.like))
        has_own, has_other = self._store.get_many([own, other])
        return other if has_other and not has_own else own


def _plain(held: Delta) -> Delta:
    return Delta(*msgspec.structs.astuple(held)[: len(Delta.__struct_fields__)])


def _adds_to(delta: Delta, held: Delta) -> bool:
    has_tags = not delta.tags or delta.tags.items() <= (held.tags or {}).items()
    is_respelled = delta.o != held.o and delta.like is None
    return (
        not has_tags
        or is_respelled
        or any(getattr(delta, x) not in (None, getattr(held, x)) for x in _ATTRIBUTES)
    )
