"""The same graphs from other syntaxes and programs."""

import io
import json
import re
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qs, urlencode
from urllib.request import Request, urlopen

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyoxigraph import QueryResultsFormat, RdfFormat, Store, parse, serialize

from kgacc import Monitor, RecordError
from kgacc.formats.rdf import jsonld
from streams.broker import free_port

from ..helpers import answering, data_path, run, wait_for
from .reading import applied, live, read

NT = """<http://x/a> <http://x/name> "A \\"b\\"\\n\\té"@en-gb .
<http://x/a> <http://x/size> "7"^^<http://www.w3.org/2001/XMLSchema#integer> .
<http://x/a> <http://x/near> <http://x/b> .
<http://x/b> <http://x/note> "plain" .
"""
EXPECTED = live(applied((NT, "a.nt")))


def loaded(tmp_path, *arguments, **options):
    result = run("load", "--state", tmp_path / "state", *arguments, **options)
    return Monitor(state=tmp_path / "state"), result.stdout + result.stderr


def parquet(**columns):
    pq.write_table(pa.table(columns), data := io.BytesIO(), row_group_size=2)
    return data.getvalue()


@pytest.mark.parametrize("syntax", [RdfFormat.TRIG, RdfFormat.RDF_XML, RdfFormat.JSON_LD], ids=str)
def test_other_rdf_syntaxes_give_the_same_terms(syntax):
    data = serialize(
        parse(data_path("schemaorg-history/00-base-9.0.nt").read_bytes() + NT.encode(), RdfFormat.N_TRIPLES),
        format=syntax,
    )
    expected = live(applied((data_path("schemaorg-history/00-base-9.0.nt").read_bytes(), "a.nt")))
    found = live(applied((data, f"a.{syntax.file_extension}")))
    assert found == expected | EXPECTED


@pytest.mark.parametrize(
    "format_", [QueryResultsFormat.JSON, QueryResultsFormat.XML, QueryResultsFormat.TSV], ids=str
)
def test_sparql_results_give_the_same_terms(format_):
    (store := Store()).load(NT, RdfFormat.N_TRIPLES)
    data = store.query("SELECT ?subject ?p ?x (0.5 AS ?score) { ?subject ?p ?x }").serialize(format=format_)
    good, bad = read(data, "results", columns={"o": "x"})
    assert ({(d.s, d.p, d.o) for d in good}, {d.score for d in good}, bad) == (EXPECTED, {0.5}, {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.trig", "<x:g> { [] <x:p> [] }"),
        ("a.json", '{"@context": {"p": "x:p"}, "@id": "x:g", "@graph": {"p": {}}}'),
    ],
)
def test_named_graphs_and_anonymous_nodes_replay_alike(name, text):
    [delta], _ = read(text, name)
    assert (read(text, name)[0], delta.graph, delta.s != delta.o) == ([delta], "x:g", True)


@pytest.mark.parametrize("shape", ["array", "graph", "named graph", "node"])
def test_long_json_ld_is_read_in_pieces(shape, monkeypatch):
    nodes = [{"@id": f"x:{n}", "x:p": [{"x:q": n}, {"@id": "_:shared"}]} for n in range(2000)]
    context = {"@context": {"x": "http://ex.org/"}}
    documents = {
        "array": nodes,
        "graph": {"@graph": nodes, **context},
        "named graph": {"@graph": nodes, "@id": "x:g", **context},
        "node": {"@graph": nodes, "x:p": 1},
    }
    whole, _ = read(text := json.dumps(documents[shape]), "a.jsonld")
    monkeypatch.setattr(jsonld, "MAX_CHARACTERS", 999)
    monkeypatch.setattr(jsonld, "_PIECE_BYTES", 5000)
    if shape == "node":
        with pytest.raises(RecordError, match="convert it to N-Quads"):
            read(text, "a.jsonld")
        return

    def outline(deltas):
        named = Counter(re.sub(r"_:n\w+", "[]", f"{d.s} {d.p} {d.o} {d.graph}") for d in deltas)
        return named, len({term for d in deltas for term in (d.s, d.o)})

    pieces, bad = read(text, "a.jsonld")
    assert (len(pieces), bad, outline(pieces)) == (6000, {}, outline(whole))


def test_nothing_is_fetched_and_nothing_cut_short_passes(tmp_path):
    asked = []
    rdf = (
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="x:"><x:T rdf:about="x:a">'
    )
    with answering(lambda request: asked.append(request) or (200, {})) as url:
        for text, message in (
            (json.dumps({"@context": url, "name": "a"}), "kgacc fetches none"),
            (json.dumps({"@context": {"@import": url}, "name": "a"}), "kgacc fetches none"),
            (f'<!DOCTYPE r [<!ENTITY e SYSTEM "{url}">]>{rdf}<x:p>&e;</x:p></x:T></rdf:RDF>', "fetches none"),
            (rdf, "not valid XML"),
            ('{"@context": {}, "@id": "x:a", "x:p": 1, "name": "a"}', "'name' is in no context"),
        ):
            assert message in loaded(tmp_path, "--replace", "-", input=text, status=1)[1]
    assert asked == []


