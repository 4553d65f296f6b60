"""Turns Debezium's change events from a table of triples into deltas."""

from typing import Any

import orjson

from ..core.errors import RecordError
from ..core.records import DELTA_FIELDS
from .decoding import Decoding

AVRO = (
    "this is Avro or another binary form: give `kgacc worker` --schema-registry, or set the connector's "
    "value.converter to the JsonConverter"
)
# What Postgres gives for a long value that an update left alone.
_UNAVAILABLE = "__debezium_unavailable_value"
_FULL_ROWS = "run ALTER TABLE … REPLICA IDENTITY FULL, so that events hold the whole old row"


def is_avro(start: bytes) -> bool:
    return start.startswith((b"\0", b"Obj\1"))


def changes(event: object, decoding: Decoding) -> list[dict[str, Any]]:
    if isinstance(event, dict) and "payload" in event and "op" not in event:
        event = event["payload"]
    if event is None:
        return []
    if not isinstance(event, dict) or "op" not in event:
        raise RecordError("not a Debezium change event: expected an object with before, after and op")
    if (op := event["op"]) == "m":
        return []
    if op == "t":
        raise RecordError("a truncate does not say which triples went: load a new snapshot with --replace")
    if op not in ("r", "c", "u", "d"):
        raise RecordError(f"op: expected Debezium's r, c, u, d, t or m, got {op!r:.60}")
    before, after = (_row(event.get(side), decoding) for side in ("before", "after"))
    records = []
    if op in ("u", "d"):
        # Outside the key, a column that cannot be null arrives as empty text.
        if not (before.get("s") and before.get("p")) or before.get("o", _UNAVAILABLE) == _UNAVAILABLE:
            raise RecordError(f"`before` does not give the triple: {_FULL_ROWS}")
        records.append({**before, "op": "delete"})
    if op != "d":
        after = {name: before.get(name) if value == _UNAVAILABLE else value for name, value in after.items()}
        if missing := [name for name in "spo" if after.get(name) is None]:
            column = decoding.columns.get(missing[0], missing[0])
            raise RecordError(f"`after` has no value for {column}: name the table's columns with --columns")
        records.append(after)
    return records


def _row(row: object, decoding: Decoding) -> dict[str, Any]:
    fields = {}
    for column, value in row.items() if isinstance(row, dict) else ():
        if (name := decoding.field_of(column)) in DELTA_FIELDS - {"op"} and value is not None:
            as_text = name != "score" and isinstance(value, int | float)
            fields[name] = orjson.dumps(value).decode() if as_text else value
    return fields
