import json
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from kgacc import Monitor
from kgacc.core.settings import Settings
from kgacc.simulation import designs
from kgacc.simulation.designs import Design
from kgacc.simulation.graphs import Recipe
from kgacc.simulation.trial import Trial

from ..core.strata import one_stratum
from ..helpers import answer_all, data_path, run


def rows(*arguments, **options):
    return [json.loads(line) for line in run("simulate", "--json", *arguments, **options).stdout.splitlines()]


@pytest.mark.parametrize("correlation", [0, 0.2])
def test_a_generated_graph_has_its_accuracy_and_correlation(correlation):
    entities = 20_000
    deltas, correct = Recipe(0.8, entities, (2, 2), correlation).generate(np.random.default_rng(0))
    by_entity = defaultdict(list)
    for delta, right in zip(deltas, correct, strict=True):
        by_entity[delta.s].append(right)
    pairs = np.array([pair for values in by_entity.values() for pair in combinations(values, 2)])
    assert np.mean(correct) == pytest.approx(0.8, abs=4 * (0.16 / entities) ** 0.5)
    assert np.corrcoef(pairs.T)[0, 1] == pytest.approx(correlation, abs=4 / entities**0.5)


def test_the_textbook_intervals_match_scipy():
    values = np.array([1, 1, 0, 2 / 3, 1, 1 / 3, 1])

    def bounds(rule, values, confidence):
        return np.array(rule(one_stratum(values), confidence))[:, 0, 0]

    spread = values.mean(), stats.sem(values)
    assert bounds(designs.normal, values, 0.9) == pytest.approx(stats.norm.interval(0.9, *spread))
    assert bounds(designs.with_t, values, 0.9) == pytest.approx(stats.t.interval(0.9, 6, *spread))
    wilson = stats.binomtest(30, 30).proportion_ci(method="wilson")
    assert bounds(designs.plain_wilson, np.ones(30), 0.95) == pytest.approx(tuple(wilson))


def test_a_trial_ends_where_a_monitor_does():
    trial = Trial(Design(Settings()), seed=4, answered=1)
    trial.add(Recipe(entities=500, hub=0.3).generate(np.random.default_rng(0)))
    trial.evaluate()
    monitor = Monitor(seed=4)
    monitor.apply({"s": s, "p": p, "o": o} for s, p, o in trial.live)
    answer_all(monitor, lambda t: "correct" if trial.live[t.s, t.p, t.o] else "wrong")
    e = monitor.estimate()
    assert trial.steps[0].settled[1:6] == (e.accuracy, e.low, e.high, e.hours, e.labelled)


@pytest.mark.long
def test_a_labelled_file_gets_a_recommendation_whatever_the_jobs():
    arguments = data_path("labelled/yago.csv"), "--runs", 6
    found = rows(*arguments)
    assert found == rows(*arguments, "--jobs", 1)
    assert {row["design"] for row in found} >= {"SRS", "WCS", "TWCS m=3"}
    assert {row["interval"] for row in found} == {"default", "normal", "t", "wilson"}
    [best] = [row for row in found if row["recommended"]]
    assert best["hours"] == min(row["hours"] for row in found if row["interval"] == "default")
    assert rows(*arguments, "--compare", "none", "--m", 5)[0]["hours"] == next(
        r["hours"] for r in found if r["m"] == 5
    )


@pytest.mark.long
def test_strata_and_scenarios_are_compared_and_drawn(tmp_path):
    small = "--entities", 200, "--runs", 2, "--epsilon", 0.1
    strata = rows(*small, "--compare", "strata", "--plot", tmp_path / "a.svg")
    assert [row["strata"] for row in strata] == [
        "none",
        "source",
        "predicate",
        "score",
        "batch",
        "entity size",
        "true accuracy",
    ]
    assert "hours of labelling" in (tmp_path / "a.svg").read_text()
    output = run("simulate", *small, "--scenario", "updates", "--plot", tmp_path / "b.png").stdout
    assert all(word in output for word in ("afresh", "batch", "Mean truth"))
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "text", "status", "cause"),
    [
        ("-", "s,p,o\na,b,c\n", 1, "and label"),
        ("-", "s,p,o,label\na,b,c,1\na,b,c,0\n", 1, "line 3: this triple has the opposite label"),
        ("-", "s,p,o,label\na,b,c,\n", 1, "line 2: verdict"),
        ("- --hub 0.3", "", 2, "describes a generated graph"),
        ("--sizes 9-3", "", 2, "a range such as"),
        ("--entities 99999999", "", 2, "at most"),
        ("--accuracy nan", "", 2, "--accuracy"),
        ("--assist judge", "", 2, "needs --judge"),
        ("--judge model", "", 2, "two shares"),
        ("- --judge model", "s,p,o,label,model\na,b,c,1,\n", 1, "no probabilities in a column 'model'"),
        ("--plot a.doc", "", 2, ".png"),
    ],
)
def test_mistakes_are_named(arguments, text, status, cause):
    assert cause in run("simulate", *arguments.split(), input=text, status=status).stderr


@pytest.mark.parametrize("scenario", ["updates", "audit", "cleanup"])
def test_a_graph_of_one_wrong_triple(scenario):
    [row] = rows(
        "-", "--runs", 2, "--scenario", scenario, "--compare", "none", input="s,p,o,label\na,b,c,0\n"
    )
    assert row["steps"][0]["accuracy"] == 0


@pytest.mark.long
def test_what_a_judge_or_a_floor_would_save():
    judged, plain = rows(data_path("judged/factbench.csv"), "--judge", "GEMMA2_retrieval", "--runs", 4)
    assert (judged["aids"], plain["aids"]) == ("judge", "none")
    assert judged["against_unaided"] == judged["hours"] / plain["hours"] < 0.9
    output = run("simulate", "--floor", 0.9, "--accuracy", 0.4, "--entities", 300, "--runs", 2).stdout
    assert ("With floor 0.9, it takes 0.0" in output, "below 100.0%" in output) == (True, True)
