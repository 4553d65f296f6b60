"""A triple's stored row, and its key."""

from collections.abc import Callable

import msgspec
from xxhash import xxh32_intdigest

from ..identity import SEPARATOR, priority_of, triple_id
from ..reports import Listed, Presence
from ..settings import UNSTRATIFIED, UNTAGGED, Settings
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
    presence: Presence = "live"
    # Only on a deleted triple that kept its row under version 1, without the attributes that placed it.
    stratum: str | None = None
    era: int = 0
    tags: dict[str, str] | None = None


decode_row = msgspec.msgpack.Decoder(Row).decode


def entity_prefix(subject: str) -> bytes:
    return keys.TRIPLE + subject.encode() + SEPARATOR


def listed(subject: str, key: bytes, row: Row, stratum: str) -> Listed:
    kin = f"{row.source}\0{row.batch}".encode()
    id_ = triple_id(subject, row.p, row.o)
    return Listed(
        priority_of(key[-8:]), id_, stratum, xxh32_intdigest(row.p.encode()), xxh32_intdigest(kin), row.era
    )


def stratifier(settings: Settings) -> Callable[[Row], str]:
    """The function from a row to the name of its stratum."""
    by_setting: dict[str | None, Callable[[Row], str]] = {
        None: lambda row: UNSTRATIFIED,
        "source": lambda row: row.stratum or row.source or UNTAGGED,
        "batch": lambda row: row.stratum or row.batch or UNTAGGED,
        "predicate": lambda row: row.p,
        "score": lambda row: row.stratum or settings.band(row.score),
    }
    return by_setting[settings.stratify_by]
