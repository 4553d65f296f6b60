"""The work that the undecided floors ask for."""

from collections.abc import Sequence
from math import inf

import numpy as np

from ..constants import SUSPECT_LEAD
from ..estimators.floor import FloorTest
from ..labels.labels import Labels
from ..settings import Settings
from .asks import MAX_OPEN_TASKS, Ask, Queue, Work, hours_each

# When each ask's turn comes, and the size of what it helps to decide.
Turns = dict[Ask, tuple[float, int]]


def turns_of(test: FloorTest, queues: Sequence[Queue]) -> Turns:
    """The next asks of one test, given the queue of each of its groups."""
    turns: Turns = {}
    accuracy, wanted = test.figures.accuracy, test.next_draws()
    pace = SUSPECT_LEAD if accuracy is not None and accuracy < test.floor else 1
    for group in np.unique(test.groups[wanted]).tolist():
        own = wanted[test.groups[wanted] == group]
        turn_at = dict(zip(test.places[own].tolist(), ((own + 1) / pace).tolist(), strict=True))
        turns |= {ask: (turn_at[ask.place], test.size) for ask in queues[group].first(max(turn_at) + 1)}
    return turns


def work_to_decide(
    tests: Sequence[FloorTest], turns: Sequence[Turns], labels: Labels, settings: Settings
) -> Work:
    """Let the tests take turns, the smallest first. A group's draws stay in their order."""
    first: Turns = {}
    for own in turns:
        first |= {ask: min(turn, first.get(ask, (inf, 0))) for ask, turn in own.items()}
    asks = sorted(first, key=first.__getitem__)[:MAX_OPEN_TASKS]
    if not (asks and (draws := sum([test.remaining or 0 for test in tests]))):
        return Work(asks)
    scale = max(1, draws / len(asks))
    return Work(
        asks,
        round(scale * sum([ask.verdicts for ask in asks])),
        round(scale * sum(hours_each(asks, labels, settings)), 6),
    )
