"""What the dashboard is sent."""

from math import ceil
from typing import Any

import msgspec

from ..core.fieldwork.plan import BUDGET_SPENT
from ..report.description import Description, decision_remark, wrong_rows
from ..runners.view import State

_WRONG_SHOWN, _ROWS_SHOWN = 100, 200
_SPARE, _USUAL_HOURS = 1.2, 3


def overview(state: State) -> dict[str, Any]:
    """All that is quick to work out."""
    latest, wrong = wrong_rows(state, _WRONG_SHOWN, at_random=False)
    page = {
        "estimate": state.estimate,
        "wrong": {"latest": latest, "count": wrong, "fixed": len(state.fixed)},
    }
    if not (state.estimate and state.estimate.triples):
        return page
    shown = Description(state)
    return page | {
        "history": [msgspec.structs.asdict(point) for point in state.history],
        "events": list(shown.events()),
        "budget": budget_needed(state),
        "decision": state.estimate.decision and decision_remark(state.estimate),
        "remarks": shown.remarks(),
        "unchecked": shown.unchecked(),
        "strata": shown.strata(_ROWS_SHOWN),
        "labellers": shown.labellers(),
    }


def analysis(state: State, by: str | None) -> dict[str, Any]:
    shown = Description(state)
    by = by if by and by in shown.attributes else shown.attributes[0]
    return {
        "by": by,
        "choices": shown.attributes,
        "slices": shown.slices(by, _ROWS_SHOWN),
        "kinds": shown.kinds(),
        "thresholds": shown.thresholds(),
        "marks": shown.marks(),
    }


def budget_needed(state: State) -> int | None:
    """Hours that should be enough, if the budget is what stalls the labelling."""
    e = state.estimate
    if not (e and e.stalled_because and e.stalled_because.startswith(BUDGET_SPENT)):
        return None
    return ceil(max(e.hours, state.settings.budget_hours or 0) + _SPARE * (e.hours_needed or _USUAL_HOURS))
