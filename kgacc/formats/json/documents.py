"""From JSON documents and Parquet's rows to records: lists are unpacked, and keys renamed and checked."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from ...core.errors import RecordError
from ...core.records import field_name
from ..decoding import Decoding, at
from ..feeds import neo4j
from ..layouts import TERMS, Layout
from ..rows import Absent, Rows, place, text_size
from .spooling import Spooled

_LIST_NAMES = frozenset({"triples", "triplets", "relations", "relationships", "edges", "facts"})
# How far to look for the columns that an option names before any record is taken.
_AHEAD_RECORDS, _AHEAD_TEXT = 10_000, 2**24
_SHAPES_KEPT = 1000


def records_in(document: object, decoding: Decoding) -> Iterable[object] | None:
    """The document's list of records, if it has one and is none itself."""
    if decoding.records:
        if not isinstance(found := at(document, decoding.records), list | Spooled | None):
            raise RecordError(f"there is no list at {decoding.records!r:.60}: check --records")
        return _records(found or (), document, decoding)
    if isinstance(document, list) and document and all(map(_is_bare_triple, document)):
        return _records(document, None, decoding)
    if not isinstance(document, dict) or any(decoding.field_of(key) in TERMS for key in document):
        return None
    lists = {key: value for key, value in document.items() if isinstance(value, list | Spooled)}
    full = [key for key, items in lists.items() if items and _is_triple(next(iter(items)), decoding)]
    if len(full) > 1:
        raise RecordError(f"{' and '.join(full)[:100]} each hold triples: name one with --records")
    if full:
        return _records(lists[full[0]], document, decoding)
    return () if any(not lists[key] for key in _LIST_NAMES.intersection(lists)) else None


def _records(items: Iterable[object], document: object, decoding: Decoding) -> Iterator[object]:
    inherited = decoding.found_in(document)
    return (as_record(item, decoding, inherited) for item in items)


def _is_bare_triple(value: object) -> bool:
    return (
        isinstance(value, list) and len(value) == 3 and all(isinstance(x, str | int | float) for x in value)
    )


def _is_triple(value: object, decoding: Decoding) -> bool:
    record = as_record(value, decoding)
    return isinstance(record, dict) and {*map(field_name, record)} >= TERMS


def as_record(value: object, decoding: Decoding, inherited: Mapping[str, object] | None = None) -> object:
    if isinstance(value, list) and _is_bare_triple(value):
        value = dict(zip("123" if TERMS & decoding.named.keys() else "spo", value, strict=True))
    if isinstance(record := decoding.renamed(value, inherited), dict):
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
            has_lists = layout.holds_graphs or decoding.records
            if has_lists and (records := records_in(document, decoding)) is not None:
                yield from ((f"{place(where)}, item {n}", record) for n, record in enumerate(records, 1))
            elif layout.holds_graphs and not decoding.columns and (parts := neo4j.parts(document)):
                yield from ((where, change) for part in parts for change in neo4j.changes(part))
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
