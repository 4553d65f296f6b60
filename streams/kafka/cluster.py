"""Connections to Kafka, and reading a partition to its end."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    KafkaError,
    MessageSizeTooLargeError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)

from kgacc.core.errors import SettingsError, StateError

from .security import Security

log = logging.getLogger("kgacc")

# Under a broker's default limit of 1 MiB, with room for the batch around it.
RECORD_BYTES = 900_000
_CONNECT_SECONDS = 5
_CLOSE_SECONDS = 2
_RETRY_SECONDS = 2
_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})")
_NOT_PASSING = (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    MessageSizeTooLargeError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)


class UnreachableError(StateError):
    pass


class _LastFailure(logging.Handler):
    """aiokafka only logs why a connection failed, such as a bad password, and raises something vaguer."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Unable connect to") and isinstance(record.args, tuple):
            self.text = str(record.args[-1])


_last_failure = _LastFailure()
logging.getLogger("aiokafka").addHandler(_last_failure)


@dataclass(frozen=True)
class Cluster:
    servers: str
    security: Security = field(default_factory=Security.from_environment)

    def __post_init__(self) -> None:
        for server in self.servers.split(","):
            if not (match := _ADDRESS.fullmatch(server)) or int(match[2]) > 65535:
                raise SettingsError(
                    f"bad broker address {server!r}: expected HOST:PORT, such as 127.0.0.1:9092"
                )

    def producer(self, **options: Any) -> Any:
        defaults = {"compression_type": "zstd", "max_batch_size": RECORD_BYTES, "retry_backoff_ms": 10}
        return self._open(AIOKafkaProducer, enable_idempotence=True, **(defaults | options))

    def consumer(self, **options: Any) -> Any:
        defaults = {
            "isolation_level": "read_committed",
            "auto_offset_reset": "earliest",
            "fetch_max_wait_ms": 100,
        }
        return self._open(AIOKafkaConsumer, enable_auto_commit=False, **(defaults | options))

    def admin(self) -> Any:
        return self._open(AIOKafkaAdminClient)

    async def read(
        self, partition: TopicPartition, start: int, end: int | None = None
    ) -> AsyncIterator[list[ConsumerRecord]]:
        """Committed records from `start`, or from the oldest kept, up to `end`.

        The default end is the high-water mark, so the read waits for transactions in progress.
        """
        if end is None:
            async with self.consumer(isolation_level="read_uncommitted") as consumer:
                end = (await consumer.end_offsets([partition]))[partition]
        if start >= end:
            return
        async with self.consumer(max_partition_fetch_bytes=2 * 2**20) as consumer:
            consumer.assign([partition])
            consumer.seek(partition, start)
            while await consumer.position(partition) < end:
                records = (await consumer.getmany(timeout_ms=50)).get(partition)
                if records and records[-1].offset >= end:
                    records = [record for record in records if record.offset < end]
                if records:
                    yield records

    @asynccontextmanager
    async def _open(self, kind: Any, **options: Any) -> AsyncIterator[Any]:
        client = kind(
            bootstrap_servers=self.servers.split(","),
            client_id="kgacc",
            **self.security.client_options(),
            **options,
        )
        _last_failure.text = ""
        try:
            try:
                # A transactional producer also waits here for the broker to fence the last one.
                async with asyncio.timeout(60 if "transactional_id" in options else _CONNECT_SECONDS):
                    await client.start()
            except _NOT_PASSING:
                raise
            except (KafkaError, OSError) as error:
                hint = "Check the address, or start a broker with `kgacc broker`."
                if self.security.protocol != "PLAINTEXT":
                    hint = f"Check the address, credentials and certificates for {self.security.protocol}."
                cause = _last_failure.text or str(error) or "no answer"
                raise UnreachableError(f"cannot reach Kafka at {self.servers} ({cause}). {hint}") from error
            yield client
        finally:
            # Closing waits for the broker, which may be the thing that failed.
            with suppress(KafkaError, OSError):
                await asyncio.wait_for(
                    client.close() if kind is AIOKafkaAdminClient else client.stop(), _CLOSE_SECONDS
                )


async def keep_running(name: str, job: Callable[[], Awaitable[None]]) -> NoReturn:
    """Start the job again from its durable state whenever Kafka fails it. Other errors end the worker."""
    while True:
        try:
            await job()
        except _NOT_PASSING as error:
            raise StateError(f"Kafka refused the {name}: {error}") from error
        except (KafkaError, UnreachableError, TimeoutError) as error:
            log.warning("%s: %s; trying again", name, str(error) or type(error).__name__)
        await asyncio.sleep(_RETRY_SECONDS)
