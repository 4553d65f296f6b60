"""A shard's draws, rosters and anchors, read again only where they have changed.

Reports hold these, so none is altered in place, and one that has not changed stays the same object.
"""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator, Mapping, Set
from itertools import chain, islice, takewhile
from math import inf

from xxhash import xxh3_64_intdigest

from ..sampling.observations import Fact, Observation, draws_of
from ..sampling.order import MEMBERS, UNIT, shuffled
from ..sampling.reports import Roster, StratumView, updated
from ..storage.store import CHUNK, Store
from .reservoirs import ANY, FirstPhases, Reservoirs
from .rows import Row, decode_row, entity_prefix, fact_of, facts_at, row_key

# Most entities are listed whole. In a larger one, these are a random sample.
LISTED = 32
# The positions of a subject's anchors in one stratum, rising, and the number of their order.
_Drawn = tuple[list[float], int]


class Sampler:
    """Keeps the `draws` of each stratum, and the `rosters` of the subjects that are drawn or watched.

    A draw has `m` triples. Another `salt` takes others from each subject.
    """

    def __init__(
        self, store: Store, reservoirs: Reservoirs, stratum_of: Callable[[Row], str], m: int, salt: int = 0
    ) -> None:
        self._store, self._reservoirs, self._stratum_of = store, reservoirs, stratum_of
        self._m, self._salt = m, salt
        self.draws: dict[str, list[Observation]] = {}
        self.rosters: dict[str, Roster] = {}
        # By stratum its drawn subjects, and by subject what each stratum wants of it and has got.
        self._subjects: dict[str, dict[str, _Drawn]] = {}
        self._wanted: dict[str, dict[str, _Drawn]] = {}
        self._got: dict[str, dict[str, list[Observation]]] = {}
        self._watched: dict[str, frozenset[int]] = {}
        self._stale: set[str] = set()

    def touch(self, subjects: Set[str] | None) -> None:
        """Note that these subjects may change, or with None that any may."""
        self._stale |= self.rosters.keys() if subjects is None else self.rosters.keys() & subjects

    def watch(self, changes: Mapping[str, list[int] | None]) -> None:
        """List these subjects, with the triples that have these keys. None ends a watch."""
        watched = {
            s: x if x is None else self._watched.get(s, frozenset()).union(x) for s, x in changes.items()
        }
        self._watched = updated(self._watched, watched)
        self._stale.update(changes)

    def read(self, changed: FirstPhases, audit_of: Callable[[str], int] = lambda _: 0) -> Iterator[None]:
        """Catch up with the touched subjects, and with the strata whose anchors have `changed`."""
        for name, anchors in changed.items():
            self._redraw(name, self._reservoirs.views().get(name), anchors)
            yield
        rosters, redrawn = dict[str, Roster | None](), set[str]()
        for count, subject in enumerate(sorted(self._stale), 1):
            before, roster = self._got.pop(subject, {}), None
            if subject in self._wanted or subject in self._watched:
                roster, self._got[subject] = yield from self._read(subject)
                roster.audit = audit_of(subject)
            now = self._got.get(subject, {})
            redrawn.update([name for name in before | now if before.get(name) != now.get(name)])
            if roster != self.rosters.get(subject):
                rosters[subject] = roster
            if count % 1000 == 0:
                yield
        draws = {
            x: [one for s in self._subjects.get(x, ()) for one in self._got[s][x]] or None for x in redrawn
        }
        self.rosters = updated(self.rosters, rosters)
        self.draws, self._stale = updated(self.draws, draws), set()

    def _redraw(self, name: str, view: StratumView | None, anchors: list[tuple[int, bytes]]) -> None:
        """Find the subjects that a stratum draws. One that has gone has no `view`."""
        before, now = self._subjects.pop(name, {}), dict[str, _Drawn]()
        if view:
            order, self._subjects[name] = view.orders[-1], now
            anchors = anchors[: bisect_left(anchors, (order.priority(view.threshold) * 2**64,))]
            for position, subject in sorted([(order.position(key), subject) for key, subject in anchors]):
                if position < view.threshold:
                    now.setdefault(subject.decode(), ([], self._salt + order.number))[0].append(position)
        for s in [s for s in before | now if before.get(s) != now.get(s)]:
            self._stale.add(s)
            if wanted := updated(self._wanted.pop(s, {}), {name: now.get(s)}):
                self._wanted[s] = wanted

    def _read(self, subject: str) -> Generator[None, None, tuple[Roster, dict[str, list[Observation]]]]:
        """A subject's roster, and its draws by stratum."""
        rows = list(islice(self._store.scan(entity_prefix(subject)), LISTED + 1))
        facts = [fact_of(subject, key, stored, self._stratum_of) for key, stored in rows[:LISTED]]
        roster, draws = Roster({fact.id: fact for fact in facts}, watched=self._watched.get(subject)), {}
        if len(rows) > LISTED:
            roster.depth, watched = facts[-1].key * UNIT, dict.fromkeys(sorted(roster.watched or ()), subject)
            roster.facts.update((x.id, x) for x in facts_at(self._store, watched, self._stratum_of))
        for stratum, (positions, order) in self._wanted.get(subject, {}).items():
            if roster.depth < inf:
                members = yield from self._scan(subject, stratum, order, len(positions) * self._m)
                roster.facts.update((fact.id, fact) for fact in members)
            else:
                members = [fact for fact in facts if fact.stratum == stratum]
                if order:
                    members.sort(key=lambda fact: shuffled(fact.key, MEMBERS + order))
            draws[stratum] = draws_of(positions, members, self._m)
        return roster, draws

    def _scan(self, subject: str, stratum: str, order: int, count: int) -> Generator[None, None, list[Fact]]:
        """A large entity's first members. Later orders start at a random key, in place of a shuffle."""
        first = xxh3_64_intdigest(subject.encode(), MEMBERS + order) if order else 0
        prefix, start, members = entity_prefix(subject), row_key(subject, first), list[Fact]()
        before = takewhile(lambda row: row[0] < start, self._store.scan(prefix)) if first else ()
        for number, (key, stored) in enumerate(chain(self._store.scan(prefix, start), before), 1):
            if self._stratum_of(decode_row(stored)) == stratum:
                members.append(fact_of(subject, key, stored, self._stratum_of))
                if len(members) == count:
                    break
            if number % CHUNK == 0:
                yield
        return members


