import json
import math
import random
from statistics import fmean

import pytest
import pytrec_eval

from kgacc import RecordError, SettingsError
from kgacc.metrics import evaluate

from .helpers import run

SCENE_GOLD = {
    "A": [("cup", "on", "desk"), ("pen", "on", "desk"), ("hat", "on", "man"), ("man", "rides", "horse")],
    "B": [("cat", "on", "mat")],
}
SCENE = {"A": [*SCENE_GOLD["A"][1:], SCENE_GOLD["A"][0]], "B": [("cat", "near", "mat")]}


def one(gold, predicted, k=5, **options):
    return evaluate(gold, predicted, k, **options)[0]


def test_the_worked_values():
    result = one({"q": range(50)}, {"q": range(10, 55)})
    assert (round(result.precision, 3), result.recall, result.f1) == (0.889, 0.8, pytest.approx(80 / 95))
    result = one({"q": range(10)}, {"q": [0, 20, 1, 21, 2, 3]})
    assert (result.mean_recall_over_queries, result.precision_at_k) == (0.3, 0.6)
    result = one({1: range(4), 2: range(2), 3: range(3)}, {1: [0, 1], 2: [0], 3: [0, 1]})
    assert (round(result.mean_recall_over_queries, 3), result.mean_recall_over_predicates) == (0.556, None)
    result = one(SCENE_GOLD, SCENE, 3)
    assert (result.mean_recall_over_queries, result.mean_recall_over_predicates) == pytest.approx(
        (3 / 8, 2 / 3)
    )
    assert [(x.predicate, x.gold) for x in result.predicates] == [("on", 4), ("rides", 1)]


@pytest.mark.parametrize("seed", range(20))
def test_random_cases_agree_with_trec_eval(seed):
    rng, ks = random.Random(seed), [1, 3, 20]
    triples = [(f"s{s}", f"p{p}", "o") for s in range(8) for p in range(5)]
    gold = {f"q{q}": rng.sample(triples, rng.randint(1, 12)) for q in range(30)}
    predicted = {
        f"q{q}": dict(zip(rng.sample(triples, rng.randint(1, 40)), rng.sample(range(99), 40), strict=False))
        for q in range(3, 33)
    }
    trec_run = {q: {str(t): float(score) for t, score in scores.items()} for q, scores in predicted.items()}

    def reference(measure, k, predicate=None):
        qrel = {q: {str(t): 1 for t in items if predicate in (None, t[1])} for q, items in gold.items()}
        qrel = {q: items for q, items in qrel.items() if items}
        found = pytrec_eval.RelevanceEvaluator(qrel, {f"{measure}.{k}"}).evaluate(trec_run)
        return fmean(found[q][f"{measure}_{k}"] if q in found else 0 for q in qrel)

    for k, result in zip(ks, evaluate(gold, predicted, ks), strict=True):
        expected = (
            reference("P", k),
            reference("recall", k),
            fmean(reference("recall", k, f"p{p}") for p in range(5)),
        )
        found = result.precision_at_k, result.mean_recall_over_queries, result.mean_recall_over_predicates
        assert found == pytest.approx(expected, rel=0, abs=1e-12)
        assert (result.queries, result.skipped_queries) == (30, 3)


def test_duplicates_then_the_constraint_then_the_cut_and_ties_by_triple():
    def record(p, o, score):
        return {"s": "s", "p": p, "o": o, "score": score}

    gold = [record("b", "y", None)] * 2
    predicted = [record("a", "x", 0.9), record("z", "x", 0.8), record("c", "y", 0.7), record("b", "y", 0.7)]
    for order in (1, -1):
        records = [*predicted, record("b", "y", 0.1)][::order]
        assert [r.mean_recall_over_queries for r in evaluate(gold, records, [2, 3])] == [0, 1]
        result = one(gold, records, 2, graph_constraint=True)
        assert (result.mean_recall_over_queries, result.precision, result.skipped_predicates) == (1, 0.5, 1)


def test_nothing_left_gives_null():
    result = one({}, {"q": ["a"]})
    assert (result.precision, result.recall, result.f1, result.skipped_queries) == (0, None, None, 1)
    assert (result.precision_at_k, result.mean_recall_over_queries) == (None, None)
    result = one({"q": ["a"]}, [])
    assert (result.precision, result.recall, result.f1, result.mean_recall_over_queries) == (None, 0, 0, 0)


@pytest.mark.parametrize(
    ("predicted", "k", "error"),
    [
        ({"q": {"a": math.nan}}, 1, RecordError),
        ({"q": {"a": "high"}}, 1, RecordError),
        ([{"item": "a", "score": math.nan}], 1, RecordError),
        ({"q": [("a", "b", "c")]}, 1, RecordError),
        ([{"item": "a"}, {"s": "a", "p": "b", "o": "c"}], 1, RecordError),
        ({"q": "abc"}, 1, RecordError),
        ({}, 0, SettingsError),
        ({}, [2.5], SettingsError),
    ],
)
def test_bad_input_is_refused(predicted, k, error):
    with pytest.raises(error):
        evaluate({"q": ["a"]}, predicted, k)


def test_the_command(tmp_path):
    def command(gold, predicted, *flags, status=0):
        return run("metrics", "--gold", gold, "--predicted", predicted, *flags, cwd=tmp_path, status=status)

    for name, queries in (("gold.csv", SCENE_GOLD), ("found.csv", SCENE)):
        rows = "".join(";".join([query, *triple]) + "\n" for query in queries for triple in queries[query])
        (tmp_path / name).write_text("Query;Subject;Predicate;Object\n" + rows)
    results = map(
        json.loads, command("gold.csv", "found.csv", "-k", 3, "-k", 4, "--json").stdout.splitlines()
    )
    assert [(r["k"], r["mean_recall_over_queries"]) for r in results] == [(3, 0.375), (4, 0.5)]
    table = " ".join(command("gold.csv", "found.csv", "-k", 3).stdout.split())
    assert "over queries 0.375" in table and "over predicates 0.667" in table and "mR@" not in table
    assert "on 4 0.333 rides 1 1.000" in table

    (tmp_path / "gold.ttl").write_text("<x:a> <x:p> <x:1>, <x:2> . <x:b> <x:p> <x:1> .")
    (tmp_path / "found.jsonl").write_text('{"s": "x:a", "p": "x:p", "o": "x:2"}\n')
    results = map(json.loads, command("gold.ttl", "found.jsonl", "--json").stdout.splitlines())
    assert [(r["k"], r["mean_recall_over_queries"]) for r in results] == [(k, 0.25) for k in (20, 50, 100)]

    (tmp_path / "items.tsv").write_text("query\titem\tscore\n1\t007\t2\n1\t7\t3\n")
    (tmp_path / "items.json").write_text('[{"query": 1, "item": "007"}]')
    results = map(json.loads, command("items.json", "items.tsv", "-k1", "-k2", "--json").stdout.splitlines())
    assert [r["mean_recall_over_queries"] for r in results] == [0, 1]
    (tmp_path / "items.tsv").write_text("item\tscore\na\tNaN\n")
    assert "items.tsv, line 2: score" in command("items.json", "items.tsv", status=1).stderr
