"""What the graph may lack of the owner's: refused input, unfinished loads, and deletes that found nothing."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from ..erasure import ERASED, Erasure
from ..numerals import count
from ..records.fields import Tag
from ..storage import keys
from ..storage.store import Store, get, put, read

REFUSALS_KEPT = 50
_EXCERPT = 300
UNFINISHED = "A load has not finished, so the figures may be for only a part of the graph."
_MOST_KEPT, _MOST_SHOWN = 100, 3


class Refusal(msgspec.Struct):
    seconds: float
    place: str
    reason: str
    excerpt: str = ""

    def __post_init__(self) -> None:
        texts = (text[:_EXCERPT] for text in (self.place, self.reason, self.excerpt))
        # File names and undecodable input can hold half a surrogate pair.
        self.place, self.reason, self.excerpt = (text.encode(errors="replace").decode() for text in texts)


class Refusals(msgspec.Struct):
    count: int = 0
    latest: list[Refusal] = []

    def extend(self, refusals: Iterable[Refusal], count: int) -> None:
        self.count += count
        self.latest = [*self.latest, *refusals][-REFUSALS_KEPT:]


def stored_refusals(store: Store) -> Refusals:
    return msgspec.json.decode(get(store, keys.REFUSALS) or b"{}", type=Refusals)


class LoadState(msgspec.Struct, omit_defaults=True):
    name: Tag
    finished: bool = False
    # It stood for the whole graph.
    snapshot: bool = False
    refused: int = 0

    @property
    def is_news(self) -> bool:
        """Does it matter even if no earlier load was at fault?"""
        return not self.finished or self.snapshot or bool(self.refused)


class Loads:
    """Keeps each faulty load until it is run again, or until a snapshot has replaced the whole graph."""

    def __init__(self, store: Store) -> None:
        self._store, self._faulty = store, read(store, keys.LOADS, list[LoadState]) or []
        self._settled_deletes = read(store, keys.SETTLED_DELETES, int) or 0

    def take(self, state: LoadState, unmatched_deletes: int) -> None:
        """Follow a load's progress, in a graph where so many deletes have found nothing so far."""
        others = [x for x in self._faulty if x.name != state.name]
        if state.finished and state.snapshot and not state.refused:
            others, self._settled_deletes = [], unmatched_deletes
            put(self._store, keys.SETTLED_DELETES, unmatched_deletes)
        self._keep(others + [state] * (not state.finished or bool(state.refused)))

    def refuse(self, stream: str, messages: int) -> None:
        """Count refused messages as those of one load that never ends."""
        before = sum([x.refused for x in self._faulty if x.name == stream])
        self.take(LoadState(stream, finished=True, refused=before + messages), 0)

    def erase(self, erasure: Erasure) -> None:
        self._keep([replace(x, name=ERASED) if erasure.is_in(x.name) else x for x in self._faulty])

    @property
    def unfinished(self) -> list[str]:
        """The names of the latest loads that have not finished."""
        return [x.name[:200] for x in self._faulty if not x.finished][-_MOST_SHOWN:]

    def left_out(self, unmatched_deletes: int) -> Iterator[str]:
        """Sentences on what the figures may not cover. They quote no input, so anyone may read them."""
        if self.unfinished:
            yield UNFINISHED
        if refused := sum([x.refused for x in self._faulty]):
            yield f"The figures leave out {count(refused, 'refused record')}, which could not be read."
        if (missed := unmatched_deletes - self._settled_deletes) > 0:
            yield f"{count(missed, 'delete')} found nothing, so the figures may count triples that have gone."

    def _keep(self, states: list[LoadState]) -> None:
        # Past the limit, the oldest two become one, so that nothing is forgotten.
        if len(states) > _MOST_KEPT:
            first, second, *rest = states
            kept = second if first.finished else first
            states = [replace(kept, refused=first.refused + second.refused), *rest]
        if states != self._faulty:
            self._faulty = states
            put(self._store, keys.LOADS, states or None)
