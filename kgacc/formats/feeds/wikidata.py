"""Turns Wikidata's `rdf_change` 2.0.0 events into deltas. Each chunk of a long event stands alone."""

import io
from typing import Annotated, Literal, TextIO

import msgspec

from ...core.errors import RecordError, explain
from ...core.records.delta import Delta
from ...core.shard.respelling import numeric_value
from ..decoding import Decoding
from ..rdf.statements import Statement
from ..rdf.turtle import read_turtle
from ..rows import collect

DIRECT_CLAIMS = "http://www.wikidata.org/prop/direct/*"
_ENTITY = "http://www.wikidata.org/entity/"


class _Block(msgspec.Struct):
    data: str
    mime_type: Literal["text/turtle"] = "text/turtle"


class _Event(msgspec.Struct):
    """`rdf_unlinked_shared_data` is never read, since other entities may use those triples."""

    entity_id: Annotated[str, msgspec.Meta(min_length=1)]
    operation: Literal["import", "diff", "delete", "reconcile"]
    sequence: int = 0
    rdf_deleted_data: _Block | None = None
    rdf_added_data: _Block | None = None
    rdf_linked_shared_data: _Block | None = None


class EventLines(io.TextIOBase):
    """The data of server-sent events, in which the public stream comes. Other lines pass as they are."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._is_midway = text, False

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line, was_midway = self._text.readline(size), self._is_midway
        self._is_midway = not line.endswith("\n")
        if was_midway:
            return line
        return (
            "\n"
            if line.startswith((":", "event:", "id:", "retry:"))
            else line.removeprefix("data:").lstrip(" ") or line
        )


def changes(record: object, decoding: Decoding) -> list[Statement]:
    # These only show that the stream is alive.
    if (
        isinstance(record, dict)
        and isinstance(meta := record.get("meta"), dict)
        and meta.get("domain") == "canary"
    ):
        return []
    try:
        event = msgspec.convert(record, _Event)
    except msgspec.ValidationError as error:
        raise RecordError(f"not an rdf_change event: {explain(error)}") from None

    def triples(name: str) -> list[Statement]:
        if (block := getattr(event, name)) is None:
            return []
        try:
            found = collect(
                read_turtle(io.StringIO(block.data), Decoding(strict=decoding.strict)), len(block.data)
            )
        except RecordError as error:
            raise RecordError(f"{name}, {error}") from None
        for one in found:
            # Dumps write "+8848" where the stream writes 8848.0.
            if isinstance(one, Delta) and numeric_value(one.o or ""):
                one.like = one.o
        return found

    whole_entity: list[Statement] = [{"op": "delete", "s": _ENTITY + event.entity_id}]
    if event.operation == "delete":
        return whole_entity
    deleted: list[Statement] = [
        msgspec.structs.replace(x, op="delete") if isinstance(x, Delta) else {**x, "op": "delete"}
        for x in triples("rdf_deleted_data")
    ]
    if event.operation == "reconcile" and event.sequence == 0:
        deleted = whole_entity
    return [*deleted, *triples("rdf_added_data"), *triples("rdf_linked_shared_data")]
