"""Asks Kafka about named topics. aiokafka's own request predates topic ids, and can create a topic."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple, TypeVar

from aiokafka.errors import KafkaError, TopicAuthorizationFailedError, UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema, TaggedFields

T = TypeVar("T")
# A broker that has not answered by then may be frozen, so the next one is asked too.
_HEAD_START_SECONDS = 0.5
_PULSE_SECONDS = 2


class Found(NamedTuple):
    """`id` is empty before Kafka 2.8. `rights` has a bit for each operation, or is negative if unknown."""

    id: str
    partitions: int
    rights: int


class Described(NamedTuple):
    found: dict[str, Found]
    # Whether these exist is not told.
    denied: set[str]


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> str:
        return raw.hex() if any(raw := data.read(16)) else ""


_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_PARTITION = (
    ("error_code", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32),
    ("replicas", _NODES), ("isr", _NODES), ("offline", _NODES), _TAGS,
)  # fmt: skip
_TOPIC = (
    ("error_code", Int16), ("topic", _TEXT), ("id", _Uuid), ("is_internal", Boolean),
    ("partitions", CompactArray(*_PARTITION)), ("rights", Int32), _TAGS,
)  # fmt: skip


class _ResponseV10(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", CompactArray(*_TOPIC)),
        ("cluster_rights", Int32),
        _TAGS,
    )


class _RequestV10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _ResponseV10
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _Uuid), ("topic", _TEXT), _TAGS)),
        ("create", Boolean),
        ("cluster_rights", Boolean),
        ("topic_rights", Boolean),
        _TAGS,
    )


class _Metadata(Request[MetadataRequest_v4 | _RequestV10]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Collection[str], rights: bool) -> None:
        self._topics, self._rights = list(topics), rights

    def build(self, version: Any) -> Any:
        if version is _RequestV10:
            return version([(bytes(16), name, {}) for name in self._topics], False, False, self._rights, {})
        return version(self._topics, False)


async def describe(connection: Any, topics: Collection[str], *, rights: bool = False) -> Described:
    nodes = [broker.nodeId for broker in connection.cluster.brokers()]
    random.shuffle(nodes)
    response = await first_answer(
        [partial(connection.send, node, _Metadata(topics, rights)) for node in nodes]
    )
    described = Described({}, set())
    for topic in response.to_object()["topics"]:
        name, error = topic["topic"], for_code(topic["error_code"])
        if topic["partitions"]:
            described.found[name] = Found(
                topic.get("id", ""), len(topic["partitions"]), topic.get("rights", -1)
            )
        elif error is TopicAuthorizationFailedError:
            described.denied.add(name)
        elif error is not UnknownTopicOrPartitionError:
            raise error(name)
    return described


async def pulse(connection: Any, answered: Callable[[], None]) -> None:
    """Keep asking whether any broker is there."""
    while True:
        with suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(2 * _PULSE_SECONDS):
                await describe(connection, ())
            answered()
        await asyncio.sleep(_PULSE_SECONDS)


async def first_answer(questions: Sequence[Callable[[], Awaitable[T]]]) -> T:
    """Each has a head start on the next. If all fail, the last failure is raised."""
    waiting = list(questions)
    asked: set[asyncio.Future[T]] = set()
    failure: BaseException = KafkaError("no broker is known")
    try:
        while waiting or asked:
            if waiting:
                asked.add(asyncio.ensure_future(waiting.pop(0)()))
            done, asked = await asyncio.wait(
                asked, timeout=_HEAD_START_SECONDS if waiting else None, return_when=asyncio.FIRST_COMPLETED
            )
            if answers := [future for future in done if not future.exception()]:
                return answers[0].result()
            failure = next((error for future in done if (error := future.exception())), failure)
        raise failure
    finally:
        for future in asked:
            future.cancel()
