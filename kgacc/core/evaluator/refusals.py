"""Input that was refused: how much, and the latest of it."""

from collections.abc import Iterable

import msgspec

from ..storage import keys
from ..storage.store import Store, get

REFUSALS_KEPT = 50
_EXCERPT = 300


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
