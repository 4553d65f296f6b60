"""Every format, with the ways to tell it and its reader."""

import io
import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TextIO, cast

from pyoxigraph import RdfFormat

from ..core.errors import RecordError
from ..core.records.delta import exact_delta
from .decoding import Decoding
from .feeds import debezium, neo4j, wikidata
from .json.documents import read_documents
from .json.file import read_json
from .layouts import DELTAS, RANKINGS, Layout
from .rdf.jsonld import read_jsonld
from .rdf.patch import read_patch
from .rdf.rdfxml import read_rdfxml
from .rdf.sparql import json_solutions, read_solutions, xml_solutions
from .rdf.statements import read_lines
from .rdf.turtle import read_turtle
from .rows import Rows
from .tables.parquet import read_parquet
from .tables.text import read_table
from .tools import trec
from .tools.graphml import read_graphml


class Source(NamedTuple):
    data: io.BufferedReader
    layout: Layout
    how: Decoding
    # It is a pipe, which must not be waited for.
    live: bool

    def text(self, newline: str | None = None) -> TextIO:
        return io.TextIOWrapper(self.data, self.how.encoding, "surrogateescape", newline)


class Format(NamedTuple):
    read: Callable[[Source], Rows]
    # Records can be of any kind. The others are triples, and of those only edges have columns.
    holds: Literal["records", "graphs", "edges", "rankings"]
    # Beside its own name.
    extensions: str = ""
    media_types: str = ""
    # How it starts, for a file whose extension says little.
    start: str = ""
    # It can name a long text once, and use it many times. Workbooks and Parquet see to that themselves.
    expands: bool = False
    # It is read from its end, and is no message.
    seeks: bool = False
    # For another system's events in JSON, the changes in one.
    changes: Callable[[object, Decoding], Iterable[object]] | None = None

    @property
    def has_columns(self) -> bool:
        return self.holds in ("records", "edges")

    def unpack(self, events: Rows, decoding: Decoding) -> Rows:
        """The changes in these events."""
        assert self.changes
        for where, event in events:
            try:
                changes = [event] if isinstance(event, RecordError) else self.changes(event, decoding)
                yield from ((where, change) for change in changes)
            except RecordError as error:
                yield where, error


def _json(x: Source) -> Rows:
    exact = exact_delta if x.layout is DELTAS and x.how.is_plain else None
    return read_documents(read_json(x.text(), exact), x.layout, x.how)


def _table(x: Source) -> Rows:
    return read_table(x.text(""), x.layout, x.how)


def _workbook(x: Source) -> Rows:
    # Imported late, because openpyxl is slow to load.
    from .tables.xlsx import read_workbook

    return read_workbook(x.data, x.layout, x.how)


def _debezium(x: Source) -> Rows:
    if debezium.is_avro(x.data.peek()):
        raise RecordError(debezium.AVRO)
    return read_json(x.text())


def _neo4j(x: Source) -> Rows:
    if re.match(rb"[^{[\n]*:(START_)?ID\b", x.data.peek()):
        raise RecordError(
            "this is neo4j-admin's CSV: give --columns s=:START_ID,p=:TYPE,o=:END_ID, and no --format"
        )
    return read_json(x.text())


# Starts are tried in this order.
FORMATS = {
    "srj": Format(
        lambda x: read_solutions(json_solutions(x.data), x.layout, x.how),
        "edges",
        media_types="application/sparql-results+json",
        start=r'\s*\{\s*"(?:head"\s*:\s*\{[^{}]*"vars"|results"\s*:\s*\{[^{}]*"bindings")',
    ),
    "jsonld": Format(
        lambda x: read_jsonld(x.text(), x.how),
        "graphs",
        "json-ld",
        "application/ld+json",
        r'(?![\s\S]*"(?:s|subject)"\s*:\s*"[^"]*"\s*,\s*"(?:p|predicate)")\s*\[?\s*\{\s*"@(?:context|graph|id)"',
        expands=True,
    ),
    "json": Format(_json, "records", start=r"\s*(?:```\w*\s*)?[{\[]"),
    "jsonl": Format(_json, "records", "ndjson"),
    "csv": Format(_table, "records", media_types="text/csv"),
    "tsv": Format(_table, "records", "tab", "text/tab-separated-values"),
    "xlsx": Format(_workbook, "records", "xlsm", start="PK\x03\x04", seeks=True),
    "parquet": Format(
        lambda x: read_parquet(x.data, x.layout, x.how), "records", "pq", start="PAR1[\x00-\x1f]", seeks=True
    ),
    "nt": Format(
        lambda x: read_lines(x.text(), RdfFormat.N_TRIPLES, x.how.strict, x.live),
        "graphs",
        "ntriples",
        "application/n-triples",
    ),
    "nq": Format(
        lambda x: read_lines(x.text(), RdfFormat.N_QUADS, x.how.strict, x.live),
        "graphs",
        "nquads",
        "application/n-quads",
    ),
    "ttl": Format(
        lambda x: read_turtle(x.text(), x.how, RdfFormat.TURTLE),
        "graphs",
        "turtle",
        "text/turtle",
        expands=True,
    ),
    "trig": Format(
        lambda x: read_turtle(x.text(), x.how, RdfFormat.TRIG), "graphs", "", "application/trig", expands=True
    ),
    "rdfp": Format(
        lambda x: read_patch(x.text(), x.how.strict),
        "graphs",
        "rdp rdfpatch",
        "application/rdf-patch text/rdf-patch",
    ),
    "graphml": Format(
        lambda x: read_graphml(x.data, x.how),
        "edges",
        media_types="application/graphml+xml",
        start=r"\s*<[\s\S]*?graphml[\s>]",
        expands=True,
    ),
    "srx": Format(
        lambda x: read_solutions(xml_solutions(x.data), x.layout, x.how),
        "edges",
        media_types="application/sparql-results+xml",
        start=r"\s*<(?:[?!][\s\S]*?<)?sparql[\s>]",
        expands=True,
    ),
    "rdfxml": Format(
        lambda x: read_rdfxml(x.data, x.how),
        "graphs",
        "rdf owl rdfs",
        "application/rdf+xml",
        r"\s*<[\s\S]*?:RDF[\s>]",
        expands=True,
    ),
    "debezium": Format(_debezium, "edges", changes=debezium.changes),
    "wikidata": Format(
        lambda x: read_json(cast(TextIO, wikidata.EventLines(x.text()))), "graphs", changes=wikidata.changes
    ),
    "neo4j": Format(_neo4j, "edges", changes=neo4j.changes),
    "trec": Format(lambda x: trec.read_trec(x.text()), "rankings", "qrels run"),
}


def formats_for(layout: Layout) -> list[str]:
    kinds = [
        "records",
        *["graphs", "edges"] * layout.holds_graphs,
        *["rankings"] * (layout is RANKINGS),
    ]
    return [name for kind in kinds for name, one in FORMATS.items() if one.holds == kind]
