"""The kinds of input. Both runners carry whatever is listed here: its topic, intake and packs follow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, Self, TypeVar

from .analysis.marks import Mark, parse_mark
from .erasure import Erasure, parse_erasure
from .evaluator.evaluator import Evaluator
from .evaluator.omissions import LoadState
from .labels.sheets import SheetRequest, parse_sheet_request
from .normal import normal
from .records.delta import Delta, parse_delta, parse_sent_delta
from .records.fields import parse_as
from .records.judgement import Judgement, parse_judgement
from .records.label import Label, parse_label
from .records.name import Name, parse_name
from .results import LabelReceipt
from .settings import Settings
from .shard.gold import stored_gold
from .shard.graph import stored_triples
from .shard.names import stored_names
from .shard.shard import Shard
from .storage.store import Store

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Input(Generic[R]):
    """A kind of input, with the type of its records and the function that checks one."""

    # Ends the name of its topic, and is stored in packs and state rows.
    name: str
    record: type[R]
    parse: Callable[[object], R]
    _: KW_ONLY
    # The owner's own change feed, in the owner's format.
    is_feed: bool = False
    # Its topic keeps every message for ever.
    is_kept: bool = True
    # Its records are labels, which are dated no later than their arrival.
    is_timed: bool = False
    # A deployment that does not use it can do without its topic.
    is_optional: bool = True

    def under(self, settings: Settings) -> Self:
        """The kind as these settings have it."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class ShardInput(Input[R]):
    """Records that go to the shard of their subject, or without one to every shard.

    Order matters only within a subject, and against the records that have none.
    """

    subject: Callable[[R], str] = attrgetter("s")
    # Also takes the time of arrival. Yields how many are finished. Applying the rest again is safe.
    apply: Callable[[Shard, Sequence[R], float], Iterator[int]]
    stored: Callable[[Store], Iterator[R]]

    def under(self, settings: Settings) -> Self:
        """The kind with the subjects by which these settings know its records."""
        subject = self.subject
        return replace(self, subject=lambda x: normal(subject(x))) if settings.normalise else self

    def runs(self, records: Sequence[R]) -> list[Sequence[R]]:
        """These records, cut into runs of those that have a subject and of those that have none."""
        if all(map(self.subject, records)):
            return [records]
        return [list(run) for _, run in groupby(records, lambda record: bool(self.subject(record)))]

    def by_subject(self, records: Sequence[R]) -> list[R]:
        """These records in the order of their subjects, as far as that changes nothing."""
        return [record for run in self.runs(records) for record in sorted(run, key=self.subject)]


@dataclass(frozen=True, eq=False, kw_only=True)
class EvaluatorInput(Input[R]):
    """Records that go to the evaluator. `apply` also takes their time of arrival."""

    apply: Callable[[Evaluator, Sequence[R], float], LabelReceipt | None]


DELTAS = ShardInput(
    "deltas",
    Delta,
    parse_sent_delta,
    is_feed=True,
    is_kept=False,
    is_optional=False,
    apply=Shard.apply,
    stored=stored_triples,
)
GOLD = ShardInput("gold", Delta, parse_delta, is_optional=False, apply=Shard.apply_gold, stored=stored_gold)
NAMES = ShardInput(
    "names", Name, parse_name, subject=attrgetter("term"), apply=Shard.apply_names, stored=stored_names
)
LABELS = EvaluatorInput("labels", Label, parse_label, is_timed=True, is_optional=False, apply=Evaluator.label)
JUDGEMENTS = EvaluatorInput("judgements", Judgement, parse_judgement, apply=Evaluator.judge)
MARKS = EvaluatorInput("marks", Mark, parse_mark, apply=Evaluator.mark)
SHEETS = EvaluatorInput("sheets", SheetRequest, parse_sheet_request, apply=Evaluator.request_sheets)
ERASURES = EvaluatorInput("erasures", Erasure, parse_erasure, is_kept=False, apply=Evaluator.erase)
LOADS = EvaluatorInput(
    "loads", LoadState, partial(parse_as, LoadState), is_kept=False, apply=Evaluator.note_loads
)

INPUTS: dict[str, ShardInput[Any] | EvaluatorInput[Any]] = {
    kind.name: kind for kind in (DELTAS, LABELS, GOLD, NAMES, JUDGEMENTS, MARKS, SHEETS, ERASURES, LOADS)
}
