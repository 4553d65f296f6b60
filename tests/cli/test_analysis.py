import json
import re

import pytest

from kgacc import Monitor
from kgacc.core.records.delta import parse_delta

from ..helpers import answer_all, deletes, graph, run, wait_for

T = {"s": "a", "p": "b", "o": "c"}


def label_all(target):
    while tasks := run("tasks", *target).stdout.splitlines():
        triples = [t for task in tasks for t in json.loads(task)["triples"]]
        labels = [{"id": t["id"], "label": t["o"] == "right", "kind": "<i>stale"} for t in triples]
        run("label", "-", *target, input=json.dumps(labels))


@pytest.mark.long_on_kafka
def test_the_owner_s_next_questions(target, tmp_path):
    def load(adds, *flags):
        run("load", "-", *flags, *target, input=json.dumps(adds))

    load([])
    assert "nothing to mark" in run("mark", "v0", *target, status=1).stderr
    load(graph(500, 0.97, score=0.9), "--tag", "Type=person")
    load([{"term": "p0", "name": "<script>born in"}], "--names")
    label_all(target)
    assert "Marked" in run("mark", "<b>v1", *target).stdout
    load(graph(200, 0.3, "x", score=0.2, tags={"type": "place"}))
    assert (
        f"kgacc tasks {' '.join(map(str, target))} --against '<b>v1'"
        in run("compare", "<b>v1", *target).stderr
    )
    label_all(target)

    table = run("estimate", "--by", "type", *target).stdout
    assert re.search(r"^place .*\nperson .*\n\nKinds of error: <i>stale \d+", table, re.MULTILINE)
    slices = [
        json.loads(line) for line in run("estimate", "--by", "score", "--json", *target).stdout.splitlines()
    ]
    assert [one["name"] for one in slices] == ["<0.5", ">=0.9"]
    assert re.search(
        r"^ *0.2 +100.0% .*\n.*0.5 ", run("estimate", "--thresholds", *target).stdout, re.MULTILINE
    )
    assert "<script>born in (p0)" in run("estimate", "--by", "predicate", *target).stdout
    assert run("compare", "<b>v1", *target).stdout.startswith("Worse: -")

    run("report", page := tmp_path / "r.html", "--title", "<u>ours", *target)
    html = page.read_text()
    for words in (
        "&lt;u&gt;ours",
        "&lt;b&gt;v1",
        "Worse: -",
        "By type",
        "&lt;script&gt;born in",
        "<svg",
    ):
        assert words in html
    assert not re.search(r"<(script|u>|b>|i>)|https?:|src=", html)
    run("mark", "--remove", "<b>v1", *target)
    assert "no mark" in run("compare", "<b>v1", *target, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("report graph.csv", "must end in .html"),
        ("report nowhere/r.html", "a folder that exists"),
        ("estimate --by colour", "no sampled triple has a tag"),
        ("estimate --by source --follow", "only one of"),
        ("estimate --by source --epsilon 0.1", "kgacc settings"),
        ("load --tag place -", "KEY=VALUE"),
    ],
)
def test_mistakes(arguments, words, tmp_path):
    run("load", "-", input=json.dumps(T), cwd=tmp_path)
    assert words in run(*arguments.split(), input="", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (
            '{"s": "a", "p": "b", "o": "c", "tags": {" Type": "a, b ", "year": 2026, "x": null, "y": [1]}}',
            [],
        ),
        ('s,p,o,tags\na,b,c,"type=a, b; year=2026"', []),
        ('s,p,o,Tags\na,b,c,"{""type"": ""a, b"", ""year"": 2026}"', []),
        ("s;p;o;tags.Type;tag: year;tags.empty\na;b;c;a, b;2026;", []),
        (
            "s;p;o;Class\na;b;c;a, b",
            ["--columns", "tags.type=class", "--tag", "year=2026", "--tag", "type=x"],
        ),
    ],
)
def test_tags_as_people_write_them(text, flags, tmp_path):
    run("load", "-", *flags, "--state", tmp_path, input=text)
    assert [Monitor(state=tmp_path).slices(by)[0].name for by in ("type", "year")] == ["a, b", "2026"]


@pytest.mark.parametrize("tags", [["a", "b"], "a b", 7, {}, {"a": {"b": 1}}])
def test_other_things_called_tags_are_still_ignored(tags):
    assert parse_delta({**T, "tags": tags}) == parse_delta(T)


def test_tags_are_merged_and_a_snapshot_brings_new_ones(tmp_path):
    for flags in (["--tag", "a=1"], ["--tag", "b=2", "--replace"]):
        run("load", "-", *flags, "--state", tmp_path, input=json.dumps(T))
    run("label", "-", "--state", tmp_path, input=json.dumps({**T, "verdict": "wrong", "correction": "d"}))
    add = run("export", "--fixes", "--state", tmp_path).stdout.splitlines()[0]
    assert json.loads(add)["tags"] == {"a": "1", "b": "2"}


@pytest.mark.kafka
@pytest.mark.long
def test_on_kafka_one_restarted_worker_changes_the_strata_for_all(deployment):
    adds, monitor = (
        graph(1500, 0.9, source="a") + graph(700, 0.5, "x", source="b"),
        Monitor(stratify_by="source"),
    )
    first = deployment.start(seed=5, shards=1).wait_ready()
    other = deployment.start("b", seed=0).wait_ready()
    deployment.apply(adds)
    asked = answer_all(deployment)
    wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in asked if t.o == "wrong"]
    for worker in (first, other):
        worker.stop()
    deployment.apply(deletes(wrong, cause="audit"))
    deployment.start("b")
    deployment.start(stratify_by="source")

    monitor.apply(adds)
    monitor.label({"id": t.id, "label": t.o == "right"} for t in asked)
    monitor.apply(deletes(wrong, cause="audit"))
    estimate = wait_for(lambda: len((e := deployment.estimate()).strata) == 2 and e)
    assert (estimate.ghosts, estimate.checksum) == (len(wrong), monitor.estimate().checksum)
    # The frozen draws are those of the old strata, and the Monitor's those of the new.
    assert estimate.accuracy == pytest.approx(monitor.estimate().accuracy, abs=0.02)
    assert "seed is 0" in deployment.start("c", seed=1).failure(2)
