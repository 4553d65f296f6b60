"""Opens a file of deltas or labels and picks its reader."""

import io
from pathlib import PurePath

from ..core.errors import RecordError
from .jsonfile import read_json
from .rows import Rows
from .table import Layout, read_table

FORMATS = ("json", "jsonl", "csv", "tsv")
_BY_EXTENSION = {**{f".{name}": name for name in FORMATS}, ".ndjson": "jsonl", ".tab": "tsv"}


def read_records(
    data: io.BufferedReader, name: str, layout: Layout, format_: str | None, encoding: str
) -> Rows:
    """Without a format, go by the extension, and without that by the first character."""
    format_ = format_ or _BY_EXTENSION.get(PurePath(name).suffix.lower())
    if format_ is None:
        start = data.peek().decode(encoding, "replace").lstrip()
        format_ = "json" if start.startswith(("{", "[")) else "csv"
    text = io.TextIOWrapper(
        data, encoding, "surrogateescape", newline="" if format_ in ("csv", "tsv") else None
    )
    try:
        if format_ in ("json", "jsonl"):
            yield from read_json(text)
        else:
            yield from read_table(text, layout)
    except UnicodeError as error:
        raise RecordError(f"not valid {encoding}: {error}") from None
