"""Ordinary files that are easy to misread: the right value, or a word about it, and nothing destroyed."""

import json

import pytest

from kgacc import Monitor, RecordError
from kgacc.core.records.delta import parse_delta
from kgacc.core.records.label import parse_label

from .reading import GRAPH, workbook

T = {"s": "ada", "p": "bornIn", "o": "london"}


@pytest.mark.parametrize(
    "keys",
    [
        {"relation": "r"},
        {"tail": "x"},
        {"predicat": "r"},
        {"verbo": "r", "objeto_x": "x"},
        {"triple": {"p": "r"}},
    ],
)
def test_a_delete_with_unknown_keys_takes_no_entity(keys):
    with pytest.raises(RecordError, match=f"whole entity, but has {next(iter(keys))}"):
        parse_delta({"op": "delete", "s": "ada", **keys})


def test_bookkeeping_does_not_keep_an_entity_from_being_deleted():
    record = {
        "op": "delete",
        "s": "ada",
        "event_id": 7,
        "ts": 1,
        "reason": "merged",
        "tenant": "a",
        "x": None,
    }
    assert parse_delta(record) == parse_delta({"op": "delete", "s": "ada"})


@pytest.mark.parametrize(
    ("words", "content", "added"),
    [
        ("a.tsv", 's\tp\to\nx\tmark\t"\ny\twidth\t3"\n', {("x", "mark", '"'), ("y", "width", '3"')}),
        ("a.tsv", 's\tp\to\nx\tname\t"X"@en\n', {("x", "name", '"X"@en')}),
        ("a.tsv", 's\tp\to\nx\tsays\t"a ""b""\nc"\n', {("x", "says", 'a "b"\nc')}),
        ("--no-quotes a.tsv", 's\tp\to\nx\tname\t"X"\n', {("x", "name", '"X"')}),
        ("--no-header a.txt", "\nx\ty, z\tw\nx\ty\tz\n", {("x", "y, z", "w"), ("x", "y", "z")}),
        ("--no-header --columns o=2 a.csv", "x;z;y\n", {("x", "y", "z")}),
        ("--no-header a.xlsx", workbook(a=["xyz"]), {("x", "y", "z")}),
        ("a.csv", "s,p,o,score\nx,y,NA,NA\nx,y,z,\\N\n", {("x", "y", "NA"), ("x", "y", "z")}),
        ("--columns s=from,p==cites,o=to a.csv", "from,to\nx,z\n", {("x", "cites", "z")}),
        (
            "a.json",
            '{"id": 1, "facts": [["x", "y", 1815], ["x", "y", true]]} {"facts": []}',
            {("x", "y", "1815"), ("x", "y", "true")},
        ),
        ("a.json", '[{"s": 1, "p": 2, "o": 0.5}]', {("1", "2", "0.5")}),
        (
            "--records out.edges --columns s=doc,p=rel[0],o=to.name a.json",
            '{"doc": "x", "out": {"edges": [{"rel": ["y"], "to": {"Name": "z"}}]}}',
            {("x", "y", "z")},
        ),
        (
            "--base http://x/ a.ttl",
            "@prefix : <#> . :a :b :c .",
            {("http://x/#a", "http://x/#b", "http://x/#c")},
        ),
        ("a.rdfp", "H id <x:1>\nTX .\nA <x:a> <x:b> <x:c> .\nZ .\nTC .\n", {("x:a", "x:b", "x:c")}),
        ("a.csv", "s,p,o,__deleted\nada,knows,babbage,true\n", {("ada", "knows", "babbage")}),
    ],
    ids=lambda x: x if isinstance(x, str) and "a." in x else "",
)
def test_the_right_value(command, words, content, added):
    assert command(f"load {words}", content)[1] == added


