"""Where Debezium's and Wikidata's own ways are easy to get wrong."""

import json

import pytest

from kgacc.core.records.delta import Delta

from ..helpers import data_path
from .reading import applied, live, read

ROW = {"id": 1, "s": "a", "p": "b", "o": "c"}
DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}


def debezium(op, before, after, decimals=()):
    event = {"op": op, "before": before, "after": after}
    columns = [{"field": name, **DECIMAL} for name in decimals]
    schema = {"fields": [{"field": side, "fields": columns} for side in ("before", "after")]}
    return read(
        json.dumps({"schema": schema, "payload": event} if decimals else event), "a", format="debezium"
    )


def test_decimals():
    [delta], _ = debezium("c", None, {**ROW, "o": {"scale": 1, "value": "/w=="}, "score": "XQ=="}, ["score"])
    assert (delta.o, delta.score) == ("-0.1", 0.93)
    assert "decimal.handling.mode" in debezium("c", None, {**ROW, "score": "XQ=="})[1][1]


def test_a_decimal_that_the_first_release_stored_as_base64_is_found_by_its_delete():
    monitor = applied((json.dumps({**ROW, "o": "BNI="}), "a.json"))
    for op, expected in (("r", {"BNI="}), ("d", set()), ("c", {"12.34"}), ("d", set())):
        monitor.apply(debezium(op, row := {**ROW, "o": "BNI="}, row, ["o"])[0])
        assert {o for _, _, o in live(monitor)} == expected


def test_a_null_term_is_no_triple():
    null = {**ROW, "o": None}
    assert debezium("u", ROW, null) == ([Delta("a", "b", "c", "delete")], {})
    assert debezium("u", null, ROW) == ([Delta("a", "b", "c")], {})
    assert debezium("c", None, null) == ([], {})


@pytest.mark.parametrize(
    ("before", "is_whole"),
    [
        ({"id": 1, "s": 0, "p": 0, "o": 0}, False),
        ({"s": "a", "p": "b", "o": "", "made": 0, "note": None}, False),
        ({"s": "a", "p": "b", "o": 0, "made": 1766000000}, True),
        ({"id": 1, "s": 0, "p": 0, "o": 5}, True),
    ],
)
def test_placeholders_for_columns_that_cannot_be_null(before, is_whole):
    good, bad = debezium("d", before, None)
    assert (len(good), "REPLICA IDENTITY" in bad.get(1, "")) == (is_whole, not is_whole)


def test_wikidata_s_public_stream_finds_a_dump_s_numbers():
    dump, claims = data_path("wikidata-updater/Q513-munged.ttl").read_bytes(), ("*/prop/direct/*",)
    monitor = applied((dump, "a.ttl"), include=claims)
    before, about = (
        live(monitor),
        "<http://www.wikidata.org/entity/Q513> <http://www.wikidata.org/prop/direct/P2044>",
    )

    def stream(domain="www.wikidata.org", **blocks):
        event = {"meta": {"domain": domain}, "entity_id": "Q513", "operation": "diff"}
        event |= {f"rdf_{name}_data": {"data": f"{about} {number} ."} for name, number in blocks.items()}
        good, bad = read(
            f":ok\n\nevent: message\nid: [{{}}]\ndata: {json.dumps(event)}\n\n", "a", format="wikidata"
        )
        monitor.apply(good)
        return bad, {o.partition("^")[0] for _, _, o in live(monitor) ^ before}

    assert stream("canary", deleted="8848.0") == stream(added="8848.0") == ({}, set())
    assert stream(deleted="8848.0", added="8848.86") == ({}, {'"+8848"', '"8848.86"'})
    assert stream(deleted="8848.860") == ({}, {'"+8848"'})
    assert monitor.estimate().unmatched_deletes == 0
