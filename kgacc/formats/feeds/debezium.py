"""Turns Debezium's change events from a table of triples into deltas."""

from typing import Any

from ...core.errors import RecordError
from ...core.records.delta import DELTA_FIELDS, FLATTENED, parse_delta
from ...core.records.fields import field_name
from ..decoding import Decoding
from ..json.values import opened
from ..rows import UNREAD
from .connect import number, unwrapped

AVRO = (
    "this is Avro or another binary form: give `kgacc worker` --schema-registry, or set the connector's "
    "value.converter to the JsonConverter"
)
# What Postgres gives for a long value that an update left alone.
_UNAVAILABLE = "__debezium_unavailable_value"
# A table's own columns of these names mean something else.
_FIELDS = DELTA_FIELDS - {"op", "like", "only_source"}
_FULL_ROWS = (
    "have events hold the whole old row, by REPLICA IDENTITY FULL in Postgres or pre-images in MongoDB"
)


def is_avro(start: bytes) -> bool:
    return start.startswith((b"\0", b"Obj\1"))


def changes(event: object, decoding: Decoding) -> list[object]:
    """The delete of the old row, which no selection may leave out, and the new row with all its columns."""
    if isinstance(event, dict) and "payload" in event and "op" not in event:
        event = event["payload"]
    # A client's dump, or a converter that writes text.
    if (event := unwrapped(opened(event))) is None:
        return []
    if isinstance(event, dict) and not FLATTENED.isdisjoint(event):
        return [_row(event, decoding) | {name: event.get(name) for name in FLATTENED}]
    if not isinstance(event, dict) or "op" not in event:
        raise RecordError("not a Debezium change event: expected an object with before, after and op")
    if (op := event["op"]) == "m":
        return []
    if op == "t":
        raise RecordError("a truncate does not say which triples went: load a new snapshot with --replace")
    if op not in ("r", "c", "u", "d"):
        raise RecordError(f"op: expected Debezium's r, c, u, d, t or m, got {op!r:.60}")
    # MongoDB's documents come as text.
    old, new = (opened(event.get(side)) for side in ("before", "after"))
    before, after, records = _row(old, decoding), _row(new, decoding), list[object]()
    # An update has its old row whole or not at all, so a null term there means that it held no triple.
    if op == "d" or (op == "u" and not (_has_null(before) and any(map(before.get, "spo")))):
        if not _gives_triple(before, old, decoding):
            raise RecordError(f"`before` does not give the triple: {_FULL_ROWS}")
        records.append(
            parse_delta({name: before.get(name) for name in (*"spo", "graph", "cause")} | {"op": "delete"})
        )
    if op != "d":
        after = {name: before.get(name) if value == _UNAVAILABLE else value for name, value in after.items()}
        if missing := [name for name in "spo" if name not in after]:
            column = decoding.columns.get(missing[0], missing[0])
            raise RecordError(f"`after` has no value for {column}: name the table's columns with --columns")
        records += [after | {"op": "add"}] * (not _has_null(after))
    return records


def _has_null(row: dict[str, Any]) -> bool:
    return any(name in row and row[name] is None for name in "spo")


def _gives_triple(row: dict[str, Any], columns: Any, decoding: Decoding) -> bool:
    """Outside the key, a column that cannot be null arrives as 0 or as empty text."""
    if row.get("s") in (None, "") or row.get("p") in (None, "") or row.get("o") in (None, _UNAVAILABLE):
        return False
    blank = {decoding.field_of(name) for name, value in columns.items() if value in (0, "")}
    others = {decoding.field_of(name) for name, value in columns.items() if value is not None}
    others -= {"s", "p", "o", "id", "graph"}
    return "o" not in blank or not ("p" in blank or others) or not others <= blank


def _row(row: object, decoding: Decoding) -> dict[str, Any]:
    renamed = decoding.renamed(row)
    fields, unread = dict[str, Any](), dict[str, object]()
    for column, value in renamed.items() if isinstance(renamed, dict) else ():
        is_read = (name := field_name(column)) in _FIELDS or name in decoding.named
        (fields if is_read else unread)[name] = number(value) or value
    if isinstance(score := fields.get("score"), str) and score.endswith("="):
        raise RecordError("score: a decimal without its schema: set decimal.handling.mode=double")
    return fields | {UNREAD: unread}
