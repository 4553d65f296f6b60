"""What ends a ghost: being added again, its partner's deletion, or a clean-up."""

from collections import defaultdict
from collections.abc import Mapping

from xxhash import xxh3_64_intdigest

from ..labels.labels import Labels
from ..labels.votes import WRONG
from .exposure import Weights
from .partners import Matchmaker, follow
from .state import State
from .tracked import Ghost, Tracked, TrackedRows


def settle_ghosts(
    tracked: TrackedRows, before: Mapping[str, Weights], state: State, labels: Labels, era: int, m: int
) -> None:
    """`before` has the weights of entities that have just changed."""
    matchmaker = Matchmaker(tracked, labels, state.windows[-1].number + 1 if state.windows else 0)
    hosts = {
        ghost.host for _, entity in tracked.active() for ghost in entity.ghosts.values() if ghost.partner
    }
    live = {row.id: row for host in hosts for row in tracked[host].listing.rows}
    for subject, entity in tracked.active():
        weights, booked = before.get(subject), defaultdict[str, float](float)
        for id_, ghost in list(entity.ghosts.items()):
            now = live.get(ghost.partner.id) if ghost.partner else None
            if ghost.partner and (None if ghost.dormant else ghost.partner) != now:
                tracked.dirty.add(subject)
                weights, group = (
                    weights or state.exposure.weigh(entity, m),
                    state.exposure.group_of(ghost.row.stratum),
                )
                if now is None and not tracked[ghost.host].listing.covers(ghost.partner):
                    matchmaker.match(subject, ghost)
                    live.update((row.id, row) for row in [ghost.partner] if row)
                elif follow(ghost, now, era):
                    booked[group] += weights.used.members.get(id_, 0.0)
            if (again := entity.repairs.get(id_)) and (
                again.stratum == ghost.row.stratum or not ghost.is_sampled
            ):
                del entity.ghosts[id_], entity.repairs[id_]
                tracked.dirty.add(subject)
        state.ledger.book_sampled(booked)


def expire_ghosts(tracked: TrackedRows, state: State, labels: Labels, m: int) -> None:
    """End as many wrong ghosts as the ledger's deficits stand for, picked blindly."""
    if next(state.ledger.overdrawn(), None) is None:
        return
    wrong: defaultdict[str, list[tuple[int, float, str, Ghost]]] = defaultdict(list)
    for subject, entity in tracked.active():
        used = state.exposure.weigh(entity, m).used.members if entity.ghosts else {}
        for id_, ghost in entity.ghosts.items():
            if ghost.is_sampled and labels.verdict(id_) == WRONG:
                entry = xxh3_64_intdigest(id_.encode(), 1), used.get(id_, 0.0), subject, ghost
                wrong[state.exposure.group_of(ghost.row.stratum)].append(entry)
    unit = max((weight for ghosts in wrong.values() for _, weight, _, _ in ghosts), default=0)
    for group in list(state.ledger.overdrawn(unit)) if unit else ():
        account = state.ledger.accounts[group]
        for _, weight, subject, ghost in sorted(wrong[group], key=lambda entry: entry[0]):
            if account.owed < (weight or unit) / 2:
                break
            account.paid += weight
            _expire(tracked[subject], ghost, state, labels, m)
            tracked.dirty.add(subject)


def _expire(entity: Tracked, ghost: Ghost, state: State, labels: Labels, m: int) -> None:
    used, ghost.lost = state.exposure.weigh(entity, m).used.members, 0.0
    if used.pop(ghost.row.id, None):
        size = min(m, len(used) + 1)
        others = (size - 1) * sum(labels.verdict(id_) == WRONG for id_ in used) / max(1, len(used))
        ghost.lost = (2 * others + 1) / size**2
    # Its repair is then what the clean-up would have put there.
    own = [id_ for id_, row in entity.repairs.items() if row.predicate == ghost.row.predicate]
    if own and ghost.repaired:
        del entity.repairs[ghost.row.id if ghost.row.id in own else own[0]]


def forget_dormant(tracked: TrackedRows) -> None:
    """For when the graph is at rest: half way through a reload, every ghost is dormant."""
    for subject, entity in tracked.active():
        for id_, ghost in list(entity.ghosts.items()):
            if ghost.dormant and all(change.row != ghost.partner for change in tracked[ghost.host].changes):
                del entity.ghosts[id_]
                tracked.dirty.add(subject)
