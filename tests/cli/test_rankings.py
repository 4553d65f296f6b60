"""Rankings and gold sets by their field's conventions."""

import json
import random
from statistics import fmean

import pytest
import pytrec_eval

from kgacc.metrics import evaluate

from ..helpers import run


def scored(tmp_path, gold, predicted, *flags, status=0):
    (tmp_path / "gold.txt").write_text(gold)
    (tmp_path / "run.txt").write_text(predicted)
    result = run(
        "metrics",
        "--gold",
        "gold.txt",
        "--predicted",
        "run.txt",
        "--json",
        *flags,
        cwd=tmp_path,
        status=status,
    )
    return json.loads(result.stdout or "null"), result.stderr


@pytest.mark.parametrize("least", [1, 2])
def test_trec_files_score_as_in_trec_eval(least, tmp_path):
    rng = random.Random(0)
    qrels = {
        f"q{q}": {"d0": 2} | {f"d{d}": rng.choice([-1, 0, 1, 2]) for d in range(1, 12)} for q in range(20)
    }
    runs = {q: {f"d{d}": float(rng.randrange(4)) for d in rng.sample(range(20), 10)} for q in qrels}
    gold = "".join(f"{q} 0 {d} {grade}\n" for q, own in qrels.items() for d, grade in own.items())
    predicted = "".join(
        f"{q}\tQ0\t{d}\t1\t{score}\tname\n" for q, own in runs.items() for d, score in own.items()
    )
    ours, _ = scored(tmp_path, gold, predicted, "-k", 5, "--min-grade", least)
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {"recall.5", "P.5"}, least).evaluate(runs).values()
    assert (ours["mean_recall_over_queries"], ours["precision_at_k"]) == pytest.approx(
        [fmean(query[name] for query in theirs) for name in ("recall_5", "P_5")]
    )


@pytest.mark.parametrize(
    ("header", "worse", "better"), [("Confidence", 0.1, 0.9), ("rank", 2, 1), ("score", "NA", -3)]
)
def test_the_column_that_ranks(header, worse, better, tmp_path):
    gold = "query-id,corpus-id,relevance\nq,good,1\nq,bad,0\nother,bad,2\n"
    found, note = scored(tmp_path, gold, f"qid,doc_id,{header}\nq,bad,{worse}\nq,good,{better}\n", "-k", 1)
    assert (found["queries"], found["mean_recall_over_queries"]) == (2, 0.5)
    assert (f"ranked by {header.lower()}" in note) == (header != "score")


def test_a_named_column_must_be_in_one_file(tmp_path):
    files = "item\na\n", "item,sim\nb,1\na,2\n"
    assert scored(tmp_path, *files, "--columns", "score=sim", "-k", 1)[0]["mean_recall_over_queries"] == 1
    assert "neither file has a column x" in scored(tmp_path, *files, "--columns", "score=x", status=1)[1]


def test_grades_in_python_and_gold_with_scores_that_are_none():
    assert evaluate({"q": {"a": 0, "b": 2}, "r": {"a": 0}}, {"q": ["b"]}, 1)[0].recall == 1
    assert evaluate([{"item": "a", "score": 0.4}, {"item": "b", "score": 0}], {"": ["a"]}, 1)[0].recall == 0.5
