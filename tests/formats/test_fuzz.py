"""Seeded damage to valid input, for each decoder that kgacc wrote. Each must read it or say what is wrong.

KGACC_TEST_FUZZ multiplies the number of cases.
"""

import io
import json
import os
import random
import re
import zipfile
from datetime import date

import openpyxl
import pytest
from pyoxigraph import RdfFormat, parse, serialize

from kgacc import RecordError, StateError
from kgacc.core.evaluator.omissions import Refusal
from kgacc.core.inputs import DELTAS, LABELS
from kgacc.core.names import naming_predicates
from kgacc.core.records.delta import Delta
from kgacc.core.records.label import Label, parse_label
from kgacc.core.sampling.reports import Request
from kgacc.core.settings import Settings
from kgacc.formats import layouts
from kgacc.formats.decoding import Decoding
from kgacc.formats.deltas import DeltaParser
from kgacc.formats.files import read_records
from kgacc.formats.message import DeltaMessages, decode_message
from kgacc.formats.output import to_json
from kgacc.formats.rows import ASIDES
from kgacc.formats.tools import argilla, label_studio
from kgacc.runners.embedded import Embedded
from streams.kafka import wire
from streams.registry import avro

from ..streams.test_registry import AVRO, avro_bytes
from .test_graph_formats import APOC_CSV, APOC_JSON, LIGHTRAG
from .test_label_tools import FIRST_VERSION, FLAT, NESTED

SCALE = int(os.environ.get("KGACC_TEST_FUZZ", "1"))
T = {"s": "é", "p": "p", "o": "o", "op": "add", "source": "a", "score": 0.5, "graph": "g", "cause": "audit"}
LABEL = {**T, "verdict": "wrong", "by": "n", "time": "2026-01-02T03:04:05Z", "seconds": "1:30", "kind": "k"}
PATCH = (
    'H id <u:1> .\nTX .\nPA "x" <x:> .\nA <x:a> <x:b> "c\\n\\u00e9"@en <x:g> .\n'
    "D _:b <x:b> 1.5 .\nTC .\nTX .\nTA .\n"
)
TURTLE = '@prefix x: <http://x/> .\n@base <http://y/> .\nx:a x:b "c"@en, [ x:d ( 1 <e> ) ] ; a x:f .\n'
TRIPLES = '<x:a> <x:b> "c"^^<x:d> .\n_:b <x:b> <x:c> .\n'
CHANGE = {"mime_type": "text/turtle", "data": TURTLE}
MESSAGES = {
    "json": json.dumps([T, T]),
    "jsonl": json.dumps(T) + "\n" + json.dumps({"schema": {}, "payload": T}),
    "csv": 'title\ns;p;o;score\na;b;"c;""d";0,5\n',
    "nt": TRIPLES,
    "ttl": TURTLE,
    "rdfp": PATCH,
    "tsv": '?s\t?p\t?o\n<x:a>\t<x:b>\t"c"@en\n_:b\t<x:b>\t1.5\n',
    "trig": TURTLE + "x:g { x:a x:b [] }",
    "rdfxml": serialize(parse(TRIPLES, RdfFormat.N_TRIPLES), format=RdfFormat.RDF_XML).decode(),
    "jsonld": json.dumps(
        {"@context": {"x": "http://x/", "b": {"@id": "x:b"}}, "@id": "x:a", "b": [1, {"@list": ["c"]}]}
    ),
    "srj": json.dumps(
        {"results": {"bindings": [{at: {"type": "literal", "value": "a", "xml:lang": "en"} for at in "spo"}]}}
    ),
    "graphml": LIGHTRAG % ("Ada", "Engine"),
    "neo4j": json.dumps(
        [
            *APOC_JSON,
            {
                "event": {
                    "elementId": "1",
                    "eventType": "n",
                    "operation": "u",
                    "state": {"after": APOC_JSON[0]},
                }
            },
        ]
    ),
    "debezium": json.dumps({"payload": {"op": "u", "before": T, "after": T}}),
    "wikidata": json.dumps(
        {"entity_id": "Q1", "operation": "diff", "rdf_added_data": CHANGE, "rdf_deleted_data": CHANGE}
    ),
}
PIECES = [
    *(b"null", b"true", b"[]", b"{}", b'""', b"-1", b"1e999", b"9" * 5000, b"NaN", b"0001-01-01T00:00+23:00"),
    *(b"[" * 1010 + b"]" * 1010, b'{"a":' * 1000 + b"1" + b"}" * 1000, b"[" * 200 + b"]" * 200, b"(" * 3000),
    *(
        b"\\ud800",
        b"\\U00110000",
        b"\\",
        b'"',
        b"\0",
        b"\xff",
        b"\xed\xa0\x80",
        b"\r",
        b"\n",
        b"<<",
        "²".encode(),
    ),
]
TOKEN = re.compile(rb'"[^"]*"|[\w.]+')


def damaged(valid, cases):
    rng = random.Random(valid)
    for _ in range(cases * SCALE):
        data = valid
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data) + 1)
            end = start + rng.choice([0, 1, 1, 5, len(data)])
            if rng.random() < 0.6 and (tokens := list(TOKEN.finditer(data))):
                start, end = rng.choice(tokens).span()
            other = rng.randrange(len(valid))
            piece = rng.choice([b"", rng.randbytes(1), valid[other : other + 20], *rng.sample(PIECES, 4)])
            data = data[:start] + (b'"%s"' % piece if rng.random() < 0.2 else piece) + data[end:]
        yield data


