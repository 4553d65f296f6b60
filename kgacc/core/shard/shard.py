"""A part of the graph, holding whole entities, that reports its share of the sample.

Long jobs are generators that yield so that the runner can do other work. It may commit the store
when `apply` yields, but must leave it alone until `report` has returned.
"""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence

from ..identity import priority_of, triple_id
from ..records import Delta
from ..reports import Entity, Member, Report, Request, StratumView
from ..settings import Settings
from ..storage.store import CHUNK, Store
from .gold import Gold
from .graph import Graph
from .reservoirs import Reservoirs
from .rows import decode_row, entity_prefix, stratifier


class Shard:
    def __init__(self, store: Store, settings: Settings, index: int = 0, shards: int = 1) -> None:
        self._store = store
        self._index = index
        self._draw_size = settings.draw_size
        self._stratum_of = stratifier(settings)
        self._reservoirs = Reservoirs(store, settings, shards)
        self._graph = Graph(store, settings, self._reservoirs)
        self._gold = Gold(store, settings.recall_k)
        # The last report's entities by subject, with the anchors per stratum that they were read for.
        self._reported: dict[str, tuple[dict[str, int], list[Entity]]] = {}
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
            self._forget(self._graph.watch(request.watch))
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
            [entity for _, entities in self._reported.values() for entity in entities],
            self._graph.watched_now(),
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
        anchors: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for name, frontier in frontiers.items():
            for subject, count in Counter(self._reservoirs.anchors(name, frontier)).items():
                anchors[subject][name] = count
        reported = {}
        for count, (subject, drawn) in enumerate(anchors.items(), 1):
            known = self._reported.get(subject)
            if known is None or known[0] != drawn:
                known = drawn, (yield from self._read(subject, drawn))
            reported[subject] = known
            if count % 1000 == 0:
                yield
        self._reported = reported

    def _read(self, subject: str, drawn: dict[str, int]) -> Generator[None, None, list[Entity]]:
        """Read the subject's rows in rank order, until each stratum has enough for its draws."""
        entities = {name: Entity(name, subject, []) for name in drawn}
        missing = {
            name: min(draws * self._draw_size, self._reservoirs.strata[name].rows)
            for name, draws in drawn.items()
        }
        watched = self._graph.watched
        for count, (key, stored) in enumerate(self._store.scan(entity_prefix(subject)), 1):
            row = decode_row(stored)
            name = self._stratum_of(row)
            if name in missing:
                id_ = triple_id(subject, row.p, row.o)
                entities[name].members.append(
                    Member(priority_of(key[-8:]), id_, row.p, row.o, row.evidence, row.presence)
                )
                # The evaluator may leave out a watched triple that has gone, so that fills no place.
                missing[name] -= row.presence == "live" or key not in watched
                if not missing[name]:
                    del missing[name]
                    if not missing:
                        break
            if count % CHUNK == 0:
                yield
        return list(entities.values())
