import random
from math import sqrt

import numpy as np
import pytest

from kgacc import Monitor, RecordError
from kgacc.core.estimators.regression import pair, regression
from kgacc.core.estimators.variance import student

from ..helpers import answer_all, deletes, figures, graph, judgements, verdicts
from .strata import one_stratum

ADDS = graph(3000, 0.7)
SETTINGS = {"assist": "judge", "judge_draws": 800}


def judged(adds=ADDS, *judge, **settings):
    monitor = Monitor(**SETTINGS | settings)
    monitor.apply(adds)
    monitor.judge(judgements(monitor.judge_tasks(), *judge))
    return monitor


def interval(monitor):
    estimate = monitor.estimate()
    return estimate.accuracy, estimate.low, estimate.high


def without_a_judge(asked, adds=ADDS):
    monitor = Monitor()
    monitor.apply(adds)
    monitor.label({"id": t.id, "label": t.o == "right"} for t in asked)
    return monitor


def assisted(v, f):
    """The bounds and the shift, where people have the first draws of those that the judge has."""
    paired = pair(f, np.zeros(len(f)), np.arange(len(v)), np.ones(len(v)), np.array([v, v]))
    bounds, shift = regression(one_stratum(v), paired, 0.95)
    return *bounds.ravel(), *shift


def test_the_interval_is_that_of_the_manual():
    rng = np.random.default_rng(0)
    f = rng.random(2000)
    v = (rng.random(200) < f[:200] ** 2) * 1.0
    head, gap = f[:200], f.mean() - f[:200].mean()
    found = assisted(v, f)

    vs, fs, weights = [*v, 0, 1], [*head, f.max(), f.min()], [1] * 200 + [0.25] * 2
    (vv, vf), (_, ff) = np.cov(vs, fs, aweights=weights, ddof=0)
    explained = vf**2 / vv / ff
    slope = vf / ff * (1 - 2 * (1 - explained) / (explained * 200))
    rest = np.array(vs) - slope * np.array(fs)
    s2, m3 = (np.average((rest - np.average(rest, weights=weights)) ** k, weights=weights) for k in (2, 3))
    t, p = student(0.95, 198), v.mean() + slope * gap
    variance = s2 / 200 * (1 + gap**2 / ff) + (vv - s2) / 2000
    lean = t * t * m3 / 200**2 / (2 * variance)
    half = sqrt(t * t * variance + lean**2)
    assert found == pytest.approx((p + lean - half, p + lean + half, slope * gap))


def test_a_judge_that_has_never_erred_still_leaves_room_for_a_blind_spot():
    low, high, _ = assisted(np.arange(40.0) % 2, np.arange(10.0**6) % 2)
    assert min(0.5 - low, high - 0.5) > 1 - 0.05 ** (1 / 40)


def test_a_judge_saves_labels_and_decides_nothing():
    monitor = judged()
    before = monitor.estimate()
    assert (before.accuracy, before.labelled, before.hours, before.judge_saving) == (None, 0, 0, None)
    assert (monitor.judge_tasks(), before.unjudged, before.judged > 1500) == ([], 0, True)
    assert monitor.tasks() == without_a_judge([]).tasks()

    asked = answer_all(monitor)
    estimate, plain = monitor.estimate(), without_a_judge(asked)
    assert (estimate.status, plain.estimate().status) == ("ok", "sampling")
    assert estimate.judge_saving == pytest.approx(1 - (estimate.moe / plain.estimate().moe) ** 2, abs=1e-5)
    answer_all(plain)
    assert estimate.hours < 0.6 * plain.estimate().hours


@pytest.mark.parametrize(
    "judge",
    [lambda t: random.Random(t.id).random(), lambda t: float(t.o != "right"), lambda t: 1, lambda t: None],
    ids=["a coin", "backwards", "passes all", "silent"],
)
def test_a_useless_judge_changes_nothing(judge):
    monitor = judged(ADDS, judge)
    assert interval(monitor) == interval(without_a_judge([]))
    asked = answer_all(monitor)
    assert interval(monitor) == interval(without_a_judge(asked))
    assert (monitor.estimate().judge_saving or 0, monitor.judge_tasks()) == (0, [])


def test_a_judge_that_is_part_way_counts_only_as_far_as_it_has_come():
    monitor = Monitor(**SETTINGS)
    monitor.apply(ADDS)
    monitor.label(verdicts(monitor.tasks()))
    monitor.label(verdicts(monitor.tasks()[:50]))
    margins = [monitor.estimate().moe]
    for count in (80, 80, 640):
        monitor.judge(judgements(monitor.judge_tasks()[:count]))
        margins.append(monitor.estimate().moe)
    assert margins[0] == pytest.approx(margins[1], rel=0.05)
    assert margins[1] > 1.1 * margins[2] > 1.2 * margins[3]


