"""Asking about triples that have been deleted, as of a date on which they were in the graph."""

import csv
import io
import json
import random
from datetime import UTC, datetime

import pytest

from kgacc import Monitor

from ..helpers import answer_all, deletes, graph, run, schema, verdicts

ADDS = graph(2500, 0.85)
GONE = random.Random(0).sample(ADDS, len(ADDS) // 20)
TERMS = {(add["s"], add["p"]) for add in GONE}


def fixed_amid_churn(monitor):
    monitor.apply(ADDS)
    wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in answer_all(monitor) if t.o == "wrong"]
    monitor.apply(deletes(wrong + GONE) + graph(125, 0.85, "new"))
    return monitor


def test_by_default_tasks_name_only_live_triples():
    monitor = fixed_amid_churn(Monitor())
    assert {task.as_of for task in monitor.tasks()} == {None}
    assert TERMS.isdisjoint((t.s, t.p) for t in answer_all(monitor))
    assert monitor.estimate().warnings == ()


def test_deleted_triples_come_with_a_date_and_save_over_half_of_the_labels():
    plain, asking = fixed_amid_churn(Monitor()), fixed_amid_churn(Monitor(ask_deleted=True))
    dates = {(t.s, t.p) in TERMS: task.as_of for task in asking.tasks() for t in task.triples}
    assert dates == {True: datetime.now(UTC).date().isoformat(), False: None}
    assert 2 * len(answer_all(asking)) < len(answer_all(plain))


@pytest.mark.parametrize("format_", ["jsonl", "csv", "label-studio"])
def test_each_form_of_the_tasks_has_the_date(format_, tmp_path):
    with fixed_amid_churn(Monitor(state=tmp_path, ask_deleted=True)) as monitor:
        tasks = monitor.tasks()
    dated = {t.id: task.as_of for task in tasks if task.as_of for t in task.triples}
    text = run("tasks", "--state", tmp_path, "--format", format_).stdout
    if format_ == "jsonl":
        records = list(map(json.loads, text.splitlines()))
        assert all(map(schema("task").is_valid, records))
        found = {t["id"]: task["as_of"] for task in records for t in task["triples"]}
    elif format_ == "csv":
        rows = list(csv.DictReader(io.StringIO(text)))
        found = {row["id"]: row["as_of"] for row in rows}
        said = {label["id"]: label["verdict"] for label in verdicts(tasks)}
        sheet = [",".join(rows[0]), *(",".join({**row, "verdict": said[row["id"]]}.values()) for row in rows)]
        taken = run("label", "-", "--format", "csv", "--state", tmp_path, input="\n".join(sheet))
        assert (taken.stdout, taken.stderr) == (f"Stored {len(rows)} labels; 0 left blank; 0 refused.\n", "")
    else:
        items = [item["data"] for item in json.loads(text)]
        found = {x["kgacc_id"]: x["as_of"] for x in items if x["s_text"].startswith("As of 20")}
    assert {id_: date for id_, date in found.items() if date} == dated != {}
