"""Streams records from files in batches, with progress, naming the bad rows."""

import io
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ..core.errors import RecordError
from ..core.evaluator.refusals import Refusal, Refusals
from ..formats.decoding import Decoding
from ..formats.files import read_records, unpacked
from ..formats.layouts import Layout
from ..formats.rows import place
from ..runners.protocol import Runner
from .text import plain

R = TypeVar("R")
# Large, because each commit rewrites every page of the state that its batch touched.
_BATCH_RECORDS = 250_000
_BATCH_BYTES = 32 * 2**20
# A pipe that has gone quiet still gets its records applied.
_FLUSH_SECONDS = 1


class _Counted(io.RawIOBase):
    """Counts the bytes read, and lets the reader act before a read that may block."""

    def __init__(self, source: io.BufferedIOBase, before_read: Callable[[], None]) -> None:
        self._source, self._before_read = source, before_read
        self.bytes_read = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._before_read()
        try:
            data = self._source.read1(len(buffer))
        except (OSError, EOFError, zlib.error) as error:
            raise RecordError(f"cannot read the rest of the file: {error}") from None
        buffer[: len(data)] = data
        self.bytes_read += len(data)
        return len(data)


class Feed(Generic[R]):
    """`parse` gives the records in one row, which may be none. `deliver` takes each batch.

    Refusals past `most_shown` are only counted.
    """

    def __init__(
        self,
        layout: Layout,
        parse: Callable[[object], Sequence[R]],
        deliver: Callable[[list[R]], None],
        most_shown: int | None = None,
    ) -> None:
        self._layout = layout
        self._parse = parse
        self._deliver = deliver
        self._most_shown = most_shown
        self._batch: list[R] = []
        self.delivered = self.skipped = 0
        self._refusals = Refusals()
        console = Console(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[records]:,} records"),
            TimeRemainingColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )

    @property
    def refused(self) -> int:
        return self._refusals.count

    def keep_refusals(self, runner: Runner) -> None:
        if self.refused:
            runner.keep_refusals(self._refusals)

    def read(self, paths: Sequence[str], decoding: Decoding) -> None:
        with self._progress:
            for path in paths:
                with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
                    self._read(file, "standard input" if path == "-" else path, decoding)

    def _read(self, file: io.BufferedReader, name: str, decoding: Decoding) -> None:
        status = os.fstat(file.fileno())
        live = not stat.S_ISREG(status.st_mode)
        bar = self._progress.add_task(plain(name), total=None if live else status.st_size, records=0)
        flushed_bytes, flushed_at = 0, time.monotonic()

        def flush() -> None:
            nonlocal flushed_bytes, flushed_at
            if self._batch:
                batch, self._batch = self._batch, []
                self._deliver(batch)
                self.delivered += len(batch)
            flushed_bytes, flushed_at = data.bytes_read, time.monotonic()
            self._progress.update(bar, completed=0 if live else file.tell(), records=self.delivered)

        def flush_if_due() -> None:
            wait = max(0, flushed_at + _FLUSH_SECONDS - time.monotonic())
            quiet = live and self._batch and not (wait and select.select([file], [], [], wait)[0])
            if quiet or data.bytes_read - flushed_bytes > _BATCH_BYTES:
                flush()

        contents, inner_name = unpacked(file, name)
        data = _Counted(contents, flush_if_due)
        try:
            for where, record in read_records(
                io.BufferedReader(data), inner_name, self._layout, decoding, live
            ):
                try:
                    if isinstance(record, RecordError):
                        raise record
                    parsed = self._parse(record)
                except RecordError as error:
                    self._refuse(f"{name}, {place(where)}", error)
                    continue
                self.skipped += not parsed
                self._batch += parsed
                if len(self._batch) >= _BATCH_RECORDS:
                    flush()
        except RecordError as error:
            self._refuse(name, error)
        flush()
        self._progress.remove_task(bar)

    def _refuse(self, where: str, error: RecordError) -> None:
        self._refusals.extend([Refusal(time.time(), where, str(error))], 1)
        if self._most_shown is None or self.refused <= self._most_shown:
            # While the bar shows, rich has replaced sys.stderr in order to print above it.
            print(plain(f"{where}: {error}"), file=sys.stderr)
