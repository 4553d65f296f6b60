"""Streams records from files in batches, naming the bad rows."""

import io
import lzma
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..core.errors import FieldError, RecordError
from ..core.evaluator.omissions import Refusal, Refusals
from ..core.records.fields import field_name
from ..formats.catalogue import FORMATS
from ..formats.decoding import Decoding
from ..formats.files import format_of, read_records, unpacker
from ..formats.layouts import Layout
from ..formats.lookalikes import advice_on_record
from ..formats.rows import ASIDES, MOST_EXPANSION, Absent, CutShortError, Notice, Rows, place
from ..formats.tools.graphrag import find_relationships, read_graphrag
from ..runners.protocol import Runner
from .folders import files_of, in_order

R = TypeVar("R")
# Large, because each commit rewrites every page of the state that its batch touched.
_BATCH_RECORDS = 250_000
_BATCH_BYTES = 32 * 2**20
# A pipe that has gone quiet still gets its records applied.
_FLUSH_SECONDS = 1
# A file of any size may unpack to this much, and packing usually gains no more than this factor.
_FREE_BYTES, _PACKING = 2**22, 10
MOST_SHOWN, _MOST_NOTES = 200, 50
# A file is given up after so many bad rows without a good one, or in all.
MOST_BAD_AT_FIRST, MOST_BAD = 10_000, 1_000_000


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
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise RecordError(f"cannot read the rest of the file: {error}") from None
        buffer[: len(data)] = data
        self.bytes_read += len(data)
        return len(data)


