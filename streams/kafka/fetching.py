"""Fetches records in bulk, and bounds what compressed batches may expand to.

aiokafka has no setting for either, so this replaces some of its private names.
tests/streams/test_fetching.py tries each.
"""

import mmap
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Protocol

import cramjam
from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record._crecords import default_records, legacy_records

MAX_BATCH_BYTES = 64 * 2**20
TOO_LARGE = f"its batch expands to over {MAX_BATCH_BYTES:,} bytes: give the producer a smaller batch size"
# A fetch ends with the first chunk that takes it past one of these.
_MOST_RECORDS = 20_000
_MOST_BYTES = 16 * 2**20
_CHUNK_RECORDS = 5000
_KEPT_BYTES = 4 * 2**20


class Record(Protocol):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


@dataclass
class Fetched:
    records: list[Record] = field(default_factory=list)
    # The offsets of each batch that is TOO_LARGE.
    unread: list[range] = field(default_factory=list)


def in_bulk(value: bytes) -> bytes:
    """As a consumer's `value_deserializer`, this marks it as one for `fetch`."""
    return value


async def fetch(consumer: Any, wait_ms: int) -> dict[TopicPartition, Fetched]:
    """The records that are ready, by partition. Only the wait for the first yields to other tasks."""
    fetched = defaultdict[TopicPartition, Fetched](Fetched)
    count, before = 0, None
    while chunks := await consumer.getmany(timeout_ms=0 if fetched else wait_ms, max_records=1):
        [(partition, [(expanded, chunk)])] = chunks.items()
        fetched[partition].records += chunk.records
        fetched[partition].unread += chunk.unread
        count, before = count + len(chunk.records), expanded if before is None else before
        if count >= _MOST_RECORDS or _expanded - before >= _MOST_BYTES:
            break
    return dict(fetched)


class _TooLargeError(CorruptRecordException):  # type: ignore[misc]
    pass


# All bytes that have been decompressed.
_expanded = 0
# Each thread's space to decompress into.
_own = threading.local()


def _expand(into: Callable[[Any, Any], int], payload: bytes) -> bytes:
    global _expanded
    if not hasattr(_own, "space"):
        _own.space = mmap.mmap(-1, MAX_BATCH_BYTES, mmap.MAP_PRIVATE)
    space, size = _own.space, MAX_BATCH_BYTES
    try:
        size = into(payload, space)
        return bytes(space[:size])
    except cramjam.DecompressionError:
        # The broker has decompressed it too, so nothing but its size can be at fault.
        raise _TooLargeError(TOO_LARGE) from None
    finally:
        _expanded += size
        # Only the pages that have been written take memory.
        if size > _KEPT_BYTES:
            del _own.space


class _Chunks(fetcher.PartitionRecords):  # type: ignore[misc]
    """Gives chunks where aiokafka gives single records, each with `_expanded` as it was before it."""

    next_fetch_offset: int

    def _unpack_records(self) -> Any:
        return self._chunks() if self._value_deserializer is in_bulk else super()._unpack_records()

    def _chunks(self) -> Iterator[tuple[int, Fetched]]:
        before, chunk = _expanded, Fetched()
        while self._records.has_next():
            batch = self._records.next_batch()
            if not batch.validate_crc():
                raise CorruptRecordException(f"a batch in {self._tp.topic} fails its checksum")
            for part in self._parts(batch) if self._is_committed_data(batch) else ():
                chunk.records += part.records
                chunk.unread += part.unread
                if len(chunk.records) >= _CHUNK_RECORDS or _expanded - before >= _MOST_BYTES:
                    yield before, chunk
                    before, chunk = _expanded, Fetched()
            self.next_fetch_offset = batch.next_offset
        if chunk.records or chunk.unread:
            yield before, chunk

    def _parts(self, batch: Any) -> Iterator[Fetched]:
        try:
            # A batch refuses to be made an iterator twice, which `islice` would do.
            records = iter(iter(batch).__next__, None)
            while part := list(islice(records, _CHUNK_RECORDS)):
                if part[0].offset < self.next_fetch_offset:
                    part = [record for record in part if record.offset >= self.next_fetch_offset]
                if part:
                    self.next_fetch_offset = part[-1].offset + 1
                    yield Fetched(part)
        except _TooLargeError:
            first, self.next_fetch_offset = self.next_fetch_offset, batch.next_offset
            yield Fetched(unread=[range(first, batch.next_offset)])

    def _is_committed_data(self, batch: Any) -> bool:
        if self._isolation_level == fetcher.READ_COMMITTED and batch.producer_id is not None:
            self._consume_aborted_up_to(batch.base_offset)
            if batch.is_control_batch and self._contains_abort_marker(batch):
                self._aborted_producers.discard(batch.producer_id)
            if batch.is_transactional and batch.producer_id in self._aborted_producers:
                return False
        return not batch.is_control_batch


fetcher.PartitionRecords = _Chunks
# Snappy cannot expand more than about twentyfold.
for _module in (default_records, legacy_records):
    for _codec in ("gzip", "lz4", "zstd"):
        setattr(_module, f"{_codec}_decode", partial(_expand, getattr(cramjam, _codec).decompress_into))
