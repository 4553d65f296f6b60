"""Writes a whole state to a directory of its own, from either runner."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from ..core.errors import StateError
from ..core.results import Estimate
from ..runners.embedded import Embedded
from ..runners.protocol import Runner
from ..runners.sqlite import FILE_NAME, SqliteStore


@contextmanager
def opened_backup(directory: Path) -> Iterator[Path]:
    """A temporary copy of a backup, so that one in an earlier format stays as it is."""
    if not (directory / FILE_NAME).is_file():
        raise StateError(f"{directory} is no backup: it has no {FILE_NAME}")
    with TemporaryDirectory(prefix="kgacc-") as folder, closing(SqliteStore(directory)) as backup:
        backup.copy_to(Path(folder))
        yield Path(folder)


def back_up(runner: Runner, directory: Path) -> Estimate:
    """Returns the copy's estimate. The file gets its name last, so that half a copy never opens."""
    # SQLite would replay a left-over log into the copy.
    if found := min(directory.glob(f"{FILE_NAME}*"), default=None):
        raise StateError(
            f"{directory} holds a state already ({found.name}), and none is overwritten: name a new folder"
        )
    try:
        is_new = not directory.exists()
        directory.mkdir(parents=True, exist_ok=True)
        unfinished = Path(mkdtemp(prefix="unfinished-", dir=directory))
        try:
            runner.copy_to(unfinished)
            with closing(Embedded(unfinished)) as copy:
                estimate = copy.settled()
            if is_new:
                shutil.copymode(unfinished, directory)
            (unfinished / FILE_NAME).rename(directory / FILE_NAME)
        finally:
            shutil.rmtree(unfinished)
        os.fsync(folder := os.open(directory, os.O_RDONLY))
        os.close(folder)
    except OSError as error:
        raise StateError(f"cannot write the backup in {directory}: {error}") from error
    return estimate
