"""Input past each limit is refused by name, under a cap on memory and processor time."""

import bz2
import gzip
import io
import json
import os
import resource
import signal
import sys
import time
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kgacc import Monitor, RecordError
from kgacc.core.shard import graph

from .helpers import run

CAPS = {resource.RLIMIT_DATA: 2**30, resource.RLIMIT_CPU: 60}


def capped_load(*arguments):
    def cap():
        for kind, limit in CAPS.items():
            resource.setrlimit(kind, (limit, limit))

    # Each thread of numpy's reserves memory of its own.
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return run("load", *arguments, status=1, preexec_fn=cap, env=env).stderr


@pytest.mark.parametrize("suffix", ["nt", "ttl", "rdfp", "csv", "jsonl"])
def test_a_line_of_two_gigabytes(tmp_path, suffix):
    file = tmp_path / f"endless.{suffix}.gz"
    # Varied enough to stay under the limit on unpacking.
    text = "".join(f"{n:x>300}" for n in range(2**24 // 300)).encode()
    file.write_bytes(gzip.compress(b'{"s": "') + gzip.compress(text, 1) * (128 if suffix != "jsonl" else 8))
    assert "longer than 16,777,216 characters" in capped_load("--state", tmp_path, file)


def repeated(start, piece, times, end=""):
    """Gzipped, without ever being whole."""
    count = max(1, 2**22 // len(piece))
    middle = gzip.compress((piece * count).encode(), 1) * -(-times // count)
    return gzip.compress(start.encode()) + middle + gzip.compress(end.encode())


STRINGS_TYPE = (
    b'<Override PartName="/xl/sharedStrings.xml" ContentType='
    b'"application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/></Types>'
)


def workbook(rows, strings):
    """Each is a start, a piece and how often it comes, and an end."""
    book = openpyxl.Workbook()
    book.active.append(list("spo"))
    book.save(template := io.BytesIO())
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    header = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in "spo")
    parts = {
        "xl/worksheets/sheet1.xml": (
            f"<worksheet {main}><sheetData><row>{header}</row>",
            rows,
            "</sheetData></worksheet>",
        ),
        "xl/sharedStrings.xml": (f"<sst {main}><si><t>", strings, "</t></si></sst>"),
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for name in set((source := zipfile.ZipFile(template)).namelist()) - parts.keys():
            out.writestr(name, source.read(name).replace(b"</Types>", STRINGS_TYPE))
        for name, (start, pieces, end) in parts.items():
            with out.open(name, "w") as part:
                for text in (start, *pieces, end):
                    part.write(text.encode())
    return data.getvalue()


def parquet(objects):
    pq.write_table(
        pa.table({"s": list(map(str, range(len(objects)))), "p": ["p"] * len(objects), "o": objects}),
        data := io.BytesIO(),
        compression="zstd",
    )
    return data.getvalue()


LONG = "x" * 60_000
RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="x:">'
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
ROW = '<row><c><v>%d</v></c><c><v>1</v></c><c t="s"><v>0</v></c></row>'
BOMBS = {
    "prefix.ttl": (lambda: f"@prefix a: <x:{LONG}> .\n" + "<x:s> <x:p> a:o .\n" * 40_000, "4,096 characters"),
    "shorter-prefix.ttl": (
        lambda: f"@prefix : <x:{LONG[:4000]}> .\n:s :p " + ":o," * 400_000 + ":o .",
        "200 times",
    ),
    "base.ttl": (
        lambda: f"@base <x:/{LONG[:4000]}/> .\n" + "".join(f"PREFIX p{n}: <a>\n" for n in range(400_000)),
        "10,000 prefixes",
    ),
    "bases.trig": (lambda: "BASE <x:/>\n" + f"BASE <{LONG[:999]}/>\n" * 9000, "4,096 characters"),
    "cells.csv.gz": (lambda: repeated("s,p,o\n", '"\n",', 10**9), "over 100,000 cells"),
    "terms.rdfp.gz": (lambda: repeated("A ", f"<x:{'x' * 2**22}>\n", 400), "a row is longer"),
    "open.rdfp.gz": (
        # The digits keep it under the limit on compression.
        lambda: repeated("TX .\n", f'A <x:s> <x:p> "{LONG}{7**2000}" .\n', 10**5),
        "a transaction is over",
    ),
    "zeros.json.gz": (lambda: repeated("[", "0,", 10**8), "10,000 rows are bad"),
    "listed.json.gz": (lambda: repeated('{"triples": [', "0,", 10**8), "over 5,000,000 items"),
    "cells.xlsx": (lambda: workbook(["<row>", *["<c/>" * 10**6] * 20, "</row>"], "x"), "over 70,000 parts"),
    "string.xlsx": (lambda: workbook([], ["x" * 2**20] * 300), "unpacks to over"),
    "reused.xlsx": (lambda: workbook([ROW % n for n in range(60_000)], [LONG[:32_000]]), "200 times"),
    "reused.parquet": (lambda: parquet(pa.DictionaryArray.from_arrays([0] * 60_000, [LONG])), "200 times"),
    "laughs.rdf": (
        lambda: f'<!DOCTYPE r [<!ENTITY e0 "x">{LAUGHS}]>{RDF}<x:T x:p="&e10;"/></rdf:RDF>',
        "entities",
    ),
    "text.rdf.gz": (lambda: repeated(f"{RDF}<x:T><x:p>", "x", 2**31), "give no triple"),
    "deep.graphml": (lambda: "<graphml>" + "<graph>" * 10**6, "nested over 500"),
    "tag.srx.gz": (lambda: repeated('<sparql a="', "x", 2**31), "longer than"),
    "text.srj.gz": (lambda: repeated('{"results": {"bindings": [{"s": "', "x", 2**31), "give no result"),
    "context.jsonld": (
        lambda: json.dumps({"@context": {"a": f"x:{LONG[:4000]}/"}, "a:p": [{"@id": "a:o"}] * 500_000}),
        "too much text",
    ),
    **{
        f"{name}.bz2": (lambda text=text: bz2.compress(text * 2**20) * 1000, "unpacks to over 200 times")
        for name, text in {"spaces.json": b" ", "comments.nt": b"#" * 9 + b"\n"}.items()
    },
    "empty.csv.bz2": (lambda: bz2.compress(b"s,p,o") + bz2.compress(b"\n" * 2**20) * 1000, "unpacks to over"),
    "contexts.jsonld": (
        lambda: json.dumps(
            {"@context": {f"t{n}": "x:t" for n in range(8000)}, "t1": [{"@context": {}, "t2": 1}] * 8000}
        ),
        "too many contexts",
    ),
    "deep.jsonld": (lambda: '{"x:p":' * 900 + "1" + "}" * 900, "nested over 255"),
}
SLOW = (
    "listed.json.gz",
    "empty.csv.bz2",
    "open.rdfp.gz",
    "string.xlsx",
    "reused.xlsx",
    "reused.parquet",
    "tag.srx.gz",
    "shorter-prefix.ttl",
)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * (name in SLOW)) for name in BOMBS]
)
def test_a_small_file_that_would_expand_without_bound(name, tmp_path):
    make, message = BOMBS[name]
    (file := tmp_path / name).write_bytes(data if isinstance(data := make(), bytes) else data.encode())
    said = capped_load("--state", tmp_path / "state", file)
    assert (message in said, len(said.splitlines()) < 210) == (True, True), said[-500:]
    assert sum(part.stat().st_size for part in (tmp_path / "state").iterdir()) < 400 * 2**20


@pytest.mark.long
def test_too_many_strata(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("s,p,o,batch\n" + "".join(f"{n},p,o,{n}\n" for n in range(graph.MAX_STRATA + 1)))
    assert "over 100,000 strata" in capped_load("--state", tmp_path, "--stratify-by", "batch", file)


ADDS = [{"s": "a", "p": "p", "o": str(n), "source": str(n % 5)} for n in range(10)]


def test_a_call_with_one_stratum_too_many_changes_nothing(monkeypatch):
    monkeypatch.setattr(graph, "MAX_STRATA", 4)
    monitor = Monitor(stratify_by="source")
    monitor.apply(ADDS[:4])
    with pytest.raises(RecordError, match="strata"):
        monitor.apply(ADDS[::-1])
    monitor.apply([ADDS[5], {**ADDS[0], "source": None}])
    assert monitor.estimate().triples == 5


def test_a_worker_rejects_the_adds_of_one_stratum_too_many_and_goes_on(deployment):
    lowered = "from kgacc.core.shard import graph; graph.MAX_STRATA = 4; from kgacc.cli import main; main()"
    deployment.start(launcher=[sys.executable, "-c", lowered], stratify_by="source")
    deployment.send("deltas", ADDS)
    assert deployment.estimate().triples == 8
    rejected = [(r["offset"], json.loads(r["value"])) for r in deployment.records("rejected")]
    assert rejected == [(at, {**ADDS[at], "time": pytest.approx(time.time(), abs=600)}) for at in (4, 9)]


def test_a_full_disk_is_named_and_the_state_is_not_blamed(tmp_path):
    (file := tmp_path / "a.csv").write_text("s,p,o\n" + "".join(f"e{n},p,o\n" for n in range(30_000)))
    run("load", file, "--state", tmp_path / "state")

    def full():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    for words, cause in [(["load", "--replace", file], "TMPDIR"), (["backup", tmp_path / "b"], " to ")]:
        assert cause in run(*words, "--state", tmp_path / "state", status=1, preexec_fn=full).stderr
    assert Monitor(state=tmp_path / "state").estimate().triples == 30_000
