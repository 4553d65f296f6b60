"""What shards and the evaluator say to each other."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from typing import TypeVar

from msgspec import Struct

from ..identity import name_key
from ..records.delta import MOST_UNKNOWN
from ..settings import Shape
from .observations import Fact, Observation
from .order import UNIT, Order
from .sketch import Cut, Sketch

K = TypeVar("K")
T = TypeVar("T")

# Each gold item counts twice: as (None, its query's gold, how much of that was found, its place), and as
# (its predicate, its query's gold with that predicate, 0, its place).
Cell = tuple[str | None, int, int, int]


class StratumView(Struct, array_like=True, frozen=True):
    """Draws before `threshold` are reported in the last order, and anchors before `first_phase` in each."""

    triples: int
    threshold: float
    first_phase: float
    orders: tuple[Order, ...]
    weight: float = 0.0


class Roster(Struct, array_like=True):
    """A subject's triples by id: all down to the priority `depth`, and those that are drawn or `watched`."""

    facts: dict[str, Fact]
    depth: float = inf
    # Rises when a change to the subject has the cause `audit`.
    audit: int = 0
    # None unless the evaluator watches the subject.
    watched: frozenset[int] | None = None

    def knows(self, fact: Fact) -> bool:
        """Would this triple be listed if it were in the graph?"""
        return fact.id in self.facts or fact.key * UNIT <= self.depth or fact.key in (self.watched or ())


class Turnover(Struct, array_like=True):
    """Running counts of triples. One that changes its stratum has left, and is not added."""

    left: int = 0
    added: int = 0

    @property
    def changes(self) -> int:
        return self.left + self.added

    def __add__(self, other: "Turnover") -> "Turnover":
        return Turnover(self.left + other.left, self.added + other.added)


class GraphTotals(Struct, array_like=True):
    """What a shard has counted of all its deltas. Those of the shards add up to the graph's."""

    checksum: int = 0
    unmatched_deletes: int = 0
    # The latest time of any delta.
    last_delta: float = 0.0
    # How many deltas have had each field that kgacc does not know. It is replaced, never altered.
    unknown_fields: dict[str, int] = {}

    def __add__(self, other: "GraphTotals") -> "GraphTotals":
        unknown = Counter(self.unknown_fields) + Counter(other.unknown_fields)
        return GraphTotals(
            (self.checksum + other.checksum) % 2**64,
            self.unmatched_deletes + other.unmatched_deletes,
            max(self.last_delta, other.last_delta),
            dict(sorted(unknown.most_common(MOST_UNKNOWN))),
        )


class Finding(Struct, array_like=True, gc=False):
    """A triple that someone has called wrong. One that `was_sampled` is known to have been in the graph."""

    id: str
    s: str
    key: int
    was_sampled: bool


class TermName(Struct, array_like=True, frozen=True, gc=False):
    """What a term is called, as far as that is known."""

    name: str | None = None
    description: str | None = None
    url: str | None = None
    # That of the name, once one has been chosen.
    language: str = ""


class DayView(Struct, array_like=True):
    """The live triples that entered the graph on one day, and the number that have `left`."""

    view: StratumView
    draws: list[Observation]
    left: int


class BatchState(Struct, array_like=True, frozen=True):
    """Every shard gets every close. So a batch is closed where all count as many, and it is open in none."""

    closes: int = 0
    reopenings: int = 0
    is_open: bool = False


class Report(Struct):
    """The whole view of one shard. A list or dict that has not changed is the last report's own object."""

    shard: int
    strata: dict[str, StratumView]
    # By stratum.
    draws: dict[str, list[Observation]]
    # By stratum, and then by id.
    anchors: dict[str, dict[str, Fact]]
    # For each subject that is drawn or watched.
    rosters: dict[str, Roster]
    turnover: Turnover
    # See `migrations.ghosts`.
    inherited: list[tuple[Fact, str]]
    totals: GraphTotals
    gold: dict[Cell, int]
    # For each term that was asked for. Without `has_names`, there is no point in asking.
    names: dict[str, TermName]
    has_names: bool
    shape: Shape
    # The ids of the findings that have left and come back.
    returned: dict[str, bool] = {}
    # Answers to the last requests, which only one report carries.
    confirmed: list[str] = []
    sketch: Sketch | None = None
    # The window's days by their dates, from `first_day` on. That is empty without a window.
    days: dict[str, DayView] = {}
    first_day: str = ""
    batches: dict[str, BatchState] = {}


class Depth(Struct, array_like=True):
    """Report down to `position`. `draws` bounds the cost if the graph has grown since the asking."""

    position: float
    draws: float


class Orders(Struct, array_like=True):
    """The orders to report each stratum in: its `own`, by its key, or else the `pool`'s."""

    own: dict[bytes, tuple[Order, ...]] = {}
    pool: tuple[Order, ...] = (Order(),)

    def of(self, stratum: str) -> tuple[Order, ...]:
        return self.own.get(name_key(stratum), self.pool) if self.own else self.pool


class Request(Struct):
    """Asks for a report. `depths` goes by stratum key; `pool` is for all strata not named there."""

    depths: dict[bytes, Depth] = {}
    pool: Depth | None = None
    orders: Orders | None = None
    # Subjects to list even if they are not drawn, with further keys to look up. None ends a watch, and so
    # does a restart.
    watch: dict[str, list[int] | None] = {}
    # Terms whose names to report. False ends that, and so does a restart.
    names: dict[str, bool] = {}
    # The evaluator has stored what the shard `inherited`.
    release: bool = False
    findings: list[Finding] = []
    sketch: Cut | None = None
    # The window's first day, or empty for no window. `days` has the depth and the orders of its days.
    first_day: str | None = None
    days: "Request | None" = None


def updated(before: dict[K, T], changes: Mapping[K, T | None]) -> dict[K, T]:
    """A copy with the changes, of which None removes its key. Without changes, it is the same object."""
    after = dict(before) if changes else before
    for key, value in changes.items():
        if value is None:
            after.pop(key, None)
        else:
            after[key] = value
    return after
