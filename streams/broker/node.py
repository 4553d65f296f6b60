"""One Apache Kafka node on loopback, as a child process."""

import asyncio
import base64
import os
import socket
import subprocess
import time
import uuid
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from kgacc.core.errors import StateError

from ..kafka.cluster import Cluster, UnreachableError
from ..kafka.security import Security
from .java import class_path, find_java

KAFKA_VERSION = "4.4.0"
LOGGER = "org.slf4j:slf4j-simple:1.7.36"
HOST = "127.0.0.1"
_START_SECONDS = 120
_STOP_SECONDS = 30
# The system may offer a port again before its server has bound it.
_given_ports: deque[int] = deque(maxlen=100)


def free_port(port: int = 0) -> int:
    """The given port if it is free, or else a free one that this process has not just been given."""
    try:
        while True:
            with socket.create_server((HOST, port)) as server:
                found = int(server.getsockname()[1])
            if port or found not in _given_ports:
                _given_ports.append(found)
                return found
    except OSError as error:
        raise StateError(
            f"cannot listen on {HOST}:{port} ({error.strerror}): choose another --port"
        ) from None


def kafka_jars() -> str:
    return class_path([f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", LOGGER])


class Broker:
    def __init__(
        self,
        directory: Path,
        port: int = 0,
        properties: Mapping[str, str] | None = None,
        *,
        cluster: uuid.UUID | None = None,
        plugins: Sequence[Path] = (),
    ) -> None:
        """Nodes of one `cluster` must start side by side, since each waits for the others."""
        self._cluster = cluster or uuid.uuid4()
        self._plugins = plugins
        self._directory = directory.resolve()
        self._properties = properties or {}
        self.process: subprocess.Popen[bytes] | None = None
        self.port = free_port(port)
        self.address = f"{HOST}:{self.port}"
        self.log = self._directory / "kafka.log"

    def start(self) -> None:
        """Returns once the broker answers."""
        jars = os.pathsep.join([kafka_jars(), *map(str, self._plugins)])
        java = [find_java(), "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", jars]
        self._directory.mkdir(parents=True, exist_ok=True)
        config = self._write_config()
        with self.log.open("ab") as log:
            if not (self._directory / "data" / "meta.properties").exists():
                cluster_id = base64.urlsafe_b64encode(self._cluster.bytes).decode().rstrip("=")
                tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", str(config)]
                if subprocess.run([*java, *tool], stdout=log, stderr=log, check=False).returncode:
                    raise self._failure("could not format its directory")
            self.process = subprocess.Popen([*java, "kafka.Kafka", config], stdout=log, stderr=log)
        deadline = time.monotonic() + _START_SECONDS
        while not asyncio.run(self._answers()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self._failure("did not start")
            time.sleep(0.2)

    def wait(self) -> None:
        """Returns only by raising: the broker is not meant to end by itself."""
        if self.process:
            self.process.wait()
        raise self._failure("stopped")

    def stop(self) -> None:
        if self.process:
            end_process(self.process)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _answers(self) -> bool:
        try:
            async with Cluster(self.address, Security()).connection() as connection:
                node = int(self._properties.get("node.id", 1))
                return connection.cluster.broker_metadata(node) is not None
        except UnreachableError:
            return False

    def _write_config(self) -> Path:
        controller = f"{HOST}:{free_port()}"
        properties = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": str(self._directory / "data"),
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "transaction.state.log.num.partitions": "1",
            "share.coordinator.state.topic.replication.factor": "1",
            "share.coordinator.state.topic.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
            **self._properties,
        }
        path = self._directory / "server.properties"
        path.write_text("".join(f"{name}={_escaped(value)}\n" for name, value in properties.items()))
        return path

    def _failure(self, what: str) -> StateError:
        lines = self.log.read_text(errors="replace").splitlines()
        causes = [line for line in lines[-200:] if "Exception" in line and not line.startswith("\t")]
        return StateError(
            f"Kafka {what}: {causes[-1][:300] if causes else 'no cause given'} (see {self.log})"
        )


def end_process(process: subprocess.Popen[bytes]) -> None:
    """A second signal cuts the wait short, and must not leave the process behind."""
    try:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
    finally:
        process.kill()
        process.wait()


def _escaped(value: str) -> str:
    # Java reads a properties file as Latin-1 with backslash escapes.
    return "".join(
        char
        if " " <= char <= "~" and char != "\\"
        else "\\u" + char.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
        for char in value
    )
