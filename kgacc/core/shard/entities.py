"""Reads one subject for a report: its draws, and a roster that shows how it changes."""

from collections.abc import Callable, Generator, Mapping, Set
from itertools import chain, islice, takewhile
from math import inf
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from ..sampling.observations import Fact, Observation, draws_of
from ..sampling.order import MEMBERS, UNIT, shuffled
from ..sampling.reports import Roster
from ..storage.store import CHUNK, Store
from .rows import Row, decode_row, entity_prefix, fact_of, row_key

# Most entities are listed whole. In a larger one, these are a random sample.
LISTED = 32


class Drawn(NamedTuple):
    """The positions of a subject's anchors in one stratum, rising, and the number of their order."""

    positions: list[float]
    order: int


class Read(NamedTuple):
    draws: dict[str, list[Observation]]
    roster: Roster
    # The ranges of keys that were read, which may wrap round. A change elsewhere makes no difference.
    spans: list[tuple[int, int]]

    def depends_on(self, key: int) -> bool:
        return (
            key * UNIT <= self.roster.depth
            or key in (self.roster.watched or ())
            or any((key - first) % 2**64 <= (last - first) % 2**64 for first, last in self.spans)
        )


class EntityReader:
    def __init__(self, store: Store, m: int, stratum_of: Callable[[Row], str]) -> None:
        self._store, self._m, self._stratum_of = store, m, stratum_of

    def read(
        self,
        subject: str,
        drawn: Mapping[str, Drawn],
        watched: frozenset[int] | None,
        known: Mapping[int, Fact],
    ) -> Generator[None, None, Read]:
        """`known` has some of its triples as they are now, by key."""
        rows = list(islice(self._store.scan(entity_prefix(subject)), LISTED + 1))
        facts = [
            known.get(int.from_bytes(key[-8:])) or self.fact(subject, key, row) for key, row in rows[:LISTED]
        ]
        roster = Roster({fact.id: fact for fact in facts}, watched=watched)
        read = Read({}, roster, [])
        if len(rows) > LISTED:
            roster.depth = facts[-1].key * UNIT
            roster.facts.update((fact.id, fact) for fact in self._look_up(subject, watched or frozenset()))
        for stratum, (positions, order) in drawn.items():
            if roster.depth < inf:
                members = yield from self._scan(subject, stratum, order, len(positions) * self._m, read.spans)
                roster.facts.update((fact.id, fact) for fact in members)
            else:
                members = [fact for fact in facts if fact.stratum == stratum]
                if order:
                    members.sort(key=lambda fact: shuffled(fact.key, MEMBERS + order))
            read.draws[stratum] = draws_of(positions, members, self._m)
        return read

    def fact(self, subject: str, key: bytes, stored: bytes) -> Fact:
        row = decode_row(stored)
        return fact_of(subject, int.from_bytes(key[-8:]), row, self._stratum_of(row))

    def _look_up(self, subject: str, wanted: Set[int]) -> list[Fact]:
        row_keys = [row_key(subject, key) for key in sorted(wanted)]
        rows = zip(row_keys, self._store.get_many(row_keys), strict=True)
        return [self.fact(subject, key, stored) for key, stored in rows if stored]

    def _scan(
        self, subject: str, stratum: str, order: int, count: int, spans: list[tuple[int, int]]
    ) -> Generator[None, None, list[Fact]]:
        """A large entity's first members. Later orders start at a random key, in place of a shuffle."""
        first = xxh3_64_intdigest(subject.encode(), MEMBERS + order) if order else 0
        prefix, start, members = entity_prefix(subject), row_key(subject, first), list[Fact]()
        before = takewhile(lambda row: row[0] < start, self._store.scan(prefix)) if first else ()
        for number, (key, stored) in enumerate(chain(self._store.scan(prefix, start), before), 1):
            if self._stratum_of(decode_row(stored)) == stratum:
                members.append(self.fact(subject, key, stored))
                if len(members) == count:
                    break
            if number % CHUNK == 0:
                yield
        spans.append((first, members[-1].key if len(members) == count else first - 1))
        return members
