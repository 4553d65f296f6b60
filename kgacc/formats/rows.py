"""What every reader yields."""

from collections.abc import Iterator
from typing import Any, TextIO

from ..core.errors import RecordError
from ..core.records import Delta

# A line number or another place, and the record there or what is wrong with it.
Rows = Iterator[tuple[int | str, object]]

# In characters.
MAX_LINE = 16 * 2**20
_TOO_LONG = f"a line is longer than {MAX_LINE:,} characters"
MAX_MESSAGE_RECORDS = 1_000_000
# Prefixes let a short message stand for far more text.
_MOST_EXPANSION, _MOST_TEXT = 200, 2**28
NOT_TEXT = "not valid text in this encoding: save the file as UTF-8, or give --encoding"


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
    room = min(_MOST_EXPANSION * size, _MOST_TEXT)
    for where, record in rows:
        if isinstance(record, RecordError):
            raise RecordError(f"{place(where)}: {record}")
        records.append(record)
        if isinstance(record, Delta):
            room -= len(record.s) + len(record.p or "") + len(record.o or "")
        elif isinstance(record, dict):
            room -= sum(len(value) for value in record.values() if value)
        if room < 0 or len(records) > MAX_MESSAGE_RECORDS:
            raise RecordError("the message stands for too many triples, or too much text: split it")
    return records


def is_text(line: str) -> bool:
    """Undecodable bytes are read as surrogates, so that they spoil one row and not the file."""
    try:
        return line.isascii() or bool(line.encode())
    except UnicodeEncodeError:
        return False
