"""Marks: versions of the graph that are kept under a name, to compare with later.

A mark has a short head, which every reader lists, and parts that are read only when it is compared.
"""

import zlib
from typing import TypeVar

import msgspec

from ..errors import RecordError
from ..identity import name_key
from ..records.fields import Tag, parse_as
from ..sampling.sketch import Sketch
from ..storage import keys
from ..storage.store import Scannable, Store, encode, pieces_of, put, read_all, removal
from .change_sample import ChangeSample
from .snapshot import Snapshot

T = TypeVar("T")

MOST_MARKS = 200
NAME_LENGTH = 200
PARTS: dict[type, bytes] = {Snapshot: b"v", Sketch: b"s", ChangeSample: b"c"}


class Mark(msgspec.Struct, omit_defaults=True):
    """A request to set or `remove` a mark or, with `against`, to open the tasks that compare with it."""

    name: str
    remove: bool = False
    against: bool = False
    by: Tag | None = None


class StoredMark(msgspec.Struct):
    name: str
    time: str


def parse_mark(record: object) -> Mark:
    mark = parse_as(Mark, record)
    mark.name = mark.name.strip()
    if not (0 < len(mark.name) <= NAME_LENGTH and mark.name.isprintable()):
        raise RecordError(f"a mark's name is one line of 1 to {NAME_LENGTH} characters")
    if mark.remove and mark.against:
        raise RecordError("give remove or against, not both")
    return mark


def stored_marks(store: Store) -> dict[str, StoredMark]:
    """The oldest first."""
    marks = read_all(store, keys.MARK, StoredMark).values()
    return {mark.name: mark for mark in sorted(marks, key=lambda mark: mark.time)}


def add_mark(store: Store, mark: StoredMark, snapshot: Snapshot) -> bool:
    """Store a mark, and return whether there was room for it. Clients check the limit first."""
    if has_room := len(stored_marks(store)) < MOST_MARKS:
        put(store, keys.MARK + name_key(mark.name), mark)
        put_part(store, mark.name, snapshot)
    return has_room


def drop_mark(store: Store, name: str) -> None:
    store.write(removal(store, keys.MARK_PART + name_key(name)) | {keys.MARK + name_key(name): None})


def put_part(store: Store, name: str, part: Snapshot | Sketch | ChangeSample) -> None:
    prefix = keys.MARK_PART + name_key(name) + PARTS[type(part)]
    store.write(removal(store, prefix) | pieces_of(prefix, zlib.compress(encode(part))))


def read_part(store: Scannable, name: str, kind: type[T]) -> T | None:
    row = b"".join([piece for _, piece in store.scan(keys.MARK_PART + name_key(name) + PARTS[kind])])
    return msgspec.msgpack.decode(zlib.decompress(row), type=kind) if row else None