class Listener:
    """Hears how the reading goes. This one only keeps what it is told."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.refusals: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)

    def refuse(self, text: str) -> None:
        self.refusals.append(text)

    @contextmanager
    def reading(self, name: str, size: int | None) -> Iterator[Callable[[int, int], None]]:
        """Yields a function that takes the numbers of bytes and of records so far."""
        yield lambda done, records: None


class Feed(Generic[R]):
    """`parse` gives the records in one row, which may be none. `deliver` takes each batch.

    Refusals past `most_shown` are only counted.
    """

    def __init__(
        self,
        layout: Layout,
        parse: Callable[[object], Sequence[R]],
        deliver: Callable[[list[R]], None],
        listener: Listener,
        most_shown: int = MOST_SHOWN,
    ) -> None:
        self.listener = listener
        self._layout = layout
        self._parse = parse
        self._deliver = deliver
        self.most_shown = most_shown
        self._batch: list[R] = []
        self.delivered = self.skipped = 0
        self.is_cut_short = False
        # Whether the batch that is being delivered is known to end the input.
        self.is_at_end, self._is_last_path = False, True
        # The first thing that may have been misread.
        self.doubt: str | None = None
        # The columns that --columns names, and that no file so far has had.
        self.absent: frozenset[str] | None = None
        self._lacks: frozenset[str] = frozenset()
        self._needs_columns, self._decoding = True, Decoding()
        self._noted: set[str] = set()
        self.refusals = Refusals()

    @property
    def refused(self) -> int:
        return self.refusals.count

    def deliver(self, batch: list[R]) -> None:
        self._deliver(batch)
        self.delivered += len(batch)

    def keep_refusals(self, runner: Runner) -> None:
        if self.refused:
            runner.keep_refusals(self.refusals)

    def read(self, paths: Sequence[str], decoding: Decoding, *, needs_columns: bool = True) -> None:
        """Read these files. It is enough that one of them has a column that --columns names."""
        self._decoding = decoding
        if (ordered := in_order(paths)) != list(paths):
            self.listener.note(f"the files are read in the order of their numbers, from {ordered[0]} on")
        for at, path in enumerate(ordered, 1):
            self._lacks, self._needs_columns = frozenset(), needs_columns and at == len(paths)
            self._is_last_path = at == len(paths) and not Path(path).is_dir()
            try:
                self._read_path(path, decoding)
            except RecordError as error:
                self._refuse(path, error, is_last=True)
            self.absent = self._lacks if self.absent is None else self.absent & self._lacks

    def take(self, rows: Rows, name: str) -> None:
        """Rows from something that is no file."""
        self._take(lambda: rows, name, None, lambda: 0)

    def _read_path(self, path: str, decoding: Decoding) -> None:
        is_told = decoding.format or decoding.records or decoding.columns.keys() & {"s", "o"}
        if self._layout.holds_graphs and not is_told and (found := find_relationships(Path(path))):
            return self._take(
                lambda: read_graphrag(found, self._layout, decoding), str(found), None, lambda: 0
            )
        for own in files_of(path):
            with open(sys.stdin.fileno() if own == "-" else own, "rb", closefd=own != "-") as file:
                self._read(file, "standard input" if own == "-" else own, decoding)
        return None

    def _read(self, file: io.BufferedReader, name: str, decoding: Decoding) -> None:
        status = os.fstat(file.fileno())
        live = not stat.S_ISREG(status.st_mode)
        flushed_bytes, flushed_at = 0, time.monotonic()

        def flush_if_due() -> None:
            nonlocal flushed_bytes, flushed_at
            wait = max(0, flushed_at + _FLUSH_SECONDS - time.monotonic())
            quiet = live and self._batch and not (wait and select.select([file], [], [], wait)[0])
            if quiet or counted.bytes_read - flushed_bytes > _BATCH_BYTES:
                self._flush()
                flushed_bytes, flushed_at = counted.bytes_read, time.monotonic()

        def check_expansion() -> None:
            if counted.bytes_read > _FREE_BYTES + MOST_EXPANSION * packed.bytes_read:
                raise RecordError(
                    f"it unpacks to over {MOST_EXPANSION} times its size, so the rest was not read: if that "
                    "is meant, unpack it first"
                )
            flush_if_due()

        def size() -> int:
            """What may expand further, by prefixes. Packing and prefixes do not each get the whole limit."""
            return min(counted.bytes_read, _PACKING * packed.bytes_read)

        def rows() -> Rows:
            data: io.BufferedReader[Any] = file if seeks else io.BufferedReader(counted)
            return read_records(data, inner_name, self._layout, decoding, live, size)

        unpack, inner_name = unpacker(file, name)
        counted = packed = _Counted(file, flush_if_due)
        if unpack:
            counted = _Counted(unpack(io.BufferedReader(packed)), check_expansion)
        seeks = not unpack and not live and FORMATS[format_of(file, inner_name, self._layout, decoding)].seeks
        self._take(rows, name, None if live else status.st_size, (lambda: 0) if live else file.tell)

    def _take(self, rows: Callable[[], Rows], name: str, size: int | None, done: Callable[[], int]) -> None:
        with self.listener.reading(name, size) as advance:
            self._advance: Callable[[], None] = lambda: advance(done(), self.delivered)
            self._parse_all(rows, name)

    def _parse_all(self, rows: Callable[[], Rows], name: str) -> None:
        good = bad = 0
        try:
            for where, record in rows():
                if isinstance(record, ASIDES):
                    self._heed(record, name, where)
                    continue
                try:
                    if isinstance(record, RecordError):
                        raise record
                    try:
                        parsed = self._parse(record)
                    except FieldError as error:
                        parsed = self._parse_without(record, error, f"{name}, {place(where)}")
                except RecordError as error:
                    self._refuse(f"{name}, {place(where)}", error)
                    if not (good or bad) and isinstance(record, dict):
                        self._advise(record, name)
                    if (bad := bad + 1) >= (MOST_BAD if good else MOST_BAD_AT_FIRST):
                        raise RecordError(f"{bad:,} rows are bad, so the rest was not read") from None
                    continue
                good += 1
                self.skipped += not parsed
                self._batch += parsed
                if len(self._batch) >= _BATCH_RECORDS:
                    self._flush()
        except RecordError as error:
            self._refuse(name, error, is_last=True)
        except MemoryError:
            self._batch = []
            self._refuse(name, RecordError("there is not enough memory to read it: split it"), is_last=True)
        self.is_at_end = self._is_last_path
        self._flush()

    def _parse_without(self, record: object, error: FieldError, where: str) -> Sequence[R]:
        """An optional field that cannot be read is left out, and its row is kept."""
        if not (isinstance(record, dict) and error.field in self._layout.optional):
            raise error
        if (rest := {k: v for k, v in record.items() if field_name(k) != error.field}) == record:
            raise error
        try:
            parsed = self._parse(rest)
        except FieldError as other:
            parsed = self._parse_without(rest, other, where)
        if error.field not in self._noted:
            self._noted.add(error.field)
            self.listener.note(f"{where}: {error}. Each such row is kept without its {error.field}")
        return parsed

    def _advise(self, record: dict[str, Any], name: str) -> None:
        """A first record that lacks its fields is more likely laid out in another way than bad."""
        if not self._layout.is_header({*map(field_name, record)}):
            self.listener.refuse(f"{name}: {advice_on_record(record, self._layout, self._decoding)}")

    def _flush(self) -> None:
        if self._batch:
            batch, self._batch = self._batch, []
            self.deliver(batch)
        self._advance()

    def _heed(self, aside: object, name: str, where: int | str) -> None:
        if isinstance(aside, Absent):
            if not aside.columns:
                return
            self._lacks |= aside.columns
            nowhere = aside.columns if self.absent is None else aside.columns & self.absent
            text = f"there is no column {min(nowhere or aside.columns)}, which an option names"
            if nowhere and self._needs_columns:
                raise RecordError(f"{text}. It has: {', '.join(aside.present)[:200]}")
            aside = Notice(text) if self._needs_columns or self.absent is not None else None
        if isinstance(aside, Notice):
            self.doubt = self.doubt or (f"{name}: {aside.text}" if aside.doubtful else None)
            if aside.text not in self._noted and len(self._noted) < _MOST_NOTES:
                self._noted.add(aside.text)
                at = f", line {where}" if isinstance(where, int) and where > 1 else ""
                self.listener.note(f"{name}{at}: {aside.text}")
        elif aside is not None:
            self._flush()

    def _refuse(self, where: str, error: RecordError, *, is_last: bool = False) -> None:
        self.is_cut_short |= is_last or isinstance(error, CutShortError)
        self.refusals.extend([Refusal(time.time(), where, str(error))], 1)
        if is_last or self.refused <= self.most_shown:
            self.listener.refuse(f"{where}: {error}")
        elif self.refused == self.most_shown + 1:
            self.listener.refuse("Further bad rows are only counted.")
