"""Tables that other programs write in ways of their own."""

from collections.abc import Sequence

from pyoxigraph import RdfFormat

from ...core.errors import RecordError
from ...core.records import parse_delta
from ..decoding import Decoding
from ..feeds import neo4j
from ..layouts import Layout
from ..rdf.sparql import as_record, variable
from ..rdf.statements import parse_lines
from .header import Header


class SparqlHeader(Header):
    """Its cells are terms as in Turtle, and their quotes are part of them."""

    def record(self, cells: Sequence[str]) -> object:
        return (
            as_record(
                {name: _term(cells[at]) for at, name in self.columns if cells[at : at + 1] not in ([], [""])}
            )
            | self._constants
        )


class ApocHeader(Header):
    """Nodes' properties stand before `_start`, and relationships' after `_type`."""

    def __init__(self, cells: Sequence[str], keys: Sequence[str], layout: Layout) -> None:
        super().__init__([""] * len(cells), layout, Decoding())
        self._keys, self._first = keys, keys.index("_start")
        self._titles, self.shortest = "".join(cells).replace(" ", ""), keys.index("_type") + 1

    def record(self, cells: Sequence[str]) -> object:
        pairs = list(zip(self._keys, cells, strict=False))
        node, edge = ({k: v for k, v in part if v} for part in (pairs[: self._first], pairs[self._first :]))
        if "_id" in node and not edge:
            return neo4j.names(node["_id"], node)
        return neo4j.relationship(edge.get("_start"), edge.get("_type"), edge.get("_end"), edge)


def header_of(cells: Sequence[str], separator: str, layout: Layout, decoding: Decoding) -> Header | None:
    if layout.holds_graphs:
        if separator == "\t" and len(cells) > 1 and all(cell.startswith("?") for cell in cells):
            return SparqlHeader.of([variable(cell[1:]) for cell in cells], layout, decoding)
        # With useTypes, a title is such as `_start:id`.
        keys = [cell.partition(":")[0] for cell in cells]
        if {"_start", "_end", "_type"} <= {*keys} and not decoding.columns:
            return ApocHeader(cells, keys, layout)
    return Header.of(cells, layout, decoding)


def _term(cell: str) -> str:
    syntax = RdfFormat.N_TRIPLES if cell.startswith(("<", "_:")) else RdfFormat.TURTLE
    if len(statements := parse_lines(f"<x:s> <x:p> {cell} .", syntax, strict=False)) != 1:
        raise RecordError(f"{cell!r:.60} is not one RDF term")
    return parse_delta(statements[0]).o or ""
