"""Records that go out: estimates and tasks. docs/records.md explains each field."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["empty", "sampling", "ok", "stalled"]
Reason = Literal["exceeded", "restored", "changed"]
Why = Literal["new", "unsure", "tie", "second"]
Decision = Literal["above", "below", "close", "undecided"]
# `check` goes by the first of these that any floor has.
WORST_FIRST: tuple[Decision | None, ...] = ("below", "undecided", "close", "above", None)
Offsets = dict[str, dict[str, int]]

# From this many unmatched deletes on, kgacc gives this advice.
MANY_UNMATCHED = 100
SNAPSHOT_FIRST = (
    "A change feed does not give the whole graph: was a snapshot loaded first, with the same terms?"
)


@dataclass(frozen=True, slots=True)
class Triple:
    id: str
    s: str
    p: str
    o: str
    evidence: str | None


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    status: Literal["open", "done", "withdrawn"]
    rank: int
    subject: str
    triples: tuple[Triple, ...]
    why: Why = "new"
    answered: tuple[str, ...] = ()
    names: dict[str, str] = field(default_factory=dict, hash=False)
    descriptions: dict[str, str] = field(default_factory=dict, hash=False)
    links: dict[str, str] = field(default_factory=dict, hash=False)
    as_of: str | None = None


@dataclass(frozen=True, slots=True)
class Stratum:
    name: str
    triples: int
    accuracy: float | None
    low: float
    high: float
    epsilon: float | None
    pooled: bool
    floor: float | None = None
    decision: Decision | None = None


@dataclass(frozen=True, slots=True)
class RecallAtK:
    k: int
    mean_recall_over_queries: float | None
    mean_recall_over_predicates: float | None


@dataclass(frozen=True, slots=True)
class Labeller:
    name: str
    correct: int
    wrong: int
    unsure: int
    share_correct: float | None
    seconds_per_label: float | None
    reviewer: bool
    # Left out of comparisons, so that a labeller still equals one that is built from the fields above.
    checked: int = field(default=0, compare=False)
    error_rate: float | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Agreement:
    triples: int
    share: float
    kappa: float | None


@dataclass(frozen=True, slots=True)
class Estimate:
    version: int
    time: str
    status: Status
    reason: Reason
    accuracy: float | None
    low: float
    high: float
    moe: float
    epsilon: float
    confidence: float
    triples: int
    draws: int
    labelled: int
    pending: int
    hours: float
    labels_needed: int | None
    hours_needed: float | None
    stalled_because: str | None
    ghosts: int
    unmatched_deletes: int
    checksum: str
    strata: tuple[Stratum, ...]
    offsets: Offsets | None
    gold: int = 0
    recall: float | None = None
    recall_low: float | None = None
    recall_high: float | None = None
    f1: float | None = None
    recall_at_k: tuple[RecallAtK, ...] = ()
    repairs: int = 0
    labellers: tuple[Labeller, ...] = ()
    agreement: Agreement | None = None
    warnings: tuple[str, ...] = ()
    rejected: int = 0
    rejected_because: str | None = None
    judged: int = 0
    unjudged: int = 0
    judge_saving: float | None = None
    floor: float | None = None
    decision: Decision | None = None
    quorum: int = 1
    assist: str | None = None


@dataclass(frozen=True, slots=True)
class Slice:
    name: str
    share: float
    accuracy: float | None
    low: float
    high: float
    labelled: int
    wrong: int | None
    enough: bool
    kinds: dict[str, int] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Threshold:
    score: float
    share: float
    accuracy: float | None
    low: float
    high: float
    labelled: int
    enough: bool


@dataclass(frozen=True, slots=True)
class Comparison:
    name: str
    time: str
    difference: float
    low: float
    high: float
    changed: float
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class LabelReceipt:
    """`unmatched` lists stored ids that kgacc never issued."""

    stored: int
    unmatched: tuple[str, ...]