class Anchors:
    """Keeps the first-phase sample, on which changes are measured: each stratum's anchors, `by_stratum`."""

    def __init__(self, store: Store, reservoirs: Reservoirs, stratum_of: Callable[[Row], str]) -> None:
        self._store, self._reservoirs, self._stratum_of = store, reservoirs, stratum_of
        self.by_stratum: dict[str, dict[str, Fact]] = {}

    def read(
        self, changed: Mapping[str, Set[int]], anchors: FirstPhases, rosters: Mapping[str, Roster]
    ) -> Iterator[None]:
        """Catch up with the strata that have `changed` in these keys. The `rosters` spare it some rows."""
        changes = {}
        for name, moved in changed.items():
            view, before = self._reservoirs.views().get(name), self.by_stratum.get(name)
            known = {x.key: x for x in (before or {}).values() if not (x.key in moved or ANY in moved)}
            if (now := self._find(anchors[name], view, known, rosters) if view else None) != before:
                changes[name] = now
            yield
        self.by_stratum = updated(self.by_stratum, changes)

    def _find(
        self,
        reserve: list[tuple[int, bytes]],
        view: StratumView,
        known: dict[int, Fact],
        rosters: Mapping[str, Roster],
    ) -> dict[str, Fact] | None:
        found = {
            key: s for order in view.orders for key, s in reserve if order.position(key) < view.first_phase
        }
        new = {key: found[key].decode() for key in found.keys() - known.keys()}
        known |= {x.key: x for s in rosters.keys() & new.values() for x in rosters[s].facts.values()}
        unknown = {key: s for key, s in new.items() if key not in known}
        known |= {x.key: x for x in facts_at(self._store, unknown, self._stratum_of)}
        return {fact.id: fact for fact in map(known.__getitem__, found)} or None
