"""Turns input messages into each stage's records, or into rejections."""

from collections.abc import Callable, Container, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from kgacc.core.errors import RecordError
from kgacc.core.identity import shards_of
from kgacc.core.inputs import Input, ShardInput
from kgacc.core.records.delta import Delta, exact_deltas
from kgacc.core.records.label import dated
from kgacc.formats.decoding import Decoding
from kgacc.formats.message import MAX_MESSAGE_BYTES, OWN_TYPE, DeltaMessages, decode_message

from .fetching import Record
from .wire import INDEX_BITS

# Turns a value and its headers into JSON and the headers that then hold.
ToJson = Callable[[bytes | None, Any], tuple[bytes | None, Any]]
# Messages are tried this many at a time, so that an odd one slows only its neighbours.
_RUN = 500
_OWN = "Content-Type", OWN_TYPE.encode()


class Sorted(NamedTuple):
    """For each partition of the next topic, its records and their positions."""

    positions: list[list[int]]
    records: list[list[Any]]
    rejected: list[tuple[Record, str]]
    unkeyed_deletes: int
    # The positions of the closes and drops that have no barrier before them.
    unordered: list[int]


class Packer:
    """Routing by our own hash of the subject makes the producer's partitioner irrelevant."""

    def __init__(
        self,
        kind: Input[Any],
        decoding: Decoding,
        shards: int = 1,
        to_json: ToJson | None = None,
        naming: Container[str] = (),
    ) -> None:
        self._kind = kind
        self._shards = shards
        self._is_plain = False
        self._decode: Callable[[bytes | None, Any], list[Any]]
        if kind.record is Delta:
            # The format and columns are those of the change feed alone.
            deltas = (
                DeltaMessages(decoding, naming)
                if kind.is_feed
                else DeltaMessages(replace(decoding, format=None, columns={}, keep=(), drop=(), map=()))
            )
            self._decode, self._is_plain = deltas.decode, deltas.is_plain
        else:
            self._decode = lambda value, _: decode_message(value, kind.parse)
        if to_json:
            decode = self._decode
            self._decode = lambda value, headers: decode(*to_json(value, headers))

    def sort(self, messages: Sequence[Record]) -> Sorted:
        positions: list[int] = []
        records: list[Any] = []
        rejected, unkeyed, unordered = [], 0, list[int]()
        for start in range(0, len(messages), _RUN):
            run = messages[start : start + _RUN]
            if deltas := self._exact(run):
                for message, delta in zip(run, deltas, strict=True):
                    if delta.time is None:
                        delta.time = message.timestamp / 1000
                records += deltas
                positions += [message.offset << INDEX_BITS for message in run]
                if None in map(attrgetter("key"), run):
                    unkeyed += sum(
                        d.op == "delete" and m.key is None for m, d in zip(run, deltas, strict=True)
                    )
                continue
            for message in run:
                if isinstance(decoded := self._one(message), str):
                    rejected.append((message, decoded))
                else:
                    records += decoded
                    positions += range(first := message.offset << INDEX_BITS, first + len(decoded))
                    if self._kind.record is Delta and _OWN not in message.headers:
                        unordered += [first + at for at, delta in enumerate(decoded) if not delta.s]
                    if message.key is None:
                        unkeyed += sum([getattr(record, "op", None) == "delete" for record in decoded])
        if not isinstance(self._kind, ShardInput):
            return Sorted([positions], [records], rejected, unkeyed, [])
        result = Sorted(
            [[] for _ in range(self._shards)], [[] for _ in range(self._shards)], rejected, unkeyed, unordered
        )
        own_positions, own_records = result.positions, result.records
        shards = shards_of(subjects := list(map(self._kind.subject, records)), self._shards)
        if "" in subjects:
            every = range(self._shards)
            rows = [
                (own, *rest)
                for s, shard, *rest in zip(subjects, shards, positions, records, strict=True)
                for own in ([shard] if s else every)
            ]
            shards, positions, records = map(list, zip(*rows, strict=True))
        for shard, position, record in zip(shards, positions, records, strict=True):
            own_positions[shard].append(position)
            own_records[shard].append(record)
        return result

    def _exact(self, messages: Sequence[Record]) -> list[Delta] | None:
        """The quick way, if each message is one triple and no more."""
        if not self._is_plain or any(map(attrgetter("headers"), messages)):
            return None
        values = [message.value or b"" for message in messages]
        return exact_deltas(values) if max(map(len, values)) <= MAX_MESSAGE_BYTES else None

    def _one(self, message: Record) -> list[Any] | str:
        """A message's records, or the reason to reject it."""
        try:
            decoded = self._decode(message.value, message.headers)
        except RecordError as error:
            return str(error)
        except Exception as error:
            # A restart would meet the same message, so even a fault of kgacc's must not end the worker.
            return f"kgacc failed on this message: {type(error).__name__}"
        # Fixed here, so that a replay gives the same times and the same order.
        for delta in decoded if self._kind.record is Delta else ():
            delta.time = message.timestamp / 1000 if delta.time is None else delta.time
        return dated(decoded, message.timestamp / 1000) if self._kind.is_timed else decoded
