"""The stored probabilities, and the scores that stand in for them.

Once people have begun, a triple keeps its first one. A later one may know their verdicts, or be on
another scale. Either would set the labelled draws apart from the rest, and bias the estimate.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan, nan
from typing import NamedTuple

from ..labels.labels import Labels
from ..storage import keys
from ..storage.store import Store, put, put_many, read, read_all, read_many
from .record import Judgement

# Retracting this name lets the scores be read anew.
SCORE_JUDGE = "score"
_MOST_HELD = 300_000


class _Row(NamedTuple):
    value: float | None
    by: str


class Probabilities:
    """Rows of a value and its judge. NaN stands for no answer, and None for no row."""

    def __init__(self, store: Store, prefix: bytes) -> None:
        self._store, self._prefix = store, prefix
        self._held: dict[str, float | None] = {}
        self.revision = 0

    def values(self, ids: Sequence[str]) -> list[float | None]:
        if len(self._held) > _MOST_HELD:
            self._held = {}
        new = list(set(ids).difference(self._held))
        for id_, row in zip(new, read_many(self._store, self._prefix, new, _Row), strict=True):
            self._held[id_] = row and (nan if row.value is None else row.value)
        return list(map(self._held.__getitem__, ids))

    def put(self, rows: Mapping[str, _Row | None]) -> None:
        put_many(self._store, self._prefix, rows)
        self.revision += bool(rows)
        for id_ in rows:
            self._held.pop(id_, None)

    def retract(self, by: str) -> None:
        self.put(
            {id_: None for id_, row in read_all(self._store, self._prefix, _Row).items() if row.by == by}
        )


class Judgements:
    def __init__(self, store: Store, labels: Labels, by_labellers: bool) -> None:
        self._store, self._labels, self.by_labellers = store, labels, by_labellers
        self.probabilities = Probabilities(store, keys.JUDGEMENT)
        self.scores = Probabilities(store, keys.SCORE)
        # Different probabilities for triples without a verdict, which came too late to count.
        self.late = read(store, keys.LATE_JUDGEMENTS, int) or 0

    @property
    def revision(self) -> int:
        return self.probabilities.revision + self.scores.revision

    def given(self, ids: Sequence[str]) -> list[float | None]:
        """The judge's probabilities. NaN stands for no answer, and None for one that is still to come."""
        return self._labels.first_opinions(ids) if self.by_labellers else self.probabilities.values(ids)

    @property
    def are_frozen(self) -> bool:
        return bool(self._labels.totals.sums.triples)

    def add(self, judgements: Iterable[Judgement]) -> None:
        late, run = self.late, list[Judgement]()
        for judgement in judgements:
            if judgement.retract:
                self._take(run)
                self.probabilities.retract(judgement.by)
                if judgement.by == SCORE_JUDGE:
                    self.scores.retract(SCORE_JUDGE)
                self.late, run = 0, []
            else:
                run.append(judgement)
        self._take(run)
        if self.late != late:
            put(self._store, keys.LATE_JUDGEMENTS, self.late)

    def freeze(self, scores: Mapping[str, float]) -> None:
        ids = list(scores)
        new = (id_ for id_, kept in zip(ids, self.scores.values(ids), strict=True) if kept is None)
        self.scores.put({id_: _Row(scores[id_], SCORE_JUDGE) for id_ in new})

    def _take(self, judgements: Sequence[Judgement]) -> None:
        ids, is_frozen = [judgement.id for judgement in judgements], self.are_frozen
        kept, rows = dict(zip(ids, self.probabilities.values(ids), strict=True)), {}
        for one in judgements:
            if (old := kept[one.id]) is None or isnan(old) or not (is_frozen or one.probability is None):
                kept[one.id], rows[one.id] = one.probability, _Row(one.probability, one.by)
            elif one.probability not in (None, kept[one.id]) and not self._labels.votes(one.id):
                self.late += 1
        self.probabilities.put(rows)
