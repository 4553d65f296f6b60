"""The ratio estimator (Cochran, 1977, chapter 6): the accuracy of parts of the graph, such as slices.

It takes whichever observations touch a part, and is approximate where they are few.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..labels.votes import CORRECT, PENDING, WRONG
from ..sampling.observations import Fact, Observation
from .mean import Cells, Interval, mean
from .segments import quotient, sum_by
from .variance import Totals

StateOf = Callable[[str], int]
# The names of the parts that a triple is in.
Namer = Callable[[Fact], Iterable[str]]
# Weighted draws, and the weighted changes since they were drawn. Those that are `seen` are counted exactly.
Weighted = tuple[Sequence[Observation], Sequence[Observation]]


class Domain(NamedTuple):
    """A part of the graph, with its own observations. `answered` is the number of draws with a verdict."""

    draws: list[Observation]
    changes: list[Observation]
    triples: float
    interval: Interval
    answered: int


def by(
    names: Namer, weighted: Weighted, state_of: StateOf, confidence: float, bias: float = 0
) -> dict[str, Domain]:
    """The figures of each part that a draw touches, allowing for this bias of the whole sample."""
    draws, changes = (split(own, names) for own in weighted)
    rows = [
        (
            unit,
            1 if is_change and one.weight > 0 else -is_change,
            one.seen,
            abs(one.weight),
            *value_range(one, state_of),
            fmean([state_of(fact.id) == PENDING for fact in one.facts]),
        )
        for unit, name in enumerate(draws)
        for is_change, own in enumerate((draws[name], changes[name]))
        for one in own
    ]
    if not rows:
        return {}
    table = np.array(rows, np.float64).T
    (unit, sign, seen), cell = np.unique(table[:3], axis=1, return_inverse=True)
    totals = Totals(sum_by(cell.ravel(), Totals.terms(table[3], table[4:6]), len(unit)))
    size_variance = np.where(seen, 0, totals.sums[1] - totals.weight).clip(0)
    no, one = np.zeros(len(unit), bool), np.ones(len(unit))
    cells = Cells(unit.astype(np.int64), sign, totals.weight, totals, seen > 0, size_variance, no, one)
    is_answered = (table[1] == 0) & (table[5] - table[4] < 1)
    terms = np.array([np.copysign(table[3], table[1] + 0.5), is_answered, table[3] * table[6]])
    sizes, counts, missing = sum_by(table[0].astype(np.int64), terms, len(draws))
    intervals = mean(cells, np.arange(len(draws)), confidence, bias=bias).unless_swayed(
        quotient(missing, sizes)
    )
    parts = zip(draws, intervals.listed(), sizes.clip(0).tolist(), counts.astype(int).tolist(), strict=True)
    return {
        name: Domain(draws[name], changes[name], size, found if size >= 0.5 and count else Interval(), count)
        for name, found, size, count in parts
    }


def split(observations: Iterable[Observation], names: Namer) -> defaultdict[str, list[Observation]]:
    """For each name, the observations cut down to the facts that have it, with their share of the weight."""
    parts = defaultdict[str, list[Observation]](list)
    for one in observations:
        facts = defaultdict[str, list[Fact]](list)
        for fact in one.facts:
            for name in names(fact):
                facts[name].append(fact)
        for name, own in facts.items():
            parts[name].append(replace(one, facts=own, weight=one.weight * len(own) / len(one.facts)))
    return parts


def value_range(one: Observation, state_of: StateOf) -> tuple[float, float]:
    """The least and the most that its correct share can be."""
    states = [state_of(fact.id) for fact in one.facts]
    return states.count(CORRECT) / len(states), (len(states) - states.count(WRONG)) / len(states)
