"""The columns of each kind of table, and how a row under them becomes a record."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from ..core.errors import RecordError
from ..core.judging.record import JUDGEMENT_FIELDS, OPINION_FIELDS
from ..core.records import DELTA_FIELDS, LABEL_FIELDS, NAME_FIELDS
from ..core.tags import tag_key
from . import label_studio
from .decoding import FORMATS, RECORD_FORMATS, Decoding
from .output import unguarded

TITLE_ROWS = 100
_TERMS = {"s", "p", "o"}
_AS_TYPED = {*_TERMS, "query", "item", "term"}
_TRIPLE_COLUMNS = "s, p and o (or subject, predicate and object)"


class Layout(NamedTuple):
    known: frozenset[str]
    is_header: Callable[[set[str]], bool]
    expected: str
    formats: tuple[str, ...]


DELTAS = Layout(
    DELTA_FIELDS,
    # Subjects alone list entities to delete. Beside unknown columns they may be misnamed triples.
    lambda names: names >= _TERMS or ("s" in names and names <= DELTA_FIELDS - {"p", "o"}),
    f"{_TRIPLE_COLUMNS}, which --columns can rename",
    FORMATS,
)
LABELS = Layout(
    LABEL_FIELDS - {"retract"} | label_studio.COLUMNS,
    lambda names: (
        bool(names & {"verdict", "label"}) and bool(names & {"id", label_studio.ID} or names >= _TERMS)
    ),
    "verdict (or label), and either id or s, p and o",
    RECORD_FORMATS,
)
JUDGEMENTS = Layout(
    JUDGEMENT_FIELDS - {"retract"},
    lambda names: bool(names & OPINION_FIELDS) and ("id" in names or names >= _TERMS),
    "probability (or verdict), and either id or s, p and o",
    RECORD_FORMATS,
)
NAMES = Layout(
    NAME_FIELDS,
    lambda names: bool(names & {"term", "id"}) and bool(names & {"name", "label", "description", "url"}),
    "term (or id), and name (or label), description or url",
    RECORD_FORMATS,
)
LABELLED_TRIPLES = Layout(
    DELTA_FIELDS | {"verdict", "label"},
    lambda names: bool(names & {"verdict", "label"}) and names >= _TERMS,
    f"{_TRIPLE_COLUMNS}, and label",
    RECORD_FORMATS,
)
RANKINGS = Layout(
    frozenset({*_AS_TYPED, "score", "op"}),
    lambda names: names >= _TERMS or "item" in names,
    f"{_TRIPLE_COLUMNS}, or item",
    FORMATS,
)


class Header:
    def __init__(self, cells: Sequence[str], names: Sequence[str], layout: Layout) -> None:
        self.width = len(cells)
        self._titles = "".join(cells).replace(" ", "")
        self._columns = [
            (at, name)
            for at, name in enumerate(names)
            if name in layout.known or ("tags" in layout.known and tag_key(name))
        ]
        for at, name in self._columns:
            if name in names[:at]:
                raise RecordError(f"two columns are both {name}")
        # A row that ends before its terms could pass for the delete of a whole entity, or of a name.
        self.shortest = max((at + 1 for at, name in self._columns if name in (*_TERMS, "name")), default=0)

    @classmethod
    def of(cls, cells: Sequence[str], layout: Layout, decoding: Decoding) -> Self | None:
        """The header, if this row is one."""
        cells = [cell.replace('"', "") for cell in cells]
        names = [decoding.field_of(cell) for cell in cells]
        return cls(cells, names, layout) if layout.is_header(set(names) - {""}) else None

    def skips(self, joined: str) -> bool:
        """Are these joined cells an empty row, or the header again?"""
        return not joined or joined.isspace() or joined.replace(" ", "") == self._titles

    def record(self, cells: Sequence[str]) -> dict[str, str]:
        record = {}
        for at, name in self._columns:
            cell = cells[at] if at < len(cells) else ""
            if name not in _AS_TYPED:
                cell = unguarded(cell.strip())
            if cell or name in OPINION_FIELDS or name == "name":
                record[name] = cell
        return record
