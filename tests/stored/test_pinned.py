"""Bytes that users have stored. If one must change, a version rises and a migration comes with it."""

import sqlite3
import struct
import time
import zlib
from contextlib import closing
from math import inf

import msgspec
import pytest

from kgacc import Monitor
from kgacc.core import identity
from kgacc.core.evaluator.omissions import Refusal
from kgacc.core.inputs import INPUTS
from kgacc.core.normal import normal
from kgacc.core.records.delta import Delta
from kgacc.core.records.judgement import Judgement
from kgacc.core.records.label import Label
from kgacc.core.sampling.order import Order
from kgacc.core.sampling.reports import Request
from kgacc.core.storage import keys
from streams.kafka import wire
from streams.kafka.topics import ALL_INPUTS, PLANS
from streams.state.progress import Progress

from ..helpers import deletes

decode = msgspec.msgpack.decode


def test_tags():
    assert {name: tag.decode() for name, tag in vars(keys).items() if name.isupper()} == {
        "TRIPLE": "t", "MEMBERSHIP": "g", "ANCHOR": "a", "STRATUM": "d", "ACTIVITY": "y", "AUDITED": "m",
        "ORDERS": "r", "TOTALS": "n", "POOL_DEPTH": "p", "GOLD": "o", "GOLD_SUBJECT": "u", "GOLD_COUNT": "c",
        "GOLD_KS": "k", "NAME": "l", "UNUSED_PREDICATES": "j", "SHARD_SHAPE": "b",
        "VOTE": "V", "ISSUED": "I", "TASK": "T", "ESTIMATE": "E", "RETRACTED": "R", "LABELLER": "L",
        "LABEL_TOTALS": "N", "LABEL_RULES": "U", "TERM_NAME": "G", "JUDGEMENT": "J", "SCORE": "S",
        "LATE_JUDGEMENTS": "Z", "JUDGE_TASK": "Q", "SHAPE": "B", "PANELS": "O", "ALARMS": "#alarms",
        "TURNOVER": "#turnover", "GONE": "Y", "SAMPLE": "@", "MARK": "%", "HISTORY": "H",
        "SHEET": "=", "FINDING": "f", "MARK_PART": "^", "AGENDA": "#agenda", "COMPARISON_TASK": "~",
        "QUEUED_FINDING": "!", "RETURNED": "<", "FINDINGS_BEGUN": "#findings", "DAY": "*",
        "LAST_DAY": "#day", "VOTE_TRAIL": "#votes", "SAMPLE_SERIAL": "#sample", "JOURNAL": "&",
        "NAME_SEEN": "$", "UNASKED": "#unasked", "BATCH": "x", "DAYS": "w", "WINDOW": "+",
        "TREND": "#trend", "ALERT": "?", "NEWS": "#news",
        "LOADS": "#loads", "FINDING_BACK": "e", "SETTLED_DELETES": "#unmatched",
        "REFUSALS": "#refusals", "SETTINGS": "#settings", "VERSION": "#version", "PROGRESS": "#stage",
    }  # fmt: skip
    assert (
        set(INPUTS)
        == {"deltas", "labels", "gold", "names", "judgements", "marks", "sheets", "erasures", "loads"}
        == set(ALL_INPUTS) - {"feed"}
    )
    assert set(PLANS) - set(INPUTS) == {
        "estimates", "tasks", "rejected", "settings", "latest", "packs", "inbox", "graph-changelog",
        "evaluator-changelog", "judge-tasks", "log", "alerts",
    }  # fmt: skip


def test_hashes():
    assert identity.triple_id("é", "p", "o") == "tf7940a006c141ff5b5a5d2d879b953"
    assert identity.entity_of("tf7940a006c141ff5b5a5d2d879b953") == "f7940a006c"
    assert identity.entity_key("é") == "f7940a006c"
    assert identity.task_id(["tb", "ta"]) == "k4a5d03ccab9d62786738"
    assert [identity.shard_of(subject, 64) for subject in ("é", "ada")] == [51, 47]
    assert identity.name_key("é").hex() == "f7940a006cf10cb3"
    assert identity.priority_of(bytes.fromhex("4000000000000000")) == 0.25
    assert normal(" The “Café_Society”, COVID-19 & C++. ") == "café society, covid 19 & c++"
    assert Order(1, 0.5).position(2**62 * 3) == 0.5


