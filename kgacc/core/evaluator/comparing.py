"""The evaluator's part in comparing versions: it gathers sketches, and asks for what decides."""

from collections.abc import Sequence
from functools import cache

import msgspec
from xxhash import xxh3_64_intdigest

from ..analysis.change_sample import ChangeSample
from ..analysis.marks import Mark, StoredMark, add_mark, drop_mark, put_part, read_part, stored_marks
from ..analysis.snapshot import Snapshot, without_text
from ..constants import SKETCH_GROWTH
from ..fieldwork.asks import MAX_OPEN_TASKS, Question
from ..identity import entity_of
from ..journal import Entry, add_entries
from ..labels.labels import Labels
from ..labels.votes import PENDING
from ..records.times import iso_time
from ..results import Estimate
from ..sampling.groups import Merged
from ..sampling.order import Order
from ..sampling.reports import Report, Request
from ..sampling.sketch import Cut, Sketch, joined, sketch_size
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, put, read


class Agenda(msgspec.Struct):
    """The mark that tasks are open for, and the marks and comparisons that still wait for a sketch."""

    against: str | None = None
    waiting: list[Mark] = []


def stored_agenda(store: Store) -> Agenda:
    return read(store, keys.AGENDA, Agenda) or Agenda()


class Comparing:
    def __init__(self, store: Store, settings: Settings, labels: Labels) -> None:
        self._store, self._settings, self._labels = store, settings, labels
        self._agenda = stored_agenda(store)
        # For the first that waits: the cut that was asked for, and each shard's answer.
        self._cut: Cut | None = None
        self._parts: dict[int, Sketch] = {}
        self._follow(self._agenda.against)

    def take(self, marks: Sequence[Mark], last: Estimate, now: float) -> None:
        """Set or remove these marks at the `last` estimate, or begin to compare with them."""
        store, agenda = self._store, self._agenda
        snapshot = cache(lambda: without_text(Snapshot.read(store, last.time, last.checksum)))
        for mark in marks:
            if not mark.against:
                drop_mark(store, name := mark.name)
                add_entries(
                    store, [Entry(now, "mark", f"{'removed' if mark.remove else 'set'} {name}", mark.by)]
                )
                agenda.waiting, self._cut = [one for one in agenda.waiting if one.name != name], None
                if agenda.against == name:
                    self._follow(None)
                if mark.remove or not add_mark(store, StoredMark(name, iso_time(now)), snapshot()):
                    continue
            agenda.waiting += [mark] * (mark not in agenda.waiting)
        put(store, keys.AGENDA, agenda)

    def receive(self, report: Report) -> None:
        if report.sketch and report.sketch.cut == self._cut:
            self._parts[report.shard] = report.sketch

    def requests(self, merged: Merged, today: str) -> dict[int, Request]:
        """Finish what has its sketch, and ask for the next."""
        while waiting := self._agenda.waiting:
            if self._cut is None:
                self._cut, self._parts = self._cut_for(waiting[0], merged), {}
            if self._cut and (silent := set(range(len(merged.reports))) - self._parts.keys()):
                return {shard: Request(sketch=self._cut) for shard in silent}
            mark = waiting.pop(0)
            if self._cut and (sketch := joined(list(self._parts.values()))).triples:
                part = self._contrast(mark.name, sketch, today) if mark.against else sketch
                put_part(self._store, mark.name, part)
            if mark.against:
                self._follow(mark.name)
            self._cut, self._parts = None, {}
            put(self._store, keys.AGENDA, self._agenda)
        return {}

    def asks(self) -> list[Question]:
        """The triples of the present look that lack a verdict, with the three kinds mixed."""
        if not (contrast := self.contrast):
            return []
        self._labels.hold(self.entities)
        labels, result, asks = (
            self._labels,
            contrast.test(self._labels.state, self._settings),
            list[Question](),
        )
        for own, count in zip(contrast.kinds, result.wanted, strict=True):
            as_of = contrast.as_of if own is contrast.removed else None
            for at, x in enumerate(own[:count] if result.decision == "undecided" else ()):
                if labels.state(x.id) == PENDING:
                    why, is_known = labels.why(x.id), labels.is_identified(x.id)
                    asks.append(
                        Question([x], (at + 0.5) / count, why, is_known, as_of, people=labels.missing(x.id))
                    )
        # Within each stretch by the triple's hash, so that a task's place does not give its version away.
        asks.sort(key=lambda ask: (int(10 * ask.position), ask.facts[0].id[::-1]))
        return asks[:MAX_OPEN_TASKS]

    def removed(self, asks: list[Question]) -> set[str]:
        """The ids of those of these triples that have left the graph."""
        removed = {x.id for x in self.contrast.removed} if self.contrast and asks else set()
        return removed.intersection([x.id for ask in asks for x in ask.facts])

    def _follow(self, name: str | None) -> None:
        self.contrast = read_part(self._store, name, ChangeSample) if name else None
        self._agenda.against = name if self.contrast else None
        kinds = self.contrast.kinds if self.contrast else ()
        self.entities = frozenset([entity_of(x.id) for own in kinds for x in own])

    def _cut_for(self, mark: Mark, merged: Merged) -> Cut | None:
        """The part of the graph that the shards must sample for this mark, or None if none is needed."""
        rate = sketch_size(self._settings.epsilon) / max(1, merged.triples)
        if not mark.against:
            return Cut(xxh3_64_intdigest(mark.name.encode(), merged.totals.checksum), min(1.0, rate))
        then, earlier = (
            read_part(self._store, mark.name, Sketch),
            read_part(self._store, mark.name, ChangeSample),
        )
        if not then or (
            earlier
            and earlier.stands(merged.totals.checksum, merged.turnover.changes, self._settings.epsilon)
        ):
            return None
        return Cut(then.cut.salt, min(then.cut.rate, SKETCH_GROWTH * rate))

    def _contrast(self, name: str, now: Sketch, today: str) -> ChangeSample:
        then, earlier = read_part(self._store, name, Sketch), read_part(self._store, name, ChangeSample)
        assert then
        order = earlier.next_order(now, self._labels.verdict, self._settings) if earlier else Order()
        date = stored_marks(self._store)[name].time[:10]
        return ChangeSample.between(then, now, order, date if date < today else None, self._settings.epsilon)
