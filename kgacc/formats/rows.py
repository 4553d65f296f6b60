"""What every reader yields, and the bounded ways in which readers take their input."""

import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, TextIO

from ..core.errors import RecordError
from ..core.records.delta import Delta

# The keys of a record under which a reader leaves the columns that it did not read, and its sheet's name.
# No text that is read can spell them.
UNREAD, SHEET = "?\ud800unread", "?\ud800sheet"
_PIECE = 2**20


class CutShortError(RecordError):
    """Nothing after it was read."""


class Notice(NamedTuple):
    """Something to tell whoever gave the file. After a `doubtful` one, a snapshot deletes nothing."""

    text: str
    doubtful: bool = False


class Absent(NamedTuple):
    """Columns that an option names, and that this file or sheet lacks."""

    columns: frozenset[str]
    present: Sequence[str]


class Pause(NamedTuple):
    """So much text has been read that the records so far should be applied."""


ASIDES = (Notice, Absent, Pause)

# A line number or another place, and the record there, what is wrong with it, or one of the ASIDES.
Rows = Iterator[tuple[int | str, object]]

# In characters.
MAX_LINE = 16 * 2**20
_TOO_LONG = f"a line is longer than {MAX_LINE:,} characters"
MAX_MESSAGE_RECORDS = 1_000_000
# Prefixes let a short message stand for far more text.
MOST_EXPANSION, _MOST_TEXT = 200, 2**28
_FREE_TEXT, _PAUSE_TEXT = 2**26, 2**24
NOT_TEXT = "not valid text in this encoding: save the file as UTF-8, or give --encoding"


class Metered(io.RawIOBase):
    """Feeds a parser that holds what it reads until it has a `thing`. Set `silent` to 0 at each of those."""

    def __init__(self, data: IO[bytes], most: int, thing: str, hear: Callable[[bytes], object] = len) -> None:
        self._data, self._most, self._thing, self._hear, self.silent = data, most, thing, hear, 0

    def readinto(self, buffer: Any) -> int:
        self._hear(piece := self._data.read(len(buffer)))
        self.silent += len(piece)
        if self.silent > self._most:
            raise RecordError(f"over {self._most:,} bytes give no {self._thing}")
        buffer[: len(piece)] = piece
        return len(piece)


def lines(text: TextIO) -> Iterator[str]:
    """Lines, refusing to hold an endless one in memory."""
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise RecordError(_TOO_LONG)
        yield line


def blocks(text: TextIO, size: int) -> Iterator[str]:
    """Runs of whole lines, each of at least `size` characters and ending in a newline."""
    while block := text.read(size):
        if not block.endswith("\n"):
            if len(rest := text.readline(MAX_LINE)) == MAX_LINE:
                raise RecordError(_TOO_LONG)
            block += rest if rest.endswith("\n") else rest + "\n"
        yield block


def place(where: int | str) -> str:
    return where if isinstance(where, str) else f"line {where}"


def collect(rows: Rows, size: int) -> list[Any]:
    """Every record of a message of this size, or an error for the first bad one."""
    records: list[Any] = []
    room = min(MOST_EXPANSION * size, _MOST_TEXT)
    for where, record in rows:
        if isinstance(record, RecordError):
            raise RecordError(f"{place(where)}: {record}")
        if isinstance(record, ASIDES):
            continue
        records.append(record)
        room -= text_size(record)
        if room < 0 or len(records) > MAX_MESSAGE_RECORDS:
            raise RecordError("the message stands for too many triples, or too much text: split it")
    return records


def text_size(record: object) -> int:
    if isinstance(record, Delta):
        return len(record.s) + len(record.p or "") + len(record.o or "") + len(record.evidence or "")
    return sum([len(x) for x in record.values() if type(x) is str]) if isinstance(record, dict) else 0


def bounded(rows: Rows, file_bytes: Callable[[], int]) -> Rows:
    """For formats that can name a long text once and use it many times."""
    size = paused_at = 0
    for where, record in rows:
        yield where, record
        if (size := size + text_size(record)) - paused_at > _PAUSE_TEXT:
            if (paused_at := size) > _FREE_TEXT + MOST_EXPANSION * file_bytes():
                raise RecordError(
                    f"by {place(where)}, it has expanded to over {MOST_EXPANSION} times its size, so the "
                    "rest was not read: if that is meant, save it as CSV or N-Triples"
                )
            yield where, Pause()


def is_text(line: str) -> bool:
    """Undecodable bytes are read as surrogates, so that they spoil one row and not the file."""
    try:
        return line.isascii() or bool(line.encode())
    except UnicodeEncodeError:
        return False


@contextmanager
def seekable(data: IO[bytes], most: int, advice: str) -> Iterator[IO[bytes]]:
    """Zip and Parquet files are read from their end, which a pipe does not allow."""
    if data.seekable():
        yield data
        return
    with tempfile.TemporaryFile() as file:
        while piece := data.read(_PIECE):
            if file.tell() > most:
                raise RecordError(f"it is over {most:,} bytes: {advice}")
            file.write(piece)
        yield file
