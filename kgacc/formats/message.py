"""Decodes one Kafka message: a JSON object, an array of them, or JSON Lines."""

import codecs
from collections.abc import Callable
from typing import TypeVar

import orjson

from ..core.errors import RecordError
from ..core.records import parse_all

MAX_MESSAGE_BYTES = 16 * 2**20

R = TypeVar("R")


def decode_message(value: bytes | None, parse: Callable[[object], R]) -> list[R]:
    """Every record in the message, or an error if any one is bad."""
    if not value:
        raise RecordError("the message is empty")
    if len(value) > MAX_MESSAGE_BYTES:
        raise RecordError(f"the message has {len(value):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")
    try:
        decoded = orjson.loads(value)
    except orjson.JSONDecodeError:
        decoded = _decode_lines(value.removeprefix(codecs.BOM_UTF8))
    return parse_all(decoded, parse) if type(decoded) is list else [parse(decoded)]


def _decode_lines(value: bytes) -> list[object]:
    records: list[object] = []
    if value.isspace():
        raise RecordError("the message is empty")
    for number, line in enumerate(value.splitlines(), 1):
        if line.strip():
            try:
                decoded = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                raise RecordError(f"line {number}: not valid JSON: {error.msg}") from None
            records += decoded if isinstance(decoded, list) else [decoded]
    return records
