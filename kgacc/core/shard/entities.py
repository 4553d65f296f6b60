"""Reads one subject for a report: the members of its draws, and a listing that shows how it changes."""

from collections.abc import Callable, Generator, Mapping
from math import inf
from typing import NamedTuple

from ..identity import priority_of
from ..reports import Entity, Listing, Member
from ..storage.store import CHUNK, Store
from .rows import Row, decode_row, entity_prefix, listed

# Most entities are listed whole. A change further down a larger one does not touch the sample.
LISTED = 32


class Read(NamedTuple):
    """A change to a triple beyond the priority `depth` leaves it as it is."""

    entities: list[Entity]
    listing: Listing
    depth: float


def read_subject(
    store: Store, subject: str, wanted: Mapping[str, int], stratum_of: Callable[[Row], str]
) -> Generator[None, None, Read]:
    """Read rows in rank order, until each stratum has the `wanted` number of members."""
    members: dict[str, list[Member]] = {name: [] for name in wanted}
    missing, listing, last = dict(wanted), Listing([]), inf
    for count, (key, stored) in enumerate(store.scan(entity_prefix(subject)), 1):
        if count > LISTED:
            listing.complete_to = last
            if not missing:
                break
        row = decode_row(stored)
        name = stratum_of(row)
        if count <= LISTED or name in missing:
            entry = listed(subject, key, row, name)
            if row.presence == "live":
                listing.rows.append(entry)
            if name in missing:
                members[name].append(
                    Member(
                        entry.priority,
                        entry.id,
                        row.p,
                        row.o,
                        row.evidence,
                        row.presence,
                        row.score,
                        row.source,
                        row.batch,
                        row.tags,
                    )
                )
                missing[name] -= 1
                if not missing[name]:
                    del missing[name]
                    if count > LISTED:
                        listing.deeper[name] = entry.priority
        if count == LISTED:
            last = priority_of(key[-8:])
        elif count % CHUNK == 0:
            yield
    if listing.complete_to < inf:
        listing.deeper.update(dict.fromkeys(missing, inf))
    entities = [Entity(name, subject, found) for name, found in members.items() if found]
    return Read(entities, listing, max([listing.complete_to, *listing.deeper.values()]))
