"""One version of the graph, as the draws that stand for it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import msgspec

from ..estimation.accounting import Fixed
from ..labels.votes import PENDING, UNSURE
from ..results import Estimate
from ..storage.store import Store
from .kept import POOL, Count, Kept, stored_kept

StateOf = Callable[[str], int]


class Weighted(NamedTuple):
    """A draw that stands for `weight` triples."""

    priority: float
    group: str
    weight: float
    ids: list[str]
    is_census: bool


class Version(msgspec.Struct):
    time: str
    checksum: str
    # Running counts of the triples that came and went.
    added: int
    left: int
    # Each group's live ones.
    triples: dict[str, int]
    counts: dict[str, Count]
    kept: list[Kept]

    @classmethod
    def read(cls, store: Store, estimate: Estimate, added: int, left: int) -> Self:
        kept, counts = stored_kept(store)
        triples = {s.name: s.triples for s in estimate.strata if not s.pooled and s.name in counts}
        triples |= {POOL: estimate.triples - sum(triples.values())} if POOL in counts else {}
        return cls(estimate.time, estimate.checksum, added, left, triples, counts, kept)

    @property
    def live(self) -> int:
        return sum(self.triples.values())

    @property
    def fixes(self) -> list[Kept]:
        return [one for one in self.kept if one.role != "draw"]

    def split(self, state_of: StateOf, skip_unsure: bool) -> tuple[list[Weighted], list[Kept]]:
        """The draws that count, and the spare ones. A group without labels counts all, as unknown."""
        sizes, draws = Counter(self.triples), defaultdict[str, list[Kept]](list)
        for one in self.kept:
            if one.role == "draw":
                draws[one.group].append(one)
            else:
                sizes[one.group] += 1 if one.role == "ghost" else -1
        weighted, spare = [], []
        for group, own in draws.items():
            answered = next((at for at, d in enumerate(own) if PENDING in map(state_of, d.ids)), len(own))
            n = max(self.counts[group].used, answered) or len(own)
            used = [(d, [x for x in d.ids if not (skip_unsure and state_of(x) == UNSURE)]) for d in own[:n]]
            used = [(draw, ids) for draw, ids in used if ids]
            weighted += [
                Weighted(d.priority, group, sizes[group] / len(used), ids, n == sizes[group])
                for d, ids in used
            ]
            spare += own[n:]
        return weighted, spare

    def lost(self, draws: Sequence[Weighted]) -> float:
        """The variance, in triples, that stays from ghosts which a clean-up ended."""
        weights = {draw.group: draw.weight for draw in draws}
        return sum(weight**2 * self.counts[group].lost for group, weight in weights.items())


def fixed_by(fixes: Iterable[Kept], state_of: StateOf, skip_unsure: bool) -> Fixed:
    fixed = Fixed(Counter(), dict.fromkeys(range(4), 0.0), Counter(), 0, skip_unsure)
    for one in fixes:
        state = state_of(one.ids[0])
        (fixed.ghosts if one.role == "ghost" else fixed.repairs)[state] += 1
        fixed.siblings[state] += one.siblings
    return fixed
