"""Decodes one Kafka message or request body, whole or not at all."""

import codecs
import io
from collections.abc import Callable, Container, Sequence
from typing import TypeVar

import orjson
from msgspec.structs import replace

from ..core.errors import RecordError
from ..core.records.delta import Delta, as_naming, exact_delta, parse_delta, parse_sent_delta
from ..core.records.fields import parse_all
from .catalogue import FORMATS, formats_for
from .decoding import Decoding
from .deltas import DeltaParser
from .feeds import debezium
from .feeds.connect import unwrapped
from .files import read_records
from .json.documents import read_documents
from .json.values import load
from .layouts import DELTAS
from .rows import MAX_MESSAGE_RECORDS, collect
from .sifting import sifted

MESSAGE_FORMATS = tuple(name for name in formats_for(DELTAS) if not FORMATS[name].seeks)
# What kgacc's own clients send, so that a worker reads it as deltas whatever its --format.
OWN_TYPE = "application/vnd.kgacc+json"
# Their label triples that are not to be audited.
NAMING_TYPE = "application/vnd.kgacc.naming+json"
_BY_TYPE = {OWN_TYPE: "json"} | {x: name for name, one in FORMATS.items() for x in one.media_types.split()}
_JSON = ("json", "jsonl", *(name for name, one in FORMATS.items() if one.changes))
_JSON_TYPES = ("application/json", "application/jsonl", "application/x-ndjson")
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream")
MAX_MESSAGE_BYTES = 16 * 2**20

R = TypeVar("R")


class DeltaMessages:
    """Decodes messages of deltas in the format that their headers name, or else in the given one."""

    def __init__(self, decoding: Decoding, naming: Container[str] = ()) -> None:
        self._format = decoding.format or "json"
        # Formats without columns cannot be selected from.
        whole = replace(decoding, keep=(), drop=(), map=())
        self._decodings = {
            x: replace(decoding if FORMATS[x].has_columns else whole, format=x) for x in MESSAGE_FORMATS
        }
        self._parsers = {
            name: DeltaParser(decoding, naming=naming) for name, decoding in self._decodings.items()
        }
        # Without headers, such a message means just what its JSON says.
        self.is_plain = (
            self._format == "json" and decoding.is_plain and not (decoding.include or decoding.exclude)
        )

    def decode(self, value: bytes | None, headers: Sequence[tuple[str, bytes | None]] = ()) -> list[Delta]:
        named = {name.lower(): (text or b"").decode(errors="replace").strip() for name, text in headers}
        if self.is_plain and named.keys().isdisjoint(("content-type", "data-source-name")):
            if value and len(value) <= MAX_MESSAGE_BYTES and (delta := exact_delta(value)):
                return [delta]
            return decode_message(value, parse_sent_delta)
        media_type = named.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == NAMING_TYPE:
            return [as_naming(delta) for delta in decode_message(value, parse_delta) if delta.p]
        deltas = self._decode(value, self._format_of(media_type), own=media_type == OWN_TYPE)
        if len(deltas) > MAX_MESSAGE_RECORDS:
            raise RecordError(f"the message has over {MAX_MESSAGE_RECORDS:,} deltas")
        if source := named.get("data-source-name"):
            parse_delta({"op": "delete", "s": "any", "source": source})
            for delta in deltas:
                delta.source = delta.source or source
        return deltas

    def _format_of(self, media_type: str) -> str:
        if media_type in _VAGUE_TYPES:
            return self._format
        if media_type in _JSON_TYPES:
            return self._format if self._format in _JSON else "json"
        if media_type not in _BY_TYPE:
            known = ", ".join([_JSON_TYPES[0], *_BY_TYPE])
            raise RecordError(f"Content-Type {media_type!r:.60} is not one of {known}")
        return _BY_TYPE[media_type]

    def _decode(self, value: bytes | None, format_: str, own: bool) -> list[Delta]:
        decoding, parse = self._decodings[format_], self._parsers[format_]
        if format_ in ("debezium", "neo4j") and not value:
            return []
        if own:
            parsed = decode_message(value, parse)
        elif format_ in _JSON:
            documents, one = enumerate(decode_message(value, lambda x: x), 1), FORMATS[format_]
            rows = (
                one.unpack(documents, decoding)
                if one.changes
                else read_documents(documents, DELTAS, decoding)
            )
            rows = sifted(rows, DELTAS, decoding, False) if one.has_columns else rows
            parsed = parse_all(collect(rows, len(value or b"")), parse)
        else:
            value = _within_limit(value)
            data: io.BufferedReader = io.BufferedReader(io.BytesIO(value))
            parsed = parse_all(collect(read_records(data, "", DELTAS, decoding), len(value)), parse)
        return [delta for deltas in parsed for delta in deltas]


def _within_limit(value: bytes | None) -> bytes:
    if not value:
        raise RecordError("the message is empty")
    if len(value) > MAX_MESSAGE_BYTES:
        raise RecordError(f"the message has {len(value):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}")
    return value


def decode_message(value: bytes | None, parse: Callable[[object], R]) -> list[R]:
    """Every record in a JSON object, an array of them or JSON Lines, or an error if any one is bad."""
    value = _within_limit(value)
    try:
        decoded = unwrapped(load(value))
    except orjson.JSONDecodeError:
        if debezium.is_avro(value):
            raise RecordError(debezium.AVRO) from None
        decoded = _decode_lines(value.removeprefix(codecs.BOM_UTF8))
    return parse_all(decoded, parse) if type(decoded) is list else [parse(decoded)]


def _decode_lines(value: bytes) -> list[object]:
    records: list[object] = []
    if value.isspace():
        raise RecordError("the message is empty")
    for number, line in enumerate(value.splitlines(), 1):
        if line.strip():
            try:
                decoded = unwrapped(load(line))
            except orjson.JSONDecodeError as error:
                raise RecordError(f"line {number}: not valid JSON: {error.msg}") from None
            records += decoded if isinstance(decoded, list) else [decoded]
    return records
