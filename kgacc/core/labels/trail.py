"""The triples whose votes changed last, so that a reader need not read all the others again."""

import msgspec

from ..storage import keys
from ..storage.store import Store, encode, get

_KEPT = 100


class Trail(msgspec.Struct, array_like=True):
    """`serial` counts every change, and `ids` has those of the latest."""

    serial: int = 0
    ids: list[str] = []

    def since(self, serial: int) -> list[str] | None:
        """What has changed since then, or None if there were more changes than are kept."""
        return (
            self.ids[len(self.ids) - count :]
            if 0 <= (count := self.serial - serial) <= len(self.ids)
            else None
        )


def stored_trail(store: Store) -> Trail:
    return msgspec.msgpack.decode(get(store, keys.VOTE_TRAIL) or encode(Trail()), type=Trail)


def extend_trail(store: Store, ids: list[str] | None) -> None:
    """Record what has changed, so that readers can catch up. None says that anything may have."""
    if ids != []:
        before = stored_trail(store)
        trail = (
            Trail(before.serial + len(ids), (before.ids + ids)[-_KEPT:]) if ids else Trail(before.serial + 1)
        )
        store.write({keys.VOTE_TRAIL: encode(trail)})
