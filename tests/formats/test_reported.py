"""Other programs' files: the right result, or a word on what is in doubt, and hints that work."""

import bz2
import gzip
import io
import json
import lzma
import re
import shlex
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kgacc import Monitor, RecordError
from kgacc.core.records.times import parse_time
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import DeltaMessages

from ..helpers import data_path, run
from .reading import live, read, workbook

MILL, BRENN = ("Alder Mill", "founded in", "1911"), ("Alder Mill", "located in", "Brenn")
PRESS = ("Corve Press", "located in", "Dunmore")
# For the cases that kgacc stops at or only notes: the exit status, and the options that give the right value.
FOLLOW_UPS = {
    "prodigy": (1, None),
    "node-link": (1, None),
    "spark-part": (1, "--backslashes"),
    "soft-deleted": (0, "--drop _ab_cdc_deleted_at=*"),
    "retired-facts": (0, "--keep expired_at="),
    "negated-mapping": (0, "--drop predicate_modifier=not"),
    "browser-export": (0, "--unquote"),
}
WITHOUT_FOLLOW_UP = {"maxwell": 1, "admin-rels": 1, "three-verdicts": 0}
PLAIN = "date-serial delta-cdf op-letters openie-results graph-documents triple-list doccano form-responses"
PLAIN += " train2id kcat fenced mturk"


def reported(name, state, *more, status=0, folder="reported"):
    folder = data_path(folder)
    cases = json.loads((folder / "cases.json").read_text())
    [case] = [x for x in (cases["cases"] if isinstance(cases, dict) else cases) if x["id"] == name]
    for words in case["setup"]:
        run(*words, "--state", state, cwd=folder)
    result = run(*case["args"], *more, "--state", state, cwd=folder, status=status)
    return case["expected"], result.stderr


def assert_holds(state, expected):
    monitor = Monitor(state=state)
    if "exact_triples" in expected:
        assert live(monitor) == set(map(tuple, expected["exact_triples"]))
    else:
        by = "by" in expected["labels"][0]
        got = [([x[k] for k in "spo"], x["verdict"], x["by"] if by else None) for x in monitor.labels()]
        wanted = [(x["triple"], x["verdict"], x.get("by")) for x in expected["labels"]]
        assert sorted(got) == sorted(wanted)


def hint_in(said):
    return shlex.split(re.search(r"If (?:they are|it does), give (.*)", said)[1])


@pytest.mark.parametrize("name", PLAIN.split())
def test_a_reported_file_gives_the_right_result(name, tmp_path):
    assert_holds(tmp_path, reported(name, tmp_path)[0])


@pytest.mark.parametrize("name", [*FOLLOW_UPS, *WITHOUT_FOLLOW_UP])
def test_a_reported_file_names_its_doubt_and_an_option_settles_it(name, tmp_path):
    status, options = FOLLOW_UPS.get(name) or (WITHOUT_FOLLOW_UP[name], None)
    expected, said = reported(name, tmp_path / "first", status=status)
    assert expected.get("or_refusal_naming" if status else "or_note_naming") in said
    if name in FOLLOW_UPS:
        reported(name, tmp_path / "second", *(options.split() if options else hint_in(said)))
        assert_holds(tmp_path / "second", expected)
    if name in ("prodigy", "maxwell"):
        monitor = Monitor(state=tmp_path / "first")
        assert (live(monitor), monitor.labels()) == ({MILL, BRENN, PRESS}, [])


def test_gold_and_predictions_in_different_layouts(tmp_path):
    files = ["--gold", "sentences-gold.jsonl", "--predicted", "sentences-predicted.jsonl", "-k", 5, "--json"]
    (own := tmp_path / "a.csv").write_text("query,s,p,o\nd1,Alder Mill,located in,Brenn\n")
    for options in (
        "--records triples --columns s=sub,p=rel,o=obj,query=id",
        f"--gold-records triples --gold-columns s=sub,p=rel,o=obj,query=id --predicted {own}",
    ):
        found = json.loads(run("metrics", *files, *options.split(), cwd=data_path("reported")).stdout)
        assert (found["gold"], found["predicted"], found["precision"]) == (3, 1, 1)


def test_names_keyed_by_id(command, tmp_path):
    command("load --names a.json", '{"ada": {"label": "Ada", "description": "a poet"}, "london": "London"}')
    [task] = Monitor(state=tmp_path / "kgacc-state").tasks()
    assert (task.names, task.descriptions) == ({"ada": "Ada", "london": "London"}, {"ada": "a poet"})


def parquet(**columns):
    pq.write_table(pa.table(columns), data := io.BytesIO())
    return data.getvalue()


def merged(rows, *ranges):
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=rows)))
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save(data := io.BytesIO())
    return data.getvalue()


XYZ, KNOWS, TEXT = {("x", "y", "z")}, {("ada", "knows", "babbage")}, b"s,p,o\nx,y,z\n"
NESTED = '{"docs": [{"id": "x", "found": [{"p": "y", "o": "z", "n": 9}, {"p": "y", "o": "w", "n": 1}]}]}'


