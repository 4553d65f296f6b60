"""Seeded faults on two workers while deltas and labels flow. Each fault checks that it took effect.

usage: python -m tests.faults.chaos [--faults N] [--brokers N] [--seed N]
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
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, count, islice
from operator import attrgetter
from pathlib import Path
from unittest import mock

import msgspec
from confluent_kafka import Producer

from kgacc.core.analysis.marks import Mark
from kgacc.core.evaluator.evaluator import Evaluator
from kgacc.core.evaluator.tasks import RANK_ORDER
from kgacc.core.pipeline import Pipeline
from kgacc.core.sampling.groups import merged_draws
from kgacc.core.sampling.reports import Request
from kgacc.core.shard.activity import Audits
from kgacc.core.shard.shard import Shard
from kgacc.core.storage import keys
from streams.kafka import wire
from streams.kafka.reporting import MissedError, Receiver

from ..helpers import figures, wait_for
from ..inside import rows_of
from ..kafka import Deployment
from .cluster import cluster
from .launcher import CRASH_POINTS, SKIP
from .outages import Outages
from .traffic import SETTINGS, Traffic

SESSION_SECONDS = 3
_CHECK_EVERY = 10
# What does not depend on when alarms were raised.
_COUNTS = attrgetter("triples", "checksum", "unmatched_deletes", "labelled", "hours", "labellers", "recall")


class Chaos:
    def __init__(self, nodes, deployment, seed):
        self.deployment, self.rng = deployment, random.Random(seed)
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
            **Outages(nodes, deployment, self.rng).faults,
            "skip a pack": self.skip_pack,
            "abort a producer's transaction": self.abort_transaction,
            "rebuild from a compacted changelog": self.compact,
            **{f"crash {point}": partial(self.crash, point) for point in CRASH_POINTS},
        }

    def run(self, faults, only):
        """Every kind of fault once, in a random order, and then again. Returns how often each happened."""
        names = only or list(self.faults)
        rounds = (self.rng.sample(names, len(names)) for _ in count())
        done = Counter()
        for disk in "ab":
            self.start(disk)
        self.wait_ready()
        with self.traffic:
            for name in islice(chain.from_iterable(rounds), faults or len(names)):
                print(f"{time.strftime('%T')} {done.total() + 1}: {name}", file=sys.stderr, flush=True)
                self.faults[name]()
                done[name] += 1
                self.wait_ready()
                # The next fault must meet work in progress, and this one must not have stalled it.
                self.deployment.estimate()
                if done.total() % _CHECK_EVERY == 0:
                    self.compare()
            self.compare()
        return done

    def start(self, disk):
        self.workers[disk] = self.deployment.start(
            disk,
            env={**os.environ, "TRAPS": str(self.traps)},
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
        """The counts and labels must be the Monitor's, and so must all else, given the same alarms."""
        deployment, monitor = self.deployment, self.traffic.monitor
        with self.traffic.paused:
            # One more look can raise an alarm, so the deployment gets it as the evaluator below will.
            self.traffic.flush()
            deployment.estimate()
            self.traffic.mark()
            self.traffic.flush()
            estimate = deployment.estimate()
            assert _COUNTS(estimate) == _COUNTS(monitor.estimate())
            assert _votes(deployment.client) == [(x["id"], x["by"], x["verdict"]) for x in monitor.labels()]
            settings = deployment.client.state().settings
            # The Monitor's graph, under the deployment's panels.
            shard = Shard(rows := rows_of(monitor), settings)
            evaluator = Evaluator(deployment.client._mirror.rows(), settings)
            # Each shard numbers its own audits, so the Monitor's numbers would pass for new ones.
            with mock.patch.object(Audits, "last", return_value=0):
                settled = Pipeline([shard], evaluator).settle(time.time())
            got, fresh = asdict(_timeless(estimate)), asdict(_timeless(settled))
            assert got == fresh, {name: (got[name], fresh[name]) for name in got if got[name] != fresh[name]}
            assert estimate.judged and deployment.judge_tasks() == sorted(
                evaluator.judge_tasks, key=RANK_ORDER
            )
            assert _judgements(deployment.client._mirror.rows()) == _judgements(rows)
            analysis = deployment.client.state().analysis
            assert analysis.marks.keys() == self.traffic.marks
            for name in analysis.marks:
                analysis.check(Mark(name, against=True))
                assert analysis.compare(name).changed < 1
            assert deployment.tasks() == evaluator.tasks
            reports, compared = self._whole_reports(), 0
            for view in evaluator.views:
                views = [x.strata[name] for x in reports for name in view.group.triples if name in x.strata]
                parts = [x.draws.get(name) for x in reports for name in view.group.triples]
                ours = merged_draws(parts, min(view.threshold for view in views))
                compared += (depth := min(len(ours), len(view.draws)))
                assert _undated(ours[:depth]) == _undated(view.draws[:depth])
            assert compared > 100
        versions = [estimate["version"] for estimate in deployment.records("estimates")]
        assert versions == list(range(1, len(versions) + 1))
        assert deployment.records("rejected") == []

    def _whole_reports(self):
        """Reports hold only what has changed, so this asks for whole ones."""
        shards, newest = self.deployment.client._catalog.deployment.shards, {}
        start = self.deployment.end("inbox")
        for shard in range(shards):
            self.deployment.send("packs", [wire.encode(wire.ShardRequest(Request()))], partition=shard)

        def has_all():
            receiver = Receiver()
            for message in self.deployment.read("inbox", start=start):
                with suppress(MissedError):
                    part = wire.decode(message.value(), "inbox")
                    if isinstance(part, wire.ReportPart) and (placed := receiver.take(part)):
                        newest[part.shard] = placed.report
            return len(newest) == shards

        wait_for(has_all)
        return list(newest.values())


def _undated(draws):
    """Each runner has its own times of arrival."""
    return [(draw.position, [msgspec.structs.replace(fact, time=0) for fact in draw.facts]) for draw in draws]


def _timeless(estimate):
    """Whether a finding has come back depends on whether its label or its delete was taken first."""
    warnings = tuple(text for text in estimate.warnings if "came back" not in text)
    return replace(figures(estimate), returned=0, warnings=warnings)


def _judgements(store):
    return dict(store.scan(keys.JUDGEMENT))


def _votes(runner):
    return [(label.id, label.by, label.verdict) for label in runner.labels()]


def run_chaos(directory, seed, brokers, faults=None, only=()):
    with cluster(directory, brokers) as nodes:
        addresses = ",".join(node.address for node in nodes.values())
        with closing(Deployment(addresses, directory)) as deployment:
            chaos = Chaos(nodes, deployment, seed)
            return chaos.run(faults, only), chaos.traffic


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=400)
    parser.add_argument("--brokers", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        done, traffic = run_chaos(Path(directory), arguments.seed, arguments.brokers, arguments.faults)
    print(*(f"{times:4} {name}" for name, times in sorted(done.items())), sep="\n")
    print(
        f"{done.total()} faults, {traffic.deltas:,} deltas, {traffic.labels:,} labels, "
        f"{traffic.fixes:,} rounds of fixes: no difference"
    )


if __name__ == "__main__":
    main()
