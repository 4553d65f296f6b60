"""What shards and the evaluator say to each other."""

from typing import Literal

from msgspec import Struct

# Each gold item counts twice: as (None, its query's gold, how much of that was found, its place), and as
# (its predicate, its query's gold with that predicate, 0, its place).
Cell = tuple[str | None, int, int, int]

# A deleted triple keeps its row if the delete was marked as an audit's, or if it was watched.
Presence = Literal["live", "marked", "gone"]


class Member(Struct, array_like=True, gc=False):
    priority: float
    id: str
    p: str
    o: str
    evidence: str | None
    presence: Presence


class Entity(Struct, array_like=True):
    """An entity's best-ranked triples: enough for every draw above its stratum's frontier."""

    stratum: str
    subject: str
    members: list[Member]


class StratumView(Struct, array_like=True):
    """Every anchor with a priority below `frontier` is in the report."""

    triples: int = 0
    marked: int = 0
    deletes: int = 0
    frontier: float = float("inf")


class Watched(Struct, array_like=True):
    stratum: str
    presence: Presence


class Report(Struct):
    """The whole view of one shard."""

    shard: int
    strata: dict[str, StratumView]
    entities: list[Entity]
    watched: dict[str, Watched]
    checksum: int
    unmatched_deletes: int
    gold: dict[Cell, int]


class Depth(Struct, array_like=True):
    """Report down to `priority`. `draws` bounds the cost if the graph has grown since the asking."""

    priority: float
    draws: float


class Watch(Struct, array_like=True):
    s: str
    p: str
    o: str
    stratum: str


class Request(Struct):
    """Asks for a report. `depths` goes by stratum key; `pool` is for all strata not named there."""

    depths: dict[bytes, Depth] = {}
    pool: Depth | None = None
    watch: list[Watch] = []
