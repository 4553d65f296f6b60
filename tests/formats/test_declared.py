"""Files are read by what they say of themselves, and not by guesses."""

import io
import json
from datetime import date, datetime

import fastavro
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from kgacc import Monitor
from kgacc.core.analysis.history import parse_period
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import DeltaMessages
from streams.registry import avro

from ..helpers import data_path, run
from .reading import live, workbook
from .test_reported import XYZ, assert_holds, hint_in, reported, verdicts

READ = "gephi tinkerpop frame-split changes day-count ahead newest-first one-column signed graded all-correct"
READ += " own-ids frame-default documents"
KNOWS = ("ada", "knows", "babbage")


@pytest.mark.parametrize("name", READ.split())
def test_a_reported_file_gives_the_right_result(name, tmp_path):
    assert_holds(tmp_path, reported(name, tmp_path, folder="reported-2")[0])


@pytest.mark.parametrize(
    ("name", "cause"), [("lake", "Delta Lake"), ("by-predicate", "partitioned by p"), ("zone-name", "decide")]
)
def test_a_reported_file_is_refused_by_name(name, cause, tmp_path):
    assert cause in reported(name, tmp_path, status=1, folder="reported-2")[1]
    assert Monitor(state=tmp_path).labels() == []


def test_the_hint_on_an_edge_table_gives_its_labels(tmp_path):
    expected, said = reported("edge-table", tmp_path, status=1, folder="reported-2")
    reported("edge-table", tmp_path, *hint_in(said), folder="reported-2")
    assert_holds(tmp_path, expected)


def test_a_shell_s_list_of_files_and_a_logged_table_s_own(tmp_path):
    folder = data_path("reported-2")
    run("load", *sorted(folder.glob("changes/*")), "--state", tmp_path)
    assert len(live(Monitor(state=tmp_path))) == 2
    assert "Delta Lake" in run("load", *folder.glob("lake/*.parquet"), "--state", tmp_path, status=1).stderr


def test_one_user_of_label_studio_is_one_labeller_also_beside_an_earlier_import(tmp_path):
    with Monitor(state=tmp_path) as monitor:
        monitor.label({"s": "a", "p": "b", "o": "c", "verdict": "wrong", "by": "desk1@example.org"})
    reported("studio-user", tmp_path, folder="reported-2")
    assert [row["by"] for row in Monitor(state=tmp_path).labels()] == ["3", "3"]


def graphml(**edge):
    keys = "".join(f'<key id="{name}" for="edge" attr.name="{name}"/>' for name in edge)
    data = "".join(f'<data key="{name}">{text}</data>' for name, text in edge.items())
    return f'<graphml>{keys}<graph><edge source="x" target="z">{data}</edge></graph></graphml>'


def relationship(end, **properties):
    edge = {"type": "relationship", "label": "y", "start": {"id": "x"}, "end": {"id": end}}
    return json.dumps(edge | {"properties": properties})


def change(o, **more):
    return json.dumps({"op": "c", "after": {"s": "x", "p": "y", "o": o, **more}})


FRAME = pd.DataFrame([["z", "x", "y"]], columns=["object", "subject", "predicate"])


@pytest.mark.parametrize(
    ("words", "content", "changed"),
    [
        *(
            ("a.json", FRAME.to_json(orient=x), XYZ)
            for x in ("split", "index", "columns", "table", "records")
        ),
        ("a.json", json.dumps(FRAME.to_dict("list")), XYZ),
        ("a.json", '[["o", "s", "p"], ["z", "x", "y"]]', XYZ),
        ("a.json", '{"range": "A1", "values": [["o", "s", "p", "n"], ["z", "x", "y", 1]]}', XYZ),
        (
            "a.json",
            '{"rows": [["z", "x", "y"]], "columns": [{"name": "o"}, {"name": "s"}, {"name": "p"}]}',
            XYZ,
        ),
        ("a.jsonl", json.dumps(json.dumps({"s": "x", "p": "y", "o": "z"})), XYZ),
        ("--columns s=v.a,p=v.b,o=v.c a.jsonl", json.dumps({"v": '{"a": "x", "b": "y", "c": "z"}'}), XYZ),
        ('--columns s="a.b".c,p=@.r,o=t[0:1]|[0] a.json', '{"a.b": {"c": "x"}, "r": "y", "t": ["z"]}', XYZ),
        ("a.graphml", graphml(interaction="y", SUID="7"), XYZ),
        ("a.graphml", graphml(weight="2"), {("x", "is related to", "z")}),
        ("--columns p=Bezug a.graphml", graphml(bezug="y"), XYZ),
        ("--keep live=true a.jsonl", relationship("z", live=True) + relationship("w", live=False), XYZ),
        ("--keep live=true a.csv", "_id,_start,_end,_type,live\n,x,z,y,true\n,x,w,y,false\n", XYZ),
        ("--columns p=verb a.jsonl", relationship("z", verb="v"), {("x", "v", "z")}),
        ("--ignore op a.csv", "s,p,o,op\nx,y,z,>=\n", XYZ),
        ("--ignore op a.jsonl", '{"s": "x", "p": "y", "o": "z", "op": "delete"}', XYZ),
        ("--columns op=is_deleted a.csv", "s,p,o,is_deleted\nx,y,z,0\nada,knows,babbage,1\n", XYZ | {KNOWS}),
        ("--columns op=active a.csv", "s,p,o,active\nx,y,z,1\nada,knows,babbage,0\n", XYZ | {KNOWS}),
        ("a.csv", "s,p,o,intent\nx,y,z,delete\n", XYZ),
    ],
    ids=lambda x: x if isinstance(x, str) and x.split()[-1].startswith("a.") else "",
)
def test_the_right_value(command, words, content, changed):
    assert command(f"load {words}", content)[1] == changed


