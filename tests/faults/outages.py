"""Faults of the brokers and the network. Each checks that it took effect, and leaves the cluster whole."""

import signal
import time
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from ..helpers import wait_for

_BUSY = ("deltas", "packs", "inbox", "graph-changelog", "evaluator-changelog")


class Outages:
    def __init__(self, nodes, deployment, rng):
        self._nodes, self._name, self._rng = nodes, deployment.name, rng
        self._admins = {
            id_: AdminClient({"bootstrap.servers": n.address, "log_level": 0}) for id_, n in nodes.items()
        }
        self.faults = {
            "cut the network to every broker": partial(self.cut, everyone=True),
            "a rolling restart": self.roll,
        }
        if len(nodes) > 1:
            self.faults |= {
                "kill -9 a leader": self.kill_leader,
                "freeze a leader": self.freeze_leader,
                "cut the network to a leader": partial(self.cut, everyone=False),
            }

    def kill_leader(self):
        broker = self._nodes[leader := self._leader()].broker
        broker.process.kill()
        assert broker.process.wait() == -signal.SIGKILL
        self._await_replacement(leader)
        broker.start()
        self._await_whole()

    def freeze_leader(self):
        process = self._nodes[leader := self._leader()].broker.process
        process.send_signal(signal.SIGSTOP)
        try:
            self._await_replacement(leader)
        finally:
            process.send_signal(signal.SIGCONT)
        self._await_whole()

    def roll(self):
        for node in self._nodes.values():
            node.broker.stop()
            assert node.broker.process.returncode is not None
            node.broker.start()
            self._await_whole()

    def cut(self, everyone):
        """Held requests arrive late, or are lost with their connections. Some have been acted on."""
        proxies = [
            node.proxy for node in (self._nodes.values() if everyone else [self._nodes[self._leader()]])
        ]
        held = sum(proxy.held for proxy in proxies)
        for proxy in proxies:
            proxy.cut()
        time.sleep(self._rng.choice([1, 2, 5, 8]))
        wait_for(lambda: sum(proxy.held for proxy in proxies) > held)
        reset = self._rng.random() < 0.5
        for proxy in proxies:
            proxy.mend(reset)
        self._await_whole()

    def _partitions(self, without=None):
        """With their topics. Empty if the broker that is asked does not answer."""
        admin = self._admins[self._rng.choice(sorted(self._admins.keys() - {without}))]
        with suppress(KafkaException):
            topics = admin.list_topics(timeout=2).topics
            return [(name, one) for name, topic in topics.items() for one in topic.partitions.values()]
        return []

    def _leader(self):
        busy = {f"{self._name}.{kind}" for kind in _BUSY}
        return self._rng.choice(
            wait_for(lambda: [p.leader for t, p in self._partitions() if t in busy and p.leader > 0])
        )

    def _await_replacement(self, leader):
        wait_for(
            lambda: (all_ := self._partitions(leader)) and all(p.leader not in (leader, -1) for _, p in all_)
        )
        time.sleep(1)

    def _await_whole(self):
        wait_for(
            lambda: (all_ := self._partitions()) and all(len(p.isrs) == len(self._nodes) for _, p in all_),
            180,
        )
