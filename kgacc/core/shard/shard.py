"""A part of the graph, holding whole entities, that reports its share of the sample.

Long jobs are generators that yield so that the runner can do other work. It may commit the store
when `apply` yields, but must leave it alone until `report` has returned.
"""

from collections.abc import Generator, Iterator, Sequence
from copy import copy

from ..migrations import ghosts
from ..records.delta import Delta, Naming, respelled
from ..records.name import Name
from ..sampling.reports import Report, Request
from ..sampling.sketch import Cut, Sketch
from ..settings import Settings
from ..storage.store import Store
from .days import Days
from .gold import Gold
from .graph import Graph, sketched
from .names import Names
from .rebuilding import restratify
from .reservoirs import Reservoirs
from .sampler import Anchors, Sampler


class Shard:
    """The shard number `index` of so many."""

    def __init__(self, store: Store, settings: Settings, index: int = 0, shards: int = 1) -> None:
        for _ in restratify(store, settings, shards):
            pass
        self._store, self._settings, self._index = store, settings, index
        self._stratum_of = stratum_of = settings.stratifier()
        self._reservoirs = reservoirs = Reservoirs(store, settings, shards)
        self._sampler = Sampler(store, reservoirs, stratum_of, settings.draw_size)
        self._anchors = Anchors(store, reservoirs, stratum_of)
        self._days = Days(store, settings, shards)
        self._graph = Graph(store, settings, reservoirs, self._days)
        self._gold = Gold(store, settings.recall_k)
        self._names = Names(store, settings, is_empty=not reservoirs.strata)
        self._inherited = ghosts.inherited(store, settings)
        # What the next report is to answer.
        self._confirmed: list[str] = []
        self._cut: Cut | None = None

    def apply(self, deltas: Sequence[Delta], now: float) -> Iterator[int]:
        """Yields the number of deltas finished. Applying the rest again later is safe."""
        deltas = self._in_form(deltas)
        self._names.notice(deltas, has_namings := Naming in set(map(type, deltas)))
        if not has_namings:
            return self._apply(deltas, now)
        places = [at for at, delta in enumerate(deltas) if type(delta) is not Naming]
        return map([*places, len(deltas)].__getitem__, self._apply([deltas[at] for at in places], now))

    def apply_names(self, names: Sequence[Name], _now: float) -> Iterator[int]:
        return self._names.apply(names)

    def _in_form(self, deltas: Sequence[Delta]) -> Sequence[Delta]:
        return list(map(respelled, deltas)) if self._settings.normalise else deltas

    def _apply(self, deltas: Sequence[Delta], now: float) -> Iterator[int]:
        subjects = {delta.s for delta in deltas}
        # With a drop, any subject may lose triples.
        is_any = "" in subjects and any(delta.op == "drop" for delta in deltas)
        for part in (self._sampler, self._days.sampler, self._gold):
            part.touch(None if is_any else subjects)
        if is_any:
            self._names.touch_all()
        return self._graph.apply(deltas, float(now))

    def apply_gold(self, deltas: Sequence[Delta], _now: float) -> Iterator[int]:
        return self._gold.apply(self._in_form(deltas))

    def take_refused(self) -> list[Delta]:
        """The adds that were left out since the last call, because of TOO_MANY_STRATA."""
        refused, self._graph.refused = self._graph.refused, []
        return refused

    def obey(self, request: Request) -> None:
        if request.orders:
            self._reservoirs.reorder(request.orders)
        if request.release:
            self._inherited = ghosts.release(self._store)
        if request.findings:
            self._graph.findings.add(request.findings)
            self._confirmed += [one.id for one in request.findings]
        self._cut = request.sketch or self._cut
        self._sampler.watch(request.watch)
        self._names.ask(request.names)
        self._reservoirs.deepen(request)
        self._days.obey(request)

    def report(self) -> Generator[None, None, Report]:
        """Catch up with the deltas, and return the shard's view of the sample."""
        graph, sampler, views = self._graph, self._sampler, self._reservoirs.views()
        yield from self._reservoirs.refill(self._store, self._stratum_of)
        changed = self._reservoirs.take_changes()
        anchors = yield from self._reservoirs.first_phases(changed)
        yield from sampler.read(anchors, graph.audits.last)
        yield from self._anchors.read(changed, anchors, sampler.rosters)
        yield from self._days.read()
        yield from self._gold.settle()
        yield from self._names.read()
        cut, confirmed, sketch = self._cut, self._confirmed, None
        self._cut, self._confirmed = None, []
        if cut:
            facts = yield from sketched(self._store, cut, self._stratum_of)
            triples = sum([view.triples for view in views.values()])
            sketch = Sketch(cut, triples, graph.totals.checksum, graph.turnover.changes, facts)
        return Report(
            self._index,
            views,
            sampler.draws,
            self._anchors.by_stratum,
            sampler.rosters,
            copy(graph.turnover),
            self._inherited,
            copy(graph.totals),
            self._gold.counts,
            self._names.asked,
            self._names.exist,
            self._settings.shape,
            graph.findings.returned,
            confirmed,
            sketch,
            self._days.views,
            self._days.first,
            graph.batches.states,
        )
