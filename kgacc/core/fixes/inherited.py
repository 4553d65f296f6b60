"""Takes over the ghosts of rows of version 1, which the shards kept."""

import msgspec
from msgspec.structs import replace

from ..estimation.merged import Merged
from ..labels.labels import Labels
from ..labels.votes import WRONG
from ..storage import keys
from ..storage.store import Store
from .partners import Matchmaker
from .tracked import Change, Ghost, Tracked, TrackedRows


def take_over(store: Store, tracked: TrackedRows, merged: Merged, labels: Labels, window: int) -> None:
    """One that was live at the upgrade and has gone since is a pending change like any other."""
    statuses = {key[1:].decode(): msgspec.msgpack.decode(row) for key, row in store.scan(keys.FIRST_GHOSTS)}
    store.write({keys.FIRST_GHOSTS + id_.encode(): None for id_ in statuses})
    weight = max(1.0, merged.triples / max(1, labels.totals.sums.triples))
    ghosts: list[tuple[str, Ghost]] = []
    for triple in merged.inherited:
        subject, row, presence = triple.subject, triple.row, triple.presence
        if labels.verdict(row.id) != WRONG:
            continue
        listing = merged.listings[subject]
        entity = tracked.setdefault(subject, Tracked(listing))
        tracked.dirty.add(subject)
        if any(other.id == row.id for other in listing.rows):
            continue
        if presence == "live":
            if listing.covers(row):
                entity.changes.append(Change(row, False, window, bool(listing.mark), (weight, weight)))
        elif presence == "marked" or statuses.get(row.id) == "ghost":
            # Its source and batch were not kept.
            kin = next((mate.kin for mate in listing.rows if mate.stratum == row.stratum), 0)
            entity.ghosts[row.id] = Ghost(replace(row, kin=kin), True)
            ghosts.append((subject, entity.ghosts[row.id]))
    # A ghost without a mate needs a stranger.
    for subject, listing in merged.listings.items() if ghosts else ():
        if listing.rows and labels.of_entity(listing.rows[0].id):
            tracked.setdefault(subject, Tracked(listing))
            tracked.dirty.add(subject)
    matchmaker = Matchmaker(tracked, labels, window + 1)
    for subject, ghost in ghosts:
        matchmaker.match(subject, ghost)
