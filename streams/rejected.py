"""The record that stands for a refused message."""

import base64

from aiokafka import ConsumerRecord

from kgacc.formats.output import to_json

from .topics import REJECTED_BYTES

# Even at six bytes of JSON for each byte, this much fits the topic's limit.
_ALWAYS_FITS = REJECTED_BYTES // 7
_KEY_BYTES = 4096


def rejection(message: ConsumerRecord, reason: str) -> bytes:
    value = message.value
    if value is not None and len(value) <= REJECTED_BYTES:
        record = _describe(message, reason, value)
        if len(record) <= REJECTED_BYTES:
            return record
    return _describe(message, reason, value and value[:_ALWAYS_FITS])


def _describe(message: ConsumerRecord, reason: str, value: bytes | None) -> bytes:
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
            "key": (message.key and message.key[:_KEY_BYTES].decode(errors="replace")) or None,
            "value": text,
            "value_base64": encoded,
            "truncated": value != message.value,
        }
    )
