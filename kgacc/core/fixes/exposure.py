"""How likely each triple was to be put before people, and so how many triples it stands for."""

from bisect import bisect_right
from collections import defaultdict
from math import comb, inf
from operator import attrgetter
from typing import NamedTuple, Self

import msgspec

from ..estimation.assessment import Assessment
from ..estimation.basis import Basis
from ..estimation.merged import Merged
from ..estimation.tally import Tally
from ..reports import Listed
from .tracked import Tracked

# No stratum has this name.
POOL = ""
_EXACT_SIZE = 64


class Prefix(NamedTuple):
    """The draws down to a priority, and their number for each sampled triple of the group."""

    cutoff: float = -1.0
    rate: float = 0.0


class Reach(msgspec.Struct, array_like=True):
    """Of one group. `deletes` is a stratum's running count."""

    used: Prefix
    asked: Prefix
    triples: int
    deletes: int


class Within(NamedTuple):
    """An entity within one prefix: the weights of its draws' members by id, and its own."""

    members: dict[str, float]
    entity: float
    draws: int


class Weights(NamedTuple):
    """Within the draws that the estimate used, and within those and the open tasks together."""

    used: Within
    asked: Within


class Exposure(msgspec.Struct, array_like=True):
    """As of the last estimate."""

    groups: dict[str, Reach] = {}

    @classmethod
    def of(cls, basis: Basis, assessment: Assessment, merged: Merged) -> Self:
        deepest: dict[str, float] = {}
        # Within a group, asks come in the order of their draws.
        for ask in assessment.asks:
            if ask.draw.rank >= 0:
                deepest[ask.draw.stratum] = ask.draw.priority
        groups = {}
        for tally in assessment.tallies:
            name = tally.group.name
            if name is None:
                last = max(
                    (priority for own, priority in deepest.items() if own in tally.group.sizes), default=-1
                )
                groups[POOL] = Reach(*basis.cached(_prefixes, tally, last), tally.group.live, 0)
            else:
                prefixes = basis.cached(_prefixes, tally, deepest.get(name, -1))
                groups[name] = Reach(*prefixes, tally.group.live, merged.strata[name].deletes)
        return cls(groups)

    def group_of(self, stratum: str) -> str:
        return stratum if stratum in self.groups else POOL

    def old_deletes(self, merged: Merged, overall: int) -> dict[str, int]:
        """Each group's old triples that have left since the last call, given the number of all."""
        deletes = {}
        for name, reach in self.groups.items():
            if name != POOL:
                view = merged.strata.get(name)
                deletes[name] = min(overall, max(0, view.deletes - reach.deletes) if view else reach.triples)
                reach.deletes = view.deletes if view else 0
        if POOL in self.groups:
            deletes[POOL] = max(0, overall - sum(deletes.values()))
        return deletes

    def weigh(self, entity: Tracked, m: int) -> Weights:
        by_stratum: defaultdict[str, list[Listed]] = defaultdict(list)
        for row in entity.sampled():
            by_stratum[row.stratum].append(row)
        strata = [
            (rows, reach)
            for name, rows in by_stratum.items()
            if (reach := self.groups.get(self.group_of(name)))
        ]
        scale = entity.scale()
        size = scale * sum(map(len, by_stratum.values()))
        return Weights(
            _within([(rows, reach.used) for rows, reach in strata], size, scale, m),
            _within([(rows, reach.asked) for rows, reach in strata], size, scale, m),
        )


def _within(strata: list[tuple[list[Listed], Prefix]], size: float, scale: float, m: int) -> Within:
    members, rate, draws = {}, 0.0, 0
    for rows, prefix in strata:
        if anchors := bisect_right(rows, prefix.cutoff, key=attrgetter("priority")):
            weight = 1 / _chance_of_member(round(len(rows) * scale), m, prefix.rate)
            members.update({row.id: weight for row in rows[: anchors * m]})
            rate, draws = max(rate, prefix.rate), draws + anchors
    return Within(members, 1 / (1 - (1 - rate) ** size) if rate else 0.0, draws)


def _prefixes(_: Basis, tally: Tally, last_asked: float) -> tuple[Prefix, Prefix]:
    size, draws = tally.group.size, tally.group.draws.listed

    def prefix(n: int) -> Prefix:
        return Prefix(inf if n == size else draws[n - 1].priority, n / size) if n else Prefix()

    return prefix(tally.used), prefix(
        max(tally.used, bisect_right(draws, last_asked, key=attrgetter("priority")))
    )


def _chance_of_member(size: int, m: int, rate: float) -> float:
    """That a triple is checked, when each of its entity's is an anchor at this rate."""
    if size > max(m, _EXACT_SIZE):
        return min(1.0, m * rate)
    unchecked = (
        comb(size, j) * rate**j * (1 - rate) ** (size - j) * (size - m * j) for j in range(-(-size // m))
    )
    return 1 - sum(unchecked) / size