def test_parquet():
    data = parquet(
        Subject=[1, 2, None],
        edge=[{"type": "y"}] * 3,
        o=pa.array([Decimal("1.50"), None, Decimal(1)]),
        score=pa.array([0.1, float("nan"), 1], pa.float32()),
        when=[date(2026, 1, 2)] * 3,
        vector=[[0.0] * 8] * 3,
    )
    [delta], bad = read(data, "a.parquet", columns={"p": "edge.type", "batch": "when"})
    assert (delta.s, delta.p, delta.o, delta.score, delta.batch) == ("1", "y", "1.50", 0.1, "2026-01-02")
    assert list(bad) == ["row 2", "row 3"]
    good, _ = read(
        parquet(id=["d"], found=[[{"s": "x", "p": "y", "o": "z"}]]),
        "a",
        records="found",
        columns={"source": "id"},
    )
    assert [(d.s, d.source) for d in good] == [("x", "d")]


def test_a_folder_of_parquet_and_a_missing_extra(tmp_path):
    (folder := tmp_path / "out").mkdir()
    (folder / "_SUCCESS").touch()
    for n in "12":
        (folder / f"part-{n}.parquet").write_bytes(parquet(s=[n], p=["y"], o=["z"]))
    assert loaded(tmp_path, folder)[0].estimate().triples == 2
    script = "import sys; sys.modules['pyarrow'] = None; import kgacc.cli; kgacc.cli.main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "load", folder], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, "the extra `parquet`" in result.stderr) == (1, True)


def test_graphrag(tmp_path):
    folder = data_path("graphrag")
    monitor, _ = loaded(tmp_path, folder, "--stratify-by", "source")
    rows = {
        (r["source"], r["target"]): r for r in pq.read_table(folder / "relationships.parquet").to_pylist()
    }
    texts = {r["id"]: r["text"] for r in pq.read_table(folder / "text_units.parquet").to_pylist()}
    assert [(s.name, s.triples) for s in monitor.estimate().strata] == [("(none)", 107)]
    for task in monitor.tasks():
        assert task.descriptions[task.subject]
        for t in task.triples:
            assert t.p == rows[t.s, t.o]["description"].strip()
            assert any(texts[id_].strip()[:200] in t.evidence for id_ in rows[t.s, t.o]["text_unit_ids"])


LIGHTRAG = """<?xml version='1.0' encoding='utf-8'?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="node" attr.name="description"/><key id="d1" for="edge" attr.name="keywords"/>
<key id="d2" for="edge" attr.name="description"/><key id="d3" for="edge" attr.name="weight"/>
<key id="d4" for="edge" attr.name="file_path"/>
<graph edgedefault="undirected">
<node id="Ada"><data key="d0">A writer.&lt;SEP&gt;A countess.</data></node><node id="Engine"/>
<edge source="%s" target="%s"><data key="d1">wrote on</data><data key="d3">2.0</data>
<data key="d2">She wrote notes.&lt;SEP&gt;They were long.</data>
<data key="d4">a.txt&lt;SEP&gt;b.txt</data></edge>
</graph></graphml>"""


def test_lightrag_s_edges_are_the_same_either_way_round(tmp_path):
    for ends in (("Engine", "Ada"), ("Ada", "Engine")):
        monitor, _ = loaded(tmp_path, "-", input=LIGHTRAG % ends)
    [task] = monitor.tasks()
    assert [(t.s, t.p, t.o, t.evidence) for t in task.triples] == [
        ("Ada", "wrote on", "Engine", "She wrote notes.\nThey were long.")
    ]
    assert (task.descriptions, monitor.slices("source")[0].name) == (
        {"Ada": "A writer. A countess."},
        "a.txt",
    )


APOC_JSON = [
    {"type": "node", "id": "2"},
    {"type": "node", "id": "0", "labels": ["Person"], "properties": {"name": "Ada", "born": 1815}},
    {
        "type": "relationship",
        "id": "5",
        "label": "IN",
        "start": {"id": "0"},
        "end": {"id": "1", "properties": {"title": "London"}},
    },
]
APOC_CSV = '_id,_labels,name,_start,_end,_type,name\n0,":P","Ada",,,,\n1,:C,London,,,,\n,,,0,1,IN,x'

BARE, ADA, EDGE = APOC_JSON
APOC = {
    "csv": APOC_CSV,
    "csv with types": "_id:id,_labels:label,name,_start:id,_end:id,_type:label,name"
    + APOC_CSV[APOC_CSV.index("\n") :],
    "csv by hand": "_Type, Name, _End, _ID, _Start, x\n, Ada, , 0, , x\n, London, , 1, , x\nIN, , 1, , 0, x",
    "lines": "\n".join(map(json.dumps, APOC_JSON)),
    "one document": json.dumps({"nodes": [BARE, ADA], "rels": [EDGE]}),
    "ids as keys": json.dumps({"nodes": {"2": BARE, "0": ADA}, "rels": {"5": EDGE}}),
    "a query": json.dumps({"s": ADA, "p": EDGE}),
    "a path": json.dumps({"p": {"length": 1, "rels": [EDGE], "nodes": [ADA]}}),
}


