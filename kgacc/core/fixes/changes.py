"""Turns the difference between two listings of an entity into pending changes."""

from collections import defaultdict
from operator import attrgetter

from ..labels.labels import Labels
from ..labels.votes import WRONG
from ..reports import Listing
from .evidence import Window
from .exposure import Weights
from .state import State
from .tracked import Change, Tracked

# An entity with this many draws is a real share of the graph: deleting it moves the truth too.
_HUB_DRAWS = 10


def record(entity: Tracked, now: Listing, weights: Weights, window: Window, state: State, era: int) -> None:
    """`weights` are from before the change."""
    marked, emptied = now.mark not in (0, entity.listing.mark), not now.rows
    stands_for = entity.scale() if emptied else 1.0
    used, asked = weights
    was_hub = emptied and (used.draws or asked.draws) >= _HUB_DRAWS
    adds = {change.row.id: change for change in entity.changes if change.added}
    lefts = {(change.row.id, change.row.stratum): change for change in entity.changes if not change.added}
    booked = defaultdict[str, float](float)
    for old, new in list(entity.compare(now)):
        row = old or new
        assert row
        group, is_old = state.exposure.group_of(row.stratum), old is not None and old.era < era
        if entity.repairs.pop(row.id, None) or row.id in entity.ghosts:
            # Not in the draws. `settle_ghosts` ends a ghost that is back where it was.
            state.ledger.excuse(group, is_old)
            if new:
                entity.repairs[row.id] = new
            continue
        weight = used.members.get(row.id, 0.0) if is_old else None
        booked[group] += weight or 0.0
        # A triple's going may be a fix however lately it came, so it does not just cancel its add.
        add = adds.pop(row.id, None)
        is_back = new is not None and lefts.pop((row.id, new.stratum), None) is not None
        if not old:
            if not is_back:
                is_marked = marked and window.of(True, True) > 0
                adds[row.id] = Change(row, True, window.number, is_marked, (used.entity, asked.entity))
        elif new and new.stratum == old.stratum:
            if add:
                add.row, adds[row.id] = new, add
        # A move back only undoes the first one, unless the triple has been drawn where it went.
        elif not was_hub and (not is_back or row.id in asked.members):
            is_marked = marked and window.of(False, True) > 0
            own = used.members.get(row.id, 0.0), asked.members.get(row.id, 0.0)
            lefts[row.id, row.stratum] = Change(row, False, window.number, is_marked, own, weight, stands_for)
    state.ledger.book_sampled(booked)
    entity.listing = now
    entity.changes = sorted([*adds.values(), *lefts.values()], key=attrgetter("window"))


def note_replacements(entity: Tracked, window: int, labels: Labels) -> None:
    """An add that came before any sign of a fault is just part of the graph, whatever goes later."""
    if adds := [change for change in entity.changes if change.added and change.window == window]:
        faulty = [change.row for change in entity.changes if not change.added]
        faulty += [ghost.row for ghost in entity.ghosts.values()]
        faulty += [row for row in entity.listing.rows if labels.verdict(row.id) == WRONG]
        predicates = {row.predicate for row in faulty}
        for add in adds:
            add.may_replace = add.row.predicate in predicates
