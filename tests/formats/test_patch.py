import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgacc.core.records.delta import Delta
from kgacc.formats.rdf import patch

from ..helpers import data_path
from .reading import applied, read

A = 'A <x:s> <x:p> "{}" .'.format
XSD = "http://www.w3.org/2001/XMLSchema#"


def objects(content):
    good, bad = read(content, "a.rdfp")
    return "".join(delta.o.strip('"') for delta in good), bad


@pytest.mark.parametrize("strict", [False, True])
def test_the_public_fixtures(strict):
    paths = list(data_path("rdf-patch").glob("*/*.rd*p"))
    assert len(paths) == 27
    for path in paths:
        good, bad = read(path.read_bytes(), path.name, strict=strict)
        rows = [line[0] for line in path.read_text().splitlines() if line.startswith(("A ", "D "))]
        assert [delta.op[0].upper() for delta in good] == rows, path
        assert bool(bad) == (path.name == "malformed.rdfp"), path


def test_blank_nodes_persist_in_either_spelling():
    monitor = applied(('A _:k <x:p> "v" .', "1.rdfp"), ('D <_:k> <x:p> "v" .', "2.rdfp"))
    assert (monitor.estimate().triples, monitor.estimate().unmatched_deletes) == (0, 0)


def test_a_triple_lives_while_a_graph_holds_it():
    rows = "".join(
        f"{op} <x:s> <x:p> <x:o> {g} .\n"
        for op, g in zip("AADD", ["<x:1>", "<x:2>", "<x:1>", ""], strict=True)
    )
    assert applied((rows, "a.rdfp")).estimate().triples == 1


@pytest.mark.parametrize(
    ("rows", "kept", "causes"),
    [
        (["TX .", A(1), "TA .", "TX .", A(2), "TC ."], "2", {}),
        (["TX .", A(1), "TC .", "TX .", A(2)], "1", {4: "unfinished"}),
        ([A(1), "A <x:s> .", A(2)], "", {2: "not valid RDF"}),
        (["TX .", A(1), A(2)[:-1], "TC .", "TX .", A(3), "TC ."], "3", {3: "not with a dot"}),
        (["TX .", A(1), "TX .", A(2), "TC ."], "", {3: "nested"}),
        ([A(1), "TC ."], "", {2: "TC without TX"}),
        (['PA "x" <x:> .', "A x:s x:p x:o ."], "", {2: "prefixes do not expand"}),
        ([A(1), "X <x:s> ."], "", {2: "a row starts with 'X'"}),
        (["A ."], "", {1: "not valid RDF"}),
    ],
)
def test_transactions(rows, kept, causes):
    found, bad = objects("\n".join(rows))
    assert (found, bad.keys()) == (kept, causes.keys())
    assert all(cause in bad[line] for line, cause in causes.items())


def test_a_long_transaction_waits_on_disk(monkeypatch):
    monkeypatch.setattr(patch, "_SPOOL_BYTES", 100)
    rows = [A(n % 10) for n in range(50)]
    assert objects("\n".join(["TX .", *rows, "TA .", "TX .", *rows[:20], "TC ."])) == ("0123456789" * 2, {})


# How a term may be written, and what it stands for.
NODES = {"<x:a#b>": "x:a#b", "_:b.1": "_:b.1", "<_:k>": "_:k", "_:k": "_:k"}
OBJECTS = NODES | {
    r'"a . \" # TC ."': r'"a . \" # TC ."',
    "'it'@EN": '"it"@en',
    f'"x"^^<{XSD}string>': '"x"',
    "07": f'"07"^^<{XSD}integer>',
    "-1.50": f'"-1.50"^^<{XSD}decimal>',
    "1e5": f'"1e5"^^<{XSD}double>',
    "true": f'"true"^^<{XSD}boolean>',
    "<<( <_:k> <x:p> 1 )>>": f'<<( _:k <x:p> "1"^^<{XSD}integer> )>>',
}
changes = st.tuples(*map(st.sampled_from, ("AD", list(NODES), list(OBJECTS), ["", *NODES])))


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(st.sampled_from(["TX", "TB"]), st.lists(changes, max_size=4), st.sampled_from(["TC", "TA"]))
    ),
    st.sampled_from([" .\n", ".\r\n", " . ", "\t. # A note.\n\n"]),
    st.booleans(),
)
def test_a_random_patch_gives_its_committed_rows(transactions, end, strict):
    rows, expected = ["H ID <uuid:1>", 'PA "x" <x:>'], []
    for begin, body, finish in transactions:
        rows += [begin, *(f"{op} {s} <x:p> {o} {g}".strip() for op, s, o, g in body), finish]
        expected += [
            Delta(NODES[s], "x:p", OBJECTS[o], "add" if op == "A" else "delete", graph=NODES.get(g))
            for op, s, o, g in body
            if finish == "TC"
        ]
    assert read(end.join([*rows, ""]), "a.rdfp", strict=strict) == (expected, {})