@pytest.mark.parametrize(
    ("words", "content", "changed"),
    [
        ("a.gzip", gzip.compress(TEXT), XYZ),
        ("a.csv", bz2.compress(TEXT), XYZ),
        ("a.nt.xz", lzma.compress(b"<x> <y> <z> ."), XYZ),
        ("a.csv.gz", TEXT, XYZ),
        ("a.download", workbook(a=["spo", "xyz"]), XYZ),
        ("a.md", "```csv\ns,p,o\nx,y,z\n```\n", XYZ),
        ("a.xlsx", merged(["spo", "xyz", [None, None, "w"]], "A2:A3", "B2:B3"), XYZ | {("x", "y", "w")}),
        (
            "--columns op=state --map gone=delete,*=add a.csv",
            "s,p,o,state\nada,knows,babbage,Gone\nx,y,z,new\n",
            XYZ | KNOWS,
        ),
        (
            "--keep t=a --keep t=b --drop u=true a.jsonl",
            "\n".join(
                json.dumps({"s": "x", "p": "y", "o": o, "t": t, "u": u})
                for o, t, u in (("z", "A", False), ("v", "b", True), ("w", "c", False))
            ),
            XYZ,
        ),
        ("--keep source=a a.csv", "s,p,o,source\nx,y,z,a\nx,y,w,b\n", XYZ),
        ("--ignore verb a.csv", "s,p,o,verb\nx,y,z,delete\n", XYZ),
        ("a.csv", "s,p,o,grade\nx,y,z,D\n", XYZ),
        ("--records docs.found --columns s=id --drop n=1 a.json", NESTED, XYZ),
        ("--records docs[].found[?n>`5`][] --columns s==x a.json", NESTED, XYZ),
        ("--columns o=join('',[a,b]) a.json", '{"s": "x", "p": "y", "a": "z", "b": ""}', XYZ),
        ("a.json", '{"t": "none", "out": []} {"out": [["x", "y", "z"]]}', XYZ),
        ("--delete a.csv", "s,p,o,like\nada,knows,Babbage,babbage\n", KNOWS),
        ("--delete a.json", '{"s": "ada", "p": "knows", "o": "B", "like": "babbage", "extra": 1}', KNOWS),
    ],
    ids=lambda x: x if isinstance(x, str) and "a." in x else "",
)
def test_the_right_value(command, words, content, changed):
    assert command(f"load {words}", content)[1] == changed


@pytest.mark.parametrize(
    ("words", "content", "changed"),
    [
        ("a.csv", "s,p,o,kind\nx,y,z,I\nada,knows,babbage,D\n", XYZ | KNOWS),
        ("a.json", '{"op": "delete", "triples": [["ada", "knows", "babbage"]]}', KNOWS),
        (
            "a.parquet",
            parquet(s=["ada"], p=["knows"], o=["babbage"], _change_type=["update_preimage"]),
            KNOWS,
        ),
        ("a.parquet", parquet(head=["x"], relation=["y"], tail=["z"]), XYZ),
        ("a.xlsx", workbook(a=[["From", "Rel", "To"], "xyz"]), XYZ),
        ("a.csv", ":START_ID,:END_ID,:TYPE\nx,z,y\n", XYZ),
        (
            "a.json",
            '{"nodes": [{"id": 1}], "g": {"e": [{"head": {"name": "x"}, "rel": "y", "tail": {"id": "z"}}]}}',
            XYZ,
        ),
        ("a.json", '{"head": "x", "relation": "y", "tail": "z", "aliases": []}', XYZ),
        ("a.json", '{"before": null, "after": {"s": "x", "p": "y", "o": "z"}, "op": "c"}', XYZ),
    ],
    ids=range(9),
)
def test_a_hint_works(command, words, content, changed):
    said, before = command(f"load {words}", content, status=1)
    assert (before, command(f"load {words} {' '.join(hint_in(said))}", content)[1]) == (set(), changed), said


