"""What the pages show of the labels."""

from heapq import nlargest
from math import ceil
from typing import Any

from ..core.evaluator.assessment import BUDGET_SPENT
from ..runners.view import State

_WRONG_SHOWN = 100
_TEXT_SHOWN = 500
_SPARE, _USUAL_HOURS = 1.2, 3


def wrong_triples(state: State) -> dict[str, Any]:
    wrong = [label for label in state.labels.found_wrong if label.s is not None]
    newest = nlargest(_WRONG_SHOWN, wrong, key=lambda label: (label.id not in state.fixed, label.time or 0))

    def shown(term: str | None) -> tuple[str, dict[str, str | None]]:
        gloss = state.glosses.get(term or "")
        return (term or "")[:_TEXT_SHOWN], {"name": gloss.name, "url": gloss.url} if gloss else {}

    latest = [[*(shown(term) for term in (x.s, x.p, x.o)), x.id in state.fixed] for x in newest]
    return {"count": len(wrong), "fixed": len(state.fixed), "latest": latest}


def marks(state: State) -> int:
    """A number that changes with them."""
    return hash(tuple(one.time for one in state.analysis.marks.values())) if state.estimate else 0


def budget_needed(state: State) -> int | None:
    """Hours that should be enough, if the budget is what stalls the labelling."""
    e = state.estimate
    if not (e and e.stalled_because and e.stalled_because.startswith(BUDGET_SPENT)):
        return None
    return ceil(max(e.hours, state.settings.budget_hours or 0) + _SPARE * (e.hours_needed or _USUAL_HOURS))
