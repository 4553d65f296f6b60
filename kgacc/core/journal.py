"""The log of who changed what."""

from collections.abc import Iterable
from struct import pack
from typing import Literal

import msgspec
from xxhash import xxh3_64_digest

from .storage import keys
from .storage.store import Scannable, Store, encode

Action = Literal["settings", "load", "retract", "erase", "mark", "revise", "alert"]

_TEXT_KEPT = 2000


class Entry(msgspec.Struct, omit_defaults=True):
    seconds: float
    action: Action
    text: str
    by: str | None = None
    # For an alert, a digest of what was said and to whom.
    digest: str | None = None

    def __post_init__(self) -> None:
        # A file's name can hold half a surrogate pair.
        self.text = self.text[:_TEXT_KEPT].encode(errors="replace").decode()

    @property
    def key(self) -> bytes:
        return pack(">d", self.seconds) + xxh3_64_digest(encode(self))


def stored_entries(store: Scannable) -> dict[bytes, Entry]:
    """The log's entries by key, the oldest first."""
    return {key[1:]: msgspec.msgpack.decode(row, type=Entry) for key, row in store.scan(keys.JOURNAL)}


def add_entries(store: Store, entries: Iterable[Entry]) -> None:
    store.write({keys.JOURNAL + entry.key: encode(entry) for entry in entries})