@pytest.mark.parametrize(
    ("words", "content", "message"),
    [
        ("a.csv", "s,p,o,op\nx,y,z,U\n", "which triple it replaces"),
        ("a.csv", 's,p,o\nx,y,"z"@en\n', "--no-quotes"),
        ("a.txt", "<x> <y> <z> .\n", "--format"),
        ("--drop stauts=old a.csv", "s,p,o,status\nx,y,z,old\n", "no column stauts"),
        ("--drop stauts=old a.json", '{"s": "x", "p": "y", "o": "z", "status": "old"}', "no column stauts"),
        ("--drop a=b a.nt", "<x> <y> <z> .", "has no columns"),
        ("--records a[?b a.json", '{"a": []}', "cannot follow"),
        ("a.data", b"\x28\xb5\x2f\xfd\0\0", "compressed"),
    ],
    ids=range(8),
)
def test_without_lookalike_columns_the_error_names_the_cause(command, words, content, message):
    said, changed = command(f"load {words}", content, status=1)
    assert (message in said, "they are, give" in said, changed) == (True, False, set()), said


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.csv", "s,p,o,score\nx,y,z,high\n", "line 2: score: expected a number"),
        ("a.json", '{"s": "x", "p": "y", "o": "z", "evidence": [1], "score": {}}', "without its evidence"),
        ("a.csv", "s,p,o,is_deleted\nx,y,z,true\n", "is_deleted (true)"),
        ("a.tsv", 's\tp\to\nx\ty\t"z"\n', "lost its quotes"),
    ],
    ids=range(4),
)
def test_the_row_is_kept_with_a_note(command, name, content, note):
    said, changed = command(f"load {name}", content)
    assert (note in said, changed) == (True, XYZ), said


def test_a_delete_far_down_a_file_stops_it_there():
    rows = [f"e{n},p,o,{'delete' if n == 12_000 else 'insert'}" for n in range(13_000)]
    with pytest.raises(RecordError, match=r"kind \(insert, delete\)"):
        read("\n".join(["s,p,o,kind", *rows]), "a.csv")


def test_a_worker_keeps_drops_and_doubts_as_a_load_does():
    row = {"s": "x", "p": "y", "o": "z", "gone": None}
    event = json.dumps({"op": "u", "before": row, "after": row | {"gone": "today"}}).encode()
    [delta] = DeltaMessages(Decoding("debezium", drop=("gone=*",))).decode(event)
    assert delta.op == "delete"
    enveloped = Decoding(columns={term: f"data.{term}" for term in "spo"})
    with pytest.raises(RecordError, match="seems to hold the operation"):
        DeltaMessages(enveloped).decode(json.dumps({"type": "delete", "data": row}).encode())


def verdicts(tmp_path):
    return sorted(
        (x["by"], x["verdict"], x["time"][:16]) for x in Monitor(state=tmp_path / "kgacc-state").labels()
    )


def test_a_sheet_for_each_labeller(command, tmp_path):
    def sheet(verdict):
        return [[*"spo", "verdict", "time"], ["ada", "knows", "babbage", verdict, "17 Mar 2026"]]

    assert "each sheet" in command("label a.xlsx", workbook(one=sheet("y"), two=sheet("n")))[0]
    assert verdicts(tmp_path) == [
        ("one", "correct", "2026-03-17T00:00"),
        ("two", "wrong", "2026-03-17T00:00"),
    ]


def test_times_in_a_sheet(command, tmp_path):
    times = {"a": "46098,5", "b": "20260317", "c": "03/04/2026", "d": "soon"}
    text = "s;p;o;by;time;label\n" + "".join(f"ada;knows;babbage;{k};{v};meh\n" for k, v in times.items())
    assert "--day-first" in command("label --map meh=unsure a.csv", text)[0]
    found = verdicts(tmp_path)
    assert [x[2] for x in found[:2]] == ["2026-03-17T12:00", "2026-03-17T00:00"] and len(found) == 4
    command("label --map meh=unsure --day-first a.csv", text.replace(";c;", ";e;"))
    assert verdicts(tmp_path)[-1] == ("e", "unsure", "2026-04-03T00:00")


@pytest.mark.parametrize(
    "text",
    [
        "17 Mar 2026 8:15",
        "2026/03/17 9:15:00 AM GMT+1",
        "3/17/2026 8:15",
        "17.3.26 08:15",
        "1773735300000",
        "2026-03-17 09:15 CET+1",
        "17-MAR-2026 08:15",
        "Tue, 17 Mar 2026 03:15:00 -0500",
    ],
)
def test_spellings_of_one_time(text):
    assert parse_time(text) == datetime(2026, 3, 17, 8, 15, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("text", ["9:15", "March 2026", "17 Mar 2026 9:15 IST", "-5", "1" * 50])
def test_a_time_that_lacks_a_part_is_not_guessed(text):
    with pytest.raises(RecordError, match="time:"):
        parse_time(text)


def test_kgacc_s_own_sheets_get_no_note(command, tmp_path):
    sheet = run("tasks", "--format", "csv", cwd=tmp_path).stdout.replace(",\n", ",correct\n")
    said, _ = command("label a.csv", sheet)
    assert said == "Stored 2 labels; 0 left blank; 0 refused.\n"


def test_graphrag_s_tables_as_csv(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/text_units.csv").write_text("id,text\nu1,A met B.\n")
    (tmp_path / "out/relationships.csv").write_text(
        "source,target,description,weight,text_unit_ids\nA,B,met,2.0,\"['u0' 'u1']\"\n"
    )
    (monitor := Monitor()).load(tmp_path / "out")
    assert [(t.s, t.p, t.o, t.evidence) for t in monitor.tasks()[0].triples] == [
        ("A", "met", "B", "A met B.")
    ]
