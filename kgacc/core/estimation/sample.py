"""Merges shard reports into one sequence of draws for each sampled stratum."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple

from ..identity import entity_of
from ..labels.votes import WRONG
from ..reports import Activity, Cell, Entity, Listed, Member, Report, StratumView
from ..settings import Settings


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
class Overlay:
    """What turns the live graph into the one without the audit's fixes, by stratum and subject."""

    ghosts: dict[tuple[str, str], list[GhostMember]] = field(default_factory=dict)
    repairs: dict[tuple[str, str], list[Listed]] = field(default_factory=dict)
    # By stratum: see `Sampled.lost`.
    lost: dict[str, float] = field(default_factory=dict)


class Merged:
    """The sum of every shard's report."""

    def __init__(self, reports: Collection[Report]) -> None:
        self.entities = [entity for report in reports for entity in report.entities]
        self.listings = {s: listing for report in reports for s, listing in report.listings.items()}
        self.watched = {s: spare for report in reports for s, spare in report.watched.items()}
        self.activity = Activity(
            *map(sum, zip(*(astuple(report.activity) for report in reports), strict=True))
        )
        self.era = max(report.era for report in reports)
        self.inherited = [triple for report in reports for triple in report.inherited]
        self.strata: dict[str, StratumView] = {}
        self.gold: Counter[Cell] = Counter()
        for report in reports:
            self.gold.update(report.gold)
            for name, view in report.strata.items():
                total = self.strata.setdefault(name, StratumView())
                total.triples += view.triples
                total.marked += view.marked
                total.deletes += view.deletes
                total.frontier = min(total.frontier, view.frontier)
        self.triples = sum(view.triples for view in self.strata.values())
        self.checksum = sum(report.checksum for report in reports) % 2**64
        self.unmatched_deletes = sum(report.unmatched_deletes for report in reports)


@dataclass(eq=False)
class Group:
    """Strata that are sampled as one: a stratum that stands alone, or the pool."""

    pooled: bool
    margin: float | None
    # Each stratum's live triples, and those that are sampled: with its ghosts, and without its repairs.
    triples: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    frontier: float = inf
    draws: list[Draw] = field(default_factory=list)
    ghosts: dict[str, list[GhostMember]] = field(default_factory=dict)
    lost: dict[str, float] = field(default_factory=dict)
    # One for each repaired entity, of rank -1. A member that the reports leave out has no predicate.
    repairs: list[Draw] = field(default_factory=list)

    def index(self) -> None:
        """Lay the draws out flat, so that verdicts can be summed with numpy."""
        self.draws.sort()
        self.size = sum(self.sizes.values())
        self.live = sum(self.triples.values())
        members = [member for draw in self.draws for member in draw.members]
        self.ids = [member.id for member in members]
        self.entities = {entity_of(draw.members[0].id) for draw in (*self.draws, *self.repairs)}
        self.is_ghost = np.array([member.presence != "live" for member in members], dtype=bool)
        states = {ghost.member.id: ghost.state for ghosts in self.ghosts.values() for ghost in ghosts}
        self.ghost_states = [states.get(self.ids[at], WRONG) for at in np.flatnonzero(self.is_ghost).tolist()]
        self.draw_sizes = np.array([len(draw.members) for draw in self.draws], dtype=np.int64)
        self.starts = np.cumsum(self.draw_sizes) - self.draw_sizes


def draw_sample(merged: Merged, overlay: Overlay, settings: Settings) -> list[Group]:
    pool = Group(pooled=True, margin=None)
    group_of: dict[str, Group] = {}
    for name, view in sorted(merged.strata.items()):
        if view.triples:
            share = view.triples / merged.triples
            alone = settings.stands_alone(name, share)
            group = group_of[name] = Group(False, settings.margin(name, share)) if alone else pool
            group.triples[name], group.sizes[name] = view.triples, view.triples + view.marked
            if name in overlay.lost:
                group.lost[name] = overlay.lost[name]
            group.frontier = min(group.frontier, view.frontier)
    overlaid: dict[tuple[str, str], list[Member]] = defaultdict(list)
    for entity in merged.entities:
        if (place := (entity.stratum, entity.subject)) in overlay.ghosts or place in overlay.repairs:
            overlaid[place] = entity.members
        elif owner := group_of.get(entity.stratum):
            owner.draws += _draws(entity, owner.frontier, settings.draw_size)
    for place in sorted({*overlay.ghosts, *overlay.repairs}):
        if owner := group_of.get(place[0]):
            entity = _unfix(Entity(*place, overlaid[place]), overlay, owner)
            owner.draws += _draws(entity, owner.frontier, settings.draw_size)
    groups = list(dict.fromkeys(group_of.values()))
    for group in groups:
        group.index()
    return groups


def _unfix(entity: Entity, overlay: Overlay, group: Group) -> Entity:
    """The entity as it would be without its fixes, which the group then accounts for."""
    name, subject = place = entity.stratum, entity.subject
    members = {member.id: member for member in entity.members}
    ghosts, rows = overlay.ghosts.get(place, []), overlay.repairs.get(place, [])
    if rows:
        repairs = [members.pop(r.id, Member(r.priority, r.id, "", "", None, "live")) for r in rows]
        group.repairs.append(Draw(rows[0].priority, subject, -1, name, repairs))
    group.ghosts.setdefault(name, []).extend(ghosts)
    group.sizes[name] += len(ghosts) - len(rows)
    sampled = [*members.values(), *(ghost.member for ghost in ghosts)]
    return Entity(name, subject, sorted(sampled, key=attrgetter("priority")))


def _draws(entity: Entity, frontier: float, m: int) -> Iterable[Draw]:
    """Each anchor is a draw. The j-th checks ranks j·m to j·m+m−1, wrapping round."""
    members = entity.members
    size = len(members)
    for rank, anchor in enumerate(members):
        if anchor.priority >= frontier:
            return
        checked = members
        if size > m:
            first = rank * m % size
            checked = members[first : first + m] + members[: max(0, first + m - size)]
        yield Draw(anchor.priority, entity.subject, rank, entity.stratum, checked)
