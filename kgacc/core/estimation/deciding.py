"""The work that the undecided floors ask for."""

from collections.abc import Sequence
from math import inf

import numpy as np

from .basis import Basis
from .floor import FloorTest
from .planning import MAX_OPEN_TASKS, Work
from .selection import Ask, Queue, hours_each, repair_asks
from .tally import Tally

# A stratum that looks bad goes on this much further before the others get their turn.
_SUSPECT_LEAD = 8


def floor_tests(basis: Basis, tallies: Sequence[Tally]) -> dict[str | None, FloorTest]:
    """By stratum, and under None for the whole graph."""
    tests = {t.group.name: basis.cached(FloorTest, (t,), t.group.floor) for t in tallies if t.group.floor}
    if floor := basis.settings.floor:
        tests[None] = basis.cached(FloorTest, tuple(tallies), floor)
    return tests


def work_to_decide(basis: Basis, tests: Sequence[FloorTest]) -> Work:
    """The tests take turns, the smallest first, and a group's draws stay in their order."""
    turns: dict[Ask, tuple[float, int]] = {}
    draws: list[float | None] = []
    for test in tests:
        own, remaining = basis.cached(_turns, test)
        turns |= {ask: min(turn, turns.get(ask, (inf, 0))) for ask, turn in own.items()}
        draws.append(remaining)
    asks = sorted(turns, key=turns.__getitem__)[:MAX_OPEN_TASKS]
    if not asks or not any(draws):
        return Work(asks)
    scale = max(1, sum(filter(None, draws)) / len(asks))
    return Work(
        asks,
        round(scale * sum([len(ask.members) for ask in asks])),
        round(scale * sum(hours_each(basis, asks)), 6),
    )


def _turns(basis: Basis, test: FloorTest) -> tuple[dict[Ask, tuple[float, int]], float | None]:
    turns: dict[Ask, tuple[float, int]] = {}
    for tally in test.tallies if test.needs_repairs() else ():
        turns |= dict.fromkeys(basis.cached(repair_asks, tally, MAX_OPEN_TASKS), (0, test.live))
    accuracy, wanted = test.figures.accuracy, test.next_draws()
    pace = _SUSPECT_LEAD if accuracy is not None and accuracy < test.floor else 1
    for group in np.unique(test.groups[wanted]).tolist():
        own = wanted[test.groups[wanted] == group]
        turn_at = dict(zip(test.places[own].tolist(), ((own + 1) / pace).tolist(), strict=True))
        queue = basis.cached(Queue, test.tallies[group].answers)
        for at in range(queue.count(max(turn_at) + 1)):
            turns[queue.asks[at]] = turn_at[queue.places[at]], test.live
    return turns, test.remaining()
