"""Graphs that a model writes anew each week: respelled names, weights and kinds of error."""

import json
import random
import subprocess
import sys
from statistics import fmean

import openpyxl
import pytest

from benchmarks import extractors
from benchmarks.cleaning import audit
from kgacc import Monitor, RecordError, SettingsError
from kgacc.core.normal import normal

from ..helpers import answer_all, data_path, deletes, figures, graph, run, verdicts

T = {"s": "The Beatles", "p": "formed_in", "o": "Liverpool."}
OTHER = {"s": "beatles", "p": "Formed In", "o": "“LIVERPOOL”"}


@pytest.mark.parametrize(
    "spellings",
    [
        ["The Beatles", "beatles", " THE  BEATLES. ", "the_Beatles", '"The Beatles"', "\uff22eatles"],
        ["Café", "Cafe\u0301", "a café"],
        ["COVID-19", "covid 19", "Covid\u201119"],
        ["O\u2019Neill", "o'neill"],
        ['"The Hague"@EN', '"hague"@en'],
    ],
)
def test_what_is_one(spellings):
    assert len(set(map(normal, spellings))) == 1


def test_what_stays_apart():
    terms = [
        "C++",
        "C",
        "C#",
        "3.5",
        "35",
        "-5",
        "5",
        "1-2",
        "1 2",
        "10²",
        "102",
        "the",
        "a",
        ".",
        "5'",
        '5"',
    ]
    terms += [
        "http://x.org/A",
        "http://x.org/a",
        "ex:A_b",
        "ex:a_b",
        "_:B1",
        "_:b1",
        "A-list",
        "list",
        "A 380",
        "380",
    ]
    assert len(set(map(normal, terms))) == len(terms)


def test_a_normal_form_is_its_own_and_never_empty():
    rng, parts = random.Random(0), [*"aA _-.:\"'@ß5İ", "the ", "“", "en", "://", "^^", "\u0301"]
    for text in ("".join(rng.choices(parts, k=rng.randint(1, 9))) for _ in range(20_000)):
        assert normal(normal(text)) == normal(text) != "", text


@pytest.mark.long_on_kafka
def test_the_latest_spelling_is_shown_and_all_else_is_kept(target):
    def give(command, *records):
        return run(*command.split(), "-", *target, input=json.dumps(records)).stdout

    def printed(*command):
        return [json.loads(line) for line in run(*command, *target).stdout.splitlines()]

    run("settings", *target, "--normalise", "true")
    give("load", {**T, "op": "delete"}, OTHER, T)
    give("load --names", {"term": "BEATLES", "name": "A band"})
    give("load --gold", OTHER)
    [task] = printed("tasks")
    assert (task["subject"], task["names"]) == (T["s"], {T["s"]: "A band"})
    assert task["triples"][0].items() >= T.items()
    give("label", {**OTHER, "s": "BEATLES", "verdict": "wrong"})
    assert "1 add and 0 deletes" in give("load --replace", OTHER)
    [estimate] = printed("estimate", "--json")
    assert [estimate[x] for x in ("triples", "status", "accuracy", "recall")] == [1, "ok", 0, 1]
    for what in ([], ["--wrong"], ["--fixes"], ["--graph"], ["--gold"]):
        assert printed("export", *what)[0].items() >= OTHER.items(), what
    run("erase", "--term", "The Beatles", "--yes", *target)
    assert printed("export") == printed("export", "--graph") == []


def test_exports_move_between_states_with_and_without_it(tmp_path):
    (first := Monitor(state=tmp_path, normalise=True)).apply(T)
    first.label({**OTHER, "verdict": "wrong"})
    for normalise in (False, True):
        (second := Monitor(normalise=normalise, assist="judge")).apply(T)
        second.judge({**T, "probability": 0.5})
        second.label(first.labels())
        assert (second.estimate().accuracy, second.estimate().judged) == (0, 1)
    with pytest.raises(SettingsError, match="normalise is"):
        Monitor(state=tmp_path, normalise=False)


def test_respelled_weeks_cost_nothing_and_without_it_a_load_says_why_they_do():
    named, rng = extractors.named(data_path("labelled") / "dbpedia.csv")[:3000], random.Random(0)
    (monitor := Monitor(normalise=True)).apply(named)
    first, _ = extractors.hours(monitor), monitor.mark("v1")
    monitor.replace(new := extractors.respelled(named, rng))
    assert (extractors.hours(monitor), monitor.tasks(against="v1")) == (first, [])
    (plain := Monitor()).apply(named)
    receipt = plain.replace(new)
    assert receipt.deletes > 300 and receipt.notes[0].startswith(f"{receipt.deletes:,} of the deletes")


@pytest.mark.long
def test_a_triple_that_is_asked_about_because_it_is_new_raises_no_alarm():
    first, weeks, fixes = extractors.four_weeks(
        extractors.named(data_path("labelled") / "dbpedia.csv"), False, 1
    )
    assert max(weeks) < first / 2 and not fixes


def share_of_weight(adds):
    return fmean([int(x["o"]) for x in adds], [x["weight"] for x in adds])


def assert_weighted(e, adds):
    """Within ε, and within three standard errors of the truth."""
    width = e.weighted_accuracy_high - e.weighted_accuracy_low
    assert e.status == "ok" and abs(e.weighted_accuracy - share_of_weight(adds)) < 0.75 * width <= 0.075


