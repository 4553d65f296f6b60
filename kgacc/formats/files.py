"""Picks the reader for a file, or for a message that is not JSON."""

import bz2
import gzip
import io
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import TextIO, cast

from pyoxigraph import RdfFormat

from ..core.errors import RecordError
from ..core.records import exact_delta
from .decoding import EVENT_FORMATS, FORMATS, JSON_FORMATS, Decoding
from .feeds import debezium, neo4j, wikidata
from .json.documents import read_documents
from .json.file import read_json
from .layouts import DELTAS, Layout
from .rdf.jsonld import read_jsonld
from .rdf.patch import read_patch
from .rdf.rdfxml import read_rdfxml
from .rdf.sparql import json_solutions, read_solutions, xml_solutions
from .rdf.statements import read_lines
from .rdf.turtle import read_turtle
from .rows import Rows, bounded
from .tables.parquet import read_parquet
from .tables.text import read_table
from .tools import trec
from .tools.graphml import read_graphml

_BY_EXTENSION = {
    **{f".{name}": name for name in FORMATS},
    **dict.fromkeys((".rdf", ".owl", ".rdfs"), "rdfxml"),
    **dict.fromkeys((".qrels", ".run", ".trec"), "trec"),
    **dict.fromkeys((".rdp", ".rdfpatch"), "rdfp"),
    ".ndjson": "jsonl",
    ".tab": "tsv",
    ".xlsm": "xlsx",
    ".pq": "parquet",
    ".ntriples": "nt",
    ".nquads": "nq",
    ".turtle": "ttl",
    ".json-ld": "jsonld",
}
_NOT_READ = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "save it as xlsx or CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".xz", ".zst", ".7z"), "unpack it first"),
}
# For files whose extension says little.
_BY_START = {
    "srj": re.compile(r'\s*\{\s*"(?:head"\s*:\s*\{[^{}]*"vars"|results"\s*:\s*\{[^{}]*"bindings")'),
    "jsonld": re.compile(
        r'(?![\s\S]*"(?:s|subject)"\s*:\s*"[^"]*"\s*,\s*"(?:p|predicate)")\s*\[?\s*\{\s*"@(?:context|graph|id)"'
    ),
    "json": re.compile(r"\s*[{\[]"),
    "graphml": re.compile(r"\s*<[\s\S]*?graphml[\s>]"),
    "srx": re.compile(r"\s*<(?:[?!][\s\S]*?<)?sparql[\s>]"),
    "rdfxml": re.compile(r"\s*<[\s\S]*?:RDF[\s>]"),
    "parquet": re.compile("PAR1[\x00-\x1f]"),
}
# These can name a long text once, and use it many times. Workbooks and Parquet see to that themselves.
_EXPANDING = ("ttl", "trig", "rdfxml", "jsonld", "graphml", "srx")


def unpacked(file: io.BufferedReader, name: str) -> tuple[io.BufferedIOBase, str]:
    """The file's contents, and their name."""
    path = PurePath(name)
    if (suffix := path.suffix.lower()) == ".gz":
        return gzip.open(file), path.stem
    return (bz2.open(file), path.stem) if suffix == ".bz2" else (file, name)


def format_of(data: io.BufferedReader, name: str, layout: Layout, decoding: Decoding) -> str:
    """Without one that is given, go by the extension, and without that by how it starts."""
    if not (format_ := decoding.format):
        if (suffix := PurePath(name).suffix.lower()) in _NOT_READ:
            raise RecordError(f"kgacc does not read {suffix} files: {_NOT_READ[suffix]}")
        format_, start = _BY_EXTENSION.get(suffix), data.peek()[:4096].decode(decoding.encoding, "replace")
        if (
            format_ in (None, "tsv")
            and "trec" in layout.formats
            and not decoding.no_header
            and trec.recognises(start)
        ):
            format_ = "trec"
        elif format_ in (None, "json"):
            fits = (x for x, pattern in _BY_START.items() if x in layout.formats and pattern.match(start))
            format_ = next(fits, format_ or "csv")
    if format_ not in layout.formats:
        raise RecordError(f"{format_} is not read here: expected one of {', '.join(layout.formats)}")
    return format_


def read_records(
    data: io.BufferedReader,
    name: str,
    layout: Layout,
    decoding: Decoding,
    live: bool = False,
    bytes_read: Callable[[], int] = lambda: 0,
) -> Rows:
    format_ = format_of(data, name, layout, decoding)
    rows = _read(data, format_, layout, decoding, live)
    return bounded(rows, bytes_read) if format_ in _EXPANDING or decoding.records else rows


def _read(data: io.BufferedReader, format_: str, layout: Layout, decoding: Decoding, live: bool) -> Rows:
    if format_ == "xlsx":
        # Imported late, because openpyxl is slow to load.
        from .tables.xlsx import read_workbook

        return read_workbook(data, layout, decoding)
    if format_ == "parquet":
        return read_parquet(data, layout, decoding)
    if format_ in ("srj", "srx"):
        return read_solutions(
            (json_solutions if format_ == "srj" else xml_solutions)(data), layout, decoding, live
        )
    if format_ in ("rdfxml", "graphml"):
        return (read_rdfxml if format_ == "rdfxml" else read_graphml)(data, decoding)
    if format_ == "debezium" and debezium.is_avro(data.peek()):
        raise RecordError(debezium.AVRO)
    text = io.TextIOWrapper(
        data, decoding.encoding, "surrogateescape", "" if format_ in ("csv", "tsv") else None
    )
    return _decoded(_read_text(text, format_, layout, decoding, live), decoding.encoding)


def _decoded(rows: Rows, encoding: str) -> Rows:
    try:
        yield from rows
    except UnicodeError as error:
        raise RecordError(f"not valid {encoding}: {error}") from None


def _read_text(text: TextIO, format_: str, layout: Layout, decoding: Decoding, live: bool) -> Rows:
    if format_ == "neo4j":
        return ((where, part) for where, whole in read_json(text) for part in neo4j.parts(whole) or [whole])
    if format_ in EVENT_FORMATS:
        return read_json(cast(TextIO, wikidata.EventLines(text)) if format_ == "wikidata" else text)
    if format_ in JSON_FORMATS:
        is_plain = layout is DELTAS and not (decoding.columns or decoding.records)
        return read_documents(read_json(text, exact_delta if is_plain else None), layout, decoding, live)
    if format_ in ("nt", "nq"):
        syntax = RdfFormat.N_TRIPLES if format_ == "nt" else RdfFormat.N_QUADS
        return read_lines(text, syntax, decoding.strict, live)
    if format_ in ("ttl", "trig"):
        return read_turtle(text, decoding, RdfFormat.TURTLE if format_ == "ttl" else RdfFormat.TRIG)
    if format_ == "jsonld":
        return read_jsonld(text, decoding)
    if format_ == "trec":
        return trec.read_trec(text)
    return read_patch(text, decoding.strict) if format_ == "rdfp" else read_table(text, layout, decoding)
