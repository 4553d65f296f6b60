"""Several Kafka nodes on loopback. Clients and other brokers reach each through a proxy that can be cut."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from streams.broker import Broker, free_port

from ..kafka import BROKER_PROPERTIES
from ..proxy import Proxy


class Node(NamedTuple):
    broker: Broker
    proxy: Proxy
    address: str


@contextmanager
def cluster(directory, size):
    """The nodes, by their id."""
    ports = {id_: [free_port() for _ in range(3)] for id_ in range(1, size + 1)}
    copies, in_sync, name = str(size), str(size // 2 + 1), uuid.uuid4()
    shared = {
        **BROKER_PROPERTIES,
        "controller.quorum.voters": ",".join(f"{id_}@127.0.0.1:{own[2]}" for id_, own in ports.items()),
        "default.replication.factor": copies,
        "offsets.topic.replication.factor": copies,
        "transaction.state.log.replication.factor": copies,
        "min.insync.replicas": in_sync,
        "transaction.state.log.min.isr": in_sync,
        "transaction.state.log.num.partitions": copies,
        "offsets.topic.num.partitions": copies,
        # Shorter than Kafka's defaults, so that a fault takes less of the run's time.
        "broker.heartbeat.interval.ms": "500",
        "broker.session.timeout.ms": "4000",
        "replica.lag.time.max.ms": "5000",
        "leader.imbalance.check.interval.seconds": "10",
        "log.cleaner.backoff.ms": "500",
        "log.cleaner.dedupe.buffer.size": str(16 * 2**20),
    }
    with ExitStack() as stack:
        nodes = {}
        for id_, (port, public, controller) in ports.items():
            own = {
                "node.id": str(id_),
                "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
                "advertised.listeners": f"PLAINTEXT://127.0.0.1:{public}",
            }
            broker = Broker(directory / f"broker-{id_}", port, shared | own, cluster=name)
            nodes[id_] = Node(
                broker, stack.enter_context(closing(Proxy(public, port))), f"127.0.0.1:{public}"
            )
            stack.callback(
                lambda broker=broker: broker.process and (broker.process.kill(), broker.process.wait())
            )
        with ThreadPoolExecutor(size) as pool:
            list(pool.map(Broker.start, [node.broker for node in nodes.values()]))
        yield nodes
