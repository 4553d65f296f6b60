import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kgacc.core.identity import triple_id

from ..helpers import run

ID = triple_id("a", "b", "c")
FIELDS = {"s": "a", "p": "b", "o": "c"}
FLAT = {
    "id": ID,
    "_server_id": "9",
    "verdict.responses": ["wrong", "correct", "correct"],
    "verdict.responses.users": ["u1", "u2", "u3"],
    "verdict.responses.status": ["submitted", "submitted", "draft"],
    "verdict.suggestion": "correct",
    "kind.responses": ["stale"],
    "kind.responses.users": ["u1"],
}
NESTED = {
    "id": "7",
    "fields": FIELDS,
    "suggestions": {"is_right": {"value": "correct"}},
    "responses": {
        "is_right": [{"value": "no", "user_id": "u1"}, {"value": "yes", "user_id": "u2"}],
        "kind": [{"value": "stale", "user_id": "u1"}],
    },
}
FIRST_VERSION = {
    "fields": {"text": "a b c"},
    "metadata": {"kgacc_id": ID},
    "responses": [
        {
            "user_id": "u1",
            "status": "submitted",
            "values": {"verdict": {"value": "wrong"}, "kind": {"value": "stale"}},
        },
        {"user_id": "u2", "status": "submitted", "values": {"verdict": {"value": "correct"}}},
        {"user_id": "u3", "status": "discarded", "values": None},
    ],
}
EXPECTED = [(ID, "u1", "wrong", "stale"), (ID, "u2", "correct", None)]


def labels(path):
    run("label", path, cwd=path.parent)
    exported = map(json.loads, run("export", cwd=path.parent).stdout.splitlines())
    return [(x["id"], x["by"], x["verdict"], x.get("kind")) for x in exported]


@pytest.mark.parametrize("record", [FLAT, NESTED, FIRST_VERSION], ids=["flat", "nested", "version 1"])
def test_argilla(record, tmp_path):
    unanswered = {"id": "8", "_server_id": "8", "fields": FIELDS, "responses": {}}
    (path := tmp_path / "records.json").write_text(json.dumps([record, unanswered]))
    assert labels(path) == EXPECTED


@pytest.mark.parametrize("status", ["pending", "completed"])
def test_argilla_s_nested_export_hides_drafts_and_kgacc_says_so(status, tmp_path):
    said = run("label", "-", input=json.dumps({**NESTED, "status": status}), cwd=tmp_path)
    assert ("Stored 2 labels" in said.stdout, "drafts" in said.stderr) == (True, status == "pending")


def test_argilla_s_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist([FLAT]), path := tmp_path / "train.parquet")
    assert labels(path) == EXPECTED


def test_label_studio_s_storage(tmp_path):
    (folder := tmp_path / "storage").mkdir()
    for n, (by, verdict, kind) in enumerate([*(row[1:] for row in EXPECTED), ("u3", "wrong", None)]):
        result = [
            {"from_name": "verdict", "value": {"choices": [verdict]}},
            {"from_name": "kind", "value": {"text": [kind or ""]}},
        ]
        annotation = {"id": n, "result": result, "completed_by": {"email": by}, "was_cancelled": by == "u3"}
        (folder / str(n)).write_text(
            json.dumps({**annotation, "task": {"id": 1, "data": {"kgacc_id": ID}}}, indent=2)
        )
    assert labels(folder) == EXPECTED
