"""Picks the reader for a file, or for a message that is not JSON."""

import bz2
import gzip
import io
from pathlib import PurePath
from typing import TextIO

from pyoxigraph import RdfFormat

from ..core.errors import RecordError
from ..core.records import exact_delta
from . import debezium
from .decoding import EVENT_FORMATS, FORMATS, JSON_FORMATS, Decoding
from .jsonfile import read_json
from .layouts import DELTAS, Layout
from .patch import read_patch
from .rdf import read_lines
from .rows import Rows
from .table import read_table
from .turtle import read_turtle

_BY_EXTENSION = {
    **{f".{name}": name for name in FORMATS},
    ".ndjson": "jsonl",
    ".tab": "tsv",
    ".xlsm": "xlsx",
    ".rdp": "rdfp",
    ".rdfpatch": "rdfp",
    ".ntriples": "nt",
    ".nquads": "nq",
    ".turtle": "ttl",
}
_NOT_READ = {
    **dict.fromkeys((".xls", ".ods", ".numbers", ".parquet"), "save it as xlsx or CSV"),
    **dict.fromkeys(
        (".rdf", ".owl", ".jsonld", ".trig"), "convert it to N-Quads or Turtle, or give --format"
    ),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".xz", ".zst", ".7z"), "unpack it first"),
}


def unpacked(file: io.BufferedReader, name: str) -> tuple[io.BufferedIOBase, str]:
    """The file's contents, and their name."""
    path = PurePath(name)
    if (suffix := path.suffix.lower()) == ".gz":
        return gzip.open(file), path.stem
    return (bz2.open(file), path.stem) if suffix == ".bz2" else (file, name)


def read_records(
    data: io.BufferedReader, name: str, layout: Layout, decoding: Decoding, live: bool = False
) -> Rows:
    """Without a format, go by the extension, and without that by the first character."""
    format_ = decoding.format or _guess(data, PurePath(name).suffix.lower(), decoding.encoding)
    if format_ not in layout.formats:
        raise RecordError(f"{format_} is not read here: expected one of {', '.join(layout.formats)}")
    if format_ == "xlsx":
        # Imported late, because openpyxl is slow to load.
        from .xlsx import read_workbook

        yield from read_workbook(data, layout, decoding)
        return
    if format_ == "debezium" and debezium.is_avro(data.peek()):
        raise RecordError(debezium.AVRO)
    newline = "" if format_ in ("csv", "tsv") else None
    text = io.TextIOWrapper(data, decoding.encoding, "surrogateescape", newline)
    try:
        yield from _read_text(text, format_, layout, decoding, live)
    except UnicodeError as error:
        raise RecordError(f"not valid {decoding.encoding}: {error}") from None


def _guess(data: io.BufferedReader, suffix: str, encoding: str) -> str:
    if suffix in _NOT_READ:
        raise RecordError(f"kgacc does not read {suffix} files: {_NOT_READ[suffix]}")
    if suffix in _BY_EXTENSION:
        return _BY_EXTENSION[suffix]
    return "json" if data.peek().decode(encoding, "replace").lstrip().startswith(("{", "[")) else "csv"


def _read_text(text: TextIO, format_: str, layout: Layout, decoding: Decoding, live: bool) -> Rows:
    if format_ in ("json", "jsonl") and decoding.columns:
        return ((line, decoding.renamed(record)) for line, record in read_json(text))
    if format_ in JSON_FORMATS:
        return read_json(text, exact_delta if layout is DELTAS and format_ not in EVENT_FORMATS else None)
    if format_ in ("nt", "nq"):
        syntax = RdfFormat.N_TRIPLES if format_ == "nt" else RdfFormat.N_QUADS
        return read_lines(text, syntax, decoding.strict, live)
    if format_ == "ttl":
        return read_turtle(text, decoding.strict)
    return read_patch(text, decoding.strict) if format_ == "rdfp" else read_table(text, layout, decoding)
