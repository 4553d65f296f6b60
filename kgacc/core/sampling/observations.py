"""The one shape of data that every estimator takes: ordered, weighted observations, live or in waves."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from ..constants import MOST_CHANGED

# Each costs a little in every estimate.
MOST_WAVES = 100


class Fact(Struct, array_like=True, gc=False):
    """A triple of the graph with its attributes. `key` is its seeded hash, which gives its priority."""

    key: int
    id: str
    s: str
    p: str
    o: str
    stratum: str
    evidence: str | None = None
    source: str | None = None
    batch: str | None = None
    score: float | None = None
    tags: dict[str, str] | None = None
    # Stored facts have this place.
    spare: tuple[str, ...] = ()
    # When it entered the graph, or 0 if that is not known.
    time: float = 0.0
    weight: float | None = None
    # Its terms as they were last given, if that is not their normal form.
    spelling: tuple[str, str, str] | None = None

    @property
    def terms(self) -> tuple[str, str, str]:
        """As people are shown them."""
        return self.spelling or (self.s, self.p, self.o)

    @property
    def attributes(self) -> tuple[object, ...]:
        return self.source, self.batch, self.score, self.tags


class Observation(Struct, array_like=True, gc=False):
    """A draw of an entity, or one triple that was added or deleted. Its value is its facts' correct share.

    Observations are labelled in the order of their positions, which are uniform and know no verdict.
    """

    position: float
    facts: list[Fact]
    # The triples that a change stands for. A panel's draws weigh the same.
    weight: float = 1.0
    # Set on a change that may have been picked for its verdict, and so says nothing of other changes.
    seen: bool = False
    # For a deleted triple, the last date on which it was known to be in the graph.
    as_of: str = ""


def draws_of(positions: list[float], members: list[Fact], m: int) -> list[Observation]:
    """One draw for each anchor. The j-th checks the members of rank j·m to j·m+m−1, wrapping round."""
    if (size := len(members)) <= m:
        return [Observation(position, members) for position in positions]
    firsts = (rank * m % size for rank in range(len(positions)))
    return [
        Observation(position, members[first : first + m] + members[: max(0, first + m - size)])
        for position, first in zip(positions, firsts, strict=True)
    ]


def by_subject(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    subjects: dict[str, list[Fact]] = {}
    for fact in facts:
        subjects.setdefault(fact.s, []).append(fact)
    return subjects


def facts_in(observations: Iterable[Observation]) -> list[Fact]:
    return [fact for one in observations for fact in one.facts]


def unknown_change(stratum: str, triples: float) -> Observation:
    """An observation that stands for changes of which only the number is known."""
    return Observation(0, [Fact(0, "", "", "", "", stratum)], triples, seen=True)


class Auxiliary(Struct, array_like=True, frozen=True):
    """For each of a panel's first draws, the judge's mean over its facts and the share that it skipped."""

    means: list[float]
    skipped: list[float]
    # The number of triples with an answer.
    judged: int


class Wave(Struct):
    """Draws of the graph as it was, and a sample of its changes from then until the next wave, or now."""

    # The triples that each stratum had.
    sizes: dict[str, float]
    draws: list[Observation]
    adds: list[Observation] = []
    deletes: list[Observation] = []
    opinions: Auxiliary | None = None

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
