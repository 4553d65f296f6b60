"""Reads GraphRAG's output folder. A relationship has no predicate: its description is what it claims."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.errors import RecordError
from ...core.records.fields import EVIDENCE_LENGTH, TERM_LENGTH, shortened
from ..decoding import Decoding
from ..feeds.neo4j import names
from ..layouts import Layout
from ..rows import UNREAD, Notice, Rows, bounded
from ..sifting import sifted
from ..tables.parquet import opened, rows_of
from .graphml import RELATED

# The texts that relationships cite are held in memory, up to this many characters.
MOST_TEXT = 2**28
_COLUMNS = ("source", "target", "description", "weight", "text_unit_ids")


def find_relationships(path: Path) -> Path | None:
    """In this folder or its `output`, or the file itself."""
    files = [path] if path.is_file() else [*path.glob("*.*"), *path.glob("output/*.*")]
    for file in sorted(files, key=lambda x: x.suffix != ".parquet"):
        if re.fullmatch(r"(create_final_)?relationships\.(parquet|csv)", file.name):
            return file if {*_COLUMNS[:2], _COLUMNS[-1]} <= next(_read(file, "source"), {}).keys() else None
    return None


def read_graphrag(relationships: Path, layout: Layout, decoding: Decoding) -> Rows:
    units, entities = (
        relationships.with_name(relationships.name.replace("relationships", name))
        for name in ("text_units", "entities")
    )
    size = sum(path.stat().st_size for path in (relationships, units, entities) if path.is_file())
    # Many relationships cite each text.
    return bounded(
        sifted(_rows(relationships, units, entities, decoding), layout, decoding, False), lambda: 10 * size
    )


def _rows(relationships: Path, units: Path, entities: Path, decoding: Decoding) -> Rows:
    texts, room = {}, MOST_TEXT
    if not units.is_file():
        yield 1, Notice(f"there is no {units.name} beside it, so the triples have no evidence")
    for row in _read(units, "id", "text"):
        texts[str(row.get("id"))] = text = str(row.get("text") or "")[:EVIDENCE_LENGTH]
        if (room := room - len(text) - 300) < 0:
            raise RecordError(
                f"{units.name} has over {MOST_TEXT:,} characters: move it away, to load without evidence"
            )
    for number, row in enumerate(_read(relationships, *_COLUMNS, *decoding.named.values()), 1):
        # A CSV has the list as text.
        cited = ids if isinstance(ids := row["text_unit_ids"], list) else re.findall(r"[\w-]+", str(ids))
        fields = {
            "s": row["source"],
            "p": shortened(str(row.get("description") or ""), TERM_LENGTH) or RELATED,
            "o": row["target"],
            "score": row.get("weight"),
            "evidence": _evidence([texts[id_] for id_ in map(str, cited[:100]) if id_ in texts], row),
        }
        # Its other columns are its own bookkeeping.
        yield f"row {number}", decoding.edge(fields, row) | {UNREAD: {}}
    for number, row in enumerate(_read(entities, "title", "name", "description"), 1):
        if title := row.get("title") or row.get("name"):
            yield from (
                (f"entity {number}", x) for x in names(title, {"description": row.get("description")})
            )


def _evidence(texts: list[str], row: dict[str, Any]) -> str | None:
    """Texts that name both ends come first, in case there is no room for all."""
    ends = str(row["source"]).lower(), str(row["target"]).lower()
    if sum(map(len, texts)) > EVIDENCE_LENGTH:
        texts = sorted(texts, key=lambda text: -sum(end in text.lower() for end in ends))
    return shortened("\n\n".join(texts), EVIDENCE_LENGTH)


def _read(path: Path, *columns: str) -> Iterator[dict[str, Any]]:
    if path.is_file() and path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as text:
            try:
                yield from csv.DictReader(text)
            except (csv.Error, UnicodeError) as error:
                raise RecordError(f"{path.name} is not CSV in UTF-8: {error}") from None
    elif path.is_file():
        with opened(path) as file:
            yield from rows_of(file, columns.__contains__)
