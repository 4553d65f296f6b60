"""A shard's part of the sample, read again only where it has changed."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence, Set
from math import inf

from xxhash import xxh3_64_digest

from ..identity import priority_of, triple_bytes
from ..records import Delta
from ..reports import Entity, Listing, Spare, updated
from ..settings import Settings
from ..storage.store import Store
from .activity import ActivityLog
from .entities import Read, read_subject
from .reservoirs import Anchors, Reservoirs
from .rows import stratifier

_NO_ANCHORS = Anchors(Counter(), inf, inf)


class Sampled:
    """Reports hold `entities`, its lists, `listings` and `watched`, so these are replaced, never altered."""

    def __init__(
        self, store: Store, settings: Settings, reservoirs: Reservoirs, activity: ActivityLog
    ) -> None:
        self._store = store
        self._settings = settings
        self._stratum_of = stratifier(settings)
        self._reservoirs = reservoirs
        self._activity = activity
        self.entities: dict[str, list[Entity]] = {}
        self.listings: dict[str, Listing] = {}
        self.watched: dict[str, Spare] = {}
        self._anchors: dict[str, Anchors] = {}
        # Each subject's draws in each stratum.
        self._draws: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._reads: dict[str, Read] = {}
        self._stale: set[str] = set()

    def touch(self, deltas: Sequence[Delta], subjects: Set[str]) -> None:
        hit = (self._reads.keys() & subjects) - self._stale
        hubs = {subject: depth for subject in hit if (depth := self._reads[subject].depth) < inf}
        self._stale |= hit - hubs.keys()
        for delta in deltas if hubs else ():
            if delta.s in hubs and (delta.cause or self._priority(delta) <= hubs[delta.s]):
                self._stale.add(delta.s)
                del hubs[delta.s]

    def watch(self, changes: Mapping[str, Spare | None]) -> None:
        # To a subject that is drawn, only spare members make a difference.
        self._stale.update(
            s for s, spare in changes.items() if s not in self._draws or spare or self.watched.get(s)
        )
        self.watched = updated(self.watched, changes)

    def read(self, frontiers: Mapping[str, float]) -> Generator[None, None, None]:
        self._find_anchors(frontiers)
        reads: dict[str, Read | None] = {}
        for count, subject in enumerate(sorted(self._stale), 1):
            reads[subject] = yield from self._read(subject)
            if count % 1000 == 0:
                yield
        self._replace(reads)
        self._stale = set()

    def _priority(self, delta: Delta) -> float:
        if delta.p is None or delta.o is None or delta.like:
            return 0.0
        return priority_of(xxh3_64_digest(triple_bytes(delta.s, delta.p, delta.o), self._settings.seed))

    def _find_anchors(self, frontiers: Mapping[str, float]) -> None:
        moved = self._reservoirs.take_moved()
        for name in self._anchors.keys() - frontiers.keys():
            self._redraw(name, self._anchors.pop(name), _NO_ANCHORS)
        for name, frontier in frontiers.items():
            known = self._anchors.get(name, _NO_ANCHORS)
            if not known.last < frontier <= known.next or (name in moved and moved[name] <= known.next):
                self._anchors[name] = self._reservoirs.anchors(name, frontier)
                self._redraw(name, known, self._anchors[name])

    def _redraw(self, name: str, before: Anchors, now: Anchors) -> None:
        for subject, _ in before.subjects.items() ^ now.subjects.items():
            self._draws[subject][name] = now.subjects[subject]
            self._stale.add(subject)

    def _read(self, subject: str) -> Generator[None, None, Read | None]:
        if draws := {name: n for name, n in self._draws.pop(subject, {}).items() if n}:
            self._draws[subject] = draws
        elif subject not in self.watched:
            return None
        asked, strata = dict(self.watched.get(subject, {})), self._reservoirs.strata
        for name, n in draws.items():
            asked[name] = asked.get(name, 0) + n * self._settings.draw_size
        # No stratum has more members than rows, and looking for them could scan a whole hub.
        wanted = {name: min(n, strata[name].rows) for name, n in asked.items() if name in strata}
        read = yield from read_subject(self._store, subject, wanted, self._stratum_of)
        read.listing.mark = self._activity.mark_of(subject)
        return read if wanted == asked else read._replace(depth=inf)

    def _replace(self, reads: Mapping[str, Read | None]) -> None:
        listings: dict[str, Listing | None] = {}
        entities: defaultdict[str, dict[str, Entity | None]] = defaultdict(dict)
        for subject, read in reads.items():
            before = self._reads.pop(subject, None)
            if read:
                self._reads[subject] = read
            if (listing := read.listing if read else None) != self.listings.get(subject):
                listings[subject] = listing
            old, new = ({e.stratum: e for e in one.entities} if one else {} for one in (before, read))
            for name in old.keys() | new.keys():
                if old.get(name) != new.get(name):
                    entities[name][subject] = new.get(name)
        if listings:
            self.listings = updated(self.listings, listings)
        if entities:
            lists = {
                name: _merged(self.entities.get(name, ()), own) or None for name, own in entities.items()
            }
            self.entities = updated(self.entities, lists)


def _merged(entities: Iterable[Entity], changes: Mapping[str, Entity | None]) -> list[Entity]:
    return [entity for entity in entities if entity.subject not in changes] + [
        *filter(None, changes.values())
    ]
