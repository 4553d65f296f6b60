"""The records on the internal topics: a version byte, then MessagePack that names its kind."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from kgacc.core.errors import RecordError
from kgacc.core.evaluator.omissions import Refusal
from kgacc.core.inputs import Input
from kgacc.core.records.delta import Delta, packed, unpacked
from kgacc.core.sampling.reports import Request
from kgacc.core.storage.versions import check_version

from .cluster import RECORD_BYTES
from .migrations import current_record
from .topics import ALL_INPUTS

# A worker writes this version, and reads the packs of every earlier one.
WIRE_VERSION = 4
# A position is a message's offset shifted by this, plus the record's index within the message.
INDEX_BITS = 20
# The header of an input message that waits for the other partitions. It lists an offset for each, as JSON.
BARRIER = "kgacc-after"

# An offset or a position in each partition, by the name of the input.
Positions = dict[str, dict[int, int]]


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
    # By position: for a record that must wait, the offset in each partition that it waits for.
    waits: dict[int, list[int]] | None = None


class _Packed(msgspec.Struct, tag="pack", omit_defaults=True):
    input: str
    partition: int
    start: int
    end: int
    positions: list[int]
    records: msgspec.Raw
    # The indexes of the deltas that are a `Naming`.
    namings: list[int] = []
    waits: dict[int, list[int]] | None = None


class ShardRequest(msgspec.Struct, tag="request"):
    request: Request


class ReportPart(msgspec.Struct, tag="report"):
    """`version` is the shard's next pack offset. `digest` tells two reports' parts apart."""

    shard: int
    version: int
    digest: int
    index: int
    count: int
    data: bytes


class Rejections(msgspec.Struct, tag="rejections"):
    """Each span of offsets is given by its first, and by the one after its last."""

    sender: str
    spans: list[tuple[int, int]]
    latest: Refusal


class _AnyVersion(msgspec.Struct):
    type: str


Record = Pack | ShardRequest | ReportPart | Rejections

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Packed | ShardRequest | ReportPart | Rejections).decode


def encode(record: Record) -> bytes:
    if isinstance(record, Pack):
        kind, partition, start, end, positions, records, waits = record
        data, namings = packed(records)
        pack = _Packed(kind.name, partition, start, end, positions, msgspec.Raw(data), namings, waits)
        return bytes([WIRE_VERSION]) + _encode(pack)
    return bytes([WIRE_VERSION]) + _encode(record)


def decode(value: bytes, topic: str) -> Record | None:
    """A record, or None for an earlier version's that no longer matters. Raises if no kgacc wrote it."""
    try:
        version, data = value[0], memoryview(value)[1:]
        if version != WIRE_VERSION:
            # Only what looks like one of kgacc's records can be of a later version.
            msgspec.msgpack.decode(data, type=_AnyVersion)
            check_version(version, WIRE_VERSION, f"a record in {topic}")
        if (current := data if version == WIRE_VERSION else current_record(version, data)) is None:
            return None
        record: _Packed | Record = _decode(current)
        if not isinstance(record, _Packed):
            return record
        kind = ALL_INPUTS[record.input]
        if kind.record is Delta:
            records = unpacked(record.records, record.namings)
        else:
            records = msgspec.msgpack.decode(record.records, type=list[kind.record])  # type: ignore[name-defined]
    except (msgspec.DecodeError, LookupError, UnicodeError, RecursionError) as error:
        raise RecordError(f"not one of kgacc's records ({error})") from None
    if len(records) != len(record.positions):
        raise RecordError("not one of kgacc's records (its positions do not fit)")
    return Pack(kind, record.partition, record.start, record.end, record.positions, records, record.waits)


def encode_pack(pack: Pack) -> Iterator[bytes]:
    """The pack, in as many pieces as the broker's size limit takes."""
    if len(value := encode(pack)) <= RECORD_BYTES or len(pack.records) < 2:
        yield value
        return
    positions, records, half = pack.positions, pack.records, len(pack.records) // 2
    yield from encode_pack(
        pack._replace(end=positions[half], positions=positions[:half], records=records[:half])
    )
    yield from encode_pack(
        pack._replace(start=positions[half], positions=positions[half:], records=records[half:])
    )
