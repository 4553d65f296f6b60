"""A triple's stored row, and its key."""

import msgspec

from ..identity import SEPARATOR, triple_id
from ..sampling.observations import Fact
from ..storage import keys

DEFAULT_GRAPH = ""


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
    # Stored rows have these three places. Giving them up would mean rewriting every row.
    spare_1: str = "live"
    spare_2: str | None = None
    spare_3: int = 0
    tags: dict[str, str] | None = None
    # Those that asserted it before `source` did, the latest last.
    other_sources: tuple[str, ...] = ()


decode_row = msgspec.msgpack.Decoder(Row).decode


def entity_prefix(subject: str) -> bytes:
    return keys.TRIPLE + subject.encode() + SEPARATOR


def row_key(subject: str, key: int) -> bytes:
    return entity_prefix(subject) + key.to_bytes(8)


def fact_of(subject: str, key: int, row: Row, stratum: str) -> Fact:
    id_ = triple_id(subject, row.p, row.o)
    attributes = row.source, row.batch, row.score, row.tags
    return Fact(key, id_, subject, row.p, row.o, stratum, row.evidence, *attributes)