@pytest.mark.parametrize(
    ("words", "content"),
    [
        ("a.graphml", graphml(label="y", retired="rejected")),
        ("a.jsonl", relationship("z", retired=True) + relationship("w", retired=True)),
        ("--format debezium a.jsonl", change("z", retired=True) + change("w", retired=True)),
    ],
    ids=range(3),
)
def test_ignored_attributes_are_named_in_every_format(command, words, content):
    assert "ignored retired (" in command(f"load {words}", content)[0]


@pytest.mark.parametrize(
    ("words", "content", "message"),
    [
        ("load a.graphml", graphml(bezug="y", weight="1"), "predicate: bezug, weight"),
        (
            "load a.json",
            '{"columns": ["tail", "head", "rel"], "data": [["z", "x", "y"]]}',
            "s=head,p=rel,o=tail",
        ),
        ("load a.csv", "s,p,o,status\nx,y,z,active\nx,y,w,deleted\n", "--drop status=deleted"),
        ("load --columns op=flag a.csv", "s,p,o,flag\nx,y,z,1\n", "expected add or delete"),
        ("label a.xlsx", workbook(a=[[*"spo", "verdict"], [*KNOWS, "=1=1"]]), "never been calculated"),
    ],
    ids=range(5),
)
def test_what_cannot_be_known_is_asked(command, words, content, message):
    said, changed = command(words, content, status=1)
    assert (message in said, changed) == (True, set()), said


def test_work_that_a_crowd_platform_has_rejected_does_not_count(command, tmp_path):
    rows = "".join(f"ada,knows,babbage,y,{n},{x}\n" for n, x in enumerate(["APPROVED", "REJECTED"]))
    said, _ = command("label a.csv", f"s,p,o,verdict,ASSIGNMENT:worker_id,ASSIGNMENT:status\n{rows}")
    assert [x[0] for x in verdicts(tmp_path)] == ["0"] and "left out 1 row" in said and "0 left blank" in said


def test_a_time_that_cannot_be_read_does_not_beat_a_stored_verdict(command, tmp_path):
    sheet = "s,p,o,verdict,by,Timestamp\nada,knows,babbage,{},a,{}\n"
    command("label a.csv", sheet.format("y", "2026-03-05"))
    assert "line 2" in command("label a.csv", sheet.format("n", "Tuesday"), status=1)[0]
    assert verdicts(tmp_path) == [("a", "correct", "2026-03-05T00:00")]


@pytest.mark.parametrize(
    ("value", "term"),
    [
        (1.0, "1"),
        (np.float32(0.1), "0.1"),
        (date(2024, 3, 1), "2024-03-01"),
        (datetime(2024, 3, 1), "2024-03-01"),
    ],
    ids=str,
)
def test_one_value_is_one_term_wherever_it_comes_from(value, term, tmp_path):
    table = pa.table({"s": [7], "p": ["p"], "o": pa.array([value]), "unused": [[1, 2]]})
    table.to_pandas().to_parquet(path := tmp_path / "a.parquet")
    (monitor := Monitor()).load(path)
    frame = pd.read_parquet(path)
    for given in (table, table.to_batches()[0], pl.from_arrow(table), frame, frame.reindex([0, 1])):
        monitor.apply(given)
    assert live(monitor) == {("7", "p", term)}


def test_an_object_that_was_stored_as_written_keeps_its_place():
    stored = {("a", "p", "1.0"), ("a", "p", "2024-03-01T00:00:00")}
    (monitor := Monitor()).apply(dict(zip("spo", x, strict=True)) for x in stored)
    monitor.apply({"s": "a", "p": "p", "o": o} for o in (1.0, datetime(2024, 3, 1)))
    assert live(monitor) == stored


@pytest.mark.parametrize(
    ("kind", "number", "term"),
    [
        ("Date", -1, "1969-12-31"),
        ("MicroTimestamp", 10**6, "1970-01-01T00:00:01"),
        ("Time", 60_000, "00:01:00"),
    ],
)
def test_debezium_s_times_in_avro(kind, number, term):
    fields = [{"name": x, "type": "string"} for x in "sp"]
    fields += [{"name": "o", "type": ["null", {"type": "long", "connect.name": f"io.debezium.time.{kind}"}]}]
    row = {"type": "record", "name": "Value", "fields": fields}
    parts = {"before": ["null", row], "after": ["null", "Value"], "op": "string"}
    schema = {"type": "record", "name": "E", "fields": [{"name": k, "type": v} for k, v in parts.items()]}
    event = {"before": None, "after": {"s": "a", "p": "b", "o": number}, "op": "c"}
    fastavro.schemaless_writer(data := io.BytesIO(), schema, event)
    [delta] = DeltaMessages(Decoding("debezium")).decode(
        avro.reader([("", json.dumps(schema))])(data.getvalue())
    )
    assert (delta.o, delta.like) == (term, str(number))


@pytest.mark.parametrize("week", ["2026-W48", "2026w48"])
def test_a_week_has_seven_days(week):
    assert parse_period(week, week) == (date(2026, 11, 23), date(2026, 11, 29))
