"""What the judge, or the scores, say of each group's first draws."""

from collections.abc import Sequence
from math import ceil, nan

import numpy as np
from numpy.typing import NDArray

from ..constants import JUDGED_DRAWS, LABELLED_DRAWS, SCORE_RANGE
from ..estimators.segments import Segments
from ..sampling.groups import Group
from ..sampling.observations import Observation, Opinions
from ..settings import MAX_JUDGE_DRAWS, Settings
from .judgements import Judgements

# A group's share changes with every delta, and its number of draws should not.
_STEP = 10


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
        facts = [x for draw in self.draws for x in draw.facts]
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
        self.opinions: Opinions | None = None
        if (answered := ~np.isnan(values)).any():
            known = _scaled(values[answered]) if by_score else values[answered]
            values[answered], values[~answered] = known, known.mean()
            means, skipped = (by_draw.total(np.array([values, ~answered])) / by_draw.lengths).tolist()
            self.opinions = Opinions(
                means, skipped, len({ids[at] for at in np.flatnonzero(answered).tolist()})
            )


def _scaled(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    least, most = np.quantile(scores, SCORE_RANGE, method="nearest")
    return (np.clip(scores, least, most) - least) / ((most - least) or 1)  # type: ignore[no-any-return]
