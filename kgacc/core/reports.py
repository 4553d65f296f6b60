"""What shards and the evaluator say to each other."""

from collections.abc import Mapping
from math import inf
from typing import Literal, TypeVar

from msgspec import Struct

T = TypeVar("T")

# Each gold item counts twice: as (None, its query's gold, how much of that was found, its place), and as
# (its predicate, its query's gold with that predicate, 0, its place).
Cell = tuple[str | None, int, int, int]

# "gone" is a ghost with its own verdict. "marked" is one from rows of version 1, which counts as wrong.
Presence = Literal["live", "marked", "gone"]


class Member(Struct, array_like=True, gc=False):
    priority: float
    id: str
    p: str
    o: str
    evidence: str | None
    presence: Presence
    score: float | None = None
    source: str | None = None
    batch: str | None = None
    tags: dict[str, str] | None = None


class Entity(Struct, array_like=True):
    """An entity's best-ranked triples: enough for every draw above its stratum's frontier."""

    stratum: str
    subject: str
    members: list[Member]


class StratumView(Struct, array_like=True):
    """Every anchor with a priority below `frontier` is in the report."""

    triples: int = 0
    marked: int = 0
    # Old triples that have left it: see `Activity`.
    deletes: int = 0
    frontier: float = inf


class Listed(Struct, array_like=True, frozen=True, gc=False):
    """A live triple without its text. `predicate` is a hash, and so is `kin`, of its source and batch."""

    priority: float
    id: str
    stratum: str
    predicate: int
    kin: int
    era: int


class Listing(Struct, array_like=True):
    """A subject's triples down to the priority `complete_to`, and in some strata `deeper`."""

    rows: list[Listed]
    complete_to: float = inf
    deeper: dict[str, float] = {}
    # Rises when a change to the subject is marked as the audit's.
    mark: int = 0

    def covers(self, row: Listed) -> bool:
        """Would this triple be listed if it were live?"""
        return row.priority <= self.deeper.get(row.stratum, self.complete_to)


class Activity(Struct, array_like=True):
    """Running counts of triples. One that changes its stratum has left, and is not added.

    A triple is old if it came to its stratum before the present `era`, which the evaluator begins.
    """

    left: int = 0
    added: int = 0
    marked_left: int = 0
    marked_added: int = 0
    old_left: int = 0


class Inherited(Struct, array_like=True):
    """A triple that was labelled wrong under rows of version 1, as the upgrade found it."""

    subject: str
    row: Listed
    presence: Presence


class Gloss(Struct, array_like=True, frozen=True, gc=False):
    """What a term is called, as far as that is known."""

    name: str | None = None
    description: str | None = None
    url: str | None = None


# For a subject, how many triples to report in each stratum beyond those of its draws.
Spare = dict[str, int]


class Shape(Struct, array_like=True, frozen=True):
    """The settings that decide which reservoirs exist, and what is drawn from them."""

    seed: int
    m: int
    stratify_by: str | None
    score_bands: tuple[float, ...]


class Report(Struct):
    """The whole view of one shard. A list or dict that has not changed is the last report's own object."""

    shard: int
    strata: dict[str, StratumView]
    # By stratum.
    entities: dict[str, list[Entity]]
    # For each subject that is drawn or watched.
    listings: dict[str, Listing]
    watched: dict[str, Spare]
    activity: Activity
    era: int
    inherited: list[Inherited]
    checksum: int
    unmatched_deletes: int
    gold: dict[Cell, int]
    # For each term that was asked for. Without `has_names`, there is no point in asking.
    names: dict[str, Gloss]
    has_names: bool
    shape: Shape


class Depth(Struct, array_like=True):
    """Report down to `priority`. `draws` bounds the cost if the graph has grown since the asking."""

    priority: float
    draws: float


class Request(Struct):
    """Asks for a report. `depths` goes by stratum key; `pool` is for all strata not named there."""

    depths: dict[bytes, Depth] = {}
    pool: Depth | None = None
    # Subjects to report even if they are not drawn. None ends a watch, and so does a restart.
    watch: dict[str, Spare | None] = {}
    era: int = 0
    # Terms whose names to report. False ends that, and so does a restart.
    names: dict[str, bool] = {}


def updated(before: Mapping[str, T], changes: Mapping[str, T | None]) -> dict[str, T]:
    """A copy with the changes, of which None removes its key."""
    after = dict(before)
    for key, value in changes.items():
        if value is None:
            after.pop(key, None)
        else:
            after[key] = value
    return after
