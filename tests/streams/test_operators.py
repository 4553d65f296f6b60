"""What operators do to topics and workers. Each ends in the right figure, or in a stop that says why."""

import json
import signal
import sys
import time
import urllib.error
import urllib.request
from contextlib import closing

import pytest
from confluent_kafka import Producer

from streams.broker import free_port
from streams.kafka.requirements import Known
from streams.worker.gate import parents

from ..helpers import KGACC, answer_all, deletes, graph, run, verdicts, wait_for
from ..proxy import Proxy

T = {"s": "a", "p": "b", "o": "c"}


def audited(deployment):
    """A running worker, and the number of labels."""
    worker = deployment.start(shards=1)
    deployment.apply(graph(100))
    deployment.label(labels := verdicts(deployment.tasks()[:3]))
    assert deployment.estimate().labelled == len(labels)
    return worker, len(labels)


def test_a_keys_earlier_partitions_are_its_parents():
    for history in ((1, 4), (1, 2, 6, 12), (3, 6, 24), (1, 3, 6)):
        known = Known("", history[-1], history[0])
        for key in range(48):
            assert {key % count for count in history} <= {
                key % history[-1],
                *parents(key % history[-1], known),
            }
    assert parents(3, Known("", 4, 4)) == set()


@pytest.mark.long
def test_deletes_on_new_partitions_wait_for_their_adds(deployment):
    deployment.start(shards=2).wait_ready().stop()
    deployment.send_keyed(adds := graph(12_000))
    deployment.grow("deltas", 4)
    deployment.send_keyed(deletes(adds))
    worker = deployment.start()
    after = deployment.estimate()
    assert (after.triples, after.unmatched_deletes) == (0, 0)
    assert all(after.offsets[f"{deployment.name}.deltas"][str(p)] > 5000 for p in range(4))

    deployment.send_keyed(adds[:5000])
    deployment.grow("deltas", 8)
    deployment.send_keyed(deletes(adds[:4000]))
    after = json.loads(run("estimate", *deployment.flags, "--json", "--timeout", 45).stdout)
    assert (
        after["triples"],
        after["unmatched_deletes"],
        len(after["offsets"][f"{deployment.name}.deltas"]),
    ) == (1000, 0, 8)

    deployment.grow("deltas", 9)
    assert "went from 8 to 9 partitions" in (failure := worker.failure()) and "--accept reordering" in failure
    deployment.start(accept="reordering").wait_ready().stop()
    deployment.start().wait_ready()


@pytest.mark.parametrize(
    "kind",
    [
        "deltas",
        "labels",
        "evaluator-changelog",
        *(
            pytest.param(kind, marks=pytest.mark.long)
            for kind in ("gold", "packs", "inbox", "graph-changelog")
        ),
        "settings",
    ],
)
def test_a_topic_that_is_made_again_stops_every_worker_and_the_labels_are_saved(deployment, kind):
    worker, labels = audited(deployment)
    worker.process.send_signal(signal.SIGSTOP)
    config = {name: value for name, value in deployment.settings_of(kind).items() if name == "cleanup.policy"}
    deployment.delete(kind)
    deployment.create(kind, **config)
    if kind == "deltas":
        deployment.producer = Producer(deployment.config)
        deployment.send("deltas", graph(50, prefix="new"))
        assert "deleted and made again" in run("estimate", *deployment.flags, status=1).stderr
    worker.process.send_signal(signal.SIGCONT)
    for failure in (worker.failure(), deployment.start().failure()):
        assert f"{deployment.name}.{kind} " in failure and "deleted" in failure and "new --name" in failure
    assert len(run("export", *deployment.flags).stdout.splitlines()) == labels


@pytest.mark.long
def test_output_topics_are_made_and_filled_again(deployment):
    worker, _ = audited(deployment)
    tasks, before = deployment.tasks(), deployment.estimate()
    for kind in ("tasks", "latest", "estimates", "rejected"):
        deployment.delete(kind)
    wait_for(lambda: worker.log.count("was deleted and is made again") == 4)
    assert (deployment.estimate(), deployment.tasks()) == (before, tasks)
    assert [record["version"] for record in deployment.records("estimates")] == [before.version]
    assert deployment.settings_of("tasks")["cleanup.policy"] == "compact"


def test_a_changelog_that_retention_has_cut_is_not_restored(deployment):
    worker, labels = audited(deployment)
    deployment.configure("graph-changelog", {"cleanup.policy": "delete"})
    assert "set cleanup.policy=compact" in worker.failure()
    deployment.expire("graph-changelog")
    deployment.configure("graph-changelog", {"cleanup.policy": "compact"})
    assert "were removed, by retention" in deployment.start("empty disk").failure()
    assert len(run("export", *deployment.flags).stdout.splitlines()) == labels


