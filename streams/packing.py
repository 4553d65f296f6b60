"""Turns input messages into each stage's records, or into rejections."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aiokafka import ConsumerRecord

from kgacc.core.errors import RecordError
from kgacc.core.identity import shard_of
from kgacc.core.records import parse_label
from kgacc.formats.message import DeltaMessages, decode_message

from .wire import INDEX_BITS


class Sorted(NamedTuple):
    """For each partition of the next topic, its records and their positions."""

    positions: list[list[int]]
    records: list[list[Any]]
    rejected: list[tuple[ConsumerRecord, str]]
    unkeyed_deletes: int = 0


def sort_deltas(messages: Sequence[ConsumerRecord], decoder: DeltaMessages, shards: int) -> Sorted:
    """Routing by our own hash of the subject makes the producer's partitioner irrelevant."""
    positions, records, rejected, unkeyed = Sorted(
        [[] for _ in range(shards)], [[] for _ in range(shards)], []
    )
    for message in messages:
        try:
            deltas = decoder.decode(message.value, message.headers)
        except RecordError as error:
            rejected.append((message, str(error)))
            continue
        position = message.offset << INDEX_BITS
        for delta in deltas:
            shard = shard_of(delta.s, shards)
            positions[shard].append(position)
            records[shard].append(delta)
            position += 1
            if delta.op == "delete" and message.key is None:
                unkeyed += 1
    return Sorted(positions, records, rejected, unkeyed)


def sort_labels(messages: Sequence[ConsumerRecord]) -> Sorted:
    result = Sorted([[]], [[]], [])
    for message in messages:
        try:
            labels = decode_message(message.value, parse_label)
        except RecordError as error:
            result.rejected.append((message, str(error)))
            continue
        for position, label in enumerate(labels, message.offset << INDEX_BITS):
            # Fixed here, so that a replay gives the same order of verdicts.
            label.time = message.timestamp / 1000 if label.time is None else label.time
            result.positions[0].append(position)
            result.records[0].append(label)
    return result
