"""A cheap judge's probabilities, or the scores that stand in for them. They never decide a triple.

Once people have begun, a triple keeps its first one. A later one may know their verdicts, or be on
another scale. Either would set the labelled draws apart from the rest, and bias the estimate.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil, isnan, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .constants import JUDGED_DRAWS, LABELLED_DRAWS, SCORE_RANGE
from .estimators.segments import Segments
from .labels.labels import Labels
from .records.judgement import Judgement
from .sampling.groups import Group
from .sampling.observations import Auxiliary, Observation, facts_in
from .settings import MAX_JUDGE_DRAWS, Settings
from .storage import keys
from .storage.store import Store, put, put_many, read, read_all, read_many

# Retracting this name lets the scores be read anew.
SCORE_JUDGE = "score"
_MOST_HELD = 300_000
# A group's share changes with every delta, and its number of draws should not.
_STEP = 10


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


def judge_draws(groups: Sequence[Group], settings: Settings) -> list[int]:
    """The draws that the judge gets of each group: in proportion to size, or what its own margin takes."""
    if not settings.assist:
        return [0] * len(groups)
    triples, given = sum([group.size for group in groups]), settings.judge_draws
    wanted = [
        max(group.size / triples / settings.epsilon**2, group.margin**-2 if group.margin else 0)
        for group in groups
    ]
    usual = LABELLED_DRAWS if settings.assist == "labellers" else JUDGED_DRAWS
    scale = given / sum(wanted) if given else min(usual, MAX_JUDGE_DRAWS / sum(wanted))
    step = _STEP if len(groups) > 1 else 1
    return [min(g.size, step * ceil(round(scale * n / step, 6))) for g, n in zip(groups, wanted, strict=True)]


class Judged:
    """The judge's work on a panel's first `wanted` draws. A skipped triple has the mean of the others."""

    def __init__(
        self, judgements: Judgements, by_score: bool, draws: Sequence[Observation], wanted: int
    ) -> None:
        self.draws, self.wanted = draws[:wanted], wanted
        facts = facts_in(self.draws)
        by_draw = Segments([len(x.facts) for x in self.draws])
        ids = [fact.id for fact in facts]
        # Scores that are used as they stand, since they have not been frozen.
        self.fresh_scores: dict[str, float] = {}
        if by_score:
            kept = list(zip(facts, judgements.scores.values(ids), strict=True))
            self.fresh_scores = {x.id: x.score for x, score in kept if score is None and x.score is not None}
            given = [x.score if score is None else score for x, score in kept]
        else:
            given = judgements.given(ids)
        self.unjudged = {id_ for id_, value in zip(ids, given, strict=True) if value is None}
        values = np.array([nan if value is None else value for value in given], np.float64)
        self.opinions: Auxiliary | None = None
        if (answered := ~np.isnan(values)).any():
            known = _scaled(values[answered]) if by_score else values[answered]
            values[answered], values[~answered] = known, known.mean()
            means, skipped = (by_draw.total(np.array([values, ~answered])) / by_draw.lengths).tolist()
            self.opinions = Auxiliary(
                means, skipped, len({ids[at] for at in np.flatnonzero(answered).tolist()})
            )


def _scaled(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    least, most = np.quantile(scores, SCORE_RANGE, method="nearest")
    return (np.clip(scores, least, most) - least) / ((most - least) or 1)  # type: ignore[no-any-return]
