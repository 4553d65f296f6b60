"""Builds the reservoirs anew when the strata have changed. The triples' own rows stay as they are."""

from collections.abc import Iterator

from ..errors import SettingsError
from ..settings import Settings, Shape
from ..storage import keys
from ..storage.store import Store, chunks, encode, put, read
from .graph import MAX_STRATA
from .reservoirs import Reservoirs
from .rows import decode_row


def restratify(store: Store, settings: Settings, shards: int) -> Iterator[None]:
    """Yields wherever the store may be committed. After a crash, it goes on from there."""
    # The place is the key from which triples are still to be counted, or None once all are.
    before, place = read(store, keys.SHARD_SHAPE, tuple[Shape | None, bytes | None]) or (None, None)
    if before != (shape := settings.shape):
        if before and before.seed != shape.seed and next(store.scan(keys.TRIPLE), None):
            raise SettingsError(
                f"the graph is stored under seed {before.seed}, not {shape.seed}: go back to that"
            )
        for prefix in (keys.ANCHOR, keys.STRATUM, keys.POOL_DEPTH, keys.ORDERS):
            for chunk in chunks(store, prefix):
                # From here on, even a return to the old strata must build them again.
                store.write({**dict.fromkeys(dict(chunk)), keys.SHARD_SHAPE: encode((None, None))})
                yield
        place = b""
    if place is not None:
        yield from _count(store, settings, shards, place)


def _count(store: Store, settings: Settings, shards: int, place: bytes) -> Iterator[None]:
    reservoirs, stratum_of = Reservoirs(store, settings, shards), settings.stratifier()
    for chunk in chunks(store, keys.TRIPLE, place):
        for key, stored in chunk:
            reservoirs.enter(stratum_of(row := decode_row(stored)), key, row.weight)
        if len(reservoirs.strata) > MAX_STRATA:
            raise SettingsError(
                f"stratify_by {settings.stratify_by} gives a shard over {MAX_STRATA:,} strata: choose another"
            )
        reservoirs.save()
        put(store, keys.SHARD_SHAPE, (settings.shape, chunk[-1][0] + b"\0"))
        yield
    put(store, keys.SHARD_SHAPE, (settings.shape, None))
