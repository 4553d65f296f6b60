"""Recall against a gold set, for files and for the live graph. docs/method.md has the definitions.

Queries are reduced to counts of whole numbers, which can be added, taken back and merged exactly.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..estimators.segments import Segments
from ..estimators.variance import Strata, smoothed_wilson
from ..sampling.reports import Cell

# A gold item's place is the least K that it is within, or one of these.
MISSING, BEYOND = -1, 0

Item = TypeVar("Item", bound=Any)


def best_first(scores: Mapping[Item, float]) -> list[Item]:
    """Ties go by the item, so that the order of arrival cannot matter."""
    return sorted(sorted(scores), key=scores.__getitem__, reverse=True)


def places(gold: Iterable[Item], scores: Mapping[Item, float], ks: Sequence[int]) -> list[int]:
    """The place of each of one query's gold items among its predictions. `ks` rise."""
    if len(scores) <= ks[0]:
        return [ks[0] if item in scores else MISSING for item in gold]
    ordered, result = sorted(scores.values()), []
    ranks: dict[Item, int] = {}
    for item in gold:
        if (score := scores.get(item)) is None:
            result.append(MISSING)
            continue
        end = bisect_right(ordered, score)
        rank = len(ordered) - end + 1
        if rank <= ks[-1] and end > 1 and ordered[end - 2] == score:
            ranks = ranks or {other: at for at, other in enumerate(best_first(scores), 1)}
            rank = ranks[item]
        result.append(ks[bisect_left(ks, rank)] if rank <= ks[-1] else BEYOND)
    return result


def cells(placed: Sequence[int], predicates: Sequence[str]) -> list[Cell]:
    """What one query adds to the counts. Plain items have no predicates."""
    size = len(placed)
    found = size - placed.count(MISSING)
    result: list[Cell] = [(None, size, found, place) for place in placed]
    if predicates:
        sizes = dict.fromkeys(predicates, 1) if len(set(predicates)) == size else Counter(predicates)
        result += [(p, sizes[p], 0, place) for p, place in zip(predicates, placed, strict=True)]
    return result


def f1(precision: float | None, recall: float | None) -> float | None:
    if precision is None or recall is None:
        return None
    return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


class Hits:
    """The figures that follow from the counts. Each is None where it has nothing to average."""

    def __init__(self, counts: Mapping[Cell, int]) -> None:
        self.predicates = sorted({cell[0] for cell in counts if cell[0] is not None})
        # Row 0 of every sum is for whole queries, and the predicates follow.
        rows = {name: at for at, name in enumerate([None, *self.predicates])}
        table = sorted((rows[name], *rest, count) for (name, *rest), count in counts.items())
        self._row, self._size, self._found, self._place, self._count = (
            np.array(table, np.int64).reshape(-1, 5).T
        )
        self._present = self._place != MISSING
        self._queries = np.rint(self._sum(1 / self._size))
        self.queries = int(self._queries[0])
        self.gold, *self.predicate_gold = (int(total) for total in self._sum(1))
        self.found = int(self._sum(self._present)[0])
        self.recall = self.found / self.gold if self.gold else None

    def precision_at(self, k: int) -> float | None:
        return float(self._sum(self._within(k))[0]) / k / self.queries if self.queries else None

    def recall_by_predicate(self, k: int) -> list[float]:
        return self._recalls(k)[1:]

    def mean_recall_over_queries(self, k: int) -> float | None:
        return self._recalls(k)[0] if self.queries else None

    def mean_recall_over_predicates(self, k: int) -> float | None:
        return round(float(np.mean(self._recalls(k)[1:])), 14) if self.predicates else None

    def interval(self, confidence: float) -> tuple[float, float] | tuple[None, None]:
        """The interval for recall, with each query as one draw, weighted by its gold."""
        if (r := self.recall) is None:
            return None, None
        gold_squares = self._sum(self._size)[0]
        products, found_squares = (self._sum(self._present * x)[0] for x in (self._size, self._found))
        spread = max(0.0, (found_squares - 2 * r * products) / gold_squares + r * r)
        n = self.gold**2 / gold_squares
        one = Strata(Segments([1]), *np.array([[1], [n], [r], [r / n], [(spread + r * r) / n]]))
        [low], [high] = smoothed_wilson(one, confidence)
        return round(max(0.0, float(low)), 12), round(min(1.0, float(high)), 12)

    def _within(self, k: int) -> NDArray[np.bool_]:
        return (self._place > BEYOND) & (self._place <= k)

    def _recalls(self, k: int) -> list[float]:
        # Rounded, so that thirds add up to 1.
        means = self._sum(self._within(k) / self._size) / np.maximum(self._queries, 1)
        return [round(mean, 14) for mean in means.tolist()]

    def _sum(self, values: NDArray[Any] | int) -> NDArray[Any]:
        """The total of a value over the gold items, for each row."""
        return np.bincount(self._row, self._count * values, len(self.predicates) + 1)
