"""What every reader yields."""

from collections.abc import Iterator
from typing import TextIO

from ..core.errors import RecordError

# A line number, and the record there or what is wrong with it.
Rows = Iterator[tuple[int, object]]

# In characters.
MAX_LINE = 16 * 2**20
NOT_TEXT = "not valid text in this encoding: save the file as UTF-8, or give --encoding"


def lines(text: TextIO) -> Iterator[str]:
    """Lines, refusing to hold an endless one in memory."""
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise RecordError(f"a line is longer than {MAX_LINE:,} characters")
        yield line


def is_text(line: str) -> bool:
    """Undecodable bytes are read as surrogates, so that they spoil one row and not the file."""
    try:
        return line.isascii() or bool(line.encode())
    except UnicodeEncodeError:
        return False
