"""Hands the triples that rows of version 1 watched to the evaluator, which now keeps the ghosts."""

from collections.abc import Callable

import msgspec

from ..identity import SEPARATOR
from ..reports import Inherited
from ..storage import keys
from ..storage.store import Changes, Store, encode, get
from .reservoirs import Reservoirs
from .rows import Row, decode_row, listed


def inherit(store: Store, reservoirs: Reservoirs, stratum_of: Callable[[Row], str]) -> list[Inherited]:
    """Take the deleted ones out of the graph. All are kept aside until `release`."""
    changes: Changes = {}
    for watch, id_ in list(store.scan(keys.FIRST_WATCHED)):
        key, changes[watch] = keys.TRIPLE + watch[1:], None
        if stored := get(store, key):
            row, subject = decode_row(stored), key[1:].partition(SEPARATOR)[0].decode()
            changes[keys.INHERITED + id_] = encode(
                Inherited(subject, listed(subject, key, row, stratum_of(row)), row.presence)
            )
            if row.presence != "live":
                changes[key] = None
                reservoirs.leave(stratum_of(row), key).marked -= row.presence == "marked"
    if changes:
        store.write(changes)
        reservoirs.save()
    return [msgspec.msgpack.decode(row, type=Inherited) for _, row in store.scan(keys.INHERITED)]


def release(store: Store) -> None:
    store.write({key: None for key, _ in store.scan(keys.INHERITED)})
