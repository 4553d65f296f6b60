"""Runs one program on one input, on a real broker, and measures it."""

import json
import re
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from streams.broker import KAFKA_VERSION, LOGGER, Broker, end_process
from streams.broker.java import class_path, find_java

from .workload import Workload

KGACC = [sys.executable, "-m", "kgacc"]
PARTITIONS = 4
# Enough to reach every partition.
_FIRST_DELTAS = 100
_PEERS = Path(__file__).parent / "peers"


@dataclass
class Run:
    """`rate` is for the deltas between the first count and the right one. CPU time includes the start."""

    rate: float
    cpu_seconds: list[float]
    peak_mib: float
    # The most resident memory in each fifth of the run.
    memory_mib: list[int]
    start_seconds: float


def folder_bytes(*folders: Path) -> int:
    """Kafka's index files are sparse, so count blocks."""
    return sum(file.stat().st_blocks * 512 for folder in folders for file in folder.rglob("*"))


class Rig:
    """Fresh topics that hold the workload.

    All but its first messages wait in an open transaction until the program's first count. Otherwise a
    program could work ahead of that count, outside the time that is measured.
    """

    def __init__(self, broker: Broker, scratch: Path, workload: Workload, per_message: int = 1) -> None:
        self.name, self.broker, self.workload = f"bench-{uuid.uuid4().hex[:8]}", broker, workload
        self.directory = scratch / self.name
        self.directory.mkdir()
        self.config = {"bootstrap.servers": broker.address, "log_level": 0}
        self._admin = AdminClient(self.config)
        # Messages of many subjects keep their order only on one partition.
        partitions = PARTITIONS if per_message == 1 and workload.deltas else 1
        topics = [NewTopic(f"{self.name}.deltas", partitions), NewTopic(f"{self.name}.counts", 1)]
        for created in self._admin.create_topics(topics).values():
            created.result()
        self._producer = producer = Producer(
            {**self.config, "transactional.id": self.name, "transaction.timeout.ms": 900_000, "linger.ms": 50}
        )
        producer.init_transactions()
        producer.begin_transaction()
        deltas, self.messages, self._first_deltas = iter(workload), 0, 0
        while chunk := list(islice(deltas, per_message)):
            producer.produce(topics[0].topic, b"\n".join(value for _, value in chunk), chunk[0][0])
            self.messages += 1
            if self.messages == -(-_FIRST_DELTAS // per_message):
                producer.commit_transaction()
                producer.begin_transaction()
                self._first_deltas = self.messages * per_message
            if self.messages * per_message % 50_000 == 0:
                producer.flush()
        producer.flush()

    def kgacc(self, *flags: str, workers: int = 1) -> Run:
        return self._measure([self.worker(n, *flags) for n in range(workers)], "estimates")

    def earlier_kgacc(self, folder: Path) -> Run:
        """The worker of the release whose packages are in that folder."""
        start = f"import sys; sys.path.insert(0, {str(folder)!r}); import kgacc.cli; kgacc.cli.main()"
        return self._measure([[sys.executable, "-c", start, *self.worker(0)[len(KGACC) :]]], "estimates")

    def kafka_streams(self) -> Run:
        jars = class_path([f"org.apache.kafka:kafka-streams:{KAFKA_VERSION}", LOGGER])
        subprocess.run(["javac", "-cp", jars, "-d", self.directory, _PEERS / "TripleSet.java"], check=True)
        java = [find_java(), "-Xmx512m", "-cp", f"{jars}:{self.directory}", "TripleSet"]
        return self._measure([[*java, self.broker.address, self.name, str(self.directory)]], "counts")

    def tutorial_faust(self) -> Run:
        program = [sys.executable, str(_PEERS / "tutorial_faust.py"), self.broker.address, self.name]
        return self._measure([[*program, str(self.directory), "worker", "--without-web"]], "counts")

    def worker(self, number: int, *flags: str) -> list[str]:
        where = ["--broker", self.broker.address, "--name", self.name, "--dir", f"{self.directory}/{number}"]
        return [*KGACC, "worker", *where, *flags]

    def rebuild(self) -> float:
        """Wipe the disk. Returns the changelog rows restored in a second."""
        shutil.rmtree(self.directory / "0")
        with self.running(self.worker(0)) as (_, log):
            while "ready, with" not in log.read_text():
                time.sleep(0.1)
        restores = re.findall(r"graph-changelog-\d+: restored (\d+) rows in ([\d.]+) s", log.read_text())
        return sum(int(rows) for rows, _ in restores) / max(float(seconds) for _, seconds in restores)

    def kafka_bytes(self, kind: str) -> int:
        return folder_bytes(*(self.broker.log.parent / "data").glob(f"{self.name}.{kind}-*"))

    @contextmanager
    def running(self, command: list[str]) -> Iterator[tuple[psutil.Process, Path]]:
        log = self.directory / f"{uuid.uuid4().hex}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            yield psutil.Process(process.pid), log
        except BaseException:
            print(log.read_text()[-3000:], file=sys.stderr)
            raise
        finally:
            end_process(process)

    @contextmanager
    def reading(self, kind: str) -> Iterator[Consumer]:
        while f"{self.name}.{kind}" not in self._admin.list_topics().topics:
            time.sleep(0.05)
        with closing(Consumer({**self.config, "group.id": "bench", "enable.auto.commit": False})) as consumer:
            consumer.assign([TopicPartition(f"{self.name}.{kind}", 0, OFFSET_BEGINNING)])
            yield consumer

    def close(self) -> None:
        own = [topic for topic in self._admin.list_topics().topics if topic.startswith(self.name)]
        for deleted in self._admin.delete_topics(own).values():
            deleted.result()
        shutil.rmtree(self.directory)

    def _measure(self, commands: list[list[str]], output: str) -> Run:
        with ExitStack() as stack:
            launched, started, counts, memory = time.monotonic(), None, {}, []
            processes = [stack.enter_context(self.running(command))[0] for command in commands]
            consumer = stack.enter_context(self.reading(output))
            while not self._finished(counts.values()):
                if any(process.status() == psutil.STATUS_ZOMBIE for process in processes):
                    raise RuntimeError("the program ended early")
                memory.append(max(process.memory_info().rss for process in processes) >> 20)
                if message := consumer.poll(0.05):
                    counts[message.key()] = record = json.loads(message.value())
                    if started is None and record["triples"]:
                        started = time.monotonic()
                        self._producer.commit_transaction()
            ended = time.monotonic()
            if (found := sum(record["triples"] for record in counts.values())) != self.workload.triples:
                raise RuntimeError(f"it counted {found} triples, not {self.workload.triples}")
            fifth = -(-len(memory) // 5)
            return Run(
                (self.workload.deltas - self._first_deltas) / (ended - started),
                [sum(process.cpu_times()[:2]) for process in processes],
                max(memory),
                [max(memory[at : at + fifth]) for at in range(0, len(memory), fifth)],
                started - launched,
            )

    def _finished(self, counts: Iterable[dict[str, Any]]) -> bool:
        """The peers count messages. kgacc gives offsets, and a partition in use holds two commit markers."""
        seen = 0
        for record in counts:
            offsets = record.get("offsets", {}).get(f"{self.name}.deltas", {})
            seen += record.get("seen") or sum(end - 2 for end in offsets.values() if end)
        return seen >= self.messages
