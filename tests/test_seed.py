"""Each new state samples in its own way."""

import json
import os
import secrets

import pytest

from kgacc import Monitor
from kgacc.runners import seeding

from .helpers import answer_all, deletes, graph, run


def test_an_audit_that_was_cleaned_does_not_clean_the_next(monkeypatch):
    adds, first = graph(1200, 0.8), Monitor()
    first.apply(adds)
    answer_all(first)
    # The second state's draw is pinned, so that this test can be repeated.
    monkeypatch.setattr(seeding.secrets, "randbits", lambda _: 12345)
    for monitor, is_fooled in ((Monitor(), False), (Monitor(seed=0), True)):
        monitor.apply(adds + deletes(first.wrong()))
        answer_all(monitor)
        assert bool(monitor.check(min=0.88)) == is_fooled


def test_new_folders_differ_and_each_keeps_its_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(seeding, "secrets", secrets)
    tasks = []
    for name in "aba":
        with Monitor(state=tmp_path / name) as monitor:
            monitor.apply(graph(500))
            tasks.append(monitor.tasks())
            assert monitor.log() == []
    assert tasks[0] == tasks[2] != tasks[1]


@pytest.mark.kafka
def test_a_new_deployment_draws_one_seed_for_all_its_workers(deployment):
    env = os.environ | {"RANDOM_SEED": "1"}
    for worker in [deployment.start(disk, shards=2, env=env) for disk in "ab"]:
        worker.wait_ready()
    assert json.loads(run("settings", "--json", *deployment.flags).stdout)["seed"] != 0
    deployment.apply(adds := graph(300))
    monitor = Monitor(seed=deployment.client.settings().seed)
    monitor.apply(adds)
    assert deployment.tasks() == monitor.tasks()