def test_weights_that_are_set_late_sent_again_and_fixed(tmp_path):
    Monitor(state=tmp_path).apply(adds := extractors.zipf(0, 5000))
    assert Monitor(state=tmp_path).estimate().weighted_accuracy_low is None
    assert_weighted(first := audit(monitor := Monitor(state=tmp_path, stratify_by="weight")), adds)
    rng = random.Random(0)
    monitor.apply(adds := [x | {"weight": x["weight"] * rng.uniform(0.8, 1.25)} for x in adds])
    assert_weighted(second := audit(monitor), adds)
    assert second.hours < 1.5 * first.hours
    wrong = {x["p"] for x in monitor.wrong()}
    monitor.apply(deletes([x for x in adds if x["p"] in wrong], cause="audit"))
    assert_weighted(audit(monitor), [x for x in adds if x["p"] not in wrong])


def test_a_census_weighs_exactly_within_a_band_and_a_missing_weight_is_none():
    adds = [{"s": f"e{n % 2}", "p": f"p{n}", "o": str(n % 3 // 2), "weight": 1 + n / 3} for n in range(9)]
    (monitor := Monitor(stratify_by="weight", epsilon=0.001)).apply([*adds, {"s": "x", "p": "p", "o": "1"}])
    e = audit(monitor)
    assert e.weighted_accuracy_low == e.weighted_accuracy_high == pytest.approx(share_of_weight(adds))


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), "heavy"])
def test_what_is_no_weight_is_refused(weight):
    with pytest.raises(RecordError, match="weight"):
        Monitor().apply({**T, "weight": weight})


@pytest.mark.long_on_kafka
def test_a_load_tells_of_weights_that_do_not_count(target):
    table = "s;p;o;Weight\na;p;o;0,5\nb;p;o;3\n"
    assert "--stratify-by weight" in run("load", "-", *target, input=table).stderr
    run("settings", *target, "--stratify-by", "weight")
    assert not run("load", "-", *target, input=table).stderr
    run("label", "-", *target, input="s,p,o,label\na,p,o,0\nb,p,o,1\n")
    assert "by weight 85.7%" in run("estimate", *target).stdout


@pytest.mark.kafka
def test_on_kafka_the_figures_are_the_same(deployment):
    settings = {"seed": 0, "stratify_by": "weight", "normalise": "true", "epsilon": 0.15}
    deployment.start(**settings)
    adds = [x | {"weight": 1 + at % 7} for at, x in enumerate(graph(150, prefix="The E"))]
    monitor = Monitor(**settings | {"normalise": True})
    for runner in (deployment, monitor):
        runner.apply([*adds, *deletes([x | {"s": x["s"][4:].lower()} for x in adds[:50]])])
        answer_all(runner)
    assert figures(deployment.estimate()) == figures(monitor.estimate())
    assert monitor.estimate().triples == len(adds) - 50


def test_each_kind_has_a_share_of_the_graph_and_the_sheet_offers_it(tmp_path):
    (monitor := Monitor(state=tmp_path)).apply(adds := graph(2000, 0.7))
    kind = {True: "Made up, wholly", False: "=stale"}
    while tasks := monitor.tasks():
        triples = [t for task in tasks for t in task.triples]
        monitor.label(x | {"kind": kind[t.p == "p0"]} for x, t in zip(verdicts(tasks), triples, strict=True))
    found = {x.name: x for x in monitor.slices("kind")}
    truth, one = fmean([x["o"] == "wrong" and x["p"] == "p0" for x in adds]), found["made up, wholly"]
    assert one.low < one.share < one.high and abs(one.share - truth) < 0.75 * (one.high - one.low)
    assert sum(x.share for x in found.values()) == pytest.approx(1 - monitor.estimate().accuracy)
    assert "share of the graph" in run("estimate", "--by", "kind", "--state", tmp_path).stdout

    monitor.apply(graph(2000, prefix="new"))
    with (file := tmp_path / "sheet.xlsx").open("wb") as out:
        subprocess.run(
            [sys.executable, "-m", "kgacc", "tasks", "--format=xlsx", "--state", tmp_path],
            stdout=out,
            check=True,
        )
    book = openpyxl.load_workbook(file)
    assert {x.value for x in book["choices"][2] if x.data_type == "s"} == found.keys()
    book["tasks"]["G2"], book["tasks"]["H2"] = "wrong", "made up, wholly"
    book.save(file)
    stored = run("label", file, "--state", tmp_path)
    assert ("Stored 1 label" in stored.stdout, stored.stderr) == (True, "")


@pytest.mark.long
def test_the_weighted_interval_holds():
    runs = [extractors.weighted(seed, 10_000)[0] for seed in range(100)]
    assert fmean(runs) >= 0.95 - 2 * (0.95 * 0.05 / len(runs)) ** 0.5


def test_a_correction_of_the_spelling_alone_keeps_its_triple():
    monitor, triple = Monitor(normalise=True), {"s": "ada", "p": "bornIn", "o": "london"}
    monitor.apply(triple)
    monitor.label(triple | {"verdict": "wrong", "correction": "London"})
    for _ in range(2):
        monitor.apply(monitor.fixes())
        assert monitor.estimate().triples == 1
    assert [row["o"] for row in monitor.wrong()] == ["London"]
