"""Which of one person's verdicts on a triple stands, whatever their clocks say."""

import json
import time
from datetime import UTC, datetime

import pytest

from kgacc import LabelReceipt, Monitor

from .helpers import answer_all, graph, run, verdicts

T = {"s": "a", "p": "p", "o": "o"}


def label(target, verdict, **more):
    return run("label", "-", *target, input=json.dumps({**T, "verdict": verdict, **more})).stdout


def test_a_correction_stands_and_a_verdict_that_loses_is_counted_apart(target):
    run("load", "-", *target, input=json.dumps(T))
    today = datetime.now(UTC).date().isoformat()
    for first, correction in [
        ({"time": time.time() + 9 * 3600}, {}),
        ({"time": "2062-01-01"}, {}),
        ({}, {"time": today}),
    ]:
        label(target, "wrong", **first)
        assert "Stored 1 label" in label(target, "correct", **correction)
        stored = json.loads(run("export", *target).stdout)
        assert (
            stored["verdict"] == "correct"
            and datetime.fromisoformat(stored["time"]).timestamp() < time.time()
        )
        assert run("export", "--fixes", *target).stdout == ""
    late = label(target, "wrong", time="2020-01-01")
    assert "Stored 0 labels" in late and "Left out 1 verdict" in late


def test_of_two_that_are_dated_ahead_the_later_stands_in_either_order():
    for order in (1, -1):
        monitor = Monitor()
        both = [{**T, "verdict": verdict, "time": 4e9 + n} for n, verdict in enumerate(["wrong", "correct"])]
        assert monitor.label(both[::order]) == LabelReceipt(2 - (order < 0), (), order < 0)
        assert [row["verdict"] for row in monitor.labels()] == ["correct"]


@pytest.mark.kafka
def test_verdicts_that_wait_for_a_worker_keep_their_order(deployment):
    deployment.create("labels")
    deployment.label([{**T, "verdict": "wrong", "time": "2062-01-01"}])
    deployment.label([{**T, "verdict": "correct"}])
    deployment.start(shards=1)
    deployment.apply([T])
    assert deployment.estimate().accuracy == 1


@pytest.mark.parametrize("notes", [{}, {"comment": "looked it up"}])
def test_the_labelling_loop_ends_soon_although_the_same_people_answer_again(notes):
    alone, monitor, rounds = Monitor(), Monitor(), []
    for one in (alone, monitor):
        one.apply(graph(2000, 0.85))
    while (tasks := monitor.tasks()) and len(rounds) < 50:
        monitor.label({**x, "by": "ab"[int(x["id"][5], 16) % 2], **notes} for x in verdicts(tasks))
        rounds.append({task.why for task in tasks})
    answer_all(alone)
    assert {"second"} in rounds and sum("new" not in whys for whys in rounds) <= 2
    assert (monitor.estimate().status, monitor.estimate().low) == ("ok", alone.estimate().low)
