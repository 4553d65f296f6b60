"""From JSON documents and Parquet's rows to records: lists are unpacked, and keys renamed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from ...core.errors import RecordError
from ...core.records import field_name
from ..decoding import Decoding
from ..feeds import neo4j
from ..layouts import NAMES, TERMS, Layout
from ..paths import items_at
from ..rows import UNREAD, Rows, place
from .spooling import Spooled

_LIST_NAMES = ("triples", "triplets", "relations", "relationships", "edges", "facts")
_MOST_KEPT = 1000


def read_documents(documents: Rows, layout: Layout, decoding: Decoding) -> Rows:
    shapes: set[tuple[str, ...]] = set()
    for where, record in _unpacked(documents, layout, decoding):
        if type(record) is dict and len(shapes) < _MOST_KEPT and (shape := tuple(record)) not in shapes:
            shapes.add(shape)
            if layout.is_header(set(names := list(map(field_name, shape)))):
                yield from ((where, notice) for notice in layout.ignored(names))
        yield where, record


def _unpacked(documents: Rows, layout: Layout, decoding: Decoding) -> Rows:
    # An empty list means that nothing was found only if its key is known to hold triples, perhaps later.
    known, waiting = set(_LIST_NAMES), list[tuple[int | str, dict[str, Any]]]()
    for where, document in documents:
        if not isinstance(document, dict | list):
            yield where, document
            continue
        try:
            lists = _lists(document, decoding) if layout.holds_graphs else {}
            if (items := _items(document, lists, layout, decoding, known)) is not None:
                for n, (item, outer) in enumerate(items, 1):
                    yield f"{place(where)}, item {n}", _as_record(item, decoding, outer)
            elif layout.holds_graphs and not decoding.columns and (parts := neo4j.parts(document)):
                yield from ((where, change) for part in parts for change in neo4j.changes(part))
            elif not (all(lists.values()) or _is_triple(document, decoding)) and len(waiting) < _MOST_KEPT:
                waiting.append((where, {k: v if v == [] else "…" for k, v in dict(document).items()}))
            else:
                yield where, _as_record(document, decoding)
        except RecordError as error:
            yield where, error
    yield from ((where, x) for where, x in waiting if all(x.get(key) != [] for key in known))


def _lists(document: object, decoding: Decoding) -> dict[str, Any]:
    """The lists in a document that is no triple itself."""
    if not isinstance(document, dict) or any(decoding.field_of(key) in TERMS for key in document):
        return {}
    return {key: value for key, value in document.items() if isinstance(value, list | Spooled)}


def _items(
    document: Any, lists: dict[str, Any], layout: Layout, decoding: Decoding, known: set[str]
) -> Iterable[tuple[object, Sequence[object]]] | None:
    """The document's records, each with the objects round it. None if it has no list of them."""
    if decoding.records:
        return items_at(document, decoding.records)
    if isinstance(document, list):
        is_listed = layout.holds_graphs and document and all(map(_is_bare_triple, document))
        return ((item, ()) for item in document) if is_listed else None
    if layout is NAMES and not any(layout.knows(decoding.field_of(key)) for key in document):
        return _keyed(document)
    full = [key for key, items in lists.items() if items and _is_triple(next(iter(items)), decoding)]
    if len(full) > 1:
        raise RecordError(f"{' and '.join(full)[:100]} each hold triples: name one with --records")
    if full:
        known.update(full * (len(known) < _MOST_KEPT))
        return ((item, (document,)) for item in lists[full[0]])
    return () if any(not lists[key] for key in known.intersection(lists)) else None


def _keyed(document: dict[str, Any]) -> Iterator[tuple[object, Sequence[object]]]:
    for term, about in document.items():
        yield {"term": term, **(about if isinstance(about, dict) else {"name": about})}, ()


def _is_bare_triple(value: object) -> bool:
    return (
        isinstance(value, list) and len(value) == 3 and all(isinstance(x, str | int | float) for x in value)
    )


def _is_triple(value: object, decoding: Decoding) -> bool:
    record = _as_record(value, decoding)
    return isinstance(record, dict) and {*map(field_name, record)} >= TERMS


def _as_record(value: object, decoding: Decoding, outer: Sequence[Any] = ()) -> object:
    if isinstance(value, list) and _is_bare_triple(value):
        keys = [decoding.named.get(term, term) for term in "spo"]
        value = dict(zip("123" if any(map(str.isdecimal, keys)) else keys, value, strict=True))
    if not isinstance(record := decoding.renamed(value, outer), dict):
        return record
    # Graphs for machine learning number their entities and relations.
    more: dict[str, object] = {
        k: str(v) for k, v in record.items() if type(v) is int and field_name(k) in ("s", "p")
    }
    if scopes := [scope for scope in outer if isinstance(scope, dict)]:
        more[UNREAD] = {k: v for x in scopes for k, v in islice(x.items(), 50) if isinstance(v, str | int)}
    return record | more if more else record
