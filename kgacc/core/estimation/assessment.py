"""The verdict on a sample: the interval, the status, and what to ask next.

This is a function of the sample, the labels and the settings, never of history.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

from msgspec.structs import replace

from ..results import Status
from .answers import Answers
from .assisted import Paired
from .basis import Basis
from .deciding import floor_tests, work_to_decide
from .figures import Figures, figures_of
from .floor import FloorTest
from .opinions import Opinions, judge_draws, paired_now
from .planning import FIRST_TASKS, MAX_OPEN_TASKS, Goal, Work, plan, require, work
from .sample import Draws, Group
from .selection import Ask, hours_each
from .tally import Tally
from .unsure import Unsure

BUDGET_SPENT = "the budget is spent"
_NOTHING_LEFT = "there is nothing left to ask: every triple that could help has a verdict"


@dataclass
class Assessment:
    status: Status
    tallies: Sequence[Tally] = ()
    figures: Figures = field(default_factory=Figures)
    # By stratum, and under None for the whole graph.
    floors: Mapping[str | None, FloorTest] = field(default_factory=dict)
    asks: list[Ask] = field(default_factory=list)
    labels_needed: int | None = 0
    hours_needed: float | None = 0.0
    stalled_because: str | None = None


def assess(basis: Basis, groups: Sequence[Group]) -> Assessment:
    """The labels must be held for the groups' entities."""
    if not groups:
        return Assessment("empty")
    basis.begin()
    settings = basis.settings
    tallies = [_tally_of(basis, *pair) for pair in zip(groups, judge_draws(groups, settings), strict=True)]
    require(tallies, [0] * len(tallies))
    tests = floor_tests(basis, tallies)
    figures = tests[None].final_figures if settings.floor else basis.cached(figures_of, tuple(tallies))
    result = Assessment("ok", tallies, figures, tests)
    goal = Goal(
        not settings.floor and figures.moe > settings.epsilon,
        [tally.group.margin is not None and basis.cached(_exceeds, tally) for tally in tallies],
    )
    undecided = {name: test for name, test in tests.items() if test.decision == "undecided"}
    # Floors come first, since they are answered soonest, and their labels count for the margins too.
    wanted = [_work_on_floors(basis, undecided)] if undecided else []
    if goal.overall or any(goal.unmet):
        wanted.append(_work_towards(basis, goal, tallies))
    if wanted:
        asks = next((found.asks for found, _ in wanted if found.asks), [])
        _, result.labels_needed, result.hours_needed = max((w for w, _ in wanted), key=lambda w: w.hours or 0)
        result.asks = _within_budget(basis, asks)
        if not result.asks:
            spent = asks and f"{BUDGET_SPENT}: raise budget_hours from {settings.budget_hours:g}"
            result.stalled_because = spent or next((why for _, why in wanted if why), _NOTHING_LEFT)
        result.status = "sampling" if result.asks else "stalled"
    return result


def _tally_of(basis: Basis, group: Group, judged: int) -> Tally:
    answers = basis.cached(_answers, group.draws, group.margin, basis.labels.revisions[group.draws.entities])
    if not basis.settings.assist:
        return basis.cached(_tally, group, answers, None, None)
    opinions = basis.cached(Opinions, group.draws, judged, basis.judgements.revision)
    return basis.cached(_tally, group, answers, opinions, basis.cached(paired_now, opinions, answers))


def _answers(basis: Basis, draws: Draws, margin: float | None, _revision: int) -> Answers:
    return Answers(draws, margin, basis.labels.states, basis.settings)


def _tally(
    _: Basis, group: Group, answers: Answers, opinions: Opinions | None, paired: Paired | None
) -> Tally:
    return Tally(group, answers, opinions, paired)


def _exceeds(basis: Basis, tally: Tally) -> bool:
    return figures_of(basis, [tally]).moe > (tally.group.margin or 1)


def _without_unsure(basis: Basis, answers: Answers, margin: float | None) -> Answers:
    return Answers(answers.draws, margin, basis.labels.states, replace(basis.settings, unsure="skip"))


def _too_unsure(basis: Basis, unsure: Unsure, tallies: Sequence[Tally], goal: str) -> str:
    sure = [Tally(t.group, basis.cached(_without_unsure, t.answers, t.group.margin)) for t in tallies]
    return unsure.explain(goal, figures_of(basis, sure)[:3], basis.labels.has_team)


def _work_on_floors(basis: Basis, tests: Mapping[str | None, FloorTest]) -> tuple[Work, str | None]:
    why, hopeful = None, []
    for name, test in tests.items():
        if unsure := test.hopeless():
            why = _too_unsure(basis, unsure, test.tallies, f"a floor of {test.floor:g}")
            why = why if name is None else f"in stratum {name}, {why}"
        else:
            hopeful.append(test)
    return work_to_decide(basis, hopeful), why


def _work_towards(basis: Basis, goal: Goal, tallies: Sequence[Tally]) -> tuple[Work, str | None]:
    """The work, or why there is none. A margin that "unsure" spoils is given up, and the others go on."""
    labels, settings = basis.labels, basis.settings
    chosen = plan(basis, tallies, goal)
    needed: Sequence[float] = chosen.needed or [inf] * len(tallies)
    most = MAX_OPEN_TASKS

    def give_up(margin: float, some: Sequence[Tally], draws: float) -> str | None:
        nonlocal most
        if not any(tally.answers.unsure_sum for tally in some):
            return None
        unsure = Unsure.of(some)
        if unsure.stops(margin, draws, labels.has_team, settings):
            return _too_unsure(basis, unsure, some, f"a margin of {margin:g}")
        if unsure.is_costly(margin):
            # Short sheets, so that a stop does not come after days of work.
            most = max(FIRST_TASKS, unsure.answered // 4)
        return None

    if goal.overall and (why := give_up(settings.epsilon, tallies, sum(needed))):
        return Work([]), why
    why, unmet = None, list(goal.unmet)
    for at, tally in enumerate(tallies):
        if unmet[at] and (own := give_up(tally.group.margin or 1, [tally], needed[at])):
            why, unmet[at] = f"in stratum {tally.group.name}, {own}", False
    if why:
        if not goal.overall and not any(unmet):
            return Work([]), why
        chosen = plan(basis, tallies, goal := Goal(goal.overall, unmet))
    return work(basis, chosen, goal, most), None


def _within_budget(basis: Basis, asks: list[Ask]) -> list[Ask]:
    if (budget := basis.settings.budget_hours) is not None:
        left = budget - basis.labels.totals.hours(basis.settings)
        for at, hours in enumerate(hours_each(basis, asks)):
            if (left := left - hours) < -1e-9:
                return asks[:at]
    return asks
