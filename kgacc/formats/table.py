"""Reads CSV and TSV as spreadsheets save them."""

import csv
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TextIO

from ..core.errors import RecordError
from ..core.records import DELTA_FIELDS, LABEL_FIELDS, field_name
from . import label_studio
from .output import unguarded
from .rows import NOT_TEXT, Rows, is_text, lines

_SEPARATORS = ",\t;|"
_TITLE_LINES = 100
_TERMS = {"s", "p", "o"}


class Layout(NamedTuple):
    """The columns of one kind of table."""

    known: frozenset[str]
    is_header: Callable[[set[str]], bool]
    expected: str


DELTAS = Layout(
    DELTA_FIELDS,
    # Subjects alone list entities to delete. Beside unknown columns they may be misnamed triples.
    lambda names: names >= _TERMS or ("s" in names and names <= DELTA_FIELDS - {"p", "o"}),
    "s, p and o (or subject, predicate and object)",
)
LABELS = Layout(
    LABEL_FIELDS | label_studio.COLUMNS,
    lambda names: (
        bool(names & {"verdict", "label"}) and bool(names & {"id", label_studio.ID} or names >= _TERMS)
    ),
    "verdict (or label), and either id or s, p and o",
)
LABELLED_TRIPLES = Layout(
    DELTA_FIELDS | {"verdict", "label"},
    lambda names: bool(names & {"verdict", "label"}) and names >= _TERMS,
    "s, p and o (or subject, predicate and object), and label",
)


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


def read_table(text: TextIO, layout: Layout) -> Rows:
    source = _Lines(text)
    if (found := _find_header(source, layout)) is None:
        return
    separator, header = found
    names = [field_name(cell) for cell in header]
    columns = [(at, name) for at, name in enumerate(names) if name in layout.known]
    for at, name in columns:
        if name in names[:at]:
            raise RecordError(f"line {source.number - 1}: two columns are both {name}")
    # A row that ends before its terms could pass for the delete of a whole entity.
    shortest = max((at + 1 for at, name in columns if name in _TERMS), default=0)
    padded = all(cell.startswith(" ") for cell in header[1:] if cell) and len(header) > 1
    titles = "".join(header).replace(" ", "")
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
        if not joined or joined.isspace() or joined.replace(" ", "") == titles:
            continue
        if not is_text(joined):
            yield number, RecordError(NOT_TEXT)
        elif len(cells) < shortest or (len(cells) > len(header) and "".join(cells[len(header) :]).strip()):
            yield (
                number,
                RecordError(f"{len(cells)} cells under a header of {len(header)}, split at {separator!r}"),
            )
        else:
            yield number, _record(cells, columns)


def _find_header(source: _Lines, layout: Layout) -> tuple[str, list[str]] | None:
    """Skip any title. Returns None for a file with nothing in it."""
    first = ""
    for line in source:
        number = source.advance()
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:100_000].rstrip("\r\n")], delimiter=separator), [])
            if layout.is_header({field_name(cell.strip().strip('"')) for cell in cells} - {""}):
                return separator, [cell.replace('"', "") for cell in cells]
        first = first or line.strip()
        if number >= _TITLE_LINES:
            break
    if not first:
        return None
    if not is_text(first) or "\0" in first:
        raise RecordError(NOT_TEXT)
    raise RecordError(
        f"no header row with the columns {layout.expected}; the file starts with {first[:80]!r}"
    )


def _record(cells: Sequence[str], columns: Sequence[tuple[int, str]]) -> dict[str, str]:
    record = {}
    for at, name in columns:
        cell = cells[at] if at < len(cells) else ""
        if name not in _TERMS:
            cell = unguarded(cell.strip())
        if cell or name in ("verdict", "label"):
            record[name] = cell
    return record
