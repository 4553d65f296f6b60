from math import sqrt

import numpy as np
import pytest

from kgacc import Monitor, SettingsError
from kgacc.core.estimators.betting import Bets
from kgacc.core.estimators.segments import Segments

from ..helpers import answer_all, deletes, graph, verdicts


def monitored(adds, **settings):
    monitor = Monitor(**settings)
    monitor.apply(adds)
    return monitor


def wins(values, threshold, confidence):
    """After how many draws a bet on them pays, or None."""
    [after] = Bets(Segments([len(values)]), values, np.full(len(values), threshold), confidence).won_after()
    return after or None


@pytest.mark.parametrize("floor", [0.1, 0.5, 0.9])
def test_a_bet_on_a_mean_at_its_threshold_seldom_pays_however_long_it_runs(floor):
    rng, runs = np.random.default_rng(0), 2000
    won = sum(wins((rng.random(1000) < floor) * 1.0, floor, 0.95) is not None for _ in range(runs))
    assert 0.01 < won / runs < 0.05 + 2 * sqrt(0.05 * 0.95 / runs)


def test_the_bet_is_that_of_the_manual():
    wealth = [np.mean([(1 + c * 0.1 / 0.9) ** n for c in (0.1, 0.25, 0.5, 0.9)]) for n in range(100)]
    assert wins(np.ones(99), 0.9, 0.95) == next(n for n, x in enumerate(wealth) if x >= 20)


@pytest.mark.parametrize(("accuracy", "decision"), [(0.4, "below"), (0.99, "above"), (0.9, "close")])
def test_it_stops_at_a_decision(accuracy, decision):
    monitor = Monitor(floor=0.9)
    assert (monitor.estimate().decision, Monitor().estimate().decision) == ("undecided", None)
    monitor.apply(graph(4000, accuracy))
    assert (monitor.estimate().decision, len(monitor.tasks())) == ("undecided", 3)
    answer_all(monitor)
    estimate = monitor.estimate()
    assert (estimate.decision, estimate.status, estimate.floor) == (decision, "ok", 0.9)
    assert (estimate.moe <= 0.02, estimate.hours < 0.5) == (decision == "close", decision == "below")


@pytest.mark.parametrize(("wrong", "decision"), [(0, "above"), (1, "above"), (2, "below")])
def test_a_census_decides_exactly(wrong, decision):
    adds = [{"s": str(n), "p": "p", "o": "wrong" if n < wrong else "right"} for n in range(10)]
    monitor = monitored(adds, floor=0.9)
    monitor.label({**d, "label": d["o"] == "right"} for d in adds)
    assert (monitor.estimate().decision, monitor.estimate().moe) == (decision, 0)


def test_a_missing_verdict_counts_against_the_side_that_is_tested():
    monitor = monitored(graph(3000, 1), floor=0.9)
    answer_all(monitor)
    monitor.apply(added := graph(3000, 0, prefix="new"))
    assert (monitor.estimate().decision, monitor.estimate().status) == ("undecided", "sampling")
    assert len(answer_all(monitor)) < 30
    assert monitor.estimate().decision == "below"
    monitor.apply(deletes(added))
    assert len(answer_all(monitor)) < 150 and monitor.estimate().decision == "above"


def test_strata_are_tested_as_one_sample():
    adds = graph(3000, 0.95, source="a") + graph(500, 0.4, "b", source="b") + graph(9, 0, "c", source="c")
    plain, stratified = (monitored(adds, floor=0.95, stratify_by=by) for by in (None, "source"))
    assert answer_all(plain) == answer_all(stratified)
    assert plain.estimate().decision == stratified.estimate().decision == "below"


def test_fixing_what_was_found_does_not_lift_a_graph_over_its_floor():
    monitor = monitored(graph(5000, 0.7), floor=0.9)
    for _ in range(3):
        wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in answer_all(monitor) if t.o == "wrong"]
        monitor.apply(deletes(wrong, cause="audit") + [{**d, "o": "right", "cause": "audit"} for d in wrong])
    assert (monitor.estimate().decision, monitor.estimate().ghosts > 2) == ("below", True)


def test_fixing_a_small_graph_does():
    adds = [{"s": str(n), "p": "p", "o": "right" if n % 2 else "wrong"} for n in range(30)]
    monitor = monitored(adds, floor=0.9)
    for _ in range(30):
        wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in answer_all(monitor) if t.o == "wrong"]
        monitor.apply(deletes(wrong, cause="audit") + [{**d, "o": "right", "cause": "audit"} for d in wrong])
        estimate = monitor.estimate()
        assert estimate.status != "stalled"
    monitor.label({**d, "label": d["o"] == "right"} for d in adds)
    monitor.apply([{**d, "op": "delete", "cause": "audit"} for d in adds if d["o"] == "wrong"])
    answer_all(monitor)
    assert monitor.estimate().decision == "above"


def test_a_small_bad_batch_is_caught_first():
    good = [d for n in range(4) for d in graph(1000, 0.98, f"g{n}.", n, batch=f"good{n}")]
    adds = good + graph(40, 0.3, "b", batch="bad") + graph(2, 0, "t", batch="tiny")
    monitor = monitored(adds, stratify_by="batch", stratum_floor=0.8)

    def decisions():
        return {s.name: s.decision for s in monitor.estimate().strata}

    while decisions()["bad"] == "undecided":
        monitor.label(verdicts(monitor.tasks()[:1]))
    assert monitor.estimate().hours <= 0.3
    answer_all(monitor)
    assert decisions() == {"bad": "below", "tiny": None} | {f"good{n}": "above" for n in range(4)}
    estimate = monitor.estimate()
    assert (estimate.status, estimate.decision, estimate.moe <= 0.05) == ("ok", None, True)


def test_unsure_verdicts_stall_a_floor_only_if_they_straddle_it():
    def labeller(triple):
        return "unsure" if triple.p == "p2" else "correct" if triple.o == "right" else "wrong"

    clear, straddled = (monitored(graph(4000, accuracy), floor=0.9) for accuracy in (0.8, 0.97))
    for monitor in (clear, straddled):
        answer_all(monitor, labeller)
    assert (clear.estimate().decision, straddled.estimate().decision) == ("below", "undecided")
    assert "too many for a floor of 0.9" in straddled.estimate().stalled_because
    assert straddled.estimate().hours < 3


def test_the_budget_holds():
    monitor = monitored(graph(2000), floor=0.9, budget_hours=0.5)
    answer_all(monitor)
    assert (monitor.estimate().status, 0.4 < monitor.estimate().hours <= 0.5) == ("stalled", True)


@pytest.mark.parametrize("settings", [{"floor": 1}, {"floor": 90}, {"stratum_floor": 0.9}])
def test_bad_floors(settings):
    with pytest.raises(SettingsError, match="floor"):
        Monitor(**settings)


def test_after_a_quick_decision_the_interval_claims_no_more_than_the_bet():
    adds = [{"s": str(n), "p": "p", "o": "wrong" if n % 5 == 0 else "right"} for n in range(3000)]
    decided = monitored(adds, floor=0.9)
    wrong = np.array([float(t.o == "wrong") for t in answer_all(decided)])
    bound = decided.estimate().high
    assert wins(wrong, 1 - bound, 0.95) and not wins(wrong, 1 - bound + 0.001, 0.95)
    assert (decided.estimate().decision, bound <= 0.9) == ("below", True)