@pytest.mark.parametrize(
    ("words", "content", "message"),
    [
        ("--columns score=conf a.csv", "s,p,o,c\nx,y,z,1\n", "no column conf"),
        ("--columns score=conf a.jsonl", json.dumps({**T, "s": "x"}), "no column conf"),
        ("--columns s=head,p=relation,o=tail a.csv", "head,rel,tail\nx,y,z\n", "no column relation"),
        ("--delete --columns p=r,o=t a.jsonl", '{"s": "ada", "x": "bornIn"}', "no column r"),
        ("a.tsv", "node1\tlabel\tnode2\nx\ty\tz\n", "--columns s=node1,p=label,o=node2"),
        ("a.csv", "x,y,z\n", "--no-header"),
        ("--no-header a.csv", "s,p,o\nx,y,z\n", "leave out --no-header"),
        ("--no-header --delete a.csv", "ada\n", "does not split"),
        ("a.json", '{"found": [{"head": "x", "relation": "y", "tail": "z"}]}', "--records"),
        ("a.json", json.dumps({"gold": [T], "predicted": [T]}), "name one with --records"),
        ("a.jsonl", '{"s": "ada", "p": null, "o": null, "__deleted": "true"}', "REPLICA IDENTITY"),
        ("a.jsonl", json.dumps({**T, "o": "paris", "__op": "u"}), "--format debezium"),
        ("a.ttl", "@prefix : <#> . :a :b :c .", "--base"),
        ("a.ttl", '<x:a\\"> <x:b> <x:c> .', "--format nt"),
        ("--delete a.xlsx", workbook(a=["spo", ["ada", "#REF!", "#N/A"]]), "holds the error #REF!"),
        (
            "--replace a.xlsx",
            workbook(a=["spo", T.values()], more=[["s", "relation", "o"], "xyz"]),
            "sheet more",
        ),
        ("--replace a.xlsx", workbook(["more"], a=["spo", T.values()], more=["spo"]), "sheet more is hidden"),
        ("--replace a.csv", "s,p,o,action\nada,bornIn,london,remove\n", "--columns op=action"),
    ],
    ids=lambda x: x if isinstance(x, str) and "\n" not in x else "",
)
def test_a_doubtful_reading_changes_nothing(command, words, content, message):
    said, changed = command(f"load {words}", content, status=1)
    assert (message in said, changed) == (True, set()), said


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.csv", "s,p,o,Confidence\nx,y,z,0.5\n", "--columns score=confidence"),
        ("a.csv", "s,p,o,lang\nx,y,z,en\n", "count as one"),
        ("a.csv", "s,p,o\nx,y,#N/A\n", "spreadsheet's error"),
        ("a.csv", 's,p,o\nx,y,"\nx,y,3"\n', "--no-quotes"),
        ("a.xlsx", workbook(a=["spo", "xyz"], readme=[["Made on Monday"]]), "sheet readme was not read"),
        ("a.csv", "id,s,p,o,score,confidence\n1,x,y,z,1,2\n", None),
    ],
    ids=lambda x: x if isinstance(x, str) and "\n" not in x else "",
)
def test_what_may_matter_is_named_and_the_file_still_loads(command, name, content, note):
    said, changed = command(f"load {name}", content)
    assert (len(changed), "Note:" in said, (note or "") in said) == (1, bool(note), True), said


@pytest.mark.parametrize("column", ["annotator", "WorkerId", "Labelled by"])
def test_labellers_under_another_name_stay_apart(command, column, tmp_path):
    votes = "".join(f"ada,bornIn,london,{n},{said}\n" for n, said in enumerate(["Y", "right", "✗", "NA"]))
    said, _ = command("label a.csv", f"s,p,o,{column},verdict\n{votes}")
    labellers = Monitor(state=tmp_path / "kgacc-state").estimate().labellers
    assert ({x.name: x.correct for x in labellers}, "1 left blank" in said) == (
        {"0": 1, "1": 1, "2": 0},
        True,
    )
    assert parse_label({**T, column: 7, "verdict": "Don't know"}) == parse_label(
        {**T, "by": "7", "verdict": "unsure"}
    )


def test_verdicts_that_overrule_each_other_are_pointed_out(command):
    said, _ = command("label a.csv", "s,p,o,desk,verdict\nada,bornIn,london,1,y\nada,bornIn,london,2,n\n")
    assert "only the last counts" in said


def test_an_escape_that_the_first_release_stored_is_still_found(command, tmp_path):
    state, sheet = (
        tmp_path / "kgacc-state",
        workbook(a=["spo", ["x", "y", "a_x000B_b"], ["x", "y", "c_x000b_"]]),
    )
    old = {"s": "x", "p": "y", "o": "a_x000B_b"}
    with Monitor(state=state) as monitor:
        monitor.apply(old)
        monitor.label({**old, "verdict": "wrong"})
    assert command("load --replace a.xlsx", sheet)[1] == GRAPH | {("x", "y", "a_x000B_b"), ("x", "y", "c\v")}
    assert [t.o for task in Monitor(state=state).tasks() for t in task.triples] == ["c\v"]
    assert command("load --delete a.xlsx", sheet)[1] == GRAPH
