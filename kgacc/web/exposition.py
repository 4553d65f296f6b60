"""An estimate as Prometheus metrics."""

from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from prometheus_client.core import Metric

from ..core.results import Decision, Estimate, Status, Trend
from ..http.serving import metric

# Each stratum is up to ten series, and a graph can have thousands of strata.
_STRATA_EXPOSED = 200
_FIGURES = {
    "accuracy": ("accuracy", "The estimated share of correct triples"),
    "low": ("accuracy_low", "The interval's lower bound"),
    "high": ("accuracy_high", "The interval's upper bound"),
    "triples": ("triples", "Live triples"),
    "epsilon": ("epsilon", "The margin of error to stay within"),
    "floor": ("floor", "The accuracy that is good enough"),
}
_OVERALL_FIGURES = {
    "weighted_accuracy": ("weighted_accuracy", "The estimated share of the weight that is correct"),
    "weighted_accuracy_low": ("weighted_accuracy_low", "Its lower bound"),
    "weighted_accuracy_high": ("weighted_accuracy_high", "Its upper bound"),
    "moe": ("moe", "Half the interval's width"),
    "labelled": ("labelled_triples", "Triples with a verdict"),
    "pending": ("pending_triples", "Triples in open tasks"),
    "correct_triples": ("correct_triples", "The estimated number of correct triples"),
    "returned": ("returned_triples", "Triples found wrong that left the graph and came back"),
    "judged": ("judged_triples", "Sampled triples with a judge's probability"),
    "unjudged": ("unjudged_triples", "Triples in open judge tasks"),
    "judge_saving": ("judge_saving", "The share of labels that the judge saves"),
    "gold": ("gold_triples", "Triples in the gold set"),
    "recall": ("recall", "The share of gold triples that are in the graph"),
    "recall_low": ("recall_low", "The lower bound of recall"),
    "recall_high": ("recall_high", "The upper bound of recall"),
    "f1": ("f1", "The harmonic mean of accuracy and recall"),
    "unmatched_deletes": ("unmatched_deletes", "Deletes that found nothing to delete"),
}


def estimate_metrics(estimate: Estimate) -> Iterator[Metric]:
    statuses = {status: status == estimate.status for status in get_args(Status)}
    yield metric("status", "1 for the current status", statuses, "status")
    for field, (name, help_) in (_FIGURES | _OVERALL_FIGURES).items():
        yield metric(name, help_, getattr(estimate, field))
    for over in ("queries", "predicates"):
        name = f"mean_recall_over_{over}"
        means = {str(cut.k): getattr(cut, name) for cut in estimate.recall_at_k}
        yield metric(name, f"Recall at K, averaged over {over}", means, "k")
    last = estimate.last_delta_time and datetime.fromisoformat(estimate.last_delta_time).timestamp()
    yield metric("last_delta_timestamp_seconds", "The time of the latest delta", last or None)
    if window := estimate.window:
        for field in ("accuracy", "low", "high", "triples"):
            yield metric(
                f"window_{_FIGURES[field][0]}", f"{_FIGURES[field][1]}, in the window", getattr(window, field)
            )
        yield metric("window_baseline", "The accuracy of the four windows before", window.baseline)
        trends = {trend: trend == window.trend for trend in get_args(Trend)}
        yield metric("window_trend", "1 for the window's current trend", trends, "trend")
    needed = estimate.hours_needed
    yield metric("labelling_seconds", "Labelling time spent", estimate.hours * 3600)
    yield metric("labelling_needed_seconds", "Labelling time still needed", needed and needed * 3600)
    # The smallest strata are left out, unless they are below their floor.
    strata = sorted(estimate.strata, key=lambda stratum: stratum.decision != "below")[:_STRATA_EXPOSED]
    for field, (name, help_) in _FIGURES.items():
        values = {stratum.name: getattr(stratum, field) for stratum in strata}
        yield metric(f"stratum_{name}", f"{help_}, by stratum", values, "stratum")
    help_ = "1 for the current decision on the floor"
    overall = {one: one == estimate.decision for one in get_args(Decision) if estimate.decision}
    yield metric("decision", help_, overall, "decision")
    own = {(s.name, one): one == s.decision for s in strata if s.decision for one in get_args(Decision)}
    yield metric("stratum_decision", f"{help_}, by stratum", own, "stratum", "decision")
