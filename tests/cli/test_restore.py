"""A backup goes into a new folder or deployment whole."""

import json
from operator import attrgetter

import pytest

from kgacc import Monitor

from ..helpers import answer_all, deletes, figures, graph, run

ADDS = graph(800, 0.8, source="a") + graph(400, 0.9, "b", source="b")


@pytest.fixture
def original(tmp_path):
    """A state after fixes, with gold, names, a mark, a finding that has come back, and open tasks."""
    with Monitor(seed=7, epsilon=0.08, stratify_by="source") as monitor:
        monitor.apply([{**ADDS[0], "trace": 1}, *ADDS[1:]])
        monitor.apply_gold(ADDS[::40])
        monitor.apply_names({"term": add["s"], "name": add["s"].upper()} for add in ADDS)
        answer_all(monitor)
        monitor.mark("audited")
        monitor.apply(fixes := monitor.fixes())
        monitor.apply([{**fixes[0], "op": "add", "source": "a"}, *graph(500, 0.8, "c", source="a")])
        monitor.backup(tmp_path / "monday")
        assert monitor.estimate().returned and monitor.estimate().ghosts and monitor.tasks()
        yield monitor


def assert_same(original, flags):
    assert json.loads(run("settings", "--json", *flags).stdout)["seed"] == 7
    assert (
        json.loads(run("compare", "audited", "--json", *flags).stdout)["low"]
        == original.compare("audited").low
    )
    assert run("history", "--json", *flags).stdout.count("\n") >= len(original.history())
    assert "restored from" in run("log", *flags).stdout
    assert json.loads(run("estimate", "--json", *flags).stdout)["unknown_fields"] == {"trace": 1}


def test_into_a_folder(original, tmp_path):
    flags = "--state", tmp_path / "new"
    assert "no backup" in run("restore", tmp_path / "tuesday", *flags, status=1).stderr
    assert (
        "its own settings" in run("restore", tmp_path / "monday", "--epsilon", 0.1, *flags, status=2).stderr
    )
    run("restore", tmp_path / "monday", *flags)
    assert "holds a state already" in run("restore", tmp_path / "monday", *flags, status=1).stderr
    with Monitor(state=tmp_path / "new") as restored:
        assert (figures(restored.estimate()), restored.tasks()) == (
            figures(original.estimate()),
            original.tasks(),
        )
    assert_same(original, flags)


@pytest.mark.kafka
@pytest.mark.long
def test_into_a_deployment_after_an_interrupted_try(original, deployment, tmp_path):
    deployment.create("graph-changelog", 3, **{"cleanup.policy": "compact"})
    deployment.create("evaluator-changelog", **{"cleanup.policy": "compact"})
    deployment.send("evaluator-changelog", [b"\x92\xa5wrong\x01"], key=b"Vt" + 30 * b"0" + b"stranger")
    assert "kgacc restore" in deployment.start().failure()
    run("restore", tmp_path / "monday", "--shards", 3, *deployment.flags)
    deployment.start().wait_ready()
    assert "a deployment already" in run("restore", tmp_path / "monday", *deployment.flags, status=1).stderr
    assert (figures(deployment.estimate()), deployment.tasks()) == (
        figures(original.estimate()),
        original.tasks(),
    )
    assert_same(original, deployment.flags)
    assert "stranger" not in run("export", *deployment.flags).stdout
    for runner in (original, deployment):
        runner.apply([*deletes(ADDS[::40][:5]), *deletes(ADDS[::3])])
    # Alarms depend on how the changes are grouped, so only what is exact must be the same.
    exact = attrgetter("triples", "checksum", "recall", "recall_at_k", "returned", "unmatched_deletes")
    assert exact(deployment.estimate()) == exact(original.estimate())
