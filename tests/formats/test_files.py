import json
from datetime import datetime

import openpyxl
import pytest

from kgacc import Monitor, RecordError
from kgacc.core.records.delta import Delta
from kgacc.formats.json import file as json_file
from kgacc.formats.json import values
from kgacc.formats.tables import xlsx

from .reading import read

CLEAN = [Delta("josé", "code", "007", score=0.5), Delta("bob", "NA", "1e5")]
OBJECTS = [{"s": "josé", "p": "code", "o": "007", "score": 0.5}, {"s": "bob", "p": "NA", "o": "1e5"}]
LINES = "".join(json.dumps(record) + "\n" for record in OBJECTS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "s,p,o,score\njosé,code,007,0.5\nbob,NA,1e5,\n"),
        (
            "a.CSV",
            "\ufeffSubject;Predicate;Object;Score;Note\r\njosé;code;007;0,5;x\r\n;;;;\r\nbob;NA;1e5\r\n",
        ),
        (
            "a.csv",
            'sep=,\nFacts, 2026\n\n"o","s","p","score"\n"007","josé","code","50%"\n"1e5","bob","NA",""',
        ),
        ("a.csv", "s, p, o, score\rjosé, code, 007, 0.5\r\rs, p, o, score\rbob, NA, 1e5,,\r"),
        ("a.tsv", "s\tp\to\tscore\njosé\tcode\t007\t.5\nbob\tNA\t1e5\t\n"),
        ("-", "s|p|o|score\njosé|code|007|0.5\nbob|NA|1e5|\n"),
        ("a.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\n")),
        ("a.json", LINES),
        ("a.json", json.dumps(OBJECTS)),
        ("-", "\n" + json.dumps(OBJECTS, indent=2)),
    ],
)
def test_ways_of_saving_the_same_triples(name, content):
    assert read(content, name) == (CLEAN, {})


def test_bad_table_rows_are_named_and_the_rest_kept():
    content = (
        b'op,s,p,o,score\nadd,a,"two\nlines",x,\nadd,b,p,x,high\ndelete,a\nadd,c,p,x,1,extra\n'
        b'add,d,p,caf\xe9,\nadd,e,p,"open,\nadd,f,p,x,\n'
    )
    good, bad = read(content, "a.csv")
    assert [delta.s for delta in good] == ["a", "f"]
    causes = {4: "score", 5: "2 cells", 6: "6 cells", 7: "UTF-8", 8: "cannot split"}
    assert bad.keys() == causes.keys()
    assert all(cause in bad[line] for line, cause in causes.items())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b,c\n", "no header row"),
        ("s,pred,obj\na,b,c\n", "no header row"),
        ("s,subject,p,o\n", "two columns are both s"),
        ("s,p,o\na,b,c\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(RecordError, match=cause):
        read(content, "a.csv")


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_bad_json_lines_are_named_and_the_rest_kept(name):
    good, bad = read('{"s": "cut\n' + LINES + '{"s": "a", "p": "b", "o": NaN}\n7\n' + LINES, name)
    assert (good, list(bad)) == (CLEAN * 2, [1, 4, 5])


@pytest.mark.parametrize("block", [7, 64, 2**20])
def test_an_array_streams_with_line_numbers(block, monkeypatch):
    monkeypatch.setattr(values, "_BLOCK", block)
    records = [{**record, "extra": [{"nested": 1}]} for record in OBJECTS * 20]
    text = json.dumps([*records, {"s": "x"}, *records], indent=1)
    good, bad = read(text, "a.json")
    assert (good, list(bad)) == (CLEAN * 40, [text[: text.index('"x"')].count("\n")])
    assert "cut short" in next(iter(read(json.dumps(OBJECTS)[:-1], "a.json")[1].values()))


@pytest.fixture
def short_limits(monkeypatch):
    for module, name, limit in [
        (values, "MAX_LINE", 2000),
        (values, "_BLOCK", 7),
        (json_file, "MAX_LINE", 2000),
        (json_file, "_SHORT_LIST_BYTES", 100),
    ]:
        monkeypatch.setattr(module, name, limit)


FOUND = [{"s": f"e{n}", "p": 'says "é"', "o": 10**9 + n / 2} for n in range(300)]


@pytest.mark.usefixtures("short_limits")
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("document", "records"),
    [
        ({"nodes": list(range(10**9, 10**9 + 900)), "triples": FOUND, "none": [], "seen": True}, None),
        ({"result": {"edges": FOUND, "others": {}}}, "result.edges"),
    ],
)
def test_a_document_too_long_to_hold_gives_its_list_and_what_follows_it(document, records, indent):
    text = json.dumps(document | {"urls": ["wiki"]}, indent=indent) + '\n{"s": "after", "p": "p", "o": "o"}\n'
    good, bad = read(text, "a.json", records=records, columns={"source": "urls[0]"})
    expected = [(x["s"], x["p"], str(x["o"]).removesuffix(".0"), "wiki") for x in FOUND]
    assert [(d.s, d.p, d.o, d.source) for d in good[:300]] == expected
    assert (len(good), len(bad)) == ((300, 1) if records else (301, 0))


