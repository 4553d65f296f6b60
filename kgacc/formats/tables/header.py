"""A table's header, and how a row under it becomes a record, also in other programs' dialects."""

from collections.abc import Iterator, Sequence
from typing import Self

from pyoxigraph import RdfFormat

from ...core.errors import RecordError
from ...core.records.delta import parse_delta
from ...core.records.fields import field_name
from ...core.records.judgement import OPINION_FIELDS
from ..decoding import Decoding
from ..feeds import neo4j
from ..layouts import TERMS, Layout
from ..output import rejoined, unguarded
from ..rdf.sparql import as_record, variable
from ..rdf.statements import parse_lines
from ..rows import UNREAD, Absent, Notice

TITLE_ROWS = 100
ERROR_VALUES = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"})
AS_TYPED = frozenset({*TERMS, "query", "item", "term"})
_KEPT_BLANK = OPINION_FIELDS | {"name"}
_APOC_EDGE = {"_start", "_end", "_type"}


class Header:
    def __init__(self, cells: Sequence[str], layout: Layout, decoding: Decoding) -> None:
        self.width = len(cells)
        self._cells, self._layout, self._constants = cells, layout, decoding.constants
        self._titles = "".join(cells).replace(" ", "")
        self._names = names = [decoding.field_of(cell) for cell in cells]
        self.columns = [(at, name) for at, name in enumerate(names) if layout.knows(name)]
        for at, name in self.columns:
            if name in layout.known and name in names[:at]:
                raise RecordError(f"two columns are both {name}")
        titles = [field_name(cell) for cell in cells]
        self._absent = {column for column in decoding.named.values() if field_name(column) not in titles}
        # One column can serve two fields.
        self.columns += [
            (titles.index(field_name(column)), field)
            for field, column in decoding.named.items()
            if field not in names and column not in self._absent
        ]
        read = {at for at, _ in self.columns}
        self._unread = [(at, cells[at].strip()) for at, name in enumerate(names) if name and at not in read]
        # A row that ends before its terms could pass for the delete of a whole entity, or of a name.
        self.shortest = max((at + 1 for at, name in self.columns if name in (*TERMS, "name")), default=0)

    @classmethod
    def of(cls, cells: Sequence[str], layout: Layout, decoding: Decoding) -> Self | None:
        """The header, if this row is one."""
        cells = [cell.replace('"', "") for cell in cells]
        names = {decoding.field_of(cell) for cell in cells} - {""}
        return (
            cls(cells, layout, decoding)
            if names and layout.is_header(names | {*decoding.constants})
            else None
        )

    @classmethod
    def by_position(cls, width: int, layout: Layout, decoding: Decoding) -> Self | None:
        """--columns goes by numbers, from 1. The other columns take the usual fields in order."""
        numbers = [str(n) for n in range(1, width + 1)]
        fields = (field for field in layout.in_order if field not in decoding.columns)
        cells = [n if n in decoding.named.values() else next(fields, f"column {n}") for n in numbers]
        if header := cls.of(cells, layout, decoding):
            header._titles = ""
        return header

    def asides(self) -> Iterator[Absent | Notice]:
        yield Absent(frozenset(self._absent), self._cells)
        for name in self._names if not self._titles else ():
            if name.startswith("column "):
                yield Notice(f"{name} is ignored. To read it, give --columns, such as score={name[7:]}")

    def skips(self, joined: str) -> bool:
        """Are these joined cells an empty row, or the header again?"""
        return not joined or joined.isspace() or joined.replace(" ", "") in (self._titles, "```")

    def record(self, cells: Sequence[str]) -> object:
        """A record, or a list of them."""
        record: dict[str, object] = dict(self._constants)
        for at, name in self.columns:
            cell = rejoined(cells[at]) if at < len(cells) else ""
            if name not in AS_TYPED:
                cell = unguarded(cell.strip())
            if cell or name in _KEPT_BLANK:
                record[name] = cell
        if self._unread:
            record[UNREAD] = {title: cells[at] for at, title in self._unread if at < len(cells)}
        return record


class SparqlHeader(Header):
    """The header of SPARQL results, whose cells are terms as in Turtle, with their quotes."""

    def record(self, cells: Sequence[str]) -> object:
        return (
            as_record(
                {name: _term(cells[at]) for at, name in self.columns if cells[at : at + 1] not in ([], [""])}
            )
            | self._constants
        )


class ApocHeader(Header):
    """A row is a node or a relationship. Each has columns of its own, which can share a title."""

    def __init__(self, cells: Sequence[str], keys: Sequence[str], layout: Layout, decoding: Decoding) -> None:
        super().__init__([""] * len(cells), layout, Decoding())
        self._keys, self._titles = keys, "".join(cells).replace(" ", "")
        self._decoding = decoding
        self.shortest = max(map(keys.index, _APOC_EDGE)) + 1

    def record(self, cells: Sequence[str]) -> object:
        given = {key: cell.strip() for key, cell in zip(self._keys, cells, strict=False) if cell.strip()}
        if "_id" in given and given.keys().isdisjoint(_APOC_EDGE):
            return neo4j.names(given["_id"], given)
        terms = [given.pop(key, None) for key in ("_start", "_type", "_end")]
        return neo4j.relationship(terms, given, self._decoding)


def header_of(cells: Sequence[str], separator: str, layout: Layout, decoding: Decoding) -> Header | None:
    if layout.holds_graphs:
        if separator == "\t" and len(cells) > 1 and all(cell.startswith("?") for cell in cells):
            return SparqlHeader.of([variable(cell[1:]) for cell in cells], layout, decoding)
        # With useTypes, a title is such as `_start:id`.
        keys = [cell.partition(":")[0].strip(' "').lower() for cell in cells]
        if {*keys} >= _APOC_EDGE and not decoding.columns.keys() & {"s", "o"}:
            return ApocHeader(cells, keys, layout, decoding)
    return Header.of(cells, layout, decoding)


def _term(cell: str) -> str:
    syntax = RdfFormat.N_TRIPLES if cell.startswith(("<", "_:")) else RdfFormat.TURTLE
    if len(statements := parse_lines(f"<x:s> <x:p> {cell} .", syntax, strict=False)) != 1:
        raise RecordError(f"{cell!r:.60} is not one RDF term")
    return parse_delta(statements[0]).o or ""
