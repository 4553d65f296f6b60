"""Turns input messages into each stage's records, or into rejections."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from kgacc.core.errors import RecordError
from kgacc.core.identity import shard_of
from kgacc.core.inputs import Input, ShardInput
from kgacc.core.records import Delta
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import DeltaMessages, decode_message

from .fetching import Record
from .wire import INDEX_BITS

# Turns a value and its headers into JSON and the headers that then hold.
ToJson = Callable[[bytes | None, Any], tuple[bytes | None, Any]]


class Sorted(NamedTuple):
    """For each partition of the next topic, its records and their positions."""

    positions: list[list[int]]
    records: list[list[Any]]
    rejected: list[tuple[Record, str]]
    unkeyed_deletes: int


class Packer:
    """Routing by our own hash of the subject makes the producer's partitioner irrelevant."""

    def __init__(
        self, kind: Input[Any], decoding: Decoding, shards: int = 1, to_json: ToJson | None = None
    ) -> None:
        self._kind = kind
        self._subject = kind.subject if isinstance(kind, ShardInput) else None
        self._partitions = shards if self._subject else 1
        self._decode: Callable[[bytes | None, Any], list[Any]]
        if kind.record is Delta:
            # The format and columns are those of the change feed alone.
            own = decoding if kind.is_feed else replace(decoding, format=None, columns={})
            self._decode = DeltaMessages(own).decode
        else:
            self._decode = lambda value, _: decode_message(value, kind.parse)
        if to_json:
            decode = self._decode
            self._decode = lambda value, headers: decode(*to_json(value, headers))

    def sort(self, messages: Sequence[Record]) -> Sorted:
        decode, subject, count, timed = self._decode, self._subject, self._partitions, self._kind.is_timed
        positions, records, rejected, unkeyed = Sorted(
            [[] for _ in range(count)], [[] for _ in range(count)], [], 0
        )
        for message in messages:
            try:
                decoded = decode(message.value, message.headers)
            except RecordError as error:
                rejected.append((message, str(error)))
                continue
            except Exception as error:
                # A restart would meet the same message, so even a fault of kgacc's must not end the worker.
                rejected.append((message, f"kgacc failed on this message: {type(error).__name__}"))
                continue
            position = message.offset << INDEX_BITS
            for record in decoded:
                if timed and record.time is None:
                    # Fixed here, so that a replay gives the same order.
                    record.time = message.timestamp / 1000
                partition = shard_of(subject(record), count) if subject else 0
                positions[partition].append(position)
                records[partition].append(record)
                position += 1
                if message.key is None and getattr(record, "op", None) == "delete":
                    unkeyed += 1
        return Sorted(positions, records, rejected, unkeyed)
