"""Deltas from a topic that the owner already has."""

import json

from ..helpers import deletes, graph, run


def test_it_is_read_after_the_snapshot_and_never_altered(deployment):
    topic = f"{deployment.name}.theirs"
    assert "check --deltas-topic" in deployment.start(deltas_topic=topic).failure()
    deployment.create("theirs", 3, retention_ms=10**8)
    settings, snapshot, later = deployment.settings_of("theirs"), graph(3000), graph(50, prefix="later")
    deployment.send("theirs", [b"expired"], partition=0)
    deployment.expire("theirs")
    run("load", *deployment.flags, "-", input=json.dumps(snapshot))
    deployment.send_keyed(deletes(snapshot[-500:]), "theirs")
    envelopes = [{"schema": {"type": "struct"}, "payload": delta} for delta in later]
    deployment.send("theirs", [*envelopes, b"oops"])

    worker = deployment.start(deltas_topic=topic, shards=2).wait_ready()
    estimate = deployment.estimate()
    assert (estimate.triples, estimate.unmatched_deletes) == (len(snapshot) - 500 + len(later), 0)
    assert estimate.rejected == 1 and estimate.rejected_because.startswith(f"{topic}, partition ")
    assert "retention has removed the start of" in worker.log
    assert sum(estimate.offsets[topic].values()) == 502 + len(later)
    worker.stop()

    assert "deltas_topic is" in deployment.start(deltas_topic="another").failure(2)
    deployment.send_keyed(deletes(later), "theirs")
    deployment.start("empty disk")
    assert (deployment.estimate().triples, deployment.estimate().rejected) == (len(snapshot) - 500, 1)
    assert deployment.settings_of("theirs") == settings
