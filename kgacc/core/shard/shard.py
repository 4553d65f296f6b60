"""A part of the graph, holding whole entities, that reports its share of the sample.

Long jobs are generators that yield so that the runner can do other work. It may commit the store
when `apply` yields, but must leave it alone until `report` has returned.
"""

from collections.abc import Generator, Iterator, Sequence
from copy import copy

from ..records import Delta, Name, Naming
from ..reports import Report, Request, StratumView
from ..settings import Settings
from ..storage.store import Store
from .activity import ActivityLog
from .gold import Gold
from .graph import Graph
from .inherited import inherit, release
from .names import Names
from .reservoirs import Reservoirs
from .restratifying import restratify
from .rows import stratifier
from .sampled import Sampled


class Shard:
    def __init__(self, store: Store, settings: Settings, index: int = 0, shards: int = 1) -> None:
        self._store = store
        self._index = index
        self._shape = settings.shape
        for _ in restratify(store, settings, shards):
            pass
        self._stratum_of = stratifier(settings)
        self._reservoirs = Reservoirs(store, settings, shards)
        self._inherited = inherit(store, self._reservoirs, self._stratum_of)
        self._activity = ActivityLog(store)
        self._graph = Graph(store, settings, self._reservoirs, self._activity)
        self._gold = Gold(store, settings.recall_k)
        self._names = Names(store, settings, is_empty=not self._reservoirs.strata)
        self._sampled = Sampled(store, settings, self._reservoirs, self._activity)

    def apply(self, deltas: Sequence[Delta]) -> Iterator[int]:
        """Yields the number of deltas finished. Applying the rest again later is safe."""
        self._names.notice(deltas, has_namings := Naming in set(map(type, deltas)))
        if not has_namings:
            return self._apply(deltas)
        places = [at for at, delta in enumerate(deltas) if type(delta) is not Naming]
        return map([*places, len(deltas)].__getitem__, self._apply([deltas[at] for at in places]))

    def apply_names(self, names: Sequence[Name]) -> Iterator[int]:
        return self._names.apply(names)

    def _apply(self, deltas: Sequence[Delta]) -> Iterator[int]:
        subjects = {delta.s for delta in deltas}
        self._sampled.touch(deltas, subjects)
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
            self._sampled.watch(request.watch)
        if request.era > self._activity.era:
            self._activity.era, self._inherited = request.era, []
            self._store.write(self._activity.rows())
            release(self._store)
        self._names.ask(request.names)
        self._reservoirs.deepen(request)

    def report(self) -> Generator[None, None, Report]:
        frontiers = self._reservoirs.frontiers()
        yield from self._reservoirs.refill(frontiers, self._stratum_of)
        yield from self._sampled.read(frontiers)
        yield from self._gold.settle()
        yield from self._names.read()
        return Report(
            self._index,
            {
                name: StratumView(reservoir.triples, reservoir.marked, reservoir.deletes, frontiers[name])
                for name, reservoir in self._reservoirs.strata.items()
            },
            self._sampled.entities,
            self._sampled.listings,
            self._sampled.watched,
            copy(self._activity.counts),
            self._activity.era,
            self._inherited,
            self._graph.checksum,
            self._graph.unmatched_deletes,
            self._gold.counts,
            self._names.asked,
            self._names.exist,
            self._shape,
        )
