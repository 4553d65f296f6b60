"""Lays a graph's rows out anew, for other strata or another number of shards. Its triples stay the same."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

from msgspec.msgpack import decode

from ..errors import SettingsError
from ..identity import SEPARATOR, shard_of
from ..labels.votes import Terms
from ..migrations.steps import INHERITED
from ..sampling.reports import GraphTotals, Turnover
from ..settings import Settings, Shape
from ..storage import keys
from ..storage.store import Store, chunks, encode, get, put, read
from .gold import uncounted
from .graph import MAX_STRATA
from .reservoirs import Reservoirs
from .rows import decode_row

_COPIED = (
    keys.TRIPLE,
    keys.MEMBERSHIP,
    keys.GOLD,
    keys.GOLD_SUBJECT,
    keys.GOLD_KS,
    keys.NAME,
    keys.FINDING,
    keys.FINDING_BACK,
    INHERITED,
)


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


def merge_shard(shard: Store, into: Store) -> None:
    for prefix in _COPIED:
        for chunk in chunks(shard, prefix):
            into.write(dict(chunk))
    for key, row in shard.scan(keys.GOLD_COUNT):
        put(into, key, decode(row) + (read(into, key, int) or 0))
    for key, row in shard.scan(keys.BATCH):
        ours, theirs = decode(get(into, key) or encode((0, 0, False))), decode(row)
        into.write({key: encode((theirs[0], ours[1] + theirs[1], ours[2] or theirs[2]))})
    for key, kind in ((keys.TOTALS, GraphTotals), (keys.ACTIVITY, Turnover)):
        put(into, key, reduce(add, [read(store, key, kind) or kind() for store in (into, shard)]))


def split_shard(whole: Store, shards: int, form: Callable[[str], str]) -> Iterator[tuple[int, bytes, bytes]]:
    """The rows of an embedded state's shard, each with the number of the shard that it belongs to."""
    for prefix in (keys.TRIPLE, keys.MEMBERSHIP, keys.GOLD, keys.GOLD_SUBJECT, keys.NAME):
        for key, row in whole.scan(prefix):
            shard = shard_of(key[1:].partition(SEPARATOR)[0].decode(), shards)
            # Each shard counts its own gold anew.
            yield shard, key, uncounted(row) if prefix == keys.GOLD else row
    for prefix in (keys.FINDING, keys.FINDING_BACK):
        for key, row in whole.scan(prefix):
            id_ = decode(row)[0].encode() if prefix == keys.FINDING else key[1:]
            if terms := read(whole, keys.ISSUED + id_, Terms):
                yield shard_of(form(terms.s), shards), key, row
    for key, row in whole.scan(keys.BATCH):
        yield from (
            (shard, key, encode((decode(row)[0], 0, False)) if shard else row) for shard in range(shards)
        )
    # Only the sums over all shards are ever used.
    yield from ((0, key, row) for prefix in (keys.TOTALS, keys.ACTIVITY) for key, row in whole.scan(prefix))