def survivors(read, valid, cases=1000):
    """What was read from damaged input. The valid input is read too, and some of the rest is refused."""
    found, refused = list(read(valid)), 0
    assert found
    for data in damaged(valid, cases):
        try:
            found += read(data)
        except RecordError as error:
            refused += 1
            to_json({"reason": str(error)})
        except Exception as error:
            error.add_note(repr(data[:2000]))
            raise
    assert refused
    return found


def carry(kind, records):
    """Through a pack and into the core, as a worker would."""
    pack = wire.Pack(kind, 0, 0, 1, [0] * len(records), records)
    runner = Embedded(None)
    runner.configure({"stratify_by": "source"})
    runner.apply(kind, wire.decode(wire.encode(pack), "packs").records)
    to_json(runner.estimate())


def read_file(data, name, layout, parse):
    records = []
    for row in read_records(io.BufferedReader(io.BytesIO(data)), name, layout, Decoding()):
        if isinstance(row[-1], RecordError):
            raise row[-1]
        records += [] if isinstance(row[-1], ASIDES) else parse(row[-1])
    return records


@pytest.mark.parametrize("format_", MESSAGES)
def test_messages(format_):
    decoding = Decoding(format=format_, include=("*",) * (format_ == "wikidata"))
    carry(
        DELTAS,
        survivors(DeltaMessages(decoding, naming_predicates(Settings())).decode, MESSAGES[format_].encode()),
    )


@pytest.mark.parametrize(
    "valid",
    [APOC_CSV, json.dumps({"id": 1, "triples": [T, ["a", "b", 1]]}), 's\tp\to\na\tb\t"\nc\td\t3"\n'],
    ids=["apoc", "lists", "tabs"],
)
def test_files(valid):
    parser = DeltaParser(Decoding(), naming=naming_predicates(Settings()))
    carry(DELTAS, survivors(lambda data: read_file(data, "a", layouts.DELTAS, parser), valid.encode()))


def test_labels_in_messages():
    valid = json.dumps([LABEL, {"by": "n", "retract": True}, {"id": "t" + "0" * 30, "label": 1, "time": 5}])
    carry(LABELS, survivors(lambda data: decode_message(data, parse_label), valid.encode(), 3000))


ANNOTATION = {
    "completed_by": {"id": 1, "email": "n"},
    "updated_at": LABEL["time"],
    "lead_time": 3,
    "result": [
        {"from_name": "verdict", "type": "choices", "value": {"choices": ["wrong"]}},
        {"from_name": "comment", "type": "textarea", "value": {"text": ["c"]}},
    ],
}


@pytest.mark.parametrize(
    ("name", "valid"),
    [
        ("a.csv", "s,p,o,verdict,time,seconds\na,b,c,wrong,2026-01-02,5\n"),
        ("a.json", json.dumps([LABEL, LABEL], indent=1)),
        ("a.json", json.dumps([{"data": {"kgacc_id": "t" + "0" * 30, **T}, "annotations": [ANNOTATION]}])),
        ("a.json", json.dumps([FLAT, NESTED, FIRST_VERSION])),
    ],
    ids=["sheet", "json", "label studio", "argilla"],
)
def test_labels_in_files(name, valid):
    def tool(record):
        return argilla if argilla.recognises(record) else label_studio

    def parse(record):
        return list(
            map(parse_label, tool(record).labels_in(record) if isinstance(record, dict) else [record])
        )

    carry(LABELS, survivors(lambda data: read_file(data, name, layouts.LABELS, parse), valid.encode()))


@pytest.mark.parametrize(
    "record",
    [
        wire.Pack(DELTAS, 0, 1, 9, [2, 3], [Delta("s", "p", "o", score=1.0), Delta("s", op="delete")]),
        wire.Pack(LABELS, 0, 1, 9, [2], [Label("wrong", "t1", time=1.0)]),
        wire.ShardRequest(Request(watch={"s": [1]})),
        wire.ReportPart(0, 1, 2, 0, 1, b"data"),
        wire.Rejections("a", [(1, 2)], Refusal(1.0, "p", "r")),
    ],
    ids=["deltas", "labels", "request", "report", "rejections"],
)
def test_packs(record):
    def read(data):
        try:
            return [wire.decode(data, "packs")]
        except StateError:
            assert data[0] not in (1, wire.WIRE_VERSION)
            return []

    assert survivors(read, wire.encode(record))[0] == record


def test_avro():
    schema = AVRO | {"fields": [*AVRO["fields"], {"name": "x", "type": {"type": "array", "items": "bytes"}}]}
    read = avro.reader([("", json.dumps(schema))])
    assert all(
        map(json.loads, survivors(lambda data: [read(data)], avro_bytes(schema, T | {"x": [b"\xff"]})))
    )


@pytest.mark.parametrize(
    "part", ["", "xl/worksheets/sheet1.xml", "[Content_Types].xml", "xl/workbook.xml", "xl/styles.xml"]
)
@pytest.mark.filterwarnings("ignore")
def test_xlsx(part):
    book, parse = openpyxl.Workbook(), DeltaParser(Decoding())
    for row in (["s", "p", "o", "score"], ["a", "b", date(2026, 1, 2), 0.5]):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if name != "docProps/core.xml"}

    def packed(changes):
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name, content in (parts | changes).items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return data.getvalue()

    def read(data):
        return read_file(packed({part: data}) if part else data, "a.xlsx", layouts.DELTAS, parse)

    carry(DELTAS, survivors(read, parts[part] if part else packed({}), 60))
