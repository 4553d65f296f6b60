"""Marks: versions of the graph that are kept under a name, to compare with later."""

from itertools import groupby

import msgspec

from ..errors import RecordError
from ..identity import name_key
from ..records import converted, known_fields
from ..storage import keys
from ..storage.store import Store, encode
from .version import Version

MOST_MARKS = 200
NAME_LENGTH = 200
# Each piece fits one Kafka message.
_PIECE_BYTES = 400_000


class Mark(msgspec.Struct):
    name: str
    remove: bool = False


class Moment(msgspec.Struct):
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


def stored_marks(store: Store) -> dict[str, Moment]:
    """The oldest first."""
    rows = (
        b"".join(x for _, x in pieces)
        for _, pieces in groupby(store.scan(keys.MOMENT), lambda row: row[0][:9])
    )
    moments = [msgspec.msgpack.decode(row, type=Moment) for row in rows]
    return {moment.name: moment for moment in sorted(moments, key=lambda moment: moment.time)}


def put_mark(store: Store, mark: Mark, version: Version, time: str) -> None:
    """Past the limit, a new name is passed over. Clients check that first."""
    prefix = keys.MOMENT + name_key(mark.name)
    store.write({key: None for key, _ in store.scan(prefix)})
    if not mark.remove and len({key[:9] for key, _ in store.scan(keys.MOMENT)}) < MOST_MARKS:
        row = encode(Moment(mark.name, time, msgspec.Raw(encode(version))))
        starts = range(0, len(row), _PIECE_BYTES)
        store.write({prefix + n.to_bytes(2): row[at : at + _PIECE_BYTES] for n, at in enumerate(starts)})
