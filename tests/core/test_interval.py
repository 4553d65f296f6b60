"""The published interval, against the formulas worked out apart from the product."""

from math import sqrt

import pytest
from scipy import stats

from kgacc import Monitor
from kgacc.core.estimators.variance import wilson
from kgacc.core.records.delta import parse_delta
from kgacc.core.settings import Settings

from ..helpers import answer_all, graph, verdicts
from .reference import Reference


def test_wilson_matches_scipy():
    expected = stats.binomtest(27, 30).proportion_ci(method="wilson")
    assert wilson(0.9, 30, stats.norm.ppf(0.975)) == pytest.approx(tuple(expected))


def test_two_strata_by_the_formula():
    adds = graph(3000, 0.9, source="a") + graph(1000, 0.6, prefix="b", source="b")
    reference = Reference(Settings(stratify_by="source"))
    reference.apply(map(parse_delta, adds))
    monitor = Monitor(stratify_by="source")
    monitor.apply(adds)
    n, p, q, variance = 20, 0, 0, 0
    for draws in reference.draws().values():
        monitor.label(
            {"s": s, "p": p, "o": o, "label": o == "right"} for draw in draws[:n] for s, p, o in draw
        )
        values = [sum(o == "right" for _, _, o in draw) / len(draw) for draw in draws[:n]]
        weight, smooth = len(draws) / len(adds), (sum(values) + 0.5) / (n + 1)
        p += weight * sum(values) / n
        q += weight * smooth
        variance += weight**2 * ((sum(v * v for v in values) + 0.5) / (n + 1) - smooth**2) / n
    trials, t = q * (1 - q) / variance, stats.t.ppf(0.975, 2 * n - 2)
    centre = (p + t * t / 2 / trials) / (1 + t * t / trials)
    half = t * sqrt(p * (1 - p) / trials + t * t / 4 / trials**2) / (1 + t * t / trials)
    estimate = monitor.estimate()
    assert estimate.draws == 2 * n
    assert (estimate.accuracy, estimate.low, estimate.high) == pytest.approx(
        (p, centre - half, centre + half)
    )


def test_no_labels_say_nothing():
    monitor = Monitor()
    assert (monitor.estimate().status, monitor.estimate().accuracy) == ("empty", None)
    monitor.apply(graph(1000))
    estimate = monitor.estimate()
    assert (estimate.status, estimate.accuracy, estimate.low, estimate.high) == ("sampling", None, 0, 1)
    assert len(monitor.tasks()) == 30


def test_thirty_correct_labels_are_not_certainty():
    monitor = Monitor()
    monitor.apply(graph(5000, accuracy=1))
    monitor.label(verdicts(monitor.tasks())[:30])
    estimate = monitor.estimate()
    assert (estimate.accuracy, estimate.status) == (1, "sampling")
    assert estimate.low < 0.85


def test_five_labels_on_one_entity_give_a_very_wide_interval():
    monitor = Monitor(m=5)
    monitor.apply({"s": f"e{e}", "p": f"p{p}", "o": "right"} for e in range(1000) for p in range(5))
    monitor.label(verdicts(monitor.tasks()[:1]))
    assert monitor.estimate().labelled == 5
    assert monitor.estimate().moe > 0.4


def test_a_small_graph_ends_as_a_census():
    adds = graph(8, accuracy=0.5)
    monitor = Monitor()
    monitor.apply(adds)
    asked = answer_all(monitor)
    estimate = monitor.estimate()
    assert len(asked) == len(adds)
    assert (estimate.status, estimate.moe) == ("ok", 0)
    assert estimate.accuracy == pytest.approx(sum(d["o"] == "right" for d in adds) / len(adds))


def test_an_unlabelled_stratum_adds_its_whole_weight():
    old, new = graph(2000, source="old"), graph(500, prefix="n", source="new")
    monitor = Monitor(stratify_by="source")
    monitor.apply(old)
    answer_all(monitor)
    before, share = monitor.estimate(), len(new) / len(old + new)
    monitor.apply(new)
    after = monitor.estimate()
    assert (after.low, after.high) == pytest.approx(
        (before.low * (1 - share), before.high * (1 - share) + share)
    )
    assert all(task.subject.startswith("n") for task in monitor.tasks()[:5])


def test_pending_labels_widen_the_interval_until_it_holds_the_new_truth():
    old, new = graph(2000, 0.95), graph(1000, 0.1, prefix="n")
    monitor = Monitor()
    monitor.apply(old)
    answer_all(monitor)
    monitor.apply(new)
    estimate = monitor.estimate()
    assert (estimate.status, estimate.reason) == ("sampling", "exceeded")
    assert estimate.low < sum(d["o"] == "right" for d in old + new) / len(old + new) < estimate.high
    assert estimate.accuracy is None, "the known verdicts alone would say 95%"
