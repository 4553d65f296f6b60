"""A part of the graph, holding whole entities, that reports its share of the sample.

Long jobs are generators that yield so that the runner can do other work. It may commit the store
when `apply` yields, but must leave it alone until `report` has returned.
"""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from copy import copy

from ..records import Delta
from ..reports import Report, Request, Spare, StratumView
from ..settings import Settings
from ..storage.store import Store
from .activity import ActivityLog
from .entities import Read, read_subject
from .gold import Gold
from .graph import Graph
from .inherited import inherit, release
from .reservoirs import Reservoirs
from .rows import stratifier


class Shard:
    def __init__(self, store: Store, settings: Settings, index: int = 0, shards: int = 1) -> None:
        self._store = store
        self._index = index
        self._draw_size = settings.draw_size
        self._stratum_of = stratifier(settings)
        self._reservoirs = Reservoirs(store, settings, shards)
        self._inherited = inherit(store, self._reservoirs, self._stratum_of)
        self._activity = ActivityLog(store)
        self._graph = Graph(store, settings, self._reservoirs, self._activity)
        self._gold = Gold(store, settings.recall_k)
        self._watched: dict[str, Spare] = {}
        # The last report's subjects.
        self._reported: dict[str, Read] = {}
        # Its frontiers, for as long as no row has changed.
        self._frontiers: dict[str, float] | None = None

    def apply(self, deltas: Sequence[Delta]) -> Iterator[int]:
        """Yields the number of deltas finished. Applying the rest again later is safe."""
        subjects = {delta.s for delta in deltas}
        self._forget(subjects)
        self._gold.touch(subjects)
        return self._graph.apply(deltas)

    def apply_gold(self, deltas: Sequence[Delta]) -> Iterator[int]:
        return self._gold.apply(deltas)

    def take_refused(self) -> list[Delta]:
        """The adds that were left out since the last call, because of TOO_MANY_STRATA."""
        refused, self._graph.refused = self._graph.refused, []
        return refused

    def obey(self, request: Request) -> None:
        if request.watch:
            watched = self._watched | request.watch
            self._watched = {subject: spare for subject, spare in watched.items() if spare is not None}
            self._frontiers = None
        if request.era > self._activity.era:
            self._activity.era, self._inherited = request.era, []
            self._store.write(self._activity.rows())
            release(self._store)
        self._reservoirs.deepen(request)

    def report(self) -> Generator[None, None, Report]:
        frontiers = self._reservoirs.frontiers()
        if frontiers != self._frontiers:
            yield from self._reservoirs.refill(frontiers, self._stratum_of)
            yield from self._read_sample(frontiers)
            self._frontiers = frontiers
        yield from self._gold.settle()
        return Report(
            self._index,
            {
                name: StratumView(reservoir.triples, reservoir.marked, reservoir.deletes, frontiers[name])
                for name, reservoir in self._reservoirs.strata.items()
            },
            [entity for read in self._reported.values() for entity in read.entities],
            {subject: read.listing for subject, read in self._reported.items()},
            self._watched,
            copy(self._activity.counts),
            self._activity.era,
            self._inherited,
            self._graph.checksum,
            self._graph.unmatched_deletes,
            self._gold.counts,
        )

    def _forget(self, subjects: set[str]) -> None:
        if subjects:
            self._frontiers = None
            for subject in subjects.intersection(self._reported):
                del self._reported[subject]

    def _read_sample(self, frontiers: dict[str, float]) -> Generator[None, None, None]:
        members = defaultdict(dict, {subject: dict(spare) for subject, spare in self._watched.items()})
        for name, frontier in frontiers.items():
            for subject, draws in Counter(self._reservoirs.anchors(name, frontier)).items():
                members[subject][name] = members[subject].get(name, 0) + draws * self._draw_size
        reported, strata = {}, self._reservoirs.strata
        for count, (subject, asked) in enumerate(members.items(), 1):
            # No stratum has more members than rows, and looking for them could scan a whole hub.
            wanted = {name: min(n, strata[name].rows) for name, n in asked.items() if name in strata}
            read = self._reported.get(subject)
            if read is None or read.wanted != wanted:
                read = yield from read_subject(self._store, subject, wanted, self._stratum_of)
                read.listing.mark = self._activity.mark_of(subject)
            reported[subject] = read
            if count % 1000 == 0:
                yield
        self._reported = reported
