"""Which findings have left the graph, and when: a row for each, with the count of deletes at the time."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from ..sampling.changes import Changes
from ..sampling.observations import Fact
from ..sampling.reports import Roster
from ..storage import keys
from ..storage.store import Store, encode


def stored_departures(store: Store) -> dict[str, int]:
    return {key[1:].decode(): msgspec.msgpack.decode(row) for key, row in store.scan(keys.GONE)}


def findings_in(
    changes: Changes | None,
    rosters: Mapping[str, Roster],
    followed: Mapping[str, Sequence[Fact]],
    is_stratified: bool,
    is_finding: Callable[[str], bool],
) -> dict[str, bool]:
    """For each finding whose fate these show, whether it has left."""
    deleted = [one.facts[0] for one in changes.deletes] if changes else []
    added = [one.facts[0].id for one in changes.adds] if changes else []
    # Without a roster, a triple that has left its stratum may only have moved to another.
    fates = {fact.id: True for fact in deleted if not is_stratified} | dict.fromkeys(added, False)
    for fact in (*deleted, *(fact for facts in followed.values() for fact in facts)):
        if roster := rosters.get(fact.s):
            fates[fact.id] = fact.id not in roster.facts
    return {id_: has_left for id_, has_left in fates.items() if id_ and is_finding(id_)}


def note_departures(store: Store, fates: Iterable[tuple[str, bool]], left: int) -> None:
    wanted = {keys.GONE + id_.encode(): has_left for id_, has_left in fates}
    rows = zip(wanted.items(), store.get_many(list(wanted)), strict=True)
    store.write(
        {key: encode(left) if has_left else None for (key, has_left), row in rows if has_left != bool(row)}
    )
