"""The draws in use, as the evaluator stores them for readers that have no shards."""

from collections.abc import Iterable, Mapping, Sequence
from struct import pack
from typing import Literal

import msgspec

from ..estimation.basis import Basis
from ..estimation.sample import Draws
from ..estimation.tally import Tally
from ..reports import Member
from ..storage import keys
from ..storage.store import Changes, Store, encode, get

# Some unlabelled draws are kept too, to compare with. They grow in steps, so that a label seldom adds any.
_STEP, _SPARE_STEPS = 32, 2
# No stratum has this name.
POOL = ""


class Kept(msgspec.Struct, array_like=True, gc=False):
    """`group` is its stratum, or POOL."""

    role: Literal["draw", "ghost", "repair"]
    priority: float
    group: str
    ids: list[str]
    siblings: float = 0.0


class Count(msgspec.Struct, array_like=True):
    """A group's draws that the estimate uses. See `Sampled.lost`."""

    used: int
    lost: float


class Traits(msgspec.Struct, array_like=True, gc=False):
    p: str
    source: str | None = None
    batch: str | None = None
    score: float | None = None
    tags: dict[str, str] | None = None


class Versions(msgspec.Struct, array_like=True):
    """A triple as it was last seen, and as it was when it was labelled."""

    now: Traits
    first: Traits


_decode_kept = msgspec.msgpack.Decoder(Kept).decode
_decode_versions = msgspec.msgpack.Decoder(Versions).decode


def stored_kept(store: Store) -> tuple[list[Kept], dict[str, Count]]:
    """In the order of their priorities."""
    counts = msgspec.msgpack.decode(get(store, keys.KEPT_COUNTS) or encode({}), type=dict[str, Count])
    return [_decode_kept(row) for _, row in store.scan(keys.KEPT)], counts


def stored_traits(store: Store, ids: Iterable[str]) -> dict[str, Versions]:
    wanted = list(ids)
    rows = store.get_many([keys.TRAITS + id_.encode() for id_ in wanted])
    return {id_: _decode_versions(row) for id_, row in zip(wanted, rows, strict=True) if row}


class _Portion:
    """One group's rows."""

    def __init__(self, kept: Iterable[Kept], members: Mapping[str, Member | None]) -> None:
        self.rows = {keys.KEPT + pack(">d", one.priority) + one.role[0].encode(): one for one in kept}
        self.members = members


class Keeper:
    def __init__(self, store: Store, basis: Basis) -> None:
        self._store, self._basis = store, basis
        kept, self._counts = stored_kept(store)
        self._portions = {_Portion(kept, {id_: None for one in kept for id_ in one.ids})}

    def update(self, tallies: Sequence[Tally]) -> None:
        portions = {self._basis.cached(_portion, t.group.draws, t.group.name, _to_keep(t)) for t in tallies}
        if portions != self._portions:
            self._replace(self._portions - portions, portions - self._portions)
            self._portions = portions
        counts = {t.group.name or POOL: Count(t.used, t.answers.fixed.lost) for t in tallies}
        if counts != self._counts:
            self._counts = counts
            self._store.write({keys.KEPT_COUNTS: encode(counts)})

    def _replace(self, old: set[_Portion], new: set[_Portion]) -> None:
        before, after = ({k: row for one in side for k, row in one.rows.items()} for side in (old, new))
        changes: Changes = dict.fromkeys(before.keys() - after.keys())
        changes |= {key: encode(row) for key, row in after.items() if before.get(key) != row}
        had, has = ({id_: m for one in side for id_, m in one.members.items()} for side in (old, new))
        votes = self._basis.labels.votes
        # A labelled triple can return as a ghost, which has no attributes of its own.
        changes |= {keys.TRAITS + id_.encode(): None for id_ in had.keys() - has.keys() if not votes(id_)}
        fresh = {id_: m for id_, m in has.items() if m and m != had.get(id_)}
        stored = stored_traits(self._store, fresh)
        for id_, member in fresh.items():
            now, was = (
                Traits(member.p, member.source, member.batch, member.score, member.tags),
                stored.get(id_),
            )
            if was is None or was.now != now:
                changes[keys.TRAITS + id_.encode()] = encode(
                    Versions(now, was.first if was and votes(id_) else now)
                )
        self._store.write(changes)


def _to_keep(tally: Tally) -> int:
    return min(tally.limit, _STEP * (tally.used // _STEP + 1 + _SPARE_STEPS * bool(tally.used)))


def _portion(_: Basis, draws: Draws, name: str | None, count: int) -> _Portion:
    group, listed = name or POOL, draws.listed[:count]
    repairs = [member for draw in draws.repairs for member in draw.members]
    kept = [Kept("draw", draw.priority, group, [member.id for member in draw.members]) for draw in listed]
    kept += [Kept("repair", member.priority, group, [member.id]) for member in repairs]
    for ghosts in draws.ghosts.values():
        kept += [
            Kept("ghost", member.priority, group, [member.id], siblings) for member, _, siblings in ghosts
        ]
    members = [*(member for draw in listed for member in draw.members), *repairs]
    return _Portion(kept, {m.id: m for m in members if m.presence == "live" and m.p})
