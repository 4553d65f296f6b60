"""Figures in words, for the terminal, the report and the pages."""

from ..core.results import Comparison, Estimate, Labeller, Slice, Stratum, Threshold


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    if share is None:
        return "unknown"
    # Rounding must not turn "nearly all" into "all".
    return f"{share if share in (0, 1) else min(0.999, max(0.001, share)):.1%}"


def share(value: float) -> str:
    """A share that was set, such as a floor, with all its digits."""
    return f"{100 * value:g}%"


def points(value: float) -> str:
    text = f"{100 * value:g}"
    return f"{text} point{'s' * (text != '1')}"


def interval(figures: Estimate | Stratum | Slice | Threshold) -> str:
    return f"{percent(figures.low)} to {percent(figures.high)}"


def decision(figures: Estimate | Stratum) -> str:
    floor = f"the floor of {share(figures.floor or 0)}"
    words = {"close": f"too close to {floor} to tell", "undecided": f"not yet known against {floor}"}
    return words.get(figures.decision or "", f"{figures.decision} {floor}")


def whose_figure(estimate: Estimate) -> str:
    """Whose verdicts the interval is for."""
    if estimate.assist == "labellers":
        return "the reviewers' verdicts"
    if estimate.quorum > 1:
        return f"the verdicts that {estimate.quorum} people agree on"
    return "one person's opinion" if len(estimate.labellers) == 1 else "the labellers' verdicts"


def errors(labeller: Labeller) -> str:
    return f"{percent(labeller.error_rate)} of {labeller.checked:,}" if labeller.checked else "unchecked"


def judge_help(estimate: Estimate) -> str:
    words = f"{count(estimate.judged, 'triple')} judged"
    if estimate.unjudged:
        who = "the labellers" if estimate.assist == "labellers" else "`kgacc judge`"
        words += f", {estimate.unjudged:,} waiting for {who}"
    if (saving := estimate.judge_saving) is None:
        return words
    return f"{words}; " + (
        f"it saves about {saving:.0%} of the labels" if saving >= 0.005 else "it does not help so far"
    )


def change(comparison: Comparison) -> str:
    if not comparison.changed:
        return "The graph has not changed"
    word = "Better" if comparison.low > 0 else "Worse" if comparison.high < 0 else "No clear change"
    figures = comparison.difference, comparison.low, comparison.high
    digits = 1 if max(map(abs, figures)) >= 0.005 else 3
    middle, low, high = (f"{100 * x:+.{digits}f}" for x in figures)
    return f"{word}: {middle} points ({low} to {high})"
