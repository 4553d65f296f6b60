"""Merges shard reports into one sequence of draws for each sampled stratum."""

from collections import Counter
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np

from ..reports import Cell, Entity, Member, Report, StratumView, Watched
from ..settings import Settings


class Draw(NamedTuple):
    priority: float
    subject: str
    rank: int
    stratum: str
    members: list[Member]


class Merged:
    """The sum of every shard's report."""

    def __init__(self, reports: Collection[Report]) -> None:
        self.entities = [entity for report in reports for entity in report.entities]
        self.watched: dict[str, Watched] = {}
        self.strata: dict[str, StratumView] = {}
        self.gold: Counter[Cell] = Counter()
        for report in reports:
            self.gold.update(report.gold)
            self.watched.update(report.watched)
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
    # Each stratum's live triples, and those together with its ghosts.
    triples: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    frontier: float = inf
    draws: list[Draw] = field(default_factory=list)

    def index(self) -> None:
        """Lay the draws out flat, so that verdicts can be summed with numpy."""
        self.draws.sort()
        self.size = sum(self.sizes.values())
        self.live = sum(self.triples.values())
        members = [member for draw in self.draws for member in draw.members]
        self.ids = [member.id for member in members]
        self.is_ghost = np.array([member.presence != "live" for member in members], dtype=bool)
        self.draw_sizes = np.array([len(draw.members) for draw in self.draws], dtype=np.int64)
        self.starts = np.cumsum(self.draw_sizes) - self.draw_sizes


def draw_sample(merged: Merged, ghosts: Set[str], settings: Settings) -> list[Group]:
    """`ghosts` says which watched triples stay in the sample after their deletion."""
    sizes = {name: view.triples + view.marked for name, view in merged.strata.items()}
    for id_, watched in merged.watched.items():
        sizes[watched.stratum] += (id_ in ghosts) - (watched.presence == "marked")
    pool = Group(pooled=True, margin=None)
    group_of: dict[str, Group] = {}
    for name, view in sorted(merged.strata.items()):
        if view.triples:
            share = view.triples / merged.triples
            alone = settings.stands_alone(name, share)
            group = group_of[name] = Group(False, settings.margin(name, share)) if alone else pool
            group.triples[name], group.sizes[name] = view.triples, sizes[name]
            group.frontier = min(group.frontier, view.frontier)
    dropped = {id_ for id_, watched in merged.watched.items() if watched.presence != "live"} - ghosts
    for entity in merged.entities:
        if owner := group_of.get(entity.stratum):
            owner.draws += _draws(entity, dropped, owner.frontier, settings.draw_size)
    groups = list(dict.fromkeys(group_of.values()))
    for group in groups:
        group.index()
    return groups


def _draws(entity: Entity, dropped: Set[str], frontier: float, m: int) -> Iterable[Draw]:
    """Each anchor is a draw. The j-th checks ranks j·m to j·m+m−1, wrapping round."""
    members = [member for member in entity.members if member.id not in dropped] if dropped else entity.members
    size = len(members)
    for rank, anchor in enumerate(members):
        if anchor.priority >= frontier:
            return
        checked = members
        if size > m:
            first = rank * m % size
            checked = members[first : first + m] + members[: max(0, first + m - size)]
        yield Draw(anchor.priority, entity.subject, rank, entity.stratum, checked)
