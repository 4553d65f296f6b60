"""What the dashboard is sent. Its figures are worded here, by the functions that the commands use."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import msgspec

from ..core.fieldwork.plan import BUDGET_SPENT
from ..core.results import Estimate, Figures, trend_words, weighted_line
from ..core.settings import UNSTRATIFIED
from ..phrasing import words
from ..phrasing.terms import ShownTerm
from ..report.description import Description, Remark, Row, figure_row, listed, wrong_rows
from ..runners.view import State

_WRONG_SHOWN, _ROWS_SHOWN, _ALERTS_SHOWN = 100, 200, 5
_SPARE, _USUAL_HOURS = 1.2, 3


def overview(state: State, flags: str) -> dict[str, Any]:
    """All that is quick to work out. `flags` point the commands in its hints at this graph."""
    latest, wrong = wrong_rows(state, _WRONG_SHOWN, at_random=False)
    page = {
        "estimate": (e := state.estimate),
        "wrong": {"latest": latest, "count": wrong, "fixed": len(state.fixed)},
    }
    if not e:
        return page | {"empty": ["There is no estimate yet", f"Start a worker: `kgacc worker {flags}`"]}
    if not e.triples:
        return page | {"empty": ["The graph is empty", f"Add some triples: `kgacc load FILE {flags}`"]}
    shown, alerts = Description(state), state.open_alerts
    remarks = shown.remarks(
        told={x.about for x in alerts[:_ALERTS_SHOWN] if x.kind in ("batch", "below") and not x.window}
    )
    if (more := len(alerts) - _ALERTS_SHOWN) > 0:
        remarks.insert(0, Remark("bad", f"And {words.count(more, 'more alert')}: run `kgacc alerts`."))
    status, advice = _what_to_do(state, shown, is_bad=bool(alerts) or "bad" in [x.tone for x in remarks])
    strata = shown.strata(_ROWS_SHOWN)
    if [x.name for x in e.strata] == [UNSTRATIFIED]:
        strata.rest = (
            "To sample each source by itself, keeping every label, run `kgacc settings --stratify-by source`"
        )
    strata.rest = words.aimed(strata.rest, flags)
    return page | {
        "alerts": [
            {"text": words.aimed(x.text, flags), "time": x.time, "about": x.about}
            for x in alerts[:_ALERTS_SHOWN]
        ],
        "remarks": [Remark(x.tone, words.aimed(x.text, flags)) for x in remarks],
        "headlines": list(_headlines(e, state.settings.window_days or 0)),
        "status": status,
        "advice": words.aimed(advice, flags),
        "tiles": list(_tiles(e)),
        "history": [msgspec.structs.asdict(point) for point in state.history],
        "events": list(shown.events()),
        "strata": strata,
        "labellers": shown.labellers(),
        "recall": e.gold and _recall(e),
        "recall_at_k": words.recall_table(e),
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


def _headlines(e: Estimate, days: int) -> Iterator[Row]:
    """The graph's figure, and the window's."""
    details = [words.wrong_triples(e), e.goes_by and f"It goes by {e.goes_by}."]
    found: list[tuple[Figures, Row]] = [
        (e, figure_row(ShownTerm("Share of triples that are correct"), " ".join(filter(None, details)), e, e))
    ]
    if window := e.window:
        trend = f" It is {trend_words(window)}." if window.trend else ""
        detail = f"{words.count(window.triples, 'triple')} since {window.start}.{trend}"
        title = "What has arrived " + (f"in the last {days} days" if days > 1 else "today")
        found.append((window, figure_row(ShownTerm(title), detail, window, window)))
    for x, row in found:
        row.figure = words.percent(x.accuracy).capitalize() if x.triples else "Nothing"
        row.interval = f"{words.share(e.confidence)} interval: {words.interval(x)}"
        if x.high - x.low in (0, 1):
            row.interval = (
                "By the verdicts on every triple."
                if x.high == x.low
                else "No sampled triple has a verdict yet." * bool(x.triples)
            )
        yield row


def _what_to_do(state: State, shown: Description, is_bad: bool) -> tuple[Remark, str]:
    e, unchecked = shown.estimate, shown.unchecked()
    if e.status == "ok" and is_bad:
        return Remark(
            "bad", "Needs attention"
        ), "There are enough labels. Deal with what is shown in red above."
    if e.status == "ok":
        return Remark("plain", "Enough labels"), unchecked or "Nothing needs labelling."
    cause = f"{unchecked} {_why_labels(e)}".strip()
    if e.status == "sampling":
        work = f"the first {words.count(e.pending, 'triple')}"
        if e.labels_needed:
            work = f"about {words.count(e.labels_needed, 'more triple')} ({e.hours_needed:.2f} hours)"
        return Remark("warn", "Needs labels"), f"{cause} Have someone check {work}."
    if not (e.stalled_because or "").startswith(BUDGET_SPENT):
        return Remark("bad", "Stalled"), f"The audit has stalled: {e.stalled_because}."
    hours = ceil(max(e.hours, state.settings.budget_hours or 0) + _SPARE * (e.hours_needed or _USUAL_HOURS))
    return Remark(
        "bad", "Stalled"
    ), f"{cause} The budget is spent. To go on, run `kgacc settings --budget-hours {hours}`"


def _why_labels(e: Estimate) -> str:
    undecided = [x for x in e.strata if x.decision == "undecided"]
    wide = [f"“{x.name}”" for x in e.strata if x.epsilon and x.high - x.low > 2 * x.epsilon]
    if e.decision == "undecided":
        return f"It is not yet known whether the graph reaches {words.share(e.floor or 0)}."
    if undecided:
        names = listed([f"“{x.name}”" for x in undecided])
        return f"It is not yet known whether {names} can reach {words.share(undecided[0].floor or 0)}."
    if not e.floor and e.moe > e.epsilon:
        return f"The interval is wider than its target of {words.points(2 * e.epsilon)}."
    if (
        (window := e.window)
        and window.triples
        and (window.decision == "undecided" or window.high - window.low > 2 * e.epsilon)
    ):
        wide.append("the last days")
    if (e.weighted_accuracy_high or 0) - (e.weighted_accuracy_low or 0) > 2 * e.epsilon:
        wide.append("the figure by weight")
    if wide:
        return f"The interval is too wide for {listed(wide)}."
    return "The interval is narrow enough, and second opinions will show how often people differ."


def _tiles(e: Estimate) -> Iterator[tuple[str, str, str]]:
    """Those that have something to say, each with a name, a figure and a note."""
    unmatched = f"{words.count(e.unmatched_deletes, 'delete')} matched nothing"
    yield "Triples", f"{e.triples:,}", unmatched if e.unmatched_deletes else "an exact count"
    if text := weighted_line(e):
        yield "Correct by weight", text.partition(" (")[0], text.partition(" ")[2].strip("()")
    if e.labelled:
        people = words.count(len(e.labellers), "labeller")
        yield "Labelled", f"{e.labelled:,}", f"{e.hours:.2f} hours of work, by {people}"
    if agreed := e.agreement:
        yield "Agreement", words.percent(agreed.share), f"on {words.count(agreed.triples, 'triple')}"
    if e.judged:
        name = "Judged by labellers" if e.assist == "labellers" else "Judged"
        yield (
            name,
            f"{e.judged:,}",
            "; ".join(filter(None, [words.judge_saving(e), f"{e.unjudged:,} waiting" * bool(e.unjudged)])),
        )


def _recall(e: Estimate) -> Row:
    f1 = (
        "known after the first labels"
        if e.f1 is None
        else f"{words.percent(e.f1)}, with accuracy as precision"
    )
    detail = f"It has {words.count(e.gold, 'triple')}. F1 is {f1}."
    ends = (e.recall_low or 0, e.recall_high or 0)
    return Row(
        ShownTerm(""), detail, e.recall, *ends, words.percent(e.recall), " to ".join(map(words.percent, ends))
    )
