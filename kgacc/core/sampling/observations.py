"""The one shape of data that every estimator takes: ordered, weighted observations."""

from collections.abc import Iterable

from msgspec import Struct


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


class Opinions(Struct, array_like=True, frozen=True):
    """For each of a panel's first draws, the judge's mean over its facts and the share that it skipped."""

    means: list[float]
    skipped: list[float]
    # The number of triples with an answer.
    judged: int
