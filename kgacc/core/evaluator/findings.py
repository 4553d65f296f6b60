"""Follows the triples that have been called wrong: when each leaves the graph, and whether it comes back."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from operator import attrgetter

from ..labels.labels import Labels
from ..labels.votes import WRONG, stored_votes
from ..sampling.groups import Merged
from ..sampling.reports import Finding
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, put, put_many, read, read_all, read_many
from .requests import by_shard
from .sampling import GroupSample


class Findings:
    """Queues findings for their shards. Each stays until it is confirmed, since a request can be lost."""

    def __init__(self, store: Store, labels: Labels, settings: Settings) -> None:
        self._store, self._labels, self._settings = store, labels, settings
        self._queued = read_all(store, keys.QUEUED_FINDING, Finding)
        if not read(store, keys.FINDINGS_BEGUN, bool):
            self.queue(id_ for id_, _, vote in stored_votes(store) if vote.verdict == "wrong")
            put(store, keys.FINDINGS_BEGUN, True)

    def queue(self, found: Iterable[str]) -> None:
        """Queue these ids, except any whose terms are not known."""
        ids = sorted(set(found).difference(self._queued))
        new = {
            id_: Finding(id_, self._settings.form(x.s), x.key(self._settings), x.stratum is not None)
            for id_, x in zip(ids, self._labels.terms(ids), strict=True)
            if x
        }
        self._queued |= new
        put_many(self._store, keys.QUEUED_FINDING, new)

    def confirm(self, ids: Iterable[str]) -> None:
        put_many(self._store, keys.QUEUED_FINDING, {id_: None for id_ in ids if self._queued.pop(id_, None)})

    def follow(self, groups: Iterable[GroupSample], removed: Iterable[str], merged: Merged) -> None:
        """Store which have left, by these groups and the reports. The `removed` are known to have."""
        labels, fates = self._labels, dict.fromkeys(removed, True)
        for one in [one for one in groups if one.is_new]:
            one.is_new = False
            fates |= {id_: has_left for id_, has_left in self._fates(one) if id_ and labels.is_finding(id_)}
            # Exports need their terms, and a verdict can come with just an id.
            found = (x for draw in one.view.draws for x in draw.facts if labels.state(x.id) == WRONG)
            self.queue(labels.remember(found))
        back = {id_ for own in merged.returned for id_ in own}
        before = {key[1:].decode() for key, _ in self._store.scan(keys.RETURNED)}
        self._store.write({keys.RETURNED + x.encode(): b"" if x in back else None for x in back ^ before})
        fates |= {id_: id_ in before for id_ in back ^ before}
        # One that has left keeps the graph's count of deletes at the time.
        stored = zip(fates.items(), read_many(self._store, keys.GONE, fates, int), strict=True)
        moved = {id_: has_left for (id_, has_left), when in stored if has_left == (when is None)}
        put_many(self._store, keys.GONE, {x: merged.turnover.left if moved[x] else None for x in moved})

    def count(self, returned: Iterable[Mapping[str, bool]]) -> int:
        """Of the triples that the shards report as back, those whose verdict is still wrong."""
        return sum([self._labels.is_finding(id_) for own in returned for id_ in own])

    def to_tell(self, shards: int) -> Mapping[int, list[Finding]]:
        """By shard, the queued findings that fit one request. The rest wait for the next reports."""
        # They share it with a request for names, so each counts twice.
        return by_shard(self._queued.values(), attrgetter("s"), shards, lambda one: 20 + len(one.s))

    def _fates(self, one: GroupSample) -> Iterator[tuple[str, bool]]:
        """Each triple whose fate the group shows, and whether it has left. A later answer is a better one."""
        changes, rosters = one.view.changes, one.view.rosters
        deleted = [x.facts[0] for x in changes.deletes] if changes else []
        # Without a roster, a triple that has left its stratum may only have moved to another.
        yield from ((fact.id, True) for fact in deleted if not self._settings.stratify_by)
        yield from ((x.facts[0].id, False) for x in (changes.adds if changes else ()))
        for fact in chain(deleted, *one.followed.values()):
            if roster := rosters.get(fact.s):
                yield fact.id, fact.id not in roster.facts
