"""Streams records from files in batches, with progress, naming the bad rows."""

import codecs
import io
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from ..core.errors import RecordError
from ..embedded import Embedded
from ..formats.files import FORMATS, read_records
from ..formats.table import Layout
from ..runner import Runner
from ..view import Refusal, Refusals
from .options import Command
from .text import plain

R = TypeVar("R")
_BATCH_RECORDS = 20_000
_BATCH_BYTES = 32 * 2**20
# A pipe that has gone quiet still gets its records applied.
_FLUSH_SECONDS = 1


def _check_encoding(_context: object, _parameter: object, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a known encoding") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def format_options(command: Command) -> Command:
    encoding = click.option(
        "--encoding", default="utf-8", show_default=True, callback=_check_encoding, help="The text encoding."
    )
    format_ = click.option(
        "--format",
        "format_",
        type=click.Choice(FORMATS, case_sensitive=False),
        help="By default, from the extension or the first character.",
    )
    return format_(encoding(command))


def file_options(command: Command) -> Command:
    paths = click.Path(exists=True, dir_okay=False, allow_dash=True)
    return click.argument("files", nargs=-1, required=True, type=paths)(format_options(command))


class _Counted(io.FileIO):
    """Counts the bytes read, and lets the reader act before a read that may block."""

    bytes_read = 0
    before_read: Callable[[], None]

    def readinto(self, buffer: Any) -> int | None:
        self.before_read()
        size = super().readinto(buffer)
        self.bytes_read += size or 0
        return size


class Feed(Generic[R]):
    """`parse` gives the records in one row, which may be none. `deliver` takes each batch."""

    def __init__(
        self, layout: Layout, parse: Callable[[object], Sequence[R]], deliver: Callable[[list[R]], None]
    ) -> None:
        self._layout = layout
        self._parse = parse
        self._deliver = deliver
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
        if self.refused and isinstance(runner, Embedded):
            runner.keep_refusals(self._refusals)

    def read(self, paths: Sequence[str], format_: str | None, encoding: str) -> None:
        with self._progress:
            for path in paths:
                self._read(path, format_, encoding)

    def _read(self, path: str, format_: str | None, encoding: str) -> None:
        name = "standard input" if path == "-" else path
        with _Counted(sys.stdin.fileno() if path == "-" else path, closefd=path != "-") as file:
            status = os.fstat(file.fileno())
            size = status.st_size if stat.S_ISREG(status.st_mode) else None
            bar = self._progress.add_task(plain(name), total=size, records=self.delivered)
            flushed_bytes, flushed_at = 0, time.monotonic()

            def flush() -> None:
                nonlocal flushed_bytes, flushed_at
                if self._batch:
                    batch, self._batch = self._batch, []
                    self._deliver(batch)
                    self.delivered += len(batch)
                flushed_bytes, flushed_at = file.bytes_read, time.monotonic()
                self._progress.update(bar, completed=flushed_bytes, records=self.delivered)

            def flush_if_due() -> None:
                wait = max(0, flushed_at + _FLUSH_SECONDS - time.monotonic())
                quiet = size is None and self._batch and not (wait and select.select([file], [], [], wait)[0])
                if (
                    quiet
                    or len(self._batch) >= _BATCH_RECORDS
                    or file.bytes_read - flushed_bytes > _BATCH_BYTES
                ):
                    flush()

            file.before_read = flush_if_due
            try:
                for line, record in read_records(
                    io.BufferedReader(file), path, self._layout, format_, encoding
                ):
                    self._take(name, line, record)
            except RecordError as error:
                self._refuse(name, error)
            flush()
            self._progress.remove_task(bar)

    def _take(self, name: str, line: int, record: object) -> None:
        try:
            if isinstance(record, RecordError):
                raise record
            parsed = self._parse(record)
        except RecordError as error:
            self._refuse(f"{name}, line {line}", error)
        else:
            self.skipped += not parsed
            self._batch += parsed

    def _refuse(self, place: str, error: RecordError) -> None:
        self._refusals.extend([Refusal(time.time(), place, str(error))], 1)
        # While the bar shows, rich has replaced sys.stderr in order to print above it.
        print(plain(f"{place}: {error}"), file=sys.stderr)
