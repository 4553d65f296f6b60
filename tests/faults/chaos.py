"""Seeded faults on two workers while deltas and labels flow. Each fault checks that it took effect.

usage: python -m tests.faults.chaos [--faults N] [--seed N]
"""

import argparse
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

from confluent_kafka import Producer

from kgacc.core.estimation.sample import Merged, draw_sample
from kgacc.core.storage import keys
from streams.broker import Broker
from streams.kafka import wire

from ..helpers import ROOT, figures, wait_for
from ..kafka import BROKER_PROPERTIES, Deployment
from .launcher import CRASH_POINTS, SKIP
from .traffic import SETTINGS, Traffic

SESSION_SECONDS = 3
_BROKER = {
    **BROKER_PROPERTIES,
    "log.cleaner.backoff.ms": "500",
    "log.cleaner.dedupe.buffer.size": str(16 * 2**20),
}
_CHECK_EVERY = 10


class Chaos:
    def __init__(self, broker, deployment, seed):
        self.broker, self.deployment, self.rng = broker, deployment, random.Random(seed)
        self.traps = deployment.directory / "traps"
        self.traps.mkdir()
        self.workers = {}
        self.traffic = Traffic(deployment, seed)
        self.faults = {
            "kill -9 one worker": partial(self.kill, 1),
            "kill -9 both workers": partial(self.kill, 2),
            "wipe a disk": partial(self.kill, 1, wipe=True),
            "stall past the session time-out": self.stall,
            "a third worker joins and leaves": self.third_worker,
            "restart the broker": self.restart_broker,
            "skip a pack": self.skip_pack,
            "abort a producer's transaction": self.abort_transaction,
            "rebuild from a compacted changelog": self.compact,
            **{f"crash {point}": partial(self.crash, point) for point in CRASH_POINTS},
        }

    def run(self, faults):
        """Every kind of fault once, in a random order, and then again. Returns how often each happened."""
        rounds = (self.rng.sample(list(self.faults), len(self.faults)) for _ in count())
        done = Counter()
        for disk in "ab":
            self.start(disk)
        self.wait_ready()
        with self.traffic:
            for name in islice(chain.from_iterable(rounds), faults or len(self.faults)):
                print(f"{time.strftime('%T')} {done.total() + 1}: {name}", file=sys.stderr, flush=True)
                self.faults[name]()
                done[name] += 1
                self.wait_ready()
                time.sleep(self.rng.random())
                if done.total() % _CHECK_EVERY == 0:
                    self.compare()
            self.compare()
        return done

    def start(self, disk):
        self.workers[disk] = self.deployment.start(
            disk,
            launcher=[sys.executable, "-m", "tests.faults.launcher"],
            env={**os.environ, "TRAPS": str(self.traps), "PYTHONPATH": str(ROOT)},
            partitions=3,
            session_seconds=SESSION_SECONDS,
            **SETTINGS,
        )
        return self.workers[disk]

    def wait_ready(self):
        for worker in self.workers.values():
            worker.wait_ready()

    def said(self, text):
        return sum(worker.log.count(text) for worker in self.workers.values())

    def kill(self, number, wipe=False):
        for disk in (disks := self.rng.sample("ab", number)):
            self.workers[disk].kill()
        for disk in disks:
            if wipe:
                shutil.rmtree(self.workers[disk].directory)
            self.start(disk)
        if wipe:
            wait_for(lambda: "restored" in self.workers[disks[0]].log)

    def crash(self, point):
        (self.traps / point).touch()
        [disk] = wait_for(lambda: [d for d, w in self.workers.items() if w.process.poll() is not None])
        assert self.workers[disk].process.returncode == -signal.SIGKILL, self.workers[disk].log
        assert f"sprung: {point}" in self.workers[disk].log
        self.start(disk)

    def stall(self):
        stalled, other = self.rng.sample(list(self.workers.values()), 2)
        seen = len(other.log)
        stalled.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: "shard 0, shard 1, shard 2, shard 3" in other.log[seen:])
        time.sleep(1)
        seen = len(stalled.log)
        stalled.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "ready, with" in stalled.log[seen:] or stalled.process.poll() is not None)

    def third_worker(self):
        third = self.start("c").wait_ready()
        assert "shard" in third.log
        time.sleep(1)
        self.workers.pop("c").stop()

    def restart_broker(self):
        if self.rng.random() < 0.5:
            self.broker.process.kill()
        self.broker.stop()
        assert self.broker.process.returncode is not None
        self.broker.start()
        self.compare()

    def skip_pack(self):
        before = self.said("packs again")
        (self.traps / SKIP).touch()
        wait_for(lambda: not (self.traps / SKIP).exists() and self.said("packs again") > before)

    def abort_transaction(self):
        producer = Producer({**self.deployment.config, "transactional.id": "aborting"})
        producer.init_transactions(60)
        producer.begin_transaction()
        mark = f"aborted {self.rng.random()}"
        record = json.dumps({"s": mark, "p": "p", "o": "o", "verdict": "wrong"})
        for kind in ("deltas", "labels"):
            producer.produce(f"{self.deployment.name}.{kind}", record, partition=0)
        assert producer.flush(60) == 0
        time.sleep(1)
        producer.abort_transaction(60)
        assert any(mark.encode() in m.value() for m in self.deployment.read("labels", "read_uncommitted"))

    def compact(self):
        def oldest_state_row(kind):
            return next(m.offset() for m in self.deployment.read(kind) if m.key() == keys.PROGRESS)

        before = {kind: oldest_state_row(kind) for kind in ("graph-changelog", "evaluator-changelog")}
        for kind in before:
            self.deployment.configure(kind, {"segment.ms": "500", "min.cleanable.dirty.ratio": "0"})
        wait_for(lambda: all(oldest_state_row(kind) > offset for kind, offset in before.items()))
        for kind in before:
            self.deployment.configure(kind, {"segment.ms": "604800000"})
        self.kill(2, wipe=True)

    def compare(self):
        """The count, checksum, estimate, tasks, labels and draws must all be the Monitor's."""
        deployment, monitor = self.deployment, self.traffic.monitor
        with self.traffic.paused:
            self.traffic.flush()
            assert figures(deployment.estimate()) == figures(monitor.estimate())
            assert deployment.tasks() == monitor.tasks()
            assert _votes(deployment.client) == _votes(monitor._runner)
            expected = monitor._runner._pipeline.evaluator.sample
            compared = 0
            for ours, theirs in zip(self._reported_sample(), expected, strict=True):
                depth = min(len(ours.draws), len(theirs.draws))
                assert ours.draws[:depth] == theirs.draws[:depth]
                compared += depth
            assert compared >= monitor.estimate().draws > 0
        versions = [estimate["version"] for estimate in deployment.records("estimates")]
        assert versions == list(range(1, len(versions) + 1))
        assert deployment.records("rejected") == []

    def _reported_sample(self):
        newest = {}
        for message in self.deployment.read("inbox", last=1000):
            part = wire.decode(message.value(), "inbox")
            if isinstance(part, wire.ReportPart) and part.version >= newest.get(part.shard, part).version:
                newest[part.shard] = part
        merged = Merged([wire.decode_report([part.data]).report for part in newest.values()])
        overlay = self.traffic.monitor._runner._pipeline.evaluator._fixes.overlay
        return draw_sample(merged, overlay, self.deployment.client.settings())


def _votes(runner):
    return [(label.id, label.by, label.verdict) for label in runner.labels()]


def run_chaos(directory, seed, faults=None):
    with (
        Broker(directory / "broker", properties=_BROKER) as broker,
        closing(Deployment(broker.address, directory)) as deployment,
    ):
        chaos = Chaos(broker, deployment, seed)
        return chaos.run(faults), chaos.traffic


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=209)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        done, traffic = run_chaos(Path(directory), arguments.seed, arguments.faults)
    print(*(f"{times:4} {name}" for name, times in sorted(done.items())), sep="\n")
    print(f"{done.total()} faults, {traffic.deltas:,} deltas, {traffic.labels:,} labels: no difference")


if __name__ == "__main__":
    main()
