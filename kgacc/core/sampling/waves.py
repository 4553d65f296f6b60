"""Frozen panels, each with the changes that have come after it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from ..constants import MOST_CHANGED
from .observations import Fact, Observation, Opinions

# Each costs a little in every estimate.
MOST_WAVES = 100


class Wave(Struct):
    """Draws of the graph as it was, and a sample of its changes from then until the next wave, or now."""

    # The triples that each stratum had.
    sizes: dict[str, float]
    draws: list[Observation]
    adds: list[Observation] = []
    deletes: list[Observation] = []
    opinions: Opinions | None = None

    @property
    def size(self) -> float:
        return sum(self.sizes.values())

    def with_changes(self, adds: Sequence[Observation], deletes: Sequence[Observation]) -> "Wave":
        """A copy with later changes. One that undoes an earlier one cancels it."""
        if not (adds or deletes):
            return self
        old_adds, new_deletes = _cancelled(self.adds, deletes)
        old_deletes, new_adds = _cancelled(self.deletes, adds)
        return replace(self, adds=in_order(old_adds + new_adds), deletes=in_order(old_deletes + new_deletes))

    def with_attributes(self, newer: Mapping[str, Fact]) -> "Wave":
        """A copy in which these triples have their present attributes, and the strata that they had."""

        def renewed(one: Observation) -> Observation:
            facts = [replace(newer[x.id], stratum=x.stratum) if x.id in newer else x for x in one.facts]
            return one if facts == one.facts else replace(one, facts=facts)

        return replace(self, draws=list(map(renewed, self.draws)), adds=list(map(renewed, self.adds)))

    def only(self, keep: Callable[[str], bool]) -> "Wave":
        """The part of it that lies in some strata."""
        sizes = {name: size for name, size in self.sizes.items() if keep(name)}
        draws, adds, deletes = (
            [one for one in own if keep(one.facts[0].stratum)]
            for own in (self.draws, self.adds, self.deletes)
        )
        return Wave(sizes, draws, adds, deletes, self.opinions if len(draws) == len(self.draws) else None)


def in_order(observations: Iterable[Observation]) -> list[Observation]:
    return sorted(observations, key=attrgetter("position"))


def still_useful(waves: Sequence[Wave]) -> list[Wave]:
    """The latest waves, without those since which the graph has changed too much."""
    changed, first = 0.0, len(waves)
    while first > max(0, len(waves) - MOST_WAVES):
        wave = waves[first - 1]
        changed += sum(
            [one.weight for one in (*wave.adds, *wave.deletes) if not (one.seen and one.facts[0].id)]
        )
        if changed > MOST_CHANGED * wave.size:
            break
        first -= 1
    return list(waves[first:])


def _cancelled(
    earlier: Sequence[Observation], later: Sequence[Observation]
) -> tuple[list[Observation], list[Observation]]:
    """Both lists without the triples that are in both, and that stand for as many in each."""
    before = {one.facts[0].id: one for one in earlier}
    undone = {
        id_
        for one in later
        if (old := before.get(id_ := one.facts[0].id))
        and id_
        and (old.weight == one.weight == 1 or not (old.seen or one.seen))
    }
    kept, rest = ([one for one in own if one.facts[0].id not in undone] for own in (earlier, later))
    return kept, rest
