"""The set of triples in one shard, and how deltas change it."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from copy import copy
from itertools import chain, repeat
from operator import attrgetter

from msgspec.structs import replace
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from ..identity import SEPARATOR, triple_bytes
from ..records.delta import Delta, Held, Respelled
from ..records.tags import merged_tags
from ..records.times import DAY_SECONDS, PERIODS, period_name
from ..sampling.observations import Fact
from ..sampling.reports import GraphTotals, Turnover
from ..sampling.sketch import Cut
from ..settings import Settings
from ..storage import keys
from ..storage.store import CHUNK, Changes, Store, chunks, encode, get, read, removal
from .activity import Audits, Batches, Findings
from .days import Days
from .reservoirs import Reservoirs
from .respelling import Respeller
from .rows import DEFAULT_GRAPH, Row, assert_source, decode_row, entity_prefix, fact_of, withdraw_source

# Every report lists every stratum.
MAX_STRATA = 100_000
TOO_MANY_STRATA = (
    f"this add would give a shard over {MAX_STRATA:,} strata: give it a source, batch or predicate that is "
    "in use, or rebuild with another stratify_by"
)
_HELD = b""


def stored_triples(store: Store) -> Iterator[Delta]:
    """The live triples, as one add for each graph that holds them."""
    for key, stored in store.scan(keys.TRIPLE):
        row, subject = decode_row(stored), key[1:].partition(SEPARATOR)[0].decode()
        graphs = [] if row.graph is None else [row.graph]
        if row.other_graphs:
            prefix = _membership(key, "")
            graphs += [held[len(prefix) :].decode() for held, _ in store.scan(prefix)]
        terms = row.spelling or (subject, row.p, row.o)
        time = row.time if isinstance(row.time, float) else 0.0
        held = Held(*terms, "add", row.source, row.batch, row.score, row.evidence, tags=row.tags, time=time)
        for graph in graphs:
            yield replace(held, graph=graph or None, weight=row.weight, other_sources=row.other_sources)


class Graph:
    """Applies deltas to the rows, and keeps the reservoirs and all counts in step with them."""

    def __init__(self, store: Store, settings: Settings, reservoirs: Reservoirs, days: Days) -> None:
        self._store, self._reservoirs, self._days = store, reservoirs, days
        self._seed, self._stratum_of = settings.seed, settings.stratifier()
        self._is_by_time = settings.stratify_by in PERIODS
        self.audits, self.batches, self.findings = Audits(store), Batches(store), Findings(store)
        self.totals = read(store, keys.TOTALS, GraphTotals) or GraphTotals()
        self.turnover = read(store, keys.ACTIVITY, Turnover) or Turnover()
        self.refused: list[Delta] = []
        self._changes: Changes = {}

    def apply(self, deltas: Sequence[Delta], now: float) -> Iterator[int]:
        """Yield how many deltas are finished, at each point where the store is consistent."""
        start, respeller = 0, Respeller(self._store, self._seed)
        for at in [at for at, delta in enumerate(deltas) if delta.p is None or delta.like] + [len(deltas)]:
            for first in range(start, at, CHUNK):
                last = min(first + CHUNK, at)
                self._fold(deltas[first:last], now)
                if last - first == CHUNK:
                    self._save()
                    yield last
            if at < len(deltas) and deltas[at].p is not None:
                self._flush()
                self._fold([respeller.resolve(deltas[at])], now)
            elif at < len(deltas) and deltas[at].op == "close":
                self.batches.close(deltas[at].batch or "")
            elif at < len(deltas):
                for _ in self._delete_many(deltas[at]):
                    yield at
            start = at + 1
        self._save()
        yield len(deltas)

    def _fold(self, deltas: Sequence[Delta], now: float) -> None:
        # The hot loop: `triple_bytes` and `entity_prefix` are spelled out to encode each term once.
        seed, join, changes = self._seed, SEPARATOR.join, self._changes
        subjects = [delta.s.encode() for delta in deltas]
        bodies = [
            join((s, (delta.p or "").encode(), (delta.o or "").encode()))
            for s, delta in zip(subjects, deltas, strict=True)
        ]
        digests = map(xxh3_64_digest, bodies, repeat(seed))
        row_keys = list(map(join, zip(map(keys.TRIPLE.__add__, subjects), digests, strict=True)))
        enter, stratum_of = self._reservoirs.enter, self._stratum_of
        added, findings, closed, days = [], self.findings.by_key, self.batches.states, self._days
        # A time that lies ahead is a clock's mistake.
        times = [time if isinstance(time := x.time, float) and time < now else now for x in deltas]
        unknown = Counter(chain.from_iterable(filter(None, map(attrgetter("unknown_fields"), deltas))))
        self.totals += GraphTotals(last_delta=max(times), unknown_fields=unknown)
        crowded = len(self._reservoirs.strata) + len(deltas) > MAX_STRATA
        for delta, time, body, key, stored in zip(
            deltas, times, bodies, row_keys, self._store.get_many(row_keys), strict=True
        ):
            stored = changes.get(key, stored)
            old = None if stored is None else decode_row(stored)
            if delta.op == "delete":
                if old is None or not self._delete(key, old, body, delta, delta.graph or DEFAULT_GRAPH):
                    self.totals.unmatched_deletes += 1
                elif closed:
                    self.batches.reopen(delta)
            elif crowded and self._lacks_room(delta, old):
                self.refused.append(delta)
            elif old is not None:
                self._add_again(key, old, delta)
            else:
                # Most rows end after their first fields, which is quicker and smaller. The rest are defaults.
                graph = delta.graph or DEFAULT_GRAPH
                row = delta.p, delta.o, delta.source, delta.batch, delta.score, delta.evidence, graph, 0, time
                if delta.tags or delta.weight or type(delta) is Respelled:
                    rest = None, 0, delta.tags, (), delta.weight, getattr(delta, "spelling", None)
                    changes[key] = encode(row + rest)
                else:
                    changes[key] = encode(row)
                enter(stratum_of(decode_row(changes[key]) if self._is_by_time else delta), key, delta.weight)  # type: ignore[arg-type]
                if time >= days.start:
                    days.enter(period_name(time // DAY_SECONDS, "day"), key)
                if closed:
                    self.batches.reopen(delta)
                added.append(body)
                if findings and key[-8:] in findings:
                    self.findings.moved(key[-8:], is_here=True)
                if delta.cause:
                    self.audits.note(delta)
        self.totals.checksum += sum(map(xxh3_64_intdigest, added))
        self.turnover.added += len(added)

    def _lacks_room(self, delta: Delta, old: Row | None) -> bool:
        row = Row(delta.p or "", "", delta.source, delta.batch, delta.score)
        if old is not None:
            row.source, row.batch = delta.source or old.source, old.batch
        strata = self._reservoirs.strata
        return len(strata) >= MAX_STRATA and self._stratum_of(row) not in strata

    def _add_again(self, key: bytes, row: Row, delta: Delta) -> None:
        before = copy(row)
        if delta.source is not None:
            assert_source(row, delta.source, alone=delta.only_source)
        if delta.score is not None:
            row.score = delta.score
        if delta.evidence is not None:
            row.evidence = delta.evidence
        if delta.weight is not None:
            row.weight = delta.weight
        row.spelling = getattr(delta, "spelling", None)
        if delta.tags:
            row.tags = merged_tags(row.tags, delta.tags)
        graph = delta.graph or DEFAULT_GRAPH
        if graph != row.graph and not self._in_other_graph(key, row, graph):
            self._changes[_membership(key, graph)] = _HELD
            row.other_graphs += 1
        self._rewrite(key, row, before, delta)

    def _rewrite(self, key: bytes, row: Row, before: Row, delta: Delta) -> bool:
        """Store a row in the place of the one `before`. Returns whether they differ."""
        if differs := row != before:
            self._changes[key] = encode(row)
            self._reservoirs.leave(was := self._stratum_of(before), key, before.weight)
            self._reservoirs.enter(stratum := self._stratum_of(row), key, row.weight)
            self.turnover.left += stratum != was
            if delta.cause:
                self.audits.note(delta)
        return differs

    def _delete(self, key: bytes, row: Row, body: bytes, delta: Delta, graph: str | None) -> bool:
        """Take the triple out of one graph, or out of all if `graph` is None. Was it there?"""
        if delta.only_source and delta.source:
            before, graph = copy(row), None
            if withdraw_source(row, delta.source):
                return self._rewrite(key, row, before, delta)
        if graph is None:
            if row.other_graphs:
                self._changes.update(removal(self._store, _membership(key, "")))
        else:
            if graph == row.graph:
                row.graph = None
            elif self._in_other_graph(key, row, graph):
                self._changes[_membership(key, graph)] = None
                row.other_graphs -= 1
            else:
                return False
            if row.graph is not None or row.other_graphs:
                self._changes[key] = encode(row)
                return True
        self._reservoirs.leave(self._stratum_of(row), key, row.weight)
        self.turnover.left += 1
        if delta.cause:
            self.audits.note(delta)
        self._days.leave(row, key)
        self.totals.checksum -= xxh3_64_intdigest(body)
        self._changes[key] = None
        if key[-8:] in self.findings.by_key:
            self.findings.moved(key[-8:], is_here=False)
        return True

    def _delete_many(self, delta: Delta) -> Iterator[None]:
        """Delete an entity, or drop a batch. No index knows a batch's triples, so that reads them all."""
        self._flush()
        is_drop, matched = delta.op == "drop", False
        batch = (delta.batch or "").encode() if is_drop else b""
        for at, chunk in enumerate(chunks(self._store, keys.TRIPLE if is_drop else entity_prefix(delta.s))):
            if at:
                self._save()
                yield
            for key, row in [(key, decode_row(stored)) for key, stored in chunk if batch in stored]:
                if not is_drop or row.batch == delta.batch:
                    s = key[1 : -8 - len(SEPARATOR)].decode()
                    own = Delta(s, op="delete", cause=delta.cause) if is_drop else delta
                    matched |= self._delete(key, row, triple_bytes(s, row.p, row.o), own, own.graph or None)
        if is_drop:
            self.batches.reopen(Delta(batch=delta.batch))
        else:
            self.totals.unmatched_deletes += not matched

    def _in_other_graph(self, key: bytes, row: Row, graph: str) -> bool:
        if not row.other_graphs:
            return False
        held = _membership(key, graph)
        return self._changes.get(held, get(self._store, held)) is not None

    def _flush(self) -> None:
        self._store.write(self._changes)
        self._changes = {}

    def _save(self) -> None:
        self.totals.checksum %= 2**64
        self._changes |= {keys.TOTALS: encode(self.totals), keys.ACTIVITY: encode(self.turnover)}
        self._changes |= self.findings.rows()
        self._flush()
        self._reservoirs.save()
        self._days.save()


def _membership(row_key: bytes, graph: str) -> bytes:
    return keys.MEMBERSHIP + row_key[1:] + graph.encode()


def sketched(store: Store, cut: Cut, stratum_of: Callable[[Row], str]) -> Generator[None, None, list[Fact]]:
    """The shard's part of a sketch. No index knows its order, so this passes over every key."""
    salt, end, facts = cut.salt, int(cut.rate * 2**64), []
    for chunk in chunks(store, keys.TRIPLE):
        for key, stored in [row for row in chunk if xxh3_64_intdigest(row[0][-8:], salt) < end]:
            facts.append(fact_of(key[1 : -8 - len(SEPARATOR)].decode(), key, stored, stratum_of))
        yield
    return facts
