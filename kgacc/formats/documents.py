"""From JSON documents and Parquet's rows to records: lists are unpacked, and keys renamed and checked."""

from collections.abc import Iterator, Mapping
from itertools import chain

from ..core.errors import RecordError
from ..core.records import field_name
from .decoding import Decoding, at
from .feeds import neo4j
from .layouts import TERMS, Layout
from .rows import Absent, Rows, place, text_size

_LIST_NAMES = frozenset({"triples", "triplets", "relations", "relationships", "edges", "facts"})
# How far to look for the columns that an option names before any record is taken.
_AHEAD_RECORDS, _AHEAD_TEXT = 10_000, 2**24
_SHAPES_KEPT = 1000


def records_in(document: object, decoding: Decoding) -> list[object] | None:
    """The document's list of records, if it has one and is none itself."""
    if decoding.records:
        if not isinstance(found := at(document, decoding.records), list | None):
            raise RecordError(f"there is no list at {decoding.records!r:.60}: check --records")
        return [_record(item, document, decoding) for item in found or ()]
    if isinstance(document, list) and document and all(map(_is_bare_triple, document)):
        return [_record(item, None, decoding) for item in document]
    if not isinstance(document, dict) or any(decoding.field_of(key) in TERMS for key in document):
        return None
    lists = {
        key: [_record(item, document, decoding) for item in value]
        for key, value in document.items()
        if isinstance(value, list) and (_is_triple(value[0], decoding) if value else key in _LIST_NAMES)
    }
    if len(full := [key for key, items in lists.items() if items]) > 1:
        raise RecordError(f"{' and '.join(full)[:100]} each hold triples: name one with --records")
    return list(chain.from_iterable(lists.values())) if lists else None


def as_record(value: object, decoding: Decoding) -> object:
    return _record(value, None, decoding)


def _is_bare_triple(value: object) -> bool:
    return (
        isinstance(value, list) and len(value) == 3 and all(isinstance(x, str | int | float) for x in value)
    )


def _is_triple(value: object, decoding: Decoding) -> bool:
    record = _record(value, None, decoding)
    return isinstance(record, dict) and {*map(field_name, record)} >= TERMS


def _record(value: object, document: object, decoding: Decoding) -> object:
    if isinstance(value, list) and _is_bare_triple(value):
        value = dict(zip("123" if TERMS & decoding.named.keys() else "spo", value, strict=True))
    if isinstance(record := decoding.renamed(value, document), dict):
        # Graphs for machine learning number their entities and relations.
        numbers = {k: str(v) for k, v in record.items() if type(v) is int and field_name(k) in ("s", "p")}
        return record | numbers if numbers else record
    return record


def read_documents(documents: Rows, layout: Layout, decoding: Decoding, live: bool) -> Rows:
    records = _with_notices(_unpacked(documents, layout, decoding), layout)
    return _with_columns_checked(records, decoding, live) if decoding.named else records


def _unpacked(documents: Rows, layout: Layout, decoding: Decoding) -> Rows:
    for where, document in documents:
        if not isinstance(document, dict | list):
            yield where, document
            continue
        try:
            if layout.holds_graphs and not decoding.columns and neo4j.recognises(document):
                yield from ((where, change) for change in neo4j.changes(document))
            elif (layout.holds_graphs or decoding.records) and (
                records := records_in(document, decoding)
            ) is not None:
                yield from ((f"{place(where)}, item {n}", record) for n, record in enumerate(records, 1))
            else:
                yield where, as_record(document, decoding)
        except RecordError as error:
            yield where, error


def _with_notices(records: Rows, layout: Layout) -> Rows:
    shapes: set[tuple[str, ...]] = set()
    for where, record in records:
        if type(record) is dict and len(shapes) < _SHAPES_KEPT and (shape := tuple(record)) not in shapes:
            shapes.add(shape)
            if layout.is_header(set(names := list(map(field_name, shape)))):
                yield from ((where, notice) for notice in layout.ignored(names))
        yield where, record


def _with_columns_checked(records: Rows, decoding: Decoding, live: bool) -> Rows:
    """A key can be left out of some records, so only one that none has is absent."""
    unseen, present = decoding.named, dict[str, None]()

    def watched() -> Iterator[tuple[int | str, object]]:
        nonlocal unseen
        for where, record in records:
            if unseen and isinstance(record, Mapping):
                unseen = {field: column for field, column in unseen.items() if field not in record}
                present.update(dict.fromkeys(list(record)[: 30 - len(present)]))
            yield where, record

    rows, ahead, text = watched(), list[tuple[int | str, object]](), 0
    for row in () if live else rows:
        ahead.append(row)
        if not unseen or len(ahead) == _AHEAD_RECORDS or (text := text + text_size(row[1])) > _AHEAD_TEXT:
            break
    else:
        if not live and unseen and present:
            yield 1, Absent(frozenset(unseen.values()), list(present))
            unseen = {}
    yield from chain(ahead, rows)
    if unseen and present:
        yield 1, Absent(frozenset(unseen.values()), list(present))
