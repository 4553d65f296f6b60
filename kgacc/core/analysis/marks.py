"""Marks: versions of the graph that are kept under a name, to compare with later."""

from itertools import groupby

import msgspec

from ..errors import RecordError
from ..identity import name_key
from ..records import converted, known_fields
from ..storage import keys
from ..storage.store import Store, encode
from ..storage.table import PIECE_BYTES
from .version import Version, without_text

MOST_MARKS = 200
NAME_LENGTH = 200


class Mark(msgspec.Struct):
    name: str
    remove: bool = False


class StoredMark(msgspec.Struct):
    """The version is decoded only when it is compared with."""

    name: str
    time: str
    version: msgspec.Raw

    def decoded(self) -> Version:
        return msgspec.msgpack.decode(self.version, type=Version)


def parse_mark(record: object) -> Mark:
    mark = converted(known_fields(record, frozenset(Mark.__struct_fields__)), Mark)
    mark.name = mark.name.strip()
    if not (0 < len(mark.name) <= NAME_LENGTH and mark.name.isprintable()):
        raise RecordError(f"a mark's name is one line of 1 to {NAME_LENGTH} characters")
    return mark


def stored_marks(store: Store) -> dict[str, StoredMark]:
    """The oldest first."""
    rows = (
        b"".join(x for _, x in pieces) for _, pieces in groupby(store.scan(keys.MARK), lambda row: row[0][:9])
    )
    marks = [msgspec.msgpack.decode(row, type=StoredMark) for row in rows]
    return {mark.name: mark for mark in sorted(marks, key=lambda mark: mark.time)}


def put_mark(store: Store, mark: Mark, version: Version, time: str) -> None:
    """Past the limit, a new name is passed over. Clients check that first."""
    prefix = keys.MARK + name_key(mark.name)
    store.write({key: None for key, _ in store.scan(prefix)})
    if not mark.remove and len({key[:9] for key, _ in store.scan(keys.MARK)}) < MOST_MARKS:
        row = encode(StoredMark(mark.name, time, msgspec.Raw(encode(without_text(version)))))
        starts = range(0, len(row), PIECE_BYTES)
        store.write({prefix + n.to_bytes(2): row[at : at + PIECE_BYTES] for n, at in enumerate(starts)})
