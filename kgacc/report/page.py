"""Fills the report's template."""

import time
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..core.analysis.history import Period, date_of, stretches
from ..core.errors import StateError
from ..core.records.fields import shortened
from ..core.records.times import DAY_SECONDS
from ..core.results import weighted_line, window_line
from ..phrasing import words
from ..runners.view import State, uncollected
from .chart import BOTTOM, LEFT, RIGHT, TOP, chart
from .description import Description, stale_remark, wrong_rows

_SLICES_SHOWN, _ATTRIBUTES_SHOWN, _ERRORS_SHOWN = 12, 8, 20
_TEXT_SHOWN = 400


def _breakable(text: str) -> Markup:
    """The text, cut short and able to wrap at its slashes."""
    return Markup("/<wbr>").join((shortened(text, _TEXT_SHOWN) or "(empty)").split("/"))


def _seconds(day: date) -> float:
    return (day - date_of(0)).total_seconds()


@uncollected()
def render(
    state: State,
    title: str,
    stale: str | None = None,
    period: Period | None = None,
    public: bool = False,
    by: Sequence[str] = (),
    against: Sequence[str] = (),
) -> str:
    """One page of HTML. `stale` says why the state may be out of date.

    `by` chooses the slices, and `against` the marks. A `public` page has no other text from the user's data.
    """
    by = [state.analysis.slicing.attribute(name) for name in by]
    shown, period, now = Description(state, by if public else None), period or Period(), time.time()
    if not (months := stretches(state.days, "month", period, now)):
        raise StateError("there are no estimates in that period")
    # Slices, marks and errors are known only for the present.
    is_past = period.last < date_of(state.history[-1].seconds)
    first, last = state.history[0].seconds, state.history[-1].seconds
    start = max(first, _seconds(period.first))
    end = _seconds(period.last if is_past else date_of(last := max(start, last))) + DAY_SECONDS
    if not is_past:
        # The last estimate needs some room to show.
        end = min(end, last + max(60, (last - start) / 25))
    environment = Environment(
        loader=PackageLoader("kgacc.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (
        words.percent,
        words.share,
        words.interval,
        words.count,
        words.decision,
        words.points,
        words.duration,
        words.wrong_triples,
        words.without_advice,
        window_line,
        weighted_line,
    )
    environment.filters |= {f.__name__: f for f in (*filters, words.judge_help, words.judge_agreement)}
    environment.filters["short"] = _breakable
    attributes = by or ([] if public else shown.attributes[:_ATTRIBUTES_SHOWN])
    sliced = {} if is_past else {name: shown.slices(name, _SLICES_SHOWN) for name in attributes}
    marks = ([], "") if is_past or (public and not against) else shown.marks(against)
    events = [one for one in shown.events() if period.holds(one.seconds)]
    examples, wrong = ([], 0) if public or is_past else wrong_rows(state, _ERRORS_SHOWN, at_random=True)
    return environment.get_template("report.html").render(
        title=title,
        e=shown.estimate,
        shown=shown,
        remarks=[*([stale_remark("" if public else stale)] if stale else []), *shown.remarks()],
        settings=state.settings,
        chart=chart(state.history, events, start, end),
        alerts=[(date_of(x.seconds), x.text) for x in events if x.kind == "alert"],
        passed=sum([x.kind == "passed" for x in events]),
        marks=marks,
        frame={"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
        sliced={name: slices for name, slices in sliced.items() if by or len(slices.rows) > 1},
        months=months,
        period=None
        if period == Period()
        else (max(period.first, date_of(state.history[0].seconds)), min(period.last, date_of(now))),
        is_past=is_past,
        public=public,
        wrong=wrong,
        examples=examples,
        version=version("kgacc"),
    )
