"""A shard's names. They stay in the store, and only those that the evaluator asks for are read."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from operator import attrgetter

import msgspec

from ..identity import SEPARATOR
from ..names import Candidate, candidate, choose, naming_predicates
from ..records.delta import Delta, Naming
from ..records.name import Name
from ..sampling.reports import TermName, updated
from ..settings import Settings
from ..storage import keys
from ..storage.store import CHUNK, Changes, MemoryStore, Store, encode, get, put, read
from .rows import decode_row, entity_prefix

_decode = msgspec.msgpack.Decoder(TermName).decode


def stored_names(store: Store) -> Iterator[Name]:
    for key, row in store.scan(keys.NAME):
        term, predicate, language = (part.decode() for part in key[1:].split(SEPARATOR))
        if not predicate:
            named = _decode(row)
            yield Name(term, named.name, named.description, named.url, language)


def stored_namings(store: Store) -> Iterator[Naming]:
    """The label triples that only name their subjects, as adds with the same effect."""
    for key, row in store.scan(keys.NAME):
        term, predicate, language = (part.decode() for part in key[1:].split(SEPARATOR))
        if predicate:
            text = (named := _decode(row)).name or named.description or ""
            literal = msgspec.json.encode(text).decode()
            yield Naming(term, predicate, f"{literal}@{language}" if language else literal)


class Names:
    """Label triples in the graph are read where they are. Other names have rows of their own."""

    def __init__(self, store: Store, settings: Settings, is_empty: bool) -> None:
        self._store = store
        self._settings = settings
        self._predicates = naming_predicates(settings)
        self._form = settings.form
        self._has_rows = next(store.scan(keys.NAME), None) is not None
        # The row lists the predicates that no triple has ever had. Most graphs need no looking up at all.
        self._unused = read(store, keys.UNUSED_PREDICATES, list[str])
        self._in_graph = not is_empty and not self._predicates.issubset(self._unused or ())
        self.asked: dict[str, TermName] = {}
        self._stale: dict[str, bool] = {}
        # The terms that may have another name now, in the form by which they are known.
        self._touched: set[str] = set()

    @property
    def exist(self) -> bool:
        return self._has_rows or self._in_graph

    def apply(self, names: Sequence[Name]) -> Iterator[int]:
        for start in range(0, len(names), CHUNK):
            changes: Changes = {}
            for one in names[start : start + CHUNK]:
                term, named = self._form(one.term), TermName(one.name, one.description, one.url)
                changes[_key(term, "", one.language)] = None if named == TermName() else encode(named)
                self._touched.add(term)
            self._store.write(changes)
            self._has_rows = True
            yield min(len(names), start + CHUNK)

    def notice(self, deltas: Sequence[Delta], has_namings: bool) -> None:
        """Take what these deltas say about names. Doing so again changes nothing."""
        self._in_graph = self._in_graph or not self._predicates.isdisjoint(map(attrgetter("p"), deltas))
        if (unused := [] if self._in_graph else sorted(self._predicates)) != self._unused:
            self._unused = unused
            put(self._store, keys.UNUSED_PREDICATES, unused)
        self._has_rows |= has_namings
        if not self.exist:
            return
        staged = MemoryStore(self._store)
        for delta in [d for d in deltas if d.p is None or d.p in self._predicates]:
            self._touched.add(delta.s)
            if type(delta) is Naming and delta.p and delta.o is not None:
                _, language, named = candidate(delta.p, delta.o)
                key, row = _key(delta.s, delta.p, language), encode(named)
                if delta.op == "add" or get(staged, key) == row:
                    staged.write({key: row if delta.op == "add" else None})
            elif delta.p is None and self._has_rows:
                given = _key(delta.s, "", "")
                staged.write(
                    {key: None for key, _ in staged.scan(_prefix(delta.s)) if not key.startswith(given)}
                )
        self._store.write(staged.changes)

    def touch_all(self) -> None:
        self._stale = dict.fromkeys(self.asked, True) | self._stale

    def ask(self, terms: Mapping[str, bool]) -> None:
        """False ends the asking."""
        self._stale.update(terms)

    def read(self) -> Generator[None, None, None]:
        changes: dict[str, TermName | None] = {}
        if self._touched:
            self._stale = {x: True for x in self.asked if self._form(x) in self._touched} | self._stale
        for count, (term, wanted) in enumerate(self._stale.items(), 1):
            named = (
                choose((yield from self._candidates(self._form(term))), self._settings) if wanted else None
            )
            if named != self.asked.get(term):
                changes[term] = named
            if count % 1000 == 0:
                yield
        self._stale, self._touched = {}, set()
        self.asked = updated(self.asked, changes)

    def _candidates(self, term: str) -> Generator[None, None, list[Candidate]]:
        found = []
        for key, stored in self._store.scan(_prefix(term)) if self._has_rows else ():
            _, predicate, language = key.split(SEPARATOR)
            found.append(Candidate(predicate.decode(), language.decode(), _decode(stored)))
        for count, (_, stored) in enumerate(
            self._store.scan(entity_prefix(term)) if self._in_graph else (), 1
        ):
            if (row := decode_row(stored)).p in self._predicates:
                found.append(candidate(*(row.spelling or (term, row.p, row.o))[1:]))
            if count % CHUNK == 0:
                yield
        return found


def _prefix(term: str) -> bytes:
    return keys.NAME + term.encode() + SEPARATOR


def _key(term: str, predicate: str, language: str) -> bytes:
    return _prefix(term) + predicate.encode() + SEPARATOR + language.encode()
