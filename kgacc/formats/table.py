"""Reads CSV and TSV as spreadsheets save them."""

import csv
from collections import deque
from collections.abc import Iterator
from typing import TextIO

from ..core.errors import RecordError
from .decoding import Decoding
from .layouts import TITLE_ROWS, Header, Layout
from .rows import NOT_TEXT, Rows, is_text, lines

_SEPARATORS = ",\t;|"


class _Lines:
    """Numbered lines that can be read again, after a stray quote has swallowed them."""

    def __init__(self, text: TextIO) -> None:
        self._source = lines(text)
        self._again: deque[str] = deque()
        self.taken: list[str] = []
        self.number = 1

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._source)
        self.taken.append(line)
        return line

    def advance(self, keep: int | None = None) -> int:
        """Move past the lines taken, or only the first `keep`. Returns the number of the first."""
        first, count = self.number, len(self.taken) if keep is None else keep
        self._again.extendleft(reversed(self.taken[count:]))
        self.number += count
        self.taken = []
        return first


def read_table(text: TextIO, layout: Layout, decoding: Decoding) -> Rows:
    source = _Lines(text)
    if (found := _find_header(source, layout, decoding)) is None:
        return
    header, separator, padded = found
    reader = csv.reader(source, delimiter=separator, strict=True, skipinitialspace=padded)
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            hint = 'a cell with a " in it must be in quotes, with its own quotes doubled'
            yield source.advance(keep=1), RecordError(f"cannot split the row ({error}): {hint}")
            continue
        number, joined = source.advance(), "".join(cells)
        if header.skips(joined):
            continue
        if not is_text(joined):
            yield number, RecordError(NOT_TEXT)
        elif len(cells) < header.shortest or "".join(cells[header.width :]).strip():
            yield (
                number,
                RecordError(f"{len(cells)} cells under a header of {header.width}, split at {separator!r}"),
            )
        else:
            yield number, header.record(cells)


def _find_header(source: _Lines, layout: Layout, decoding: Decoding) -> tuple[Header, str, bool] | None:
    """Skip any title. Gives the header, its separator and whether spaces pad it. None if empty."""
    first = ""
    for line in source:
        number = source.advance()
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:100_000].rstrip("\r\n")], delimiter=separator), [])
            if header := Header.of(cells, layout, decoding):
                padded = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)
                return header, separator, padded
        first = first or line.strip()
        if number >= TITLE_ROWS:
            break
    if not first:
        return None
    if not is_text(first) or "\0" in first:
        raise RecordError(NOT_TEXT)
    raise RecordError(
        f"no header row with the columns {layout.expected}; the file starts with {first[:80]!r}. "
        "If it is not a table, give --format"
    )
