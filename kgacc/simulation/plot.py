"""Draws a study's results."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .summary import Summary

SUFFIXES = tuple(
    f".{name}" for name in FigureCanvasBase.get_supported_filetypes() if name in ("png", "svg", "pdf")
)


def draw(summaries: Sequence[Summary], confidence: float, title: str, path: Path) -> None:
    figure = Figure(figsize=(10, max(4, 0.3 * len(summaries) + 1)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    if len(summaries[0].steps) > 1:
        _over_time(figure, summaries)
    else:
        _side_by_side(figure, summaries, confidence)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _label(summary: Summary) -> str:
    parts = [
        summary.design,
        summary.strata != "none" and f"by {summary.strata}",
        summary.interval != "default" and f"{summary.interval} interval",
        summary.afresh and "afresh",
    ]
    return ", ".join(part for part in parts if part)


def _side_by_side(figure: Figure, summaries: Sequence[Summary], confidence: float) -> None:
    coverage, cost = figure.subplots(1, 2, sharey=True)
    names = [_label(summary) for summary in summaries]
    coverage.errorbar(
        [s.coverage for s in summaries], names, xerr=[2 * s.coverage_error for s in summaries], fmt="o"
    )
    coverage.axvline(confidence, color="grey", linestyle="--")
    coverage.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    coverage.set_xlabel("coverage, with two Monte Carlo errors")
    coverage.invert_yaxis()
    bars = cost.barh(
        names, [s.hours for s in summaries], color=["C2" if s.recommended else "C0" for s in summaries]
    )
    cost.bar_label(bars, [f"{s.hours:.2f}{' recommended' * s.recommended}" for s in summaries], padding=3)
    cost.margins(x=0.25)
    cost.set_xlabel("hours of labelling")


def _over_time(figure: Figure, summaries: Sequence[Summary]) -> None:
    accuracy, cost = figure.subplots(1, 2)
    numbers = range(len(summaries[0].steps))
    for at, summary in enumerate(summaries):
        steps, style = summary.steps, {"color": f"C{at}", "label": _label(summary)}
        cost.plot(numbers, [step.hours for step in steps], marker="o", **style)
        if not summary.afresh:
            accuracy.plot(numbers, [step.accuracy for step in steps], marker="o", **style)
            accuracy.fill_between(
                numbers, [s.low for s in steps], [s.high for s in steps], color=f"C{at}", alpha=0.12
            )
    accuracy.plot(numbers, [step.truth for step in summaries[0].steps], "k--", label="truth")
    accuracy.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    accuracy.set_ylabel("mean estimate and interval")
    cost.set_ylabel("hours of labelling in the step")
    cost.set_ylim(bottom=0)
    for axes in (accuracy, cost):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("step")
        axes.legend(frameon=False)
