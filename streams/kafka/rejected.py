"""The record that stands for a refused message."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

from aiokafka import TopicPartition

from kgacc.formats.output import to_json

from .fetching import TOO_LARGE

_KEY_BYTES = 1024
_HEADERS = 16
# For the batch around a record, and for the record's key, headers and reason at their longest.
_BATCH_BYTES = 1024
_OTHER_BYTES = 250_000


class Rejected(NamedTuple):
    """One message, or all those of a batch that was not read."""

    offsets: range
    reason: str
    key: bytes | None = None
    value: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


def place(topic: str, partition: int, offset: int) -> str:
    return f"{topic}, partition {partition}, offset {offset}"


def rejection(source: TopicPartition, message: Rejected, limit: int) -> tuple[bytes, bytes]:
    """The record and its key, for a topic with this `max.message.bytes`."""
    value, key = message.value, f"{source.topic}/{source.partition}/{message.offsets.start}".encode()
    if value is not None and len(value) <= limit:
        record = _describe(source, message, value)
        if len(record) <= limit - _BATCH_BYTES:
            return record, key
    # A byte can take six in JSON.
    return _describe(source, message, value and value[: (limit - _OTHER_BYTES) // 6]), key


def _short(text: bytes | None) -> str | None:
    return text[:_KEY_BYTES].decode(errors="replace") if text else None


def _describe(source: TopicPartition, message: Rejected, value: bytes | None) -> bytes:
    text = encoded = None
    try:
        text = None if value is None else value.decode()
    except UnicodeDecodeError:
        encoded = base64.b64encode(value or b"").decode()
    more = len(message.offsets) - 1
    return to_json(
        {
            "reason": message.reason[:_KEY_BYTES]
            + (f" (and so for the next {more:,} offsets)" if more else ""),
            "topic": source.topic,
            "partition": source.partition,
            "offset": message.offsets.start,
            "key": _short(message.key),
            "headers": {name[:_KEY_BYTES]: _short(text) for name, text in message.headers[:_HEADERS]},
            "value": text,
            "value_base64": encoded,
            "truncated": value != message.value or message.reason == TOO_LARGE,
        }
    )