def test_rows(tmp_path):
    add = {
        "s": "é",
        "p": "p",
        "o": "o",
        "source": "a",
        "batch": "b",
        "score": 0.5,
        "evidence": "e",
        "tags": {"t": "v"},
    }
    wrong, notes = {**add, "o": "x"}, {"kind": "k", "comment": "c", "correction": "y", "seconds": 2}
    with Monitor(state=tmp_path, seed=3, stratify_by="source", assist="score", reviewers=["r"]) as monitor:
        monitor.apply([add, {**add, "graph": "g"}, wrong])
        monitor.apply_gold(add)
        monitor.apply_names({"term": "é", "name": "n", "description": "d", "language": "EN"})
        monitor.judge({**wrong, "probability": 0.25, "by": "m"})
        monitor.label({**wrong, "verdict": "wrong", "by": "n", "time": 1, **notes})
        monitor.apply(deletes([wrong], cause="audit"))
        monitor.mark("é")
        monitor.tasks(by="q")
    with closing(sqlite3.connect(tmp_path / "kgacc.sqlite")) as db:
        rows = dict(db.execute("SELECT k, v FROM kv"))
    subject, stratum = b"\xc3\xa9", bytes.fromhex("e6c632b61e964e1f")
    live, gone = bytes.fromhex("48513eae0bc869f0"), bytes.fromhex("82111e13b3473227")
    gold, wrong_id = bytes.fromhex("141ff5b5a5d2d879b953f857953aec93"), b"tf7940a006ca76a8774a1961a25676a"
    now = pytest.approx(time.time(), abs=3600)
    live_id, facts = (
        "tf7940a006c141ff5b5a5d2d879b953",
        ["a", "e", "a", "b", 0.5, {"t": "v"}, [], now, None, None],
    )
    mate = [int.from_bytes(live), live_id, "é", "p", "o", *facts]
    ghost = [int.from_bytes(gone), wrong_id.decode(), "é", "p", "x", *facts]
    order, fresh = [1, identity.priority_of(gone)], 0.5710335597145816
    today = decode(rows[b"Oc" + stratum + b"\0\0"])["as_of"]
    draws = [[identity.priority_of(key), [mate, ghost], 1.0, False, today] for key in (live, gone)]
    deleted = [0.3258352768678217, [ghost], 1.0, True, today]
    expected = {
        b"t" + subject + b"\xff" + live: [
            "p", "o", "a", "b", 0.5, "e", "", 1, now, None, 0, {"t": "v"}, [], None, None,
        ],
        b"f" + gone: [wrong_id.decode(), "left"],
        b"#agenda": {"against": None, "waiting": []},
        b"d" + stratum: ["a", 1, inf, 0.0, 0.0],
        b"y": [1, 2],
        b"m\0\1": [1, int.from_bytes(bytes.fromhex("f7940a006cf10cb3"))],
        b"o" + subject + b"\xff" + gold: ["p", "o", False, 20, None],
        b"c\x94\xa1p\x01\x00\x14": 1,
        b"k": [20, 50, 100],
        b"V" + wrong_id + b"n": ["wrong", 1.0, False, 1, "k", "c", "y", 2.0, 0, 0, False],
        b"l" + subject + b"\xff\xffen": ["n", "d", None, ""],
        b"G" + subject: ["n", "d", None, "en"],
        b"J" + wrong_id: [0.25, "m"],
        b"S" + wrong_id: [0.5, "score"],
        b"b": [[3, 3, "source", []], None],
        b"B": [3, 3, "source", []],
        b"Ln": [0, 1, 0, 1, 2000, 0, 0, 1.0],
        b"N": [1, 1, 1, {}, ["r"]],
        b"U": [["r"], pytest.approx(time.time() + 3 * 86_400, abs=3600), 1, False, True],
        b"=" + identity.name_key("q") + b"\0\0": {
            "by": "q", "time": now, "triples": {live_id: None},
            "is_requested": False,
        },
        b"r": [{stratum: [order]}, [[0, 0.0]]],
        b"Y" + wrong_id: 1,
        b"#turnover": [1, 2],
        b"Of" + stratum + live_id.encode() + b"\0\0": mate,
        b"Ow" + stratum + bytes(4): {
            "sizes": {"a": 2}, "draws": draws, "adds": [], "deletes": [deleted],
            "opinions": [[0.0, 0.0], [0.0, 0.0], 2],
        },
        b"Oh" + stratum + b"\0\0": ["a", {
            "order": order, "checkpoint": None, "shown": {}, "asked": {}, "extent": fresh, "line": 0.0,
            "waves": [],
        }],
        b"@o" + stratum + b"\0\1-" + struct.pack(">dI", deleted[0], 0) + b"\0\0": deleted,
        b"I" + wrong_id: ["é", "p", "x", "a", 0, "e", 0.0],
    }  # fmt: skip
    assert {key: decode(rows[key]) for key in expected} == expected
    assert list(decode(rows[b"%" + identity.name_key("é")])) == ["name", "time"]
    version, sketch = (
        decode(zlib.decompress(rows[b"^" + identity.name_key("é") + part + b"\0\0"])) for part in (b"v", b"s")
    )
    assert list(version) == ["time", "checksum", "turnover", "groups"]
    assert (list(sketch), sketch["facts"]) == (["cut", "triples", "checksum", "changes", "facts"], [mate])
    fields = ["name", "size", "margin", "used", "draws", "waves", "fates"]
    assert list(version["groups"][0]) == list(decode(rows[b"@h" + stratum + b"\0\0"])) == fields
    assert list(decode(rows[b"#alarms\0\0"])) == ["number", "line", "evidence", "verdicts", "failed"]
    assert list(decode(rows[b"Oc" + stratum + b"\0\0"])) == [
        "order", "as_of", "sizes", "facts", "window", "needed", "listed", "exact", "missing", "draws",
        "shown", "open", "opinions", "start",
    ]  # fmt: skip
    assert {b"a" + stratum + live + subject, b"g" + subject + b"\xff" + live + b"g", b"u" + subject} <= set(
        rows
    )


