import base64
import json
import os
import sys
import urllib.request

import psutil
import pytest
from confluent_kafka import Producer

from kgacc import Monitor
from streams.broker import free_port

from ..helpers import answer_all, deletes, figures, graph, run, running, schema, wait_for

T = {"s": "a", "p": "b", "o": "c"}


def test_a_bad_message_is_rejected_whole_and_the_worker_goes_on(deployment):
    deployment.start().wait_ready()
    bad = [b"{", b"\xff\xfe", None, json.dumps([{**T, "s": "lost"}, {"s": "x"}]).encode(), b"\x01" * 900_000]
    bad.append(b"[" * 1010 + b"]" * 1010)
    deployment.send("deltas", [T, *bad, {**T, "s": "z"}], key="k")
    deployment.send("labels", [{"id": "nonsense", "verdict": "wrong"}])
    assert (deployment.estimate().triples, deployment.estimate().rejected) == (2, 7)
    assert "rejected  7 messages; the latest: " in run("estimate", *deployment.flags).stdout
    rejected = deployment.records("rejected")
    for record in rejected:
        schema("rejected").validate(record)
    [label] = [r for r in rejected if r["topic"].endswith(".labels")]
    rejected.remove(label)
    assert "not a triple id" in label["reason"]
    assert [(r["offset"], r["key"], r["truncated"]) for r in rejected] == [
        (n, "k", False) for n in range(1, 7)
    ]
    bodies = [
        base64.b64decode(r["value_base64"]) if r["value_base64"] else r["value"] and r["value"].encode()
        for r in rejected
    ]
    assert bodies == bad
    assert rejected[3]["reason"] == "record 2: an add needs s, p and o, and p is missing"
    assert rejected[5]["reason"] == "the JSON is nested over 255 levels deep"


def test_the_output_topics_tell_the_story(deployment):
    deployment.start(publish_changes="false").wait_ready()
    adds = graph(2000)
    deployment.apply(adds)
    first = deployment.tasks()
    deployment.apply([{"op": "delete", "s": first[0].subject}])
    answer_all(deployment)
    deployment.apply([adds[-1]])
    current = deployment.estimate()
    assert (current.reason, current.offsets[f"{deployment.name}.deltas"]) == (
        "changed",
        {"0": len(deployment.read("deltas"))},
    )

    estimates = deployment.records("estimates")
    assert {e["reason"] for e in estimates[:-1]} == {"exceeded"}
    assert estimates[-1]["reason"] == "restored"
    assert [e["version"] for e in estimates] == sorted({e["version"] for e in estimates})
    last = {message.key().decode(): json.loads(message.value()) for message in deployment.read("tasks")}
    for key, task in last.items():
        schema("task").validate(task)
        assert key == task["id"]
    assert (last[first[0].id]["status"], last[first[1].id]["status"]) == ("withdrawn", "done")
    assert "open" not in {task["status"] for task in last.values()}


def test_keyed_deltas_on_several_partitions_in_every_codec(deployment):
    worker = deployment.start(partitions=3).wait_ready()
    monitor = Monitor()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer, adds = Producer({**deployment.config, "compression.type": codec}), graph(200, prefix=codec)
        for delta in adds + deletes(adds[::3]):
            producer.produce(f"{deployment.name}.deltas", json.dumps(delta), delta["s"])
        assert producer.flush(60) == 0
        monitor.apply(adds + deletes(adds[::3]))
    more = graph(300, prefix="cli")
    run("load", *deployment.flags, "-", input=json.dumps(more + deletes(more[::2])))
    monitor.apply(more + deletes(more[::2]))
    assert figures(deployment.estimate()) == figures(monitor.estimate())
    assert all(deployment.estimate().offsets[f"{deployment.name}.deltas"][str(p)] for p in range(3))
    assert "without a key" not in worker.log
    deployment.apply(deletes([T]))
    assert "deletes without a key" in worker.failure() and "--accept reordering" in worker.log
    worker = deployment.start(accept="reordering")
    assert deployment.estimate().unmatched_deletes == 1 and "deletes without a key" in worker.log


@pytest.mark.parametrize("is_known", [False, True])
def test_a_load_keeps_its_order_with_a_producer_that_places_subjects_elsewhere(deployment, is_known):
    deployment.create("deltas", 4)
    # A worker that finds the topic in use cannot know that it has always had four partitions.
    if is_known:
        deployment.start(shards=2).wait_ready().stop()
    adds = [{"s": f"e{n}", "p": "p", "o": "o"} for n in range(200)]
    run("load", *deployment.flags, "-", input=json.dumps(adds))
    deployment.send_keyed(deletes(adds))
    # The other way round too.
    deployment.send_keyed([{**add, "p": "q"} for add in adds])
    run("load", *deployment.flags, "--delete", "-", input=json.dumps([{**add, "p": "q"} for add in adds[5:]]))
    for disk in "ab":
        deployment.start(disk, shards=2)
    estimate = deployment.estimate()
    assert (estimate.triples, estimate.unmatched_deletes) == (5, 0)


