"""From JSON documents and Parquet's rows to records: lists and tables are unpacked, and keys renamed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import Any

from ...core.errors import RecordError
from ...core.records.fields import field_name
from ..decoding import Decoding
from ..feeds import neo4j
from ..layouts import NAMES, TERMS, Layout
from ..paths import at, items_at
from ..rows import UNREAD, Rows, place
from .file import Spooled
from .values import opened

_LIST_NAMES = ("triples", "triplets", "relations", "relationships", "edges", "facts")
# Where a table names its columns.
_TITLES = ("columns", "header", "headers", "fields", "schema.fields", "meta")
_MOST_KEPT = 1000
# Records, each with the objects round it.
Items = Iterable[tuple[object, Sequence[object]]]


class _Unpacker:
    def __init__(self, layout: Layout, decoding: Decoding) -> None:
        self._layout, self._decoding = layout, decoding
        # An empty list means that nothing was found only if its key is known to hold triples, perhaps later.
        self._known = set(_LIST_NAMES)
        # The names of the cells, for rows that are lists.
        self._titles: list[str] = []

    def records(self, documents: Rows) -> Rows:
        layout, decoding, waiting = self._layout, self._decoding, list[tuple[int | str, dict[str, Any]]]()
        for where, document in documents:
            try:
                if not isinstance(document := opened(document), dict | list):
                    yield where, document
                    continue
                lists = self._lists(document)
                if (items := self._items(document, lists)) is not None:
                    rows = enumerate((x for x in items if not self._takes_titles(x[0])), 1)
                    yield from ((f"{place(where)}, item {n}", self._record(*item)) for n, item in rows)
                elif (
                    layout.holds_graphs and not decoding.columns.keys() & {"s", "o"} and neo4j.parts(document)
                ):
                    yield from ((where, change) for change in neo4j.changes(document, decoding))
                elif (
                    layout.holds_graphs
                    and not (all(lists.values()) or self._is_triple(document))
                    and len(waiting) < _MOST_KEPT
                ):
                    waiting.append((where, {k: v if v == [] else "…" for k, v in dict(document).items()}))
                elif not self._takes_titles(document):
                    yield where, self._record(document)
            except RecordError as error:
                yield where, error
        yield from ((where, x) for where, x in waiting if all(x.get(key) != [] for key in self._known))

    def _lists(self, document: object) -> dict[str, Any]:
        """The lists in a document that is no record itself."""
        if (
            not isinstance(document, dict)
            or self._is_header(document)
            or TERMS & {*map(self._decoding.field_of, document)}
        ):
            return {}
        return {key: value for key, value in document.items() if isinstance(value, list | Spooled)}

    def _items(self, document: Any, lists: dict[str, Any]) -> Items | None:
        """The document's records. None if it has no list of them."""
        layout, decoding = self._layout, self._decoding
        if decoding.records:
            return items_at(document, decoding.records)
        if isinstance(document, list):
            return (
                ((x, ()) for x in document) if document and all(type(x) is list for x in document) else None
            )
        if (rows := self._table(document)) is not None:
            return ((row, ()) for row in rows)
        if layout is NAMES and not lists and not any(layout.knows(decoding.field_of(x)) for x in document):
            return (
                ({"term": k, **(v if isinstance(v, dict) else {"name": v})}, ()) for k, v in document.items()
            )
        firsts = {key: next(iter(items)) for key, items in lists.items() if items and key not in _TITLES}
        if len(full := [key for key, x in firsts.items() if self._is_row(x, document)]) > 1:
            raise RecordError(f"{' and '.join(full)[:100]} each hold triples: name one with --records")
        if full:
            self._known.update(full * (len(self._known) < _MOST_KEPT))
            return ((item, (document,)) for item in lists[full[0]])
        return (
            ()
            if layout.holds_graphs and any(not lists[key] for key in self._known.intersection(lists))
            else None
        )

    def _table(self, document: dict[str, Any]) -> Iterator[object] | None:
        """The rows of a table that is laid out by its columns or by its index, as data frames save it."""
        if not isinstance(first := next(iter(document.values()), None), dict | list | Spooled):
            return None
        if self._layout is not NAMES and isinstance(first, dict) and _is_indexed(document):
            return iter(document.values())
        if not self._is_header(document):
            return None
        if all(map(_is_indexed, document.values())):
            return ({name: x.get(row) for name, x in document.items()} for row in first)
        if all(isinstance(x, list | Spooled) for x in document.values()):
            return (dict(zip(document, row, strict=True)) for row in zip_longest(*document.values()))
        return None

    def _is_header(self, names: Iterable[object]) -> bool:
        return self._layout.is_header({*map(self._decoding.field_of, names), *self._decoding.constants})

    def _takes_titles(self, row: object) -> bool:
        """Is this list a header? Then it names the cells of the lists after it."""
        if is_header := isinstance(row, list) and self._is_header(row):
            self._titles = row
        return is_header

    def _is_row(self, item: object, document: object) -> bool:
        if isinstance(item, list) and (_titles_in([document]) or self._is_header(item)):
            return True
        return self._is_triple(item)

    def _is_triple(self, value: object) -> bool:
        return isinstance(record := self._record(value), dict) and {*map(field_name, record)} >= TERMS

    def _record(self, value: Any, outer: Sequence[Any] = ()) -> object:
        if isinstance(value := opened(value), list):
            if titles := _titles_in(outer) or self._titles:
                value = dict(zip(titles, value, strict=False))
            elif len(value) == 3 and all(isinstance(x, str | int | float) for x in value):
                keys = [self._decoding.named.get(term, term) for term in "spo"]
                value = dict(zip("123" if any(map(str.isdecimal, keys)) else keys, value, strict=True))
        record = self._decoding.renamed(value, outer)
        if isinstance(record, dict) and (scopes := [scope for scope in outer if isinstance(scope, dict)]):
            return record | {
                UNREAD: {k: v for x in scopes for k, v in islice(x.items(), 50) if isinstance(v, str | int)}
            }
        return record


def read_documents(documents: Rows, layout: Layout, decoding: Decoding) -> Rows:
    return _Unpacker(layout, decoding).records(documents)


def _is_indexed(value: object) -> bool:
    return isinstance(value, dict) and all(map(str.isdecimal, value))


def _titles_in(scopes: Iterable[object]) -> list[str]:
    """The columns that the nearest of these objects declares, as names or as objects with a name."""
    for given in (at(scope, path) for scope in scopes for path in _TITLES):
        if isinstance(given, list) and given:
            return [str(x.get("name") if isinstance(x, dict) else x) for x in given]
    return []
