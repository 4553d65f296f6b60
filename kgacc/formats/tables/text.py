"""Reads CSV and TSV as spreadsheets and scripts save them."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from ...core.errors import RecordError
from ...core.numerals import count
from ...core.records.fields import field_name
from ..decoding import Decoding
from ..layouts import TERMS, Layout
from ..lookalikes import advice_on_rows
from ..rows import MAX_LINE, NOT_TEXT, Notice, Rows, is_text, lines
from .header import ERROR_VALUES, TITLE_ROWS, Header, SparqlHeader, header_of

MOST_CELLS = 100_000
_SEPARATORS = ",\t;|"
_QUOTING = (
    'a cell with a " in it must be in quotes, with its own quotes doubled. For other ways of writing them, '
    "give --backslashes or --no-quotes"
)
_NEEDLESS_QUOTES = re.compile(r'(?:^|\t)"[^"\t]*+"(?:\t|\r?$)')
_TOO_LARGE = (
    f"a row has over {MOST_CELLS:,} cells or lines, or {MAX_LINE:,} characters, so the rest was not read"
)
_ERROR_AS_TERM = Notice("a spreadsheet's error, such as #N/A, is taken for a term", doubtful=True)
_JOINED = Notice("a quote joins lines that each look like a row. If they are, give --no-quotes", True)


class _Lines:
    """Numbered lines that can be read again, after a stray quote has swallowed them."""

    def __init__(self, text: TextIO) -> None:
        self._source = lines(text)
        self._again: deque[str] = deque()
        self.taken: list[str] = []
        self._length = 0
        self.number = 1

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._source)
        self._length = len(line) + (self._length if self.taken else 0)
        if self._length > MAX_LINE or len(self.taken) > MOST_CELLS:
            raise RecordError(f"line {self.number}: {_TOO_LARGE}")
        self.taken.append(line)
        return line

    def advance(self, keep: int | None = None) -> int:
        """Move past the lines taken, or only the first `keep`. Returns the number of the first."""
        first, count = self.number, len(self.taken) if keep is None else keep
        self._again.extendleft(reversed(self.taken[count:]))
        self.number += count
        self.taken = []
        return first


class _Table(NamedTuple):
    header: Header
    separator: str
    # Whether a space follows each separator.
    padded: bool = False
    # Whether its header is in quotes, as when a program quotes every text.
    is_quoted: bool = False

    def bare(self, line: str) -> list[str]:
        """The line's cells if quotes meant nothing."""
        return line.rstrip("\r\n").split(self.separator, MOST_CELLS)

    def are_whole(self, lines: Sequence[str]) -> bool:
        return self.header.width > 1 and all(
            line.count(self.separator) + 1 == self.header.width for line in lines if line.strip()
        )


def read_table(text: TextIO, layout: Layout, decoding: Decoding) -> Rows:
    source = _Lines(text)
    if (table := _find_header(source, layout, decoding)) is None:
        return
    header = table.header
    yield from ((1, aside) for aside in header.asides())
    is_bare = decoding.no_quotes or isinstance(header, SparqlHeader)
    for number, cells in (
        _bare_rows(source, table) if is_bare else _quoted_rows(source, table, decoding.backslashes)
    ):
        if not isinstance(cells, list):
            yield number, cells
        elif len(cells) > MOST_CELLS:
            raise RecordError(f"line {number}: {_TOO_LARGE}")
        elif header.skips(joined := "".join(cells)):
            continue
        elif not is_text(joined):
            yield number, RecordError(NOT_TEXT)
        elif len(cells) < header.shortest or "".join(cells[header.width :]).strip():
            found = f"{count(len(cells), 'cell')} under a header of {header.width}"
            yield number, RecordError(f"{found}, split at {table.separator!r}")
        else:
            if "#" in joined and any(
                cells[at] in ERROR_VALUES for at, name in header.columns if name in TERMS
            ):
                yield number, _ERROR_AS_TERM
            try:
                record = header.record(cells)
            except RecordError as error:
                record = error
            if type(record) is list:
                yield from ((number, one) for one in record)
            else:
                yield number, record


def _bare_rows(source: _Lines, table: _Table) -> Rows:
    for line in source:
        yield source.advance(), table.bare(line)


def _quoted_rows(source: _Lines, table: _Table, backslashes: bool) -> Rows:
    """Split rows, heeding quotes. Few programs quote between tabs, so there the right count makes a row."""
    reader = csv.reader(
        source,
        delimiter=table.separator,
        strict=True,
        skipinitialspace=table.padded,
        escapechar="\\" if backslashes else None,
    )
    has_tabs = table.separator == "\t"
    while True:
        try:
            cells: object = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cells, taken = RecordError(f"cannot split the row ({error}): {_QUOTING}"), source.taken[:1]
        else:
            taken = source.taken
        is_odd = len(taken) > 1 or type(cells) is RecordError
        if is_odd and table.are_whole(taken):
            if has_tabs:
                cells, taken = table.bare(taken[0]), taken[:1]
            elif len(taken) > 1:
                yield source.number, _JOINED
        elif has_tabs and not table.is_quoted and _NEEDLESS_QUOTES.search(taken[0]):
            yield source.number, Notice("a cell lost its quotes. If they are part of it, give --no-quotes")
        yield source.advance(len(taken)), cells


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000].rstrip("\r\n")], delimiter=separator), [])


def _find_header(source: _Lines, layout: Layout, decoding: Decoding) -> _Table | None:
    """Skip any title. None if there is nothing else."""
    first, headers = "", []
    for line in source:
        # A number alone is the count that some programs begin with.
        if decoding.no_header and line.strip() and (first or not line.strip().isdecimal()):
            return _without_header(source, line, layout, decoding)
        number = source.advance()
        for separator in _SEPARATORS:
            if header := header_of(cells := _split(line, separator), separator, layout, decoding):
                padded = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)
                return _Table(header, separator, padded, '"' in line)
            headers += [[cell.removeprefix("?") for cell in cells[:200]]] * (len(cells) > 1)
        first = first or line.strip()
        if number >= TITLE_ROWS:
            break
    if not first:
        return None
    if not is_text(first) or "\0" in first:
        raise RecordError(NOT_TEXT)
    named = {field_name(column): column for column in decoding.named.values()}
    lacking = min(
        ([named[x] for x in named.keys() - map(field_name, row)] for row in headers), key=len, default=[]
    )
    advice = f"There is no column {min(lacking)}" if lacking else advice_on_rows(headers, layout, decoding)
    raise RecordError(
        f"no header row with the columns {layout.expected}; the file starts with {first[:80]!r}. "
        + (advice or "If it is not a table, give --format, and if it has no header, --no-header")
    )


def _without_header(source: _Lines, line: str, layout: Layout, decoding: Decoding) -> _Table:
    source.advance(keep=0)
    for separator in "\t,;| ":
        cells = line.rstrip("\r\n").split(separator) if separator == "\t" else _split(line, separator)
        if Header.of(cells, layout, Decoding()):
            raise RecordError(f"line {source.number} is a header: leave out --no-header")
        if len(cells) > 1 and (header := Header.by_position(len(cells), layout, decoding)):
            return _Table(header, separator)
    raise RecordError(f"line {source.number} does not split into {', '.join(layout.in_order)}: {line[:80]!r}")