def test_wire_records():
    def spelled(record):
        value = wire.encode(record)
        assert wire.decode(value, "topic") == record
        return value[0], decode(value[1:])

    head = {"type": "pack", "partition": 1, "start": 2, "end": 4, "positions": [3]}
    delta = Delta("s", "p", "o", "delete", "a", "b", 0.5, "e", "g", "c")
    fields = {"op": "delete", "source": "a", "batch": "b", "score": 0.5, "evidence": "e", "graph": "g"}
    assert spelled(wire.Pack(INPUTS["deltas"], 1, 2, 4, [3], [delta])) == (
        4,
        {**head, "input": "deltas", "records": [{"s": "s", "p": "p", "o": "o", **fields, "cause": "c"}]},
    )
    assert spelled(wire.Pack(INPUTS["labels"], 1, 2, 4, [3], [Label("wrong", "t1", by="n", time=1.0)])) == (
        4,
        {**head, "input": "labels", "records": [{"verdict": "wrong", "id": "t1", "by": "n", "time": 1.0}]},
    )
    assert spelled(wire.Pack(INPUTS["judgements"], 1, 2, 4, [3], [Judgement("t1", 0.5, "m")]))[1][
        "records"
    ] == [{"id": "t1", "probability": 0.5, "by": "m"}]
    others = wire.ShardRequest(Request()), wire.ReportPart(0, 0, 0, 0, 1, b"")
    assert [spelled(record)[1]["type"] for record in others] == ["request", "report"]
    assert spelled(wire.Rejections("a", [(1, 2)], Refusal(1.0, "p", "r")))[1] == {
        "type": "rejections", "sender": "a", "spans": [[1, 2]],
        "latest": {"seconds": 1.0, "place": "p", "reason": "r", "excerpt": ""},
    }  # fmt: skip
    assert msgspec.to_builtins(Progress()) == {
        "next_offset": 0,
        "marks": {},
        "versions": {},
        "rejections": {},
        "outputs": {},
        "waiting": [],
    }
    assert wire.INDEX_BITS == 20
