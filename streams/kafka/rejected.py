"""The record that stands for a refused message."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

from kgacc.formats.output import to_json

from .topics import REJECTED_BYTES

# Even at six bytes of JSON for each byte, this much fits the topic's limit.
_ALWAYS_FITS = REJECTED_BYTES // 7
_KEY_BYTES = 4096
_HEADERS = 16


class Message(NamedTuple):
    """The part of aiokafka's record that a rejection tells."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


def rejection(message: Message, reason: str) -> tuple[bytes, bytes]:
    """The record and its key."""
    value, key = message.value, f"{message.topic}/{message.partition}/{message.offset}".encode()
    if value is not None and len(value) <= REJECTED_BYTES:
        record = _describe(message, reason, value)
        if len(record) <= REJECTED_BYTES:
            return record, key
    return _describe(message, reason, value and value[:_ALWAYS_FITS]), key


def _short(text: bytes | None) -> str | None:
    return text[:_KEY_BYTES].decode(errors="replace") if text else None


def _describe(message: Message, reason: str, value: bytes | None) -> bytes:
    text = encoded = None
    try:
        text = None if value is None else value.decode()
    except UnicodeDecodeError:
        encoded = base64.b64encode(value or b"").decode()
    return to_json(
        {
            "reason": reason,
            "topic": message.topic,
            "partition": message.partition,
            "offset": message.offset,
            "key": _short(message.key),
            "headers": {name[:_KEY_BYTES]: _short(text) for name, text in message.headers[:_HEADERS]},
            "value": text,
            "value_base64": encoded,
            "truncated": value != message.value,
        }
    )
