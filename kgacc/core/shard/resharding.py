"""Moves a graph's rows between one shard and several. Reservoirs are built when a shard is opened."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

from msgspec.msgpack import decode

from ..identity import SEPARATOR, shard_of
from ..labels.votes import Terms
from ..migrations.old_rows import INHERITED
from ..sampling.reports import GraphTotals, Turnover
from ..storage import keys
from ..storage.store import Store, chunks, encode, get, put, read
from .gold import uncounted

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
