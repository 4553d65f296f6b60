"""Brings a store's rows up to the current version, in steps that each can be committed.

The version row holds the place of a migration under way, so one that is interrupted goes on from there.
"""

from collections.abc import Callable

from ..storage import keys, versions
from ..storage.store import MemoryStore, Store, put, read
from .old_rows import from_version_1, from_version_2, from_version_3

# Converts a bounded number of rows from a place, at first empty. Returns the next place, or None at the end.
Migration = Callable[[Store, bytes], bytes | None]
# By the version that each starts from.
MIGRATIONS: dict[int, Migration] = {1: from_version_1, 2: from_version_2, 3: from_version_3}


def is_current(store: Store, where: str) -> bool:
    """Raises if a later kgacc has written to the store."""
    version, place = _position(store)
    # Rows in the middle of a migration already belong to the next version.
    versions.check_version(version + bool(place), versions.ROWS_VERSION, where)
    return version == versions.ROWS_VERSION


def migrate_some(store: Store) -> None:
    """One step, for a store that is not current."""
    version, place = _position(store)
    following = MIGRATIONS[version](store, place)
    put(store, keys.VERSION, (version + 1, b"") if following is None else (version, following))


def migrated(store: Store, where: str) -> MemoryStore:
    """The rows as the current version has them, for a reader that must leave the store as it is."""
    staged = MemoryStore(store)
    while not is_current(staged, where):
        migrate_some(staged)
    return staged


def _position(store: Store) -> tuple[int, bytes]:
    return read(store, keys.VERSION, tuple[int, bytes]) or (1, b"")
