"""A triple's stored row and its key. It counts under its latest source, and stays while any asserts it."""

from collections.abc import Callable, Mapping

import msgspec

from ..identity import SEPARATOR, triple_id
from ..sampling.observations import Fact
from ..storage import keys
from ..storage.store import Store

DEFAULT_GRAPH = ""
MOST_SOURCES = 32
# It stands for the sources past the limit, and nobody can withdraw it.
_FURTHER = ""


class Row(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    p: str
    o: str
    source: str | None = None
    batch: str | None = None
    score: float | None = None
    evidence: str | None = None
    # One graph that holds it. Others have rows of their own, so that this one stays small.
    graph: str | None = DEFAULT_GRAPH
    other_graphs: int = 0
    # When it entered the graph. Earlier formats have a word here.
    time: float | str = ""
    # Stored rows have these two places. Giving them up would mean rewriting every row.
    spare_1: str | None = None
    spare_2: int = 0
    tags: dict[str, str] | None = None
    # Those that asserted it before `source` did, the latest last.
    other_sources: tuple[str, ...] = ()
    weight: float | None = None
    # Its terms as they were last given, if that is not their normal form.
    spelling: tuple[str, str, str] | None = None


decode_row = msgspec.msgpack.Decoder(Row).decode


def entity_prefix(subject: str) -> bytes:
    return keys.TRIPLE + subject.encode() + SEPARATOR


def row_key(subject: str, key: int) -> bytes:
    return entity_prefix(subject) + key.to_bytes(8)


def fact_of(subject: str, key: bytes, stored: bytes, stratum_of: Callable[[Row], str]) -> Fact:
    """The triple in the row with this key, as it is reported."""
    row = decode_row(stored)
    time, id_ = row.time if isinstance(row.time, float) else 0.0, triple_id(subject, row.p, row.o)
    rest = row.evidence, row.source, row.batch, row.score, row.tags, (), time, row.weight, row.spelling
    return Fact(int.from_bytes(key[-8:]), id_, subject, row.p, row.o, stratum_of(row), *rest)


def facts_at(store: Store, subjects: Mapping[int, str], stratum_of: Callable[[Row], str]) -> list[Fact]:
    """Those that are stored of the triples with these keys and subjects."""
    wanted = [row_key(subject, key) for key, subject in subjects.items()]
    rows = zip(subjects.values(), wanted, store.get_many(wanted), strict=True)
    return [fact_of(subject, key, stored, stratum_of) for subject, key, stored in rows if stored]


def assert_source(row: Row, source: str, *, alone: bool) -> None:
    others = [name for name in row.other_sources if name != source or not name]
    if row.source and row.source != source:
        others.append(row.source)
    if len(others) > MOST_SOURCES:
        others = [_FURTHER, *others[1 - MOST_SOURCES :]]
    row.source, row.other_sources = source, () if alone else tuple(others)


def withdraw_source(row: Row, source: str) -> bool:
    """Say whether another source still asserts the triple."""
    others = [name for name in row.other_sources if name != source]
    if row.source == source:
        if not others:
            return False
        row.source = (others.pop() if others[-1] else None) or None
    row.other_sources = tuple(others)
    return True
