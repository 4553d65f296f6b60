"""Debezium's and Wikidata's events."""

import json

import pytest

from kgacc import RecordError
from kgacc.core.records.delta import Delta
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import OWN_TYPE, DeltaMessages

from ..helpers import data_path
from .reading import applied, live, read

T = {"subject": "ada", "predicate": "bornIn", "object": "london"}
PREFIXES = (
    "@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> ."
)


def jsonl(*events):
    return "".join(json.dumps(event) + "\n" for event in events), "events.jsonl"


def change(operation, entity, sequence=0, **blocks):
    blocks = {f"rdf_{k}_data": {"mime_type": "text/turtle", "data": PREFIXES + v} for k, v in blocks.items()}
    return {"operation": operation, "entity_id": entity, "rev_id": 5, "sequence": sequence, **blocks}


def claims(entity, *values):
    return "".join(f'wd:{entity} wdt:P1 "{value}" .' for value in values)


def test_debezium_create_delete_and_tombstone():
    events = (
        {"op": "c", "before": None, "after": T},
        {"op": "d", "before": T, "after": None},
        None,
        {"op": "m"},
    )
    for wrap in (lambda event: event, lambda event: {"schema": {}, "payload": event}):
        estimate = applied(jsonl(*map(wrap, events)), format="debezium").estimate()
        assert (estimate.triples, estimate.unmatched_deletes) == (0, 0)
    assert DeltaMessages(Decoding("debezium")).decode(None) == []


def test_a_debezium_update_of_named_columns():
    old = {"id": 1, "head": 7, "rel": "p", "tail": "long", "conf": 0.5, "op": "x"}
    new = old | {"rel": "q", "tail": "__debezium_unavailable_value"}
    columns = {"s": "head", "p": "rel", "o": "tail", "score": "conf"}
    good, _ = read(*jsonl({"op": "u", "before": old, "after": new}), format="debezium", columns=columns)
    assert good == [Delta("7", "p", "long", "delete"), Delta("7", "q", "long", score=0.5)]


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"op": "d", "before": {"id": 1}}, "REPLICA IDENTITY FULL"),
        ({"op": "d", "before": T | {"predicate": None, "object": None}}, "REPLICA IDENTITY FULL"),
        ({"op": "d", "before": dict.fromkeys(T, "")}, "REPLICA IDENTITY FULL"),
        ({"op": "u", "before": None, "after": T}, "REPLICA IDENTITY FULL"),
        ({"op": "c", "after": {"head": "a"}}, "--columns"),
        ({"op": "t"}, "truncate"),
        (T, "not a Debezium"),
        (b"\0\0\0\0\1", "Avro"),
    ],
)
def test_debezium_events_that_do_not_give_a_triple(event, cause):
    with pytest.raises(RecordError, match=cause):
        DeltaMessages(Decoding("debezium")).decode(
            event if type(event) is bytes else json.dumps(event).encode()
        )


def test_a_wikidata_delete_at_the_same_revision_removes_that_entity_alone():
    imports = (
        change("import", "Q1", added=claims("Q1", 1, 2, 3)),
        change("import", "Q10", added=claims("Q10", 1)),
    )
    monitor = applied(jsonl(*imports), format="wikidata")
    assert len(monitor.tasks()) == 2
    monitor.apply(read(*jsonl(change("delete", "Q1")), format="wikidata")[0])
    assert (monitor.estimate().triples, [task.subject[-3:] for task in monitor.tasks()]) == (1, ["Q10"])


def test_wikidata_diffs_and_chunked_reconciles():
    def values(*events):
        return "".join(sorted(o[1] for _, _, o in live(applied(jsonl(*events), format="wikidata"))))

    start = change("import", "Q1", added=claims("Q1", 1, 2), linked_shared=claims("Q2", 9))
    diff = change(
        "diff", "Q1", deleted=claims("Q1", 1, 2), added=claims("Q1", 2, 3), unlinked_shared=claims("Q2", 9)
    )
    assert values(start, diff) == "239"
    assert values(start, *(change("reconcile", "Q1", n, added=claims("Q1", 5 + n)) for n in (0, 1))) == "569"
    good, bad = read(*jsonl(change("import", "Q1", added=claims("Q1", 1) + "oops")), format="wikidata")
    assert good == [] and "rdf_added_data, line 1: not valid Turtle" in bad[1]


def test_real_wikidata_entities():
    counts = {}
    for path in data_path("wikidata-updater").glob("*.ttl"):
        events = jsonl(change("import", "Q", added=path.read_text()))
        whole = live(applied((path.read_bytes(), path.name)))
        assert len(whole) == applied(events, format="wikidata", include=("*",)).estimate().triples > 0
        counts[path.stem] = applied(events, format="wikidata").estimate().triples, len(whole)
    assert counts["Q42-munged"] == (236, 2924)


def test_headers_name_the_syntax_and_the_source():
    decode = DeltaMessages(Decoding("debezium", exclude=("*:private",))).decode
    patch = b"A <x:s> <x:p> <x:o> .\nA <x:s> <x:private> <x:o> ."
    headers = [("content-type", b"Application/RDF-Patch; charset=utf-8"), ("Data-Source-Name", b"feed")]
    assert decode(patch, headers) == [Delta("x:s", "x:p", "x:o", source="feed")]
    expected = [Delta(*T.values())]
    assert decode(json.dumps(T).encode(), [("Content-Type", OWN_TYPE.encode())]) == expected
    assert (
        decode(json.dumps({"op": "r", "after": T}).encode(), [("Content-Type", b"application/json")])
        == expected
    )
    for value, media_type, cause in [
        (patch + b"\nA", headers[0][1], "line 3"),
        (patch, b"image/png", "image/png"),
    ]:
        with pytest.raises(RecordError, match=cause):
            decode(value, [("Content-Type", media_type)])
