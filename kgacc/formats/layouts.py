"""The columns of each kind of file."""

from collections.abc import Callable, Set
from typing import NamedTuple

from ..core.recall.rankings import OTHER_NAMES
from ..core.records.delta import DELTA_FIELDS, READ_FIELDS
from ..core.records.judgement import JUDGEMENT_FIELDS, OPINION_FIELDS
from ..core.records.label import LABEL_FIELDS
from ..core.records.name import NAME_FIELDS
from ..core.records.spellings import LABELLER_NAMES, TIME_NAMES, squeezed
from ..core.records.tags import tag_key
from .tools import label_studio

TERMS = frozenset("spo")
# Whether Mechanical Turk or Toloka has accepted a piece of work.
CROWD_STATUS = "assignmentstatus"
_TRIPLE_COLUMNS = "s, p and o (or subject, predicate and object)"


class Layout(NamedTuple):
    known: frozenset[str]
    is_header: Callable[[Set[str]], bool]
    expected: str
    # The fields of a table without a header.
    in_order: tuple[str, ...] = ("s", "p", "o")
    # Further columns that count, without case, spaces and punctuation.
    others: frozenset[str] = frozenset()
    # A bad value in one of these fields does not cost its row.
    optional: frozenset[str] = frozenset()
    holds_graphs: bool = False

    def knows(self, name: str) -> bool:
        return (
            name in self.known
            or squeezed(name) in self.others
            or bool("tags" in self.known and tag_key(name))
        )


def _names_item(names: Set[str]) -> bool:
    return "item" in names or not set(OTHER_NAMES["item"]).isdisjoint(map(squeezed, names))


DELTAS = Layout(
    READ_FIELDS,
    # Subjects alone list entities to delete. Beside unknown columns they may be misnamed triples.
    lambda names: names >= TERMS or (bool(names & {"s", "op"}) and names <= DELTA_FIELDS - {"p", "o"}),
    f"{_TRIPLE_COLUMNS}, which --columns can rename",
    optional=frozenset({"source", "batch", "score", "evidence", "cause"}),
    holds_graphs=True,
)
LABELS = Layout(
    LABEL_FIELDS - {"retract", "retracted_by"} | label_studio.COLUMNS,
    lambda names: (
        bool(names & {"verdict", "label"}) and bool(names & {"id", label_studio.ID} or names >= TERMS)
    ),
    "verdict (or label), and either id or s, p and o",
    ("s", "p", "o", "verdict"),
    frozenset((*LABELLER_NAMES, *TIME_NAMES, CROWD_STATUS)),
)
JUDGEMENTS = Layout(
    JUDGEMENT_FIELDS - {"retract"},
    lambda names: bool(names & OPINION_FIELDS) and ("id" in names or names >= TERMS),
    "probability (or verdict), and either id or s, p and o",
    ("s", "p", "o", "probability"),
)
NAMES = Layout(
    NAME_FIELDS,
    lambda names: bool(names & {"term", "id"}) and bool(names & {"name", "label", "description", "url"}),
    "term (or id), and name (or label), description or url",
    ("term", "name", "description"),
    optional=frozenset({"description", "url"}),
)
LABELLED_TRIPLES = Layout(
    DELTA_FIELDS | {"verdict", "label"},
    lambda names: bool(names & {"verdict", "label"}) and names >= TERMS,
    f"{_TRIPLE_COLUMNS}, and label",
    ("s", "p", "o", "label"),
)
RANKINGS = Layout(
    frozenset({*TERMS, "query", "item", "score", "op", "rank", "grade"}),
    lambda names: names >= TERMS or _names_item(names),
    f"{_TRIPLE_COLUMNS}, or item",
    others=frozenset(name for names in OTHER_NAMES.values() for name in names),
    holds_graphs=True,
)