def test_compacted_deltas_must_be_accepted(deployment):
    deployment.create("deltas", cleanup_policy="compact")
    assert (
        "set cleanup.policy=delete, or take the risk with --accept compaction" in deployment.start().failure()
    )
    assert "drops a record" in deployment.start(accept="compaction").wait_ready().log


@pytest.mark.long
def test_workers_with_different_margins_say_so_and_agree_on_the_later(deployment):
    first, _ = audited(deployment)
    second = deployment.start("b", epsilon=0.2).wait_ready()
    assert "this worker changes epsilon from 0.05 to 0.2" in second.log
    wait_for(lambda: "follows a change of epsilon from 0.05 to 0.2" in first.log)
    second.stop()
    deployment.apply([T])
    assert deployment.estimate().epsilon == 0.2


@pytest.mark.long
def test_foreign_records_on_internal_topics_and_a_fenced_producer(deployment):
    worker, _ = audited(deployment)
    before = deployment.estimate().triples
    for kind in ("packs", "inbox", "settings"):
        deployment.send(kind, [b"hello", b"\x02\x81", None, T])
    for table in ("graph", "evaluator"):
        thief = Producer({**deployment.config, "transactional.id": f"{deployment.name}.{table}-changelog-0"})
        thief.init_transactions(60)
    deployment.apply([T])
    assert deployment.estimate().triples == before + 1
    assert "shard 0: " in worker.log and worker.log.count("Fenced") >= 2
    wait_for(lambda: worker.log.count("passed over") >= 12)


def test_closed_tasks_get_tombstones_on_request(deployment):
    deployment.start(shards=1, tombstones=True)
    deployment.apply(graph(20))
    asked = answer_all(deployment)
    last = {message.key(): message.value() for message in deployment.read("tasks")}
    assert set(last.values()) == {None} and deployment.tasks() == []
    deployment.delete("tasks")
    labels = [{"id": id_, "verdict": "wrong"} for id_ in (asked[0].id, "t" + "0" * 30)]
    said = run("label", *deployment.flags, "-", input=json.dumps(labels))
    assert "t000" in said.stderr + said.stdout and asked[0].id not in said.stderr + said.stdout


@pytest.mark.waits
@pytest.mark.long
def test_a_frozen_broker_fails_commands_and_health_and_does_not_hold_up_a_stop(company, deployment):
    def health():
        try:
            return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz"))
        except urllib.error.HTTPError as error:
            return json.load(error)

    address, port = company.address("PROXY"), free_port()
    with closing(Proxy(company.ports["PROXY"], company.ports["PROXIED"])) as proxy:
        worker = deployment.start(launcher=KGACC, address=address, port=port, shards=1).wait_ready()
        # It answers a command's first requests.
        follower = deployment.command("estimate", *deployment.flags_at(address), "--follow")
        wait_for(lambda: "empty" in follower.log)
        proxy.cut()
        started = time.monotonic()
        assert "cannot reach Kafka" in run("tasks", *deployment.flags_at(address), status=1).stderr
        assert run("estimate", *deployment.flags_at(f"{address},{deployment.address}")).stdout
        assert "has not answered for 15 s" in follower.failure()
        print(f"all three ended within {time.monotonic() - started:.0f} s")
        assert proxy.held and health()["kafka"] is False

        proxy.mend()
        wait_for(lambda: all(health().values()))
        deployment.apply([T])
        assert deployment.estimate().triples == 1

        proxy.cut()
        for _ in range(3):
            worker.process.terminate()
            time.sleep(0.3)
        assert worker.process.wait(30) == 0 and worker.log.endswith("stopped\n")


STALLING = """
import asyncio, kgacc.cli
from streams.worker import intake, stage
intake.STUCK_SECONDS, stage._QUIET_SECONDS, fetch, deaf = 3, 0.5, intake.fetch, []
async def first_consumer_is_deaf(consumer, wait):
    if consumer._group_id.endswith("deltas.intake") and not deaf:
        deaf.append(consumer)
    return await asyncio.sleep(0.1, {}) if consumer in deaf else await fetch(consumer, wait)
intake.fetch, stage.Stage.offer = first_consumer_is_deaf, lambda *_: asyncio.sleep(0)
kgacc.cli.main()
"""


def test_consumers_that_fall_silent_do_not_stall_the_worker(deployment):
    deployment.apply([T])
    worker = deployment.start(launcher=[sys.executable, "-c", STALLING], shards=1)
    assert deployment.estimate().triples == 1
    assert "has stood still at offset 0" in worker.log and "packs again" in worker.log
