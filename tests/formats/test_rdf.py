from collections import defaultdict
from urllib.parse import unquote, urlsplit

import pyoxigraph
import pytest

from kgacc import RecordError
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import DeltaMessages
from kgacc.formats.rdf import statements as rdf
from kgacc.formats.rdf import turtle

from ..helpers import data_path
from .reading import applied, live, read

XSD = "http://www.w3.org/2001/XMLSchema#"


def lines(*objects):
    return "".join(f"<x:s> <x:p> {o} .\n" for o in objects)


def w3c_cases():
    root = data_path("w3c-ntriples-nquads")
    for manifest in root.rglob("manifest.ttl"):
        entries = defaultdict(dict)
        for s, p, o, _ in pyoxigraph.parse(path=manifest, base_iri=manifest.resolve().as_uri()):
            entries[s][p.value.rpartition("#")[2]] = o.value
        for entry in entries.values():
            if "action" in entry:
                files = (root / unquote(urlsplit(entry[x]).path) for x in ("action", "result") if x in entry)
                yield entry["type"], *files


def test_the_w3c_suites_in_strict_mode():
    cases = list(w3c_cases())
    assert len(cases) == 295
    for kind, path, *canonical in cases:
        good, bad = read(path.read_bytes(), path.name, strict=True)
        assert bool(bad) == ("Negative" in kind), path
        for expected in canonical:
            terms = ([x for x in (d.s, d.p, d.o, d.graph) if x] for d in good)
            written = (" ".join(x if x.startswith(('"', "_:", "<<")) else f"<{x}>" for x in t) for t in terms)
            assert "".join(f"{line} .\n" for line in written) == expected.read_bytes().decode(), path


@pytest.mark.parametrize("name", ["a.nt", "a.nq", "a.ttl"])
def test_terms_are_canonical_but_literals_are_not_rewritten(name):
    monitor = applied((lines('"oak"', '"elm"@en-GB', r'"caf\u00E9"', f'"07"^^<{XSD}integer>'), name))
    removals, _ = read(lines(f'"oak"^^<{XSD}string>', '"elm"@en-gb', '"café"', f'"7"^^<{XSD}integer>'), name)
    monitor.apply({"op": "delete", "s": d.s, "p": d.p, "o": d.o} for d in removals)
    assert live(monitor) == {("x:s", "x:p", f'"07"^^<{XSD}integer>')}


@pytest.mark.parametrize("name", ["a.nt", "a.ttl"])
def test_dirty_terms_pass_unless_strict(name):
    content = "\ufeff" + lines('"hill"@zh-classical', "<http://example.org/50%>", '"ok"').replace(
        "\n", "\r\n"
    )
    assert applied((content, name)).estimate().triples == 3
    assert 1 in read(content, name, strict=True)[1]


@pytest.mark.parametrize("block", [1, 50, 2**16])
def test_a_bad_line_spoils_no_other(block, monkeypatch):
    monkeypatch.setattr(rdf, "_BLOCK", block)
    deep = "<<( <x:s> <x:p> " * 30_000 + "1" + " )>>" * 30_000
    content = lines("<x:1>", '"open', "<x:2>", "<x:open", "<x:3>", deep, f'"{"x" * 70_000}"', "<x:4> <x:g>")
    good, bad = read(content.encode() + b'\n# note\n<x:s> <x:p> "\xe9" .\n<x:s> <x:p> <x:5> .', "a.nt")
    assert [delta.o for delta in good] == ["x:1", "x:2", "x:3", "x:5"]
    causes = {2: "not valid RDF", 4: "not valid RDF", 6: "nested", 7: "65536", 8: "dot", 11: "UTF-8"}
    assert {line: cause in bad[line] for line, cause in causes.items()} == dict.fromkeys(bad, True)


def test_turtle_stops_at_its_first_error_and_keeps_no_swallowed_text():
    good, bad = read(lines('"""two\nlines"""', '"fine"', '"open', '"next"', '"last"'), "a.ttl")
    assert [delta.o for delta in good] == [r'"two\nlines"', '"fine"']
    assert "the rest was not read" in bad[4]


@pytest.mark.parametrize("block", [1, 2**16])
def test_anonymous_nodes_count_once_in_a_replay_and_apart_in_another_file(block, monkeypatch):
    monkeypatch.setattr(turtle, "_BLOCK", block)
    label = "_:" + "ab" * 16
    one = f'<x:a> <x:p> [ <x:q> (1 2) ;\n <x:r> [] ], {label} .\n{label} <x:p> "v" .\n'
    triples = live(applied((one, "a.ttl"), (one, "a.ttl")))
    assert len(triples) == 9 and (label, "x:p", '"v"') in triples
    assert len({s for s, p, _ in triples if p in ("x:q", "x:r")}) == 1
    assert applied((one, "a.ttl"), (one.replace("x:a", "x:b"), "b.ttl")).estimate().triples == 17


@pytest.mark.parametrize(
    ("object_", "cause"),
    [
        ("<<( <x:s> <x:p> " * 30_000 + "1" + " )>> # gap\n" * 30_000, "nested"),
        ("[ <x:p> " * 200_000, "brackets"),
        (f"1 . @prefix a: <x:{'x' * 2000}> . <x:s> <x:p> {'a:,' * 5000} 1", "too much text"),
    ],
    ids=range(3),
)
def test_a_message_that_would_exhaust_a_worker_is_refused(object_, cause):
    with pytest.raises(RecordError, match=cause):
        DeltaMessages(Decoding("ttl")).decode(lines(object_).encode())
