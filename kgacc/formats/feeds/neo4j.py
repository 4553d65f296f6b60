"""APOC's exports and Neo4j's change events. Relationships are triples, and nodes give names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...core.errors import RecordError
from ...core.names import OWN_DESCRIPTION, OWN_NAME
from ...core.records.delta import Naming, parse_delta
from ...core.records.fields import TERM_LENGTH, field_name
from ...core.records.name import DESCRIPTION_LENGTH, NAME_LENGTH
from ...core.records.spellings import squeezed
from ..decoding import Decoding

_NAME_PROPERTIES = ("name", "title", "label", "displayname", "fullname", "id")
_ATTRIBUTES = ("source", "batch", "score", "evidence")
_ADDS, _DELETES = ("c", "create", "u", "update"), ("d", "delete")


def parts(document: object) -> Iterable[Any] | None:
    """The events, nodes and relationships of a document of Neo4j's, and None for any other."""
    if not isinstance(document, dict):
        return None
    if any(field_name(key) == "s" and not isinstance(value, dict) for key, value in document.items()):
        return None
    if _is_element(document) or (isinstance(event := document.get("event"), dict) and "eventType" in event):
        return [document]
    # A query's row, a path, or the whole graph as one document.
    has_triples = any(element["type"] == "relationship" for element in _elements(document))
    return _elements(document) if has_triples else None


def _is_element(value: dict[str, Any]) -> bool:
    if value.get("type") not in ("node", "relationship"):
        return False
    return value.keys() == {"type", "id"} or not {"labels", "start", "properties"}.isdisjoint(value)


def _elements(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and _is_element(value):
        yield value
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _elements(inner)


def changes(document: Any, decoding: Decoding) -> Iterator[object]:
    try:
        for part in parts(document) or [document] * (document is not None):
            yield from _of_event(part["event"], decoding) if "event" in part else _of_export(part, decoding)
    except RecordError:
        raise
    except (LookupError, TypeError, AttributeError) as error:
        lack = f"it lacks {error}" if isinstance(error, KeyError) else "its parts have other shapes"
        raise RecordError(f"not an APOC record or a Neo4j change event: {lack}") from None


def names(node: object, properties: Mapping[str, Any], op: Any = "add") -> list[object]:
    known = {squeezed(key): _plain(value) for key, value in properties.items()}
    name = next((known[key] for key in _NAME_PROPERTIES if known.get(key)), None)
    texts = ((OWN_NAME, name, NAME_LENGTH), (OWN_DESCRIPTION, known.get("description"), DESCRIPTION_LENGTH))
    if not 0 < len(term := str(node)) <= TERM_LENGTH:
        raise RecordError(f"a node's id has 1 to {TERM_LENGTH:,} characters")
    return [Naming(term, p, str(text)[: most + 1], op) for p, text, most in texts if text]


def relationship(
    terms: Sequence[object], properties: Mapping[str, Any], decoding: Decoding
) -> dict[str, Any]:
    """`terms` are its start, type and end."""
    if None in terms:
        raise RecordError("a relationship needs its start, type and end")
    given = {field_name(key): _plain(value) for key, value in properties.items()}
    own = {name: given[name] for name in _ATTRIBUTES if isinstance(given.get(name), str | int | float)}
    return decoding.edge(own | dict(zip("spo", map(str, terms), strict=True)), given)


def _of_export(record: dict[str, Any], decoding: Decoding) -> list[object]:
    if record["type"] == "node":
        return names(record["id"], record.get("properties") or {})
    start, end = record["start"], record["end"]
    edge = relationship((start["id"], record["label"], end["id"]), record.get("properties") or {}, decoding)
    return [
        edge,
        *(name for node in (start, end) for name in names(node["id"], node.get("properties") or {})),
    ]


def _of_event(event: dict[str, Any], decoding: Decoding) -> list[object]:
    if (operation := event["operation"].lower()) not in (*_ADDS, *_DELETES):
        raise RecordError(f"operation: expected create, update or delete, got {operation!r:.60}")
    before, after = (
        ((event.get("state") or {}).get(side) or {}).get("properties") or {} for side in ("before", "after")
    )
    if event["eventType"].lower() in ("n", "node"):
        # In DIFF mode an update has only what changed, so a lesser name must not replace the one that stands.
        if operation in ("u", "update"):
            after = {key: value for key, value in after.items() if squeezed(key) != "id"}
        return names(event["elementId"], before, "delete") + names(event["elementId"], after)
    ends = event["start"], event["end"]
    terms = ends[0]["elementId"], event["type"], ends[1]["elementId"]
    # Parallel relationships give one triple, which lives until the last of them is gone.
    old, new = (relationship(terms, x, decoding) | {"graph": event["elementId"]} for x in (before, after))
    # An update may have taken the relationship out of the selection.
    is_gone = operation in _DELETES or (operation in ("u", "update") and decoding.selection)
    gone = [parse_delta({x: old.get(x) for x in (*"spo", "graph")} | {"op": "delete"})] if is_gone else []
    keyed = [name for node in ends for name in names(node["elementId"], _key_names(node.get("keys")))]
    return [*gone] if operation in _DELETES else [*gone, new | {"op": "add"}, *keyed]


def _key_names(keys: object) -> dict[str, Any]:
    """Under a key constraint, a relationship's event can name its nodes."""
    if isinstance(keys, dict) and "name" in keys:
        return {"name": keys["name"]}
    parts = keys.values() if isinstance(keys, dict) else keys if isinstance(keys, list) else ()
    return next(filter(None, map(_key_names, parts)), {})


def _plain(value: object) -> object:
    """The Kafka connector wraps each property in its type."""
    return (
        value.get(value["type"]) if isinstance(value, dict) and isinstance(value.get("type"), str) else value
    )
