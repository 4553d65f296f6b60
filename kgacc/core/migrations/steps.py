"""Brings a store's rows up to the current version, in steps that each can be committed.

The steps spell old rows out, as the classes move on. The version row holds the place of a migration under
way, so one that is interrupted goes on from there.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby, islice

from msgspec.msgpack import decode

from ..identity import SEPARATOR, entity_of, triple_id
from ..labels.totals import Totals
from ..labels.votes import Vote, stored_votes
from ..sampling.observations import Fact, Observation, Wave, in_order
from ..storage import keys, versions
from ..storage.store import CHUNK, Changes, MemoryStore, Store, encode, get, pieces_of, put, read

# First bytes that only earlier versions use. `ghosts` takes up those that the steps leave.
DELETE_WINDOWS, PENDING_DELETES, WATCHED, STATUSES = b"D", b"P", b"w", b"F"  # version 1
INHERITED, TRACKED, FIXES, KEPT, KEPT_COUNTS, TRAITS = b"i", b"K", b"X", b"W", b"C", b"A"  # version 2
WHOLE_MARKS = b"M"  # version 2
RESERVOIRS = b"s"  # both
# Converts a bounded number of rows from a place, at first empty. Returns the next place, or None at the end.
Migration = Callable[[Store, bytes], bytes | None]


def from_version_1(store: Store, _place: bytes) -> bytes | None:
    seen = [key for key, _ in islice(store.scan(DELETE_WINDOWS), CHUNK)]
    store.write(dict.fromkeys([*seen, *(key for key, _ in store.scan(PENDING_DELETES))]))
    return seen[-1] if len(seen) == CHUNK else None


def from_version_2(store: Store, place: bytes) -> bytes | None:
    """Convert each kind of row in turn. The place is the number of the kind, and the next key in it."""
    at, start = (place[0], place[1:]) if place else (0, b"")
    prefix, convert, most = _KINDS[at]
    rows = list(islice(store.scan(prefix, start), most))
    for key, row in rows:
        store.write(convert(store, key, row))
    if len(rows) == most:
        return bytes([at]) + rows[-1][0] + b"\0"
    if at + 1 < len(_KINDS):
        return bytes([at + 1])
    _count_votes(store)
    return None


def from_version_3(_store: Store, _place: bytes) -> None:
    """Its rows are read as they are. The step only makes the runners work the estimate out anew."""


def _inherited(_: Store, key: bytes, row: bytes) -> Changes:
    """A ghost of version 1 that a shard of version 2 had not yet handed over."""
    subject, (priority, id_, stratum, *_), presence = decode(row)
    return {key: encode((Fact(key_near(priority), id_, subject, "", "", stratum), presence))}


def _watched(store: Store, watch: bytes, id_: bytes) -> Changes:
    """A finding of version 1. If it was deleted, it had kept its row among the graph's."""
    if not (stored := get(store, key := keys.TRIPLE + watch[1:])):
        return {watch: None}
    subject, row = key[1:].partition(SEPARATOR)[0].decode(), decode(stored)
    p, o, source, batch, score, evidence, _, _, presence, stratum = (row + [None] * 10)[:10]
    terms = triple_id(subject, p, o), subject, p, o
    fact = Fact(int.from_bytes(key[-8:]), *terms, stratum or "", evidence, source, batch, score)
    changes: Changes = {watch: None, INHERITED + id_: encode((fact, presence or "live"))}
    # Without its shape, the shard counts its triples again.
    return changes if presence in (None, "live") else {**changes, key: None, keys.SHARD_SHAPE: None}


def _reservoir(_: Store, key: bytes, row: bytes) -> Changes:
    name, _rows, triples, _with_cause, _deletes, cut, depth = decode(row)
    return {key: None, keys.STRATUM + key[1:]: encode((name, triples, cut, depth))}


def _activity(_: Store, key: bytes, row: bytes) -> Changes:
    return {key: encode(decode(row)[0][:2])}


def _dropped(_: Store, key: bytes, _row: bytes) -> Changes:
    return {key: None}


