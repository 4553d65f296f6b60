"""Hands tasks to labellers: in order, each to one person, and a share of them to a second."""

from collections.abc import Iterable, Iterator, Set
from itertools import groupby
from typing import NamedTuple

from ..core.identity import entity_of
from ..core.records import Label
from ..core.results import Triple
from ..runners.view import State

LEASE_SECONDS = 300
_SECOND_OPINION_TRIPLES = 10


class Lease(NamedTuple):
    triples: list[Triple]
    until: float


class Dispatcher:
    """Leases are by triple, since a partly answered task comes back under a new id."""

    def __init__(self, double_share: float) -> None:
        self._double_share = double_share
        self._leases: dict[str, Lease] = {}
        # Who has answered each triple here. On Kafka, the state shows that only later.
        self._answered: dict[str, set[str]] = {}
        self._asked_again: set[tuple[str, str]] = set()

    def saved(self, labels: Iterable[Label]) -> None:
        for label in labels:
            self._answered.setdefault(label.id, set()).add(label.by)

    def renew(self, by: str, now: float) -> None:
        if (lease := self._leases.get(by)) and lease.until > now:
            self._leases[by] = Lease(lease.triples, now + LEASE_SECONDS)

    def take(self, state: State, by: str, unsent: Set[str], now: float) -> list[Triple]:
        """The labeller's next triples. `unsent` have verdicts that are still on their way here."""
        votes = state.labels.votes
        self._answered = {
            id_: late for id_, names in self._answered.items() if (late := names - votes.get(id_, {}).keys())
        }
        self._leases = {name: lease for name, lease in self._leases.items() if lease.until > now}
        own = self._leases.pop(by).triples if by in self._leases else []
        taken = set(unsent)
        for name, lease in self._leases.items():
            taken.update(t.id for t in lease.triples if name not in self._voters(state, t.id))
        resumed = {t.id for t in own}
        offers = [
            rest for offer in self._offers(state, by) if (rest := [t for t in offer if t.id not in taken])
        ]
        triples = next((offer for offer in offers if offer[0].id in resumed), offers[0] if offers else [])
        triples = triples or self._disputed(state, by, taken)
        self._leases[by] = Lease([*triples, *(t for t in own if t.id in unsent)], now + LEASE_SECONDS)
        return triples

    def _voters(self, state: State, id_: str) -> set[str]:
        return {*state.labels.votes.get(id_, ()), *self._answered.get(id_, ())}

    def _offers(self, state: State, by: str) -> Iterator[list[Triple]]:
        yield from self._second_opinions(state, by)
        for task in state.tasks:
            yield [
                t for t in task.triples if t.id not in self._answered and by not in self._voters(state, t.id)
            ]

    def _second_opinions(self, state: State, by: str) -> Iterator[list[Triple]]:
        """An entity's hash picks it, so the choice survives a restart and ignores the first verdict."""
        labels = state.labels
        wanted = sorted(
            id_
            for id_ in labels.votes.keys() | self._answered.keys()
            if int(entity_of(id_), 16) < self._double_share * 16 ** len(entity_of(id_))
            and labels.was_sampled(id_)
            and len(voters := self._voters(state, id_)) == 1
            and by not in voters
        )
        triples = (Triple(id_, t.s, t.p, t.o, t.evidence) for id_ in wanted for t in [labels.terms[id_]])
        for _, entity in groupby(triples, lambda triple: triple.s):
            yield list(entity)[:_SECOND_OPINION_TRIPLES]

    def _disputed(self, state: State, by: str, taken: Set[str]) -> list[Triple]:
        """With nothing else to do, those who tied look once more, so that two people can finish alone."""
        for task in state.tasks:
            ids = {t.id for t in task.triples if len(state.labels.votes.get(t.id, ())) > 1} - taken
            if triples := [t for t in task.triples if t.id in ids and (t.id, by) not in self._asked_again]:
                self._asked_again.update((t.id, by) for t in triples)
                return triples
        return []
