"""What the judge says of each group's first draws, and how that pairs with the people's verdicts."""

from collections.abc import Sequence
from itertools import chain
from math import ceil, nan

import numpy as np
from numpy.typing import NDArray

from ..settings import MAX_JUDGE_DRAWS, Settings
from .answers import Answers
from .assisted import Paired, Powers
from .basis import Basis
from .sample import Draws, Group

# A group's share changes with every delta, and its number of draws should not.
_STEP = 10
# Scores beyond these quantiles count as at them, so that one outlier cannot flatten the rest.
_SCORE_RANGE = (0.01, 0.99)
# By this many standard deviations, the labelled draws differ from the other judged ones only for a reason.
_DEVIATIONS = 3.5


def judge_draws(groups: Sequence[Group], settings: Settings) -> list[int]:
    """In proportion to size, or what a group's own margin takes."""
    if not settings.assist:
        return [0] * len(groups)
    live, given = sum([group.live for group in groups]), settings.judge_draws
    wanted = [
        max(group.live / live / settings.epsilon**2, group.margin**-2 if group.margin else 0)
        for group in groups
    ]
    scale = given / sum(wanted) if given else min(5, MAX_JUDGE_DRAWS / sum(wanted))
    step = _STEP if len(groups) > 1 else 1
    return [min(g.size, step * ceil(round(scale * n / step, 6))) for g, n in zip(groups, wanted, strict=True)]


class Opinions:
    def __init__(self, basis: Basis, draws: Draws, count: int, _revision: int) -> None:
        self.draws, self.wanted, self.count = draws, count, min(count, len(draws.listed))
        self._starts, sizes = draws.starts[: self.count], draws.sizes[: self.count]
        ids = draws.ids[: int(sizes.sum())]
        # Scores that are used as they stand, since they have not been frozen.
        self.fresh_scores: dict[str, float] = {}
        if basis.settings.assist == "score":
            members = chain.from_iterable([draw.members for draw in draws.listed[: self.count]])
            kept = list(zip(members, basis.judgements.scores.values(ids), strict=True))
            self.fresh_scores = {m.id: m.score for m, score in kept if score is None and m.score is not None}
            given = [m.score if score is None else score for m, score in kept]
        else:
            given = basis.judgements.probabilities.values(ids)
        values = np.array([nan if value is None else value for value in given], np.float64)
        answered = ~np.isnan(values)
        self.judged = len({ids[at] for at in np.flatnonzero(answered).tolist()})
        self.unjudged = {id_ for id_, value in zip(ids, given, strict=True) if value is None}
        self._f = self._missing = np.zeros(0)
        if self.judged:
            known = _scaled(values[answered]) if basis.settings.assist == "score" else values[answered]
            values[answered], values[~answered] = known, known.mean()
            self._f, self._missing = (
                np.add.reduceat(x, self._starts) / sizes for x in (values, 1.0 - answered)
            )

    def pair(self, answers: Answers, places: NDArray[np.int64]) -> Paired | None:
        """For these labelled draws. None if the judge has not treated them like the later ones."""
        if not len(places) or places[-1] + 1 >= len(self._f):
            return None
        end = self._alike_to(places)
        f, (kept, low, _, high, _) = self._f[:end], answers.terms[:, places]
        gap, spread = float(f.mean() - f[places].mean()), float(f.var())
        if (
            spread < 1e-12
            or gap * gap > _DEVIATIONS**2 * spread * (1 / len(places) - 1 / end)
            or not kept.any()
        ):
            return None
        judged = len(places) + np.count_nonzero(np.delete(self._missing[:end], places) < 1)
        sums = (_powers(v[kept > 0], f[places][kept > 0]) for v in (low, high))
        return Paired(next(sums), next(sums), int(judged), gap, float(f.min()), float(f.max()))

    def _alike_to(self, places: NDArray[np.int64]) -> int:
        """The most draws that lack judgements as often as the labelled ones, as a judge may be part-way."""
        first = int(places[-1]) + 1
        ends = np.arange(first, len(self._missing) + 1)
        share = np.cumsum(self._missing)[first - 1 :] / ends
        allowed = _DEVIATIONS**2 * share * (1 - share) * (1 / len(places) - 1 / ends)
        alike = np.flatnonzero((share - self._missing[places].mean()) ** 2 <= allowed + 1e-12)
        return int(ends[alike[-1]]) if len(alike) else first


def paired_now(_: Basis, opinions: Opinions, answers: Answers) -> Paired | None:
    """For the draws that the estimate uses."""
    return opinions.pair(answers, np.arange(answers.prefix))


def paired_when_answered(_: Basis, opinions: Opinions, answers: Answers) -> Paired | None:
    """For the draws that lack no verdict, which say what further ones will be like."""
    return opinions.pair(answers, np.flatnonzero(answers.pending[: answers.reach] == 0))


def _scaled(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    least, most = np.quantile(scores, _SCORE_RANGE, method="nearest")
    return (np.clip(scores, least, most) - least) / ((most - least) or 1)  # type: ignore[no-any-return]


def _powers(v: NDArray[np.float64], f: NDArray[np.float64]) -> Powers:
    vv, ff = v * v, f * f
    return Powers(
        len(v), *np.array([v, f, vv, v * f, ff, vv * v, vv * f, v * ff, ff * f]).sum(axis=1).tolist()
    )