def _mark(store: Store, key: bytes, _row: bytes) -> Changes:
    """A whole mark, when its first piece comes. Its ghosts and repairs become the changes after one wave."""
    if key[9:] != bytes(2):
        return {}
    pieces = dict(store.scan(key[:9]))
    mark = decode(b"".join(pieces.values()))
    old, lists = mark["version"], defaultdict[tuple[str, str], list[Observation]](list)
    for role, priority, group, ids, siblings in old["kept"]:
        facts = [Fact(0, id_, "", "", "", group) for id_ in ids]
        lists[group, role].append(Observation(priority, facts, 1 + siblings / 2, role == "ghost"))
    groups = []
    for name, size in old["triples"].items():
        draws, adds, deletes = (in_order(lists[name, role]) for role in ("draw", "repair", "ghost"))
        before = size + sum([one.weight for one in deletes]) - len(adds)
        waves = [Wave({name: before}, draws, adds, deletes)] if adds or deletes else []
        fates = {one.facts[0].id: None for one in deletes}
        used = old["counts"][name][0]
        head = {"name": name, "size": size, "margin": None, "used": used}
        groups.append(head | {"draws": [] if waves else draws, "waves": waves, "fates": fates})
    turnover = old["left"], old["added"]
    version = {"time": old["time"], "checksum": old["checksum"], "turnover": turnover, "groups": groups}
    rows = pieces_of(keys.MARK_PART + key[1:9] + b"v", zlib.compress(encode(version)))
    rows[keys.MARK + key[1:9]] = encode({"name": mark["name"], "time": mark["time"]})
    return dict.fromkeys(pieces) | rows


def _count_votes(store: Store) -> None:
    """Version 1 has votes, and no totals."""
    if get(store, keys.LABEL_TOTALS) is None:
        totals = Totals(store)
        for _, entity in groupby(stored_votes(store), lambda row: entity_of(row[0])):
            totals.sums.entities += 1
            for _, rows in groupby(entity, lambda row: row[0]):
                votes: dict[str, Vote] = {}
                for _, by, vote in rows:
                    totals.replace(by, votes, votes := {**votes, by: vote})
        if totals.sums.verdicts:
            totals.save()


def key_near(priority: float) -> int:
    """Version 2 kept a priority, which has only the first 53 bits of its key."""
    return min(2**64 - 1, int(priority * 2**64))


# Each kind's first byte, its conversion, and how many rows make a step.
_KINDS: list[tuple[bytes, Callable[[Store, bytes, bytes], Changes], int]] = [
    (INHERITED, _inherited, CHUNK),
    (WATCHED, _watched, CHUNK),
    (RESERVOIRS, _reservoir, CHUNK),
    (keys.ACTIVITY, _activity, CHUNK),
    (KEPT, _dropped, CHUNK),
    (KEPT_COUNTS, _dropped, CHUNK),
    (WHOLE_MARKS, _mark, 4),
]

# By the version that each starts from.
MIGRATIONS: dict[int, Migration] = {1: from_version_1, 2: from_version_2, 3: from_version_3}


def is_current(store: Store, where: str) -> bool:
    """Raises if a later kgacc has written to the store."""
    version, place = _position(store)
    # Rows in the middle of a migration already belong to the next version.
    versions.check_version(version + bool(place), versions.ROWS_VERSION, where)
    return version == versions.ROWS_VERSION


def migrate_some(store: Store) -> None:
    """One step, for a store that is not current."""
    version, place = _position(store)
    following = MIGRATIONS[version](store, place)
    put(store, keys.VERSION, (version + 1, b"") if following is None else (version, following))


def migrated(store: Store, where: str) -> MemoryStore:
    """The rows as the current version has them, for a reader that must leave the store as it is."""
    staged = MemoryStore(store)
    while not is_current(staged, where):
        migrate_some(staged)
    return staged


def _position(store: Store) -> tuple[int, bytes]:
    return read(store, keys.VERSION, tuple[int, bytes]) or (1, b"")