@pytest.mark.long
def test_the_largest_records_pass_every_stage(deployment):
    settings = {"stratify_by": "predicate", "m": 50}
    deployment.start(**settings).wait_ready()
    fill = "\x01"
    adds = [{"s": fill * 4096, "p": "p", "o": f"{i:\x01<65536}", "evidence": fill * 16384} for i in range(40)]
    adds += [{"s": "e", "p": f"{i:😀<4096}", "o": "o"} for i in range(300)]
    deployment.send("deltas", adds)
    monitor = Monitor(**settings)
    monitor.apply(adds)
    assert deployment.tasks() == monitor.tasks()
    labels = [{**delta, "verdict": "wrong"} for delta in adds]
    deployment.send("labels", labels)
    monitor.label(labels)
    estimate = deployment.estimate()
    assert figures(estimate) == figures(monitor.estimate())
    assert (estimate.strata[-1].name, sum(s.triples for s in estimate.strata)) == ("(other)", 340)
    assert deployment.records("rejected") == []


def test_restarts_keep_the_shape_and_take_a_new_margin(deployment):
    worker = deployment.start(seed=5, shards=2, stratify_by="source")
    worker.wait_ready()
    deployment.apply(graph(1000))
    answer_all(deployment)
    before = deployment.estimate()
    assert (
        "another worker is using"
        in run("worker", *deployment.flags, "--dir", worker.directory, status=1).stderr
    )
    worker.stop()
    assert deployment.estimate() == before
    for flag, value in (("seed", 6), ("shards", 3), ("m", 1)):
        refused = deployment.start(**{flag: value})
        assert refused.process.wait(60) == 2
        assert f"Error: {flag} is " in refused.log
    assert "kgacc settings --broker" in run("tasks", *deployment.flags, "--epsilon", 0.02, status=2).stderr

    deployment.start(epsilon=0.02, confidence=0.9)
    after = wait_for(lambda: (e := deployment.estimate()).epsilon == 0.02 and e)
    assert (after.reason, after.confidence, after.labelled) == ("exceeded", 0.9, before.labelled)


def test_topics_keep_what_clients_need_even_if_made_by_someone_else(deployment):
    deployment.create("labels", 2)
    deployment.send("labels", [{**T, "verdict": "wrong"}], partition=1)
    deployment.apply([T])
    deployment.start().wait_ready()
    assert deployment.estimate().accuracy == 0

    def setting(kind, name):
        return deployment.settings_of(kind)[name]

    assert setting("labels", "retention.ms") == "-1"
    assert setting("tasks", "cleanup.policy") == setting("estimates", "cleanup.policy") == "compact"


def test_it_listens_on_loopback_only(deployment):
    port = free_port()
    worker = deployment.start(port=port).wait_ready()
    sockets = psutil.Process(worker.process.pid).net_connections()
    assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", port)]
    health = json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz"))
    assert health["shard 3"] and health["evaluator 0"] and health["deltas intake"]


def test_reading_without_a_worker_says_so(deployment):
    run("load", *deployment.flags, "-", input=json.dumps(T))
    assert "is `kgacc worker` running?" in run("estimate", *deployment.flags, "--timeout", 1, status=1).stderr


def test_it_runs_on_its_defaults_in_any_folder_and_ignores_fausts_variables(deployment, tmp_path):
    (folder := tmp_path / "a {b} é").mkdir()
    others = {"APP_VERSION": "1.2.3", "BROKER_URL": "memory://", "PROCESSING_GUARANTEE": "exactly_once"}
    with running("worker", *deployment.flags, cwd=folder, env=os.environ | others) as worker:
        run("load", *deployment.flags, "-", input=json.dumps(T))
        assert "1 triple" in run("estimate", *deployment.flags).stdout
    assert worker.returncode == 0
    assert [path.name for path in folder.iterdir()] == [f"{deployment.name}-worker"]


@pytest.mark.waits
@pytest.mark.long
def test_the_stages_go_on_if_faust_falls_silent_for_good(deployment):
    silenced = (
        "import asyncio; from streams.worker.stage import Stages; "
        "Stages.process = lambda *_: asyncio.sleep(0); from kgacc.cli import main; main()"
    )
    worker = deployment.start(launcher=[sys.executable, "-c", silenced], shards=1)
    for round_ in range(1, 4):
        deployment.apply([{"s": str(round_), "p": "p", "o": "o"}])
        assert deployment.estimate().triples == round_
    assert (worker.log.count("Faust has fallen silent"), worker.log.count(" again from ")) == (2, 2)


def test_settings_change_a_live_deployment_and_the_log_names_who(deployment, monkeypatch):
    deployment.start()
    deployment.apply(graph(300, source="wiki"))
    monkeypatch.setenv("KGACC_USER", "operator")
    run("settings", *deployment.flags, "--epsilon", 0.2, "--stratify-by", "source", "--assist", "judge")
    estimate = deployment.estimate()
    assert (estimate.epsilon, [x.name for x in estimate.strata]) == (0.2, ["wiki"])
    assert [x.by for x in deployment.client.journal() if "epsilon from 0.05 to 0.2" in x.text] == ["operator"]
    assert "shapes the sample" in run("settings", *deployment.flags, "--m", 1, status=2).stderr
