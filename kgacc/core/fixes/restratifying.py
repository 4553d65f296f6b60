"""Carries ghosts, repairs and pending changes over to other strata."""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

from msgspec.structs import replace

from ..labels.labels import Labels
from ..labels.votes import WRONG
from ..reports import Listed, Listing
from .exposure import POOL, Exposure
from .ledger import Ledger
from .state import State
from .tracked import Ghost, Tracked, TrackedRows


class Placing(NamedTuple):
    # The new stratum of a triple as it was sampled, if its attributes were kept.
    stratum_of: Callable[[str], str | None]
    # Triples whose attribute was changed because of their verdicts, which made no difference until now.
    singled_out: Set[str]


def restratify(
    tracked: TrackedRows, state: State, listings: Mapping[str, Listing], labels: Labels, placing: Placing
) -> None:
    live = {row.id: row.stratum for subject in tracked for row in listings[subject].rows}
    for subject, entity in tracked.items():
        _move(entity, listings[subject], live, labels, placing)
    tracked.dirty.update(tracked)
    # Until the next estimate, the largest group stands for all.
    largest = max(state.exposure.groups.values(), key=lambda reach: reach.triples, default=None)
    state.exposure = Exposure({POOL: largest} if largest else {})
    state.ledger = Ledger(state.windows[-1].number + 1 if state.windows else 0)


def _move(entity: Tracked, now: Listing, live: Mapping[str, str], labels: Labels, placing: Placing) -> None:
    def sampled(row: Listed, like: Listed | None = None) -> Listed:
        mates = (mate.stratum for mate in now.rows if mate.kin == row.kin)
        guess = (like and live.get(like.id)) or next(mates, row.stratum)
        return replace(row, stratum=placing.stratum_of(row.id) or live.get(row.id) or guess)

    def moved(row: Listed) -> Listed:
        return replace(row, stratum=live[row.id]) if row.id in live else sampled(row)

    entity.listing = replace(entity.listing, rows=list(map(moved, entity.listing.rows)), deeper={})
    entity.repairs = {id_: moved(row) for id_, row in entity.repairs.items()}
    entity.changes = [change for change in entity.changes if change.added or change.row.id not in live]
    for change in entity.changes:
        change.row, change.booked = moved(change.row), None
    for ghost in entity.ghosts.values():
        ghost.row, ghost.partner = sampled(ghost.row, ghost.partner), ghost.partner and moved(ghost.partner)
    for row in entity.listing.rows:
        if row.id in placing.singled_out and row.id not in entity.repairs:
            entity.ghosts[row.id] = Ghost(sampled(row), labels.verdict(row.id) == WRONG, repaired=True)
            entity.repairs[row.id] = row
