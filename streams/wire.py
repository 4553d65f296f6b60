"""The records on the internal topics: a format version, then MessagePack that names its kind."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from xxhash import xxh3_64_intdigest

from kgacc.core.records import Delta, Label
from kgacc.core.reports import Report, Request
from kgacc.core.store import FORMAT_VERSION, check_format

from .cluster import RECORD_BYTES

# A position is a message's offset shifted by this, plus the record's index within the message.
INDEX_BITS = 20


class Pack(msgspec.Struct, tag=True):
    """All of a stage's records from position `start` up to `end` of one input partition.

    One without records is a heartbeat.
    """

    partition: int
    start: int
    end: int
    positions: list[int]
    records: list[Any]

    @property
    def lane(self) -> int:
        """Names the input partition among those that one stage reads."""
        return self.partition


class DeltaPack(Pack):
    records: list[Delta]


class GoldPack(DeltaPack):
    @property
    def lane(self) -> int:
        return ~self.partition


class LabelPack(Pack):
    records: list[Label]


class ShardRequest(msgspec.Struct, tag=True):
    request: Request


class PlacedReport(msgspec.Struct):
    """A report, and the offset in each lane that it reflects."""

    report: Report
    offsets: dict[int, int]


class ReportPart(msgspec.Struct, tag=True):
    """`version` is the shard's next pack offset. `digest` tells two reports' parts apart."""

    shard: int
    version: int
    digest: int
    index: int
    count: int
    data: bytes


ForShard = DeltaPack | GoldPack | ShardRequest
ForEvaluator = LabelPack | ReportPart
T = TypeVar("T")

_encoder = msgspec.msgpack.Encoder()
_VERSION = bytes([FORMAT_VERSION])
shard_decoder: msgspec.msgpack.Decoder[ForShard] = msgspec.msgpack.Decoder(ForShard)
evaluator_decoder: msgspec.msgpack.Decoder[ForEvaluator] = msgspec.msgpack.Decoder(ForEvaluator)


def by_topic(lanes: Mapping[int, int], kind: str) -> dict[int, int]:
    """The offsets in the partitions of one kind of input topic."""
    gold = kind == "gold"
    return dict(sorted((~lane if gold else lane, at) for lane, at in lanes.items() if (lane < 0) == gold))


def encode(record: object) -> bytes:
    return _VERSION + _encoder.encode(record)


def decode(value: bytes, decoder: msgspec.msgpack.Decoder[T], topic: str) -> T:
    check_format(value[0], f"a record in {topic}")
    return decoder.decode(memoryview(value)[1:])


def encode_pack(pack: Pack) -> Iterator[bytes]:
    """The pack, in as many pieces as the broker's size limit takes."""
    if len(value := encode(pack)) <= RECORD_BYTES or len(pack.records) < 2:
        yield value
        return
    half = len(pack.records) // 2
    kind, middle = type(pack), pack.positions[half]
    yield from encode_pack(
        kind(pack.partition, pack.start, middle, pack.positions[:half], pack.records[:half])
    )
    yield from encode_pack(kind(pack.partition, middle, pack.end, pack.positions[half:], pack.records[half:]))


def encode_report(placed: PlacedReport, version: int) -> list[bytes]:
    data = _encoder.encode(placed)
    starts = range(0, len(data), RECORD_BYTES)
    head = placed.report.shard, version, xxh3_64_intdigest(data)
    return [
        encode(ReportPart(*head, index, len(starts), data[start : start + RECORD_BYTES]))
        for index, start in enumerate(starts)
    ]


def decode_report(parts: Sequence[bytes]) -> PlacedReport:
    return msgspec.msgpack.decode(b"".join(parts), type=PlacedReport)
