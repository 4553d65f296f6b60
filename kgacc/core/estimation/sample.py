"""One sequence of draws for each sampled stratum, made again only where the reports have changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..identity import entity_of
from ..labels.votes import WRONG
from ..reports import Entity, Listed, Member, StratumView
from ..settings import Settings
from .merged import Merged


class Draw(NamedTuple):
    priority: float
    subject: str
    rank: int
    stratum: str
    members: list[Member]


class GhostMember(NamedTuple):
    """`siblings` is its share of the unlabelled triples that went with it."""

    member: Member
    state: int
    siblings: float


@dataclass
class Undone:
    """What turns one stratum into what it would be without the audit's fixes, by subject."""

    ghosts: dict[str, list[GhostMember]] = field(default_factory=dict)
    repairs: dict[str, list[Listed]] = field(default_factory=dict)
    # See `Sampled.lost`.
    lost: float = 0.0


# By stratum.
Overlay = Mapping[str, Undone]


class Source(NamedTuple):
    """What a stratum's draws are made from. `entities` has each shard's."""

    stratum: str
    entities: list[list[Entity] | None]
    undone: Undone | None


class Draws:
    """A group's draws, also laid out flat so that verdicts can be summed with numpy."""

    def __init__(self, sources: list[Source], frontier: float, m: int) -> None:
        self.sources = sources
        self.listed: list[Draw] = []
        self.ghosts: dict[str, list[GhostMember]] = {}
        self.lost = {name: undone.lost for name, _, undone in sources if undone and undone.lost}
        # One for each repaired entity, of rank -1. A member that the reports leave out has no predicate.
        self.repairs: list[Draw] = []
        # For each stratum, its ghosts less its repairs.
        self.surplus: defaultdict[str, int] = defaultdict(int)
        self._next = inf
        for name, shards, undone in sources:
            entities = {entity.subject: entity.members for part in shards for entity in part or ()}
            for subject in sorted({*undone.ghosts, *undone.repairs}) if undone else ():
                entities[subject] = self._unfix(name, subject, entities.get(subject, []), undone or Undone())
            for subject, members in entities.items():
                self._draw(name, subject, members, frontier, m)
        self.listed.sort()
        members = [member for draw in self.listed for member in draw.members]
        self.ids = [member.id for member in members]
        self.entities = frozenset([entity_of(draw.members[0].id) for draw in (*self.listed, *self.repairs)])
        self.is_ghost = np.array([member.presence != "live" for member in members], dtype=bool)
        states = {ghost.member.id: ghost.state for ghosts in self.ghosts.values() for ghost in ghosts}
        self.ghost_states = [states.get(self.ids[at], WRONG) for at in np.flatnonzero(self.is_ghost).tolist()]
        self.sizes = np.array([len(draw.members) for draw in self.listed], dtype=np.int64)
        self.starts = np.cumsum(self.sizes) - self.sizes

    def hold_for(self, sources: list[Source], frontier: float) -> bool:
        last = self.listed[-1].priority if self.listed else -inf
        if last < frontier <= self._next and sources == self.sources:
            # The next comparison then ends at their identity.
            self.sources = sources
            return True
        return False

    def _unfix(self, name: str, subject: str, live: list[Member], undone: Undone) -> list[Member]:
        """The entity's members as they would be without its fixes, which are then accounted for."""
        members = {member.id: member for member in live}
        ghosts, rows = undone.ghosts.get(subject, []), undone.repairs.get(subject, [])
        if rows:
            repairs = [members.pop(r.id, Member(r.priority, r.id, "", "", None, "live")) for r in rows]
            self.repairs.append(Draw(rows[0].priority, subject, -1, name, repairs))
        self.ghosts.setdefault(name, []).extend(ghosts)
        self.surplus[name] += len(ghosts) - len(rows)
        return sorted([*members.values(), *(ghost.member for ghost in ghosts)], key=attrgetter("priority"))

    def _draw(self, name: str, subject: str, members: list[Member], frontier: float, m: int) -> None:
        """Each anchor is a draw. The j-th checks ranks j·m to j·m+m−1, wrapping round."""
        size = len(members)
        for rank, anchor in enumerate(members):
            if anchor.priority >= frontier:
                self._next = min(self._next, anchor.priority)
                return
            checked = members
            if size > m:
                first = rank * m % size
                checked = members[first : first + m] + members[: max(0, first + m - size)]
            self.listed.append(Draw(anchor.priority, subject, rank, name, checked))


class Own(NamedTuple):
    """What is asked of one stratum by itself."""

    margin: float | None = None
    floor: float | None = None


class Group:
    """Strata that are sampled as one: a stratum that stands alone, or the pool."""

    def __init__(self, views: dict[str, StratumView], pooled: bool, own: Own, draws: Draws) -> None:
        self.views, self.pooled, self.draws = views, pooled, draws
        self.margin, self.floor = own
        # None for the pool.
        self.name = None if pooled else next(iter(views))
        # Each stratum's live triples, and those that are sampled: with its ghosts, and without its repairs.
        self.triples = {name: view.triples for name, view in views.items()}
        self.sizes = {
            name: view.triples + view.marked + draws.surplus.get(name, 0) for name, view in views.items()
        }
        self.live, self.size = sum(self.triples.values()), sum(self.sizes.values())
        self.frontier = _frontier(views)


def draw_sample(
    merged: Merged, overlay: Overlay, settings: Settings, last: Sequence[Group] = ()
) -> list[Group]:
    """What still holds of the `last` sample is kept as the same objects, so that results can be too."""
    layout: dict[str | None, tuple[Own, dict[str, StratumView]]] = {}
    for name in sorted(merged.strata):
        if (view := merged.strata[name]).triples:
            if settings.stands_alone(name, share := view.triples / merged.triples):
                layout[name] = Own(settings.margin(name, share), settings.floor_of(share)), {name: view}
            else:
                layout.setdefault(None, (Own(), {}))[1][name] = view
    earlier, groups = {group.name: group for group in last}, []
    for key, (own, views) in layout.items():
        sources = [
            Source(name, [report.entities.get(name) for report in merged.reports], overlay.get(name))
            for name in views
        ]
        group = earlier.get(key)
        same = group is not None and group.views == views and (group.margin, group.floor) == own
        if not (group and group.draws.hold_for(sources, group.frontier if same else _frontier(views))):
            group = Group(views, key is None, own, Draws(sources, _frontier(views), settings.draw_size))
        elif not same:
            group = Group(views, key is None, own, group.draws)
        groups.append(group)
    return groups


def _frontier(views: Mapping[str, StratumView]) -> float:
    return min([view.frontier for view in views.values()])
