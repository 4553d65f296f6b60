"""Decides which deleted triples stay in the sample as wrong ghosts.

Deleting the triples that were labelled wrong cleans the sample and hardly touches the graph. Such a
triple therefore stays, and is subtracted from the total afterwards. A delete can say so itself. For
the others, this module tests whether too many of the deletes hit triples labelled wrong: a delete
that knows nothing of the labels hits one with at most the labelled share of its stratum.
"""

from collections import Counter
from typing import Literal

import msgspec
import scipy

from ..estimation.sample import Merged
from ..identity import name_key
from ..labels.labels import WRONG, Labels, Terms
from ..reports import Watch
from ..storage import keys
from ..storage.store import Store, encode, get

_SURPRISE = 0.002
_WINDOWS_KEPT = 64
# In characters: even at four bytes each, a request fits one Kafka message.
_WATCH_TEXT = 150_000


class Window(msgspec.Struct, array_like=True):
    """A stretch of deletes, of which `went` hit triples labelled wrong, against `expected` by chance."""

    number: int
    went: int
    deletes: int
    expected: float


# What became of a watched triple. A number is the window in which it went without raising suspicion.
DeletionStatus = Literal["live", "ghost"] | int


class Ghosts:
    def __init__(self, store: Store, labels: Labels) -> None:
        self._store = store
        self._labels = labels
        decode = msgspec.msgpack.decode
        self._statuses: dict[str, DeletionStatus] = {
            key[1:].decode(): decode(row) for key, row in store.scan(keys.DELETION_STATUS)
        }
        self._deletes_seen: dict[bytes, int] = {
            key: decode(row) for key, row in store.scan(keys.DELETES_SEEN)
        }
        self._windows = decode(get(store, keys.DELETE_WINDOWS) or encode([]), type=list[Window])

    def current(self, merged: Merged) -> set[str]:
        """The watched triples that are ghosts. Another verdict ends one, and so does adding it again."""
        return {
            id_
            for id_, watched in merged.watched.items()
            if watched.presence != "live"
            and self._labels.states.get(id_) == WRONG
            and (watched.presence == "marked" or self._statuses.get(id_) == "ghost")
        }

    def to_watch(self, merged: Merged) -> list[Watch]:
        """Sampled triples, labelled wrong at some time, that their shard does not watch yet."""
        labels = self._labels
        unwatched = labels.ever_wrong - merged.watched.keys()
        if unseen := {id_ for id_ in unwatched if not labels.was_sampled(id_)}:
            for entity in merged.entities:
                for member in entity.members:
                    if member.id in unseen:
                        deletes = merged.strata[entity.stratum].deletes
                        labels.remember(
                            member.id,
                            Terms(
                                entity.subject, member.p, member.o, entity.stratum, deletes, member.evidence
                            ),
                        )
        watches = []
        text = 0
        for id_ in sorted(unwatched):
            if (terms := labels.terms.get(id_)) and terms.stratum is not None:
                text += 10 + len(terms.s) + len(terms.p) + len(terms.o) + len(terms.stratum)
                if text > _WATCH_TEXT:
                    break
                watches.append(Watch(terms.s, terms.p, terms.o, terms.stratum))
        return watches

    def notice(self, merged: Merged) -> None:
        """Weigh the deletes since the last reports."""
        states = self._labels.states
        labelled: Counter[str] = Counter()
        went = []
        for entity in merged.entities:
            for member in entity.members:
                if member.id in states:
                    if member.presence == "live":
                        labelled[entity.stratum] += 1
                    elif member.presence == "gone" and self._statuses.get(member.id, "live") == "live":
                        went.append(member.id)
        went = [id_ for id_ in went if states[id_] == WRONG]
        deletes, expected = self._exposure(merged, labelled, went)
        number = self._record(len(went), deletes, expected)
        for id_, watched in merged.watched.items():
            if watched.presence == "live":
                self._settle(id_, "live")
            elif self._statuses.get(id_, "live") == "live":
                self._settle(id_, number if id_ in went else -1)
        if went and (first := self._first_suspicious()) is not None:
            for id_, status in list(self._statuses.items()):
                if isinstance(status, int) and status >= first:
                    self._settle(id_, "ghost")
            self._windows = [Window(number, 0, 0, 0.0)]
        if deletes:
            self._store.write({keys.DELETE_WINDOWS: encode(self._windows)})

    def _exposure(self, merged: Merged, labelled: Counter[str], went: list[str]) -> tuple[int, float]:
        """The deletes since the last look, and how many of them chance could put on wrong labels."""
        gone = Counter(merged.watched[id_].stratum for id_ in went)
        since: dict[str, int] = {}
        for id_ in went:
            if id_ not in self._statuses and (terms := self._labels.terms.get(id_)):
                # It went before it was watched, so at any time since it was issued.
                name = merged.watched[id_].stratum
                since[name] = min(since.get(name, terms.deletes), terms.deletes)
        deletes, expected = 0, 0.0
        for name in labelled.keys() | gone.keys():
            view, key = merged.strata[name], keys.DELETES_SEEN + name_key(name)
            seen = min(self._deletes_seen.get(key, view.deletes), since.get(name, view.deletes))
            if self._deletes_seen.get(key) != view.deletes:
                self._deletes_seen[key] = view.deletes
                self._store.write({key: encode(view.deletes)})
            new = max(view.deletes - seen, gone[name])
            deletes += new
            expected += new * (labelled[name] + gone[name]) / (view.triples + gone[name])
        return deletes, expected

    def _record(self, went: int, deletes: int, expected: float) -> int:
        windows = self._windows
        number = windows[-1].number + 1 if windows else 0
        if windows and not went and not windows[-1].went:
            windows[-1].deletes += deletes
            windows[-1].expected += expected
        elif deletes:
            self._windows = [*windows[-_WINDOWS_KEPT:], Window(number, went, deletes, expected)]
        return number

    def _first_suspicious(self) -> int | None:
        """The start of the most surprising run of recent windows, if chance cannot explain it."""
        went = deletes = 0
        expected = 0.0
        least, first = _SURPRISE, None
        for at in reversed(range(len(self._windows))):
            window = self._windows[at]
            went, deletes, expected = (
                went + window.went,
                deletes + window.deletes,
                expected + window.expected,
            )
            # A run that was picked for starting on a hit cannot count that hit as evidence.
            picked = int(bool(window.went and at and self._windows[at - 1].deletes))
            if went > picked and went >= min(2 * expected, (expected + deletes) / 2):
                chance = scipy.special.bdtrc(
                    went - picked - 1, deletes - picked, min(1.0, expected / deletes)
                )
                if chance < least:
                    least, first = chance, window.number
        return first

    def _settle(self, id_: str, status: DeletionStatus) -> None:
        if self._statuses.get(id_) != status:
            self._statuses[id_] = status
            self._store.write({keys.DELETION_STATUS + id_.encode(): encode(status)})
