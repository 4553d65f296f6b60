"""Turns Wikidata's `rdf_change` 2.0.0 events into deltas. Each chunk of a long event stands alone."""

import io
from typing import Annotated, Literal

import msgspec

from ..core.errors import RecordError, explain
from ..core.records import Delta
from .rdf import Statement
from .rows import collect
from .turtle import read_turtle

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


def changes(record: object, strict: bool) -> list[Statement]:
    try:
        event = msgspec.convert(record, _Event)
    except msgspec.ValidationError as error:
        raise RecordError(f"not an rdf_change event: {explain(error)}") from None

    def triples(name: str) -> list[Statement]:
        if (block := getattr(event, name)) is None:
            return []
        try:
            return collect(read_turtle(io.StringIO(block.data), strict), len(block.data))
        except RecordError as error:
            raise RecordError(f"{name}, {error}") from None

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
