"""The triples whose votes changed last, so that a reader need not read all the others again."""

import msgspec

from ..storage import keys
from ..storage.store import Store, put, read

_KEPT = 100


class Trail(msgspec.Struct, array_like=True):
    """`serial` counts every change, and `ids` has those of the latest."""

    serial: int = 0
    ids: list[str] = []

    def since(self, serial: int) -> list[str] | None:
        """What has changed since then, or None if there were more changes than are kept."""
        start = len(self.ids) - (self.serial - serial)
        return self.ids[start:] if 0 <= start <= len(self.ids) else None


def stored_trail(store: Store) -> Trail:
    return read(store, keys.VOTE_TRAIL, Trail) or Trail()


def extend_trail(store: Store, ids: list[str] | None) -> None:
    """Record what has changed, so that readers can catch up. None says that anything may have."""
    if ids != []:
        before = stored_trail(store)
        latest = (before.ids + ids)[-_KEPT:] if ids else []
        put(store, keys.VOTE_TRAIL, Trail(before.serial + (len(ids) if ids else 1), latest))