def test_a_query_that_returns_no_relationship_is_refused(tmp_path):
    row = json.dumps({"a": ADA, "type(r)": "IN", "b": BARE})
    assert "1 refused" in run("load", "-", input=row, cwd=tmp_path, status=1).stdout


@pytest.mark.parametrize("name", APOC)
def test_apoc(name, tmp_path):
    text = APOC[name]
    if "csv" not in name:
        assert live(applied((text, "a.json"), format="neo4j")) == {("0", "IN", "1")}
    monitor, _ = loaded(tmp_path, "--name-predicates", "none", "-", input=text)
    assert (live(monitor), monitor.tasks()[0].names) == ({("0", "IN", "1")}, {"0": "Ada", "1": "London"})
    assert loaded(tmp_path, "--gold", "-", input=text)[0].estimate().gold == 1


@pytest.mark.parametrize("runner", ["embedded", pytest.param("broker", marks=pytest.mark.kafka)])
def test_neo4j_s_change_events(runner, request, tmp_path):
    def node(id_, operation, before, after, type_="n"):
        state = {"before": before and {"properties": before}, "after": after and {"properties": after}}
        return {
            "id": "x",
            "event": {"elementId": id_, "eventType": type_, "operation": operation, "state": state},
        }

    def edge(id_, operation, type_="r"):
        ends = {
            "start": {"elementId": "n1", "keys": {}},
            "end": {"elementId": "n2", "keys": {"City": [{"name": "London"}]}},
        }
        return {
            "id": "x",
            "event": {"elementId": id_, "eventType": type_, "operation": operation, "type": "IN", **ends},
        }

    if runner == "broker":
        (deployment := request.getfixturevalue("deployment")).start(format="neo4j")

    def after(*events):
        if runner == "embedded":
            return loaded(tmp_path, "-", input="\n".join(map(json.dumps, events)))[0].tasks()
        deployment.send("deltas", events)
        return deployment.tasks()

    wrapped = {"name": {"type": "S", "B": None, "S": "Augusta"}}
    [task] = after(
        node("n1", "CREATE", None, wrapped, "NODE"), edge("r1", "c"), edge("r2", "CREATE", "RELATIONSHIP")
    )
    assert ([(t.s, t.p, t.o) for t in task.triples], task.names) == (
        [("n1", "IN", "n2")],
        {"n1": "Augusta", "n2": "London"},
    )
    [task] = after(
        node("n1", "u", {"name": "Augusta"}, {"name": "Ada"}), node("n1", "u", {}, {"x": 1}), edge("r1", "d")
    )
    assert task.names["n1"] == "Ada"
    assert after(edge("r2", "DELETE"), node("n1", "d", {"name": "Ada"}, None)) == []


@contextmanager
def oxigraph(data):
    url = f"http://127.0.0.1:{free_port()}"
    command = [Path(sys.executable).with_name("oxigraph"), "serve", "--bind", url.removeprefix("http://")]

    def store():
        with suppress(OSError):
            return urlopen(Request(f"{url}/store?default", data, {"Content-Type": "application/n-triples"}))

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(store)
            yield f"{url}/query"
        finally:
            process.kill()


def test_a_sparql_endpoint_and_some_that_cap_their_replies(tmp_path):
    text = NT + "".join(f"<http://x/{n}> <http://x/p> <http://x/{n % 7}> .\n" for n in range(250))
    expected = live(applied((text, "a.nt")))

    def through(rewrite, status=0):
        def respond(request):
            if (query := rewrite(parse_qs(request.body.decode())["query"][0])) is None:
                return 500, b"too deep"
            asked = Request(url, urlencode({"query": query}).encode(), {"Accept": request.headers["Accept"]})
            return 200, urlopen(asked).read()

        with answering(respond) as proxy:
            monitor, said = loaded(
                tmp_path, "--replace", "--sparql", proxy, "--page-size", 100, status=status
            )
        assert live(monitor) == expected
        return said

    with oxigraph(text.encode()) as url:
        assert live(loaded(tmp_path, "--sparql", url, "--page-size", 100)[0]) == expected
        through(lambda query: query.replace("LIMIT 100", "LIMIT 30"))
        assert "caps its replies" in through(
            lambda query: query.replace("LIMIT 100 OFFSET 1", "LIMIT 0 OFFSET 1"), 1
        )
        assert "caps its replies" in through(lambda query: re.sub(r"OFFSET \d+", "", query), 1)
        assert "gave over" in through(lambda query: re.sub(r"(COUNT[\s\S]*) }$", r"\1 LIMIT 100 }", query), 1)
        assert "answered 500: too deep" in through(lambda query: None if "OFFSET 200" in query else query, 1)
        monitor, _ = loaded(
            tmp_path, "--replace", "--yes", "--sparql", url, "--where", "?s ?p ?o FILTER isLiteral(?o)"
        )
        assert monitor.estimate().triples == 3
        where = "PREFIX x: <http://x/> ?s ?p ?o FILTER (?o = x:1)"
        assert loaded(tmp_path, "--replace", "--sparql", url, "--where", where)[0].estimate().triples == 36
