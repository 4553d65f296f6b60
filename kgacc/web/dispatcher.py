"""Hands tasks to labellers: in order, and each to one person at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from itertools import chain, groupby
from typing import NamedTuple

from ..core.fieldwork.plan import BUDGET_SPENT
from ..core.fieldwork.quorum import is_doubled
from ..core.labels.sheets import is_first_look, is_judge, is_second_look, time_of
from ..core.labels.votes import Votes
from ..core.records.label import Label
from ..core.results import Triple
from ..runners.view import State

# From the last time that the labeller touched the page.
LEASE_SECONDS = 300
_SECOND_OPINION_TRIPLES = 10


class Lease(NamedTuple):
    triples: list[Triple]
    until: float


class Dispatcher:
    """Leases are by triple, since a partly answered task comes back under a new id."""

    def __init__(self) -> None:
        self._leases: dict[str, Lease] = {}
        self._votes: dict[str, Votes] = {}
        # Who has answered each triple here, and the time of their verdict before that. On Kafka, the state
        # shows the new one only later.
        self._answered: dict[str, dict[str, float | None]] = {}

    def saved(self, labels: Iterable[Label]) -> None:
        for label in labels:
            before = self._time(label.id, label.by)
            if not label.retract and (before is None or label.time is None or label.time > before):
                self._answered.setdefault(label.id, {})[label.by] = before

    def forget(self) -> None:
        """For when the state may have been replaced by one that will never show these verdicts or tasks."""
        self._answered, self._leases = {}, {}

    def rename(self, was: str, by: str) -> None:
        if lease := self._leases.pop(was, None):
            self._leases[by] = lease

    def hold(self, state: State, by: str, ids: Set[str], now: float, idle: float = 0) -> set[str]:
        """Renew a lease. Returns the ids on the page that are still, or again, this labeller's."""
        own, taken = self._begin(state, by, now)
        kept = {t.id: t for t in own if t.id not in ids or not self._voters(state, t.id)}
        if not ids <= kept.keys():
            offers = chain(self._offers(state, by), self._once_more(state, by))
            kept |= {t.id: t for offer in offers for t in offer if t.id in ids and t.id not in taken}
        self._leases[by] = Lease(list(kept.values()), now - idle + LEASE_SECONDS)
        return kept.keys() & ids

    def take(
        self,
        state: State,
        by: str,
        unsent: Set[str],
        now: float,
        skipped: Set[str] = frozenset(),
        idle: float = 0,
    ) -> list[Triple]:
        """The labeller's next triples. `unsent` have verdicts that are still on their way here."""
        own, taken = self._begin(state, by, now)
        taken |= {*unsent, *skipped}
        resumed = {t.id for t in own}
        triples: list[Triple] = []
        for source in (self._offers, self._once_more):
            if offers := [
                rest for offer in source(state, by) if (rest := [t for t in offer if t.id not in taken])
            ]:
                triples = next((offer for offer in offers if offer[0].id in resumed), offers[0])
                break
        self._leases[by] = Lease([*triples, *(t for t in own if t.id in unsent)], now - idle + LEASE_SECONDS)
        return triples

    def _begin(self, state: State, by: str, now: float) -> tuple[list[Triple], set[str]]:
        """Ends the labeller's lease. Gives its triples, and the ids that others hold."""
        self._votes = state.labels.votes
        self._answered = {
            id_: late
            for id_, names in self._answered.items()
            if (late := {name: before for name, before in names.items() if before == self._time(id_, name)})
        }
        self._leases = {name: lease for name, lease in self._leases.items() if lease.until > now}
        own = self._leases.pop(by).triples if by in self._leases else []
        taken: set[str] = set()
        new = {t.id for task in state.tasks_for(by) if task.why == "new" for t in task.triples}
        on_sheets = Counter(id_ for name in state.sheets.keys() - {by} for id_ in state.on_sheet(name))
        taken.update(id_ for id_, count in on_sheets.items() if count >= state.labels.missing(id_))
        for name, lease in self._leases.items():
            taken.update(t.id for t in lease.triples if t.id in new or name not in self._voters(state, t.id))
        return own, taken

    def _time(self, id_: str, by: str) -> float | None:
        return time_of(by, self._votes.get(id_, {}))

    def _voters(self, state: State, id_: str) -> set[str]:
        return {*state.labels.votes.get(id_, ()), *self._answered.get(id_, ())}

    def _offers(self, state: State, by: str) -> Iterator[list[Triple]]:
        yield from self._by_entity(state, self._doubled(state, by))
        for task in state.tasks_for(by):
            waiting = [t for t in task.triples if t.id not in self._answered]
            yield [t for t in waiting if is_first_look(by, task, self._votes.get(t.id, {}))]
        estimate = state.estimate
        if estimate and estimate.status == "stalled" and not is_judge(by, state.settings):
            # A newcomer's first verdict is what reopens the triples that one person could not settle.
            unsettled = (id_ for id_ in self._singles(state, by) if state.labels.is_unsettled(id_))
            if BUDGET_SPENT not in (estimate.stalled_because or "") and not state.tasks:
                yield from self._by_entity(state, unsettled)

    def _doubled(self, state: State, by: str) -> list[str]:
        """Second opinions that are no tasks yet, for whoever joins one person."""
        is_due = state.estimate and (not state.tasks or len(state.estimate.labellers) == 1)
        share = is_due and state.settings.double_share
        return [id_ for id_ in self._singles(state, by) if is_doubled(id_, share)] if share else []

    def _singles(self, state: State, by: str) -> Iterator[str]:
        """The triples that just one other person has answered."""
        return (id_ for id_ in self._votes if len(who := self._voters(state, id_)) == 1 and by not in who)

    def _by_entity(self, state: State, ids: Iterable[str]) -> Iterator[list[Triple]]:
        known = ((id_, state.labels.terms.get(id_)) for id_ in sorted(ids))
        triples = (Triple(id_, t.s, t.p, t.o, t.evidence) for id_, t in known if t and t.stratum is not None)
        for _, entity in groupby(triples, lambda triple: triple.s):
            yield list(entity)[:_SECOND_OPINION_TRIPLES]

    def _once_more(self, state: State, by: str) -> Iterator[list[Triple]]:
        """Second looks for those who tied or were unsure and have nothing else, so that work can end."""
        for task in state.tasks_for(by):
            waiting = (t for t in task.triples if by not in self._answered.get(t.id, ()))
            quorum = state.estimate.quorum if state.estimate else 1
            yield [t for t in waiting if is_second_look(by, task, self._votes.get(t.id, {}), quorum)]
