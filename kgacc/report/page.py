"""Fills the report's template."""

from collections import Counter
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..core.errors import StateError
from ..core.records import shortened
from ..core.results import Slice
from ..formats import words
from ..runners.view import State
from .chart import LEFT, RIGHT, chart

_SLICES_SHOWN, _ATTRIBUTES_SHOWN, _ERRORS_SHOWN, _MARKS_SHOWN = 12, 8, 20, 10
_TEXT_SHOWN = 400
_LEAST_LABELS = 5


def _worth_showing(slices: list[Slice]) -> tuple[list[Slice], int]:
    """And how many are left out. One or two wrong labels would otherwise head the list."""
    shown = [
        one for one in slices if one.labelled >= _LEAST_LABELS or one.enough or len(slices) <= _SLICES_SHOWN
    ]
    return shown[:_SLICES_SHOWN], len(slices) - len(shown[:_SLICES_SHOWN])


def _breakable(text: str) -> Markup:
    """An IRI wraps at its slashes."""
    return Markup("/<wbr>").join((shortened(text, _TEXT_SHOWN) or "(empty)").split("/"))


def render(state: State, title: str) -> str:
    analysis, estimate = state.analysis, state.estimate
    if not (estimate and estimate.triples):
        raise StateError("the graph is empty, so there is nothing to report")
    sliced = {by: analysis.slices(by) for by in analysis.slicing.attributes[:_ATTRIBUTES_SHOWN]}
    wrong = [label for label in state.labels.found_wrong if label.s is not None]
    # An id ends in a hash of its triple, which picks the examples at random.
    examples = sorted(wrong, key=lambda label: (label.id in state.fixed, label.id[::-1]))[:_ERRORS_SHOWN]
    environment = Environment(
        loader=PackageLoader("kgacc.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        **{f.__name__: f for f in (words.percent, words.interval, words.count, words.decision, words.change)},
        "errors": words.errors,
        "whose_figure": words.whose_figure,
        "judge_help": words.judge_help,
        "short": _breakable,
    }
    return environment.get_template("report.html").render(
        title=title,
        e=estimate,
        settings=state.settings,
        glosses=state.glosses,
        fixed=state.fixed,
        chart=chart(state.history),
        left=LEFT,
        right=RIGHT,
        comparisons=[analysis.compare(name) for name in list(analysis.marks)[-_MARKS_SHOWN:]],
        sliced={by: _worth_showing(slices) for by, slices in sliced.items() if len(slices) > 1},
        thresholds=analysis.thresholds(),
        wrong=len(wrong),
        examples=examples,
        kinds=Counter(filter(None, (state.labels.kind(label.id) for label in wrong))).most_common(
            _SLICES_SHOWN
        ),
        version=version("kgacc"),
    )
