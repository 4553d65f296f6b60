"""What a monitor has stored, from a backup, for tests of what only the pages or the workers read."""

from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kgacc.core.storage.store import MemoryStore
from kgacc.runners.embedded import Embedded
from kgacc.runners.sqlite import SqliteStore


@contextmanager
def _copy(monitor, opener):
    with TemporaryDirectory() as folder:
        monitor.backup(folder)
        with closing(opener(Path(folder))) as opened:
            yield opened


def state_of(monitor):
    """As the pages see it."""
    with _copy(monitor, Embedded) as runner:
        return runner.state()


def rows_of(monitor):
    with _copy(monitor, SqliteStore) as store:
        rows = MemoryStore()
        rows.write({key: row for first in range(255) for key, row in store.scan(bytes([first]))})
        return rows