@pytest.mark.usefixtures("short_limits")
@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ("", "may be cut short"),
        (', {"s": oops}]}', "not valid JSON"),
        ('], "facts": [["a", "b", "c"]]}', "each hold triples"),
        (f'], "text": "{"x" * 9000}"}}', "longer than"),
        ('], "a": ' + '{"a": ' * 300, "nested over 255"),
    ],
    ids=range(5),
)
def test_a_long_document_with_a_fault_gives_nothing(end, cause, monkeypatch):
    monkeypatch.setattr(json_file, "MAX_LINE", 20_000)
    good, bad = read(json.dumps({"triples": FOUND})[:-2] + end, "a.json")
    assert (good, cause in bad[1]) == ([], True), bad


def test_columns_can_have_other_names():
    columns = {"s": "Head", "p": "relation", "o": "tail"}
    expected = [Delta("a", "b", "c")], {}
    assert read("s,head,relation,tail\nx,a,b,c\n", "a.csv", columns=columns) == expected
    assert (
        read('{"head": "a", "relation": "b", "tail": "c", "s": "x"}', "a.json", columns=columns) == expected
    )


def test_a_workbook_gives_its_cells_as_typed(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the next sheet"])
    sheet = book.create_sheet("Facts")
    for row in (
        ["Facts, 2026"],
        [],
        [None, "Subject", "Predicate", "Object", "Score"],
        [None, "josé", "code", "007", 0.5],
        [None, "bob", "NA", "1e5"],
        [],
        [None, 12, "code", 7],
        [None, 1.5, True, datetime(1915, 12, 10)],
        [None, "bob", "knows"],
    ):
        sheet.append(row)
    sheet["D7"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    good, bad = read((tmp_path / "a.xlsx").read_bytes(), "a.xlsx")
    assert good == [*CLEAN, Delta("12", "code", "007"), Delta("1.5", "TRUE", "1915-12-10")]
    assert bad == {"sheet Facts, row 9": "an add needs s, p and o, and o is missing"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.xlsx", "not a readable xlsx"), ("a.xls", "save it as"), ("a.txt", "give --format")],
)
def test_a_file_of_another_kind_says_so(name, cause):
    with pytest.raises(RecordError, match=cause):
        read("<x:s> <x:p> <x:o> .", name)


def test_a_workbook_gives_more_rows_than_excel_has_and_no_endless_empty_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "EXCEL_ROWS", 200)
    book, monitor = openpyxl.Workbook(), Monitor()
    for row in [["s", "p", "o"], *([f"e{n}", "p", "o"] for n in range(300))]:
        book.active.append(row)
    book.save(tmp_path / "long.xlsx")
    assert monitor.load(tmp_path / "long.xlsx").adds == 300
    book.active["A900"] = "far"
    book.save(tmp_path / "long.xlsx")
    with pytest.raises(RecordError, match="over 200 empty rows"):
        monitor.load(tmp_path / "long.xlsx")
