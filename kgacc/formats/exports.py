"""Labels, wrong triples and their fixes, as files to take away."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from msgspec.structs import replace

from ..core.evaluator.estimates import iso_time
from ..core.records import AUDIT, Delta, Label
from .output import NOTE_COLUMNS, to_json, write_csv, write_json_lines

WRONG_COLUMNS = ("id", "s", "p", "o")
LABEL_COLUMNS = (*WRONG_COLUMNS, "verdict", "by", "time", *NOTE_COLUMNS)
FIX_COLUMNS = ("op", "s", "p", "o", "source", "batch", "graph", "cause", "tags")


def fixes_for(wrong: Sequence[Label], graph: Iterable[Delta]) -> Iterator[Delta]:
    """For each graph that holds a wrong triple. The add comes first, so that no entity is left empty."""
    corrections = {(label.s, label.p, label.o): label.correction for label in wrong}
    for held in graph:
        if (terms := (held.s, held.p, held.o)) in corrections:
            # A correction that was itself found wrong would come back in every round.
            if (right := corrections[terms]) is not None and (held.s, held.p, right) not in corrections:
                yield replace(held, o=right, score=None, evidence=None, cause=AUDIT)
            yield Delta(*terms, "delete", graph=held.graph, cause=AUDIT)


def write_export(columns: Sequence[str], records: Iterable[Label | Delta], format_: str, out: TextIO) -> None:
    rows = ({name: _cell(record, name) for name in columns} for record in records)
    if format_ == "csv":
        write_csv(columns, ([_text(x) for x in row.values()] for row in rows), out)
    else:
        write_json_lines(({name: x for name, x in row.items() if x is not None} for row in rows), out)


def _cell(record: Label | Delta, name: str) -> object:
    value = getattr(record, name)
    return iso_time(value or 0) if name == "time" else value


def _text(cell: object) -> str | None:
    return None if cell is None else to_json(cell).decode() if isinstance(cell, dict) else str(cell)
