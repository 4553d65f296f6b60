"""The records on the internal topics: a version byte, then MessagePack that names its kind."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from kgacc.core.inputs import INPUTS, Input
from kgacc.core.reports import Report, Request
from kgacc.core.storage.versions import check_version

from .cluster import RECORD_BYTES

# A worker writes this version, and reads the packs of every earlier one.
WIRE_VERSION = 2
# A position is a message's offset shifted by this, plus the record's index within the message.
INDEX_BITS = 20

# An offset or a position in each partition, by the name of the input.
Marks = dict[str, dict[int, int]]


class Pack(NamedTuple):
    """All of a stage's records from position `start` up to `end` of one input partition.

    One without records is a heartbeat.
    """

    kind: Input[Any]
    partition: int
    start: int
    end: int
    positions: list[int]
    records: list[Any]


class _Packed(msgspec.Struct, tag="pack"):
    input: str
    partition: int
    start: int
    end: int
    positions: list[int]
    records: msgspec.Raw


class ShardRequest(msgspec.Struct, tag="request"):
    request: Request


class PlacedReport(msgspec.Struct):
    """A report, and the offsets that it reflects."""

    report: Report
    offsets: Marks


class ReportPart(msgspec.Struct, tag="report"):
    """`version` is the shard's next pack offset. `digest` tells two reports' parts apart."""

    shard: int
    version: int
    digest: int
    index: int
    count: int
    data: bytes


class Fence(msgspec.Struct, tag="fence"):
    """Says nothing but its version, at which an earlier worker stops."""


class _FirstVersion(msgspec.Struct):
    type: str
    partition: int = 0
    start: int = 0
    end: int = 0
    positions: list[int] = []
    records: msgspec.Raw = msgspec.Raw()


Record = Pack | ShardRequest | ReportPart | Fence

_FIRST_TAGS = {"DeltaPack": "deltas", "GoldPack": "gold", "LabelPack": "labels"}
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Packed | ShardRequest | ReportPart | Fence).decode


def encode(record: Record) -> bytes:
    if isinstance(record, Pack):
        kind, partition, start, end, positions, records = record
        packed = _Packed(kind.name, partition, start, end, positions, msgspec.Raw(_encode(records)))
        return bytes([WIRE_VERSION]) + _encode(packed)
    return bytes([WIRE_VERSION]) + _encode(record)


def decode(value: bytes, topic: str) -> Record:
    check_version(value[0], WIRE_VERSION, f"a record in {topic}")
    record = (_decode if value[0] == WIRE_VERSION else _decode_first_version)(memoryview(value)[1:])
    if not isinstance(record, _Packed):
        return record
    kind = INPUTS[record.input]
    records = msgspec.msgpack.decode(record.records, type=list[kind.record])  # type: ignore[name-defined]
    return Pack(kind, record.partition, record.start, record.end, record.positions, records)


def _decode_first_version(data: memoryview) -> _Packed | Fence:
    """Earlier reports and requests are passed over: a new evaluator asks every shard anew."""
    old = msgspec.msgpack.decode(data, type=_FirstVersion)
    if old.type not in _FIRST_TAGS:
        return Fence()
    return _Packed(_FIRST_TAGS[old.type], old.partition, old.start, old.end, old.positions, old.records)


def encode_pack(pack: Pack) -> Iterator[bytes]:
    """The pack, in as many pieces as the broker's size limit takes."""
    if len(value := encode(pack)) <= RECORD_BYTES or len(pack.records) < 2:
        yield value
        return
    kind, partition, start, end, positions, records = pack
    half = len(records) // 2
    yield from encode_pack(Pack(kind, partition, start, positions[half], positions[:half], records[:half]))
    yield from encode_pack(Pack(kind, partition, positions[half], end, positions[half:], records[half:]))


def encode_report(placed: PlacedReport, version: int) -> list[bytes]:
    data = _encode(placed)
    starts = range(0, len(data), RECORD_BYTES)
    head = placed.report.shard, version, xxh3_64_intdigest(data)
    return [
        encode(ReportPart(*head, index, len(starts), data[start : start + RECORD_BYTES]))
        for index, start in enumerate(starts)
    ]


def decode_report(parts: Sequence[bytes]) -> PlacedReport:
    return msgspec.msgpack.decode(b"".join(parts), type=PlacedReport)