def test_later_judgements_cannot_set_the_labelled_draws_apart():
    monitor = Monitor(**SETTINGS)
    monitor.apply(ADDS)
    tasks = monitor.judge_tasks()
    monitor.judge(judgements(tasks, lambda t: 0.5))
    monitor.judge(judgements(tasks))
    asked = answer_all(monitor)
    before = monitor.estimate()
    assert before.judge_saving > 0.4

    monitor.judge({"id": t.id, "verdict": t.o == "right"} for t in asked)
    assert monitor.estimate() == before
    monitor.judge(judgements(tasks, lambda t: 0.99))
    assert interval(monitor) == (before.accuracy, before.low, before.high)
    assert "--retract" in monitor.estimate().warnings[0]

    monitor.judge({"by": "anonymous", "retract": True})
    assert (monitor.judge_tasks(), monitor.estimate().warnings) == (tasks, ())
    assert interval(monitor) == interval(without_a_judge(asked))


def test_a_judge_that_was_told_the_verdicts_is_left_out():
    monitor = Monitor(**SETTINGS)
    monitor.apply(ADDS)
    asked = answer_all(monitor)
    plain, known = interval(monitor), {t.id for t in asked}
    monitor.judge(judgements(monitor.judge_tasks(), lambda t: float(t.o == "right" or t.id not in known)))
    assert (interval(monitor), monitor.estimate().judge_saving) == (plain, 0)


def test_a_judge_that_comes_after_the_fixes_is_not_set_against_the_cleaned_draws():
    monitor = Monitor(**SETTINGS)
    monitor.apply(ADDS)
    wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in answer_all(monitor) if t.o == "wrong"]
    monitor.apply(deletes(wrong, cause="audit"))
    before = interval(monitor)
    monitor.judge(judgements(monitor.judge_tasks()))
    assert (monitor.estimate().ghosts, interval(monitor)) == (len(wrong), before)


def scored(scale):
    rng = random.Random(1)
    return [{**d, "score": scale(rng.gauss(3 * (d["o"] == "right"), 1))} for d in ADDS]


def test_scores_may_have_any_scale_and_are_frozen():
    results = []
    for scale in (lambda x: x, lambda x: 1e290 * x, lambda x: x / 100 - 7):
        monitor = Monitor(assist="score", judge_draws=800)
        monitor.apply(scored(scale))
        asked = answer_all(monitor)
        results.append(interval(monitor))
    assert (monitor.estimate().judge_saving > 0.3, monitor.judge_tasks()) == (True, [])
    assert results[0] == pytest.approx(results[1]) == results[2]

    monitor.apply({"s": t.s, "p": t.p, "o": t.o, "score": -100} for t in asked if t.o == "wrong")
    monitor.apply(scored(lambda x: x + 1))
    assert interval(monitor) == results[2]


def test_a_graph_without_scores_says_so():
    monitor = Monitor(assist="score")
    monitor.apply(graph(10))
    assert monitor.estimate().warnings == ("assist is score, but no sampled triple has a score",)


def test_judge_tasks_follow_the_graph_and_survive_a_restart(tmp_path):
    adds = [{**d, "source": "ab"[len(d["s"]) % 2]} for d in ADDS]
    with Monitor(state=tmp_path, stratify_by="source", **SETTINGS) as monitor:
        monitor.apply(adds)
        monitor.apply_names({"term": "p0", "name": "born in"})
        tasks = monitor.judge_tasks()
        assert 780 <= len(tasks) <= 820
        assert all(("p0" in task.names) == any(t.p == "p0" for t in task.triples) for task in tasks)
        monitor.apply({"op": "delete", "s": tasks[0].subject})
        assert len(set(tasks) ^ set(monitor.judge_tasks())) < 12
        monitor.judge(judgements(monitor.judge_tasks()[:700]))
        answer_all(monitor)
        before, left = monitor.estimate(), monitor.judge_tasks()
    with Monitor(state=tmp_path) as monitor:
        monitor.apply([])
        assert (figures(monitor.estimate()), monitor.judge_tasks()) == (figures(before), left)
    with Monitor(state=tmp_path, assist=None) as monitor:
        assert (monitor.judge_tasks(), monitor.estimate().judged) == ([], 0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"probability": 1.2}, "from 0 to 1"),
        ({"probability": float("nan")}, "probability: expected a number"),
        ({"verdict": "banana"}, "expected correct, wrong or unsure"),
        ({"confidence": 0.9}, "needs `probability` or `verdict`"),
        ({"probability": 1, "o": None}, "needs an id, or s, p and o"),
        ({"retract": True, "by": "x"}, "names no triple"),
    ],
)
def test_a_bad_judgement_names_its_fault(fields, message):
    with pytest.raises(RecordError, match=message):
        Monitor().judge({"s": "a", "p": "b", "o": "c", **fields})
