"""Protobuf values as JSON."""

import binascii
import subprocess
import sys
from base64 import b64decode
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import grpc_tools  # noqa: F401  # its absence must show here, and not in the child process
import orjson
from fastavro import schemaless_reader
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError
from google.type import date_pb2

from kgacc.core.errors import RecordError
from kgacc.core.records.fields import field_name

_ROOT = "kgacc-root.proto"
_COMPILE_SECONDS = 30


def reader(schemas: Sequence[tuple[str, str]]) -> Callable[[bytes], bytes]:
    pool = descriptor_pool.DescriptorPool()
    try:
        for file in _compile({name or _ROOT: text for name, text in schemas}):
            pool.Add(file)
        root = pool.FindFileByName(_ROOT)
    except (TypeError, KeyError, OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise RecordError(f"its Protobuf schema cannot be read: {error!s:.300}") from None

    def read(payload: bytes) -> bytes:
        try:
            message = _message_class(root, data := BytesIO(payload)).FromString(data.read())
            # An enum's first value, such as DELETE = 0, is not on the wire.
            fields = json_format.MessageToDict(
                message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
            )
        except (DecodeError, json_format.Error, LookupError, EOFError, ValueError, TypeError) as error:
            raise RecordError(f"the value does not fit its Protobuf schema: {error!r:.200}") from None
        return orjson.dumps(_without_unset(_with_nulls(_plain(fields, message), message), message))

    return read


def _plain(value: Any, message: Any) -> Any:
    """A message's JSON, with Connect's maps, decimals and dates as its JSON converter has them."""
    kind = message.DESCRIPTOR
    if kind.full_name == "confluent.type.Decimal":
        return {"scale": message.scale, "value": value["value"]}
    if kind.full_name == "google.type.Date":
        return f"{message.year:04}-{message.month:02}-{message.day:02}"
    if kind.full_name.startswith("google.protobuf."):
        return value
    for field in kind.fields:
        if not (inner := field.message_type) or field.name not in value or inner.GetOptions().map_entry:
            continue
        if not isinstance(own := value[field.name], list):
            value[field.name] = _plain(own, getattr(message, field.name))
            continue
        own = list(map(_plain, own, getattr(message, field.name)))
        is_map = set(inner.fields_by_name) == {"key", "value"}
        value[field.name] = {str(x.get("key")): x.get("value") for x in own} if is_map else own
    return value


def _without_unset(fields: dict[str, Any], message: Any) -> dict[str, Any]:
    """Text that is not `optional` cannot be told from no text. Only an object may really be empty."""
    given = {field.name for field, _ in message.ListFields()}
    has_predicate = any(field_name(name) == "p" and value for name, value in fields.items())
    return {
        name: value
        for name, value in fields.items()
        if value != "" or name in given or (has_predicate and field_name(name) == "o")
    }


def _with_nulls(event: dict[str, Any], message: Any) -> dict[str, Any]:
    """Unless its converter declares what can be null, a NULL in Debezium's rows comes as empty text or 0."""
    declares_nulls = any(
        x.containing_oneof
        or (x.message_type and x.message_type.file.name == "google/protobuf/wrappers.proto")
        for x in message.DESCRIPTOR.fields
    )
    for side, row in message.ListFields():
        if side.name in ("before", "after") and side.message_type and isinstance(event[side.name], dict):
            given = {field.name for field, _ in row.ListFields()}
            unset = (x for x in side.message_type.fields if x.name not in given and not x.enum_type)
            event[side.name] |= {x.name: None for x in unset if x.has_presence or not declares_nulls}
    return event


def _message_class(root: Any, data: BytesIO) -> Any:
    def number() -> Any:
        # These varints are Avro's.
        return schemaless_reader(data, "long", None)

    indexes = [number() for _ in range(number())] or [0]
    if min(indexes) < 0:
        raise ValueError("a negative message index")
    descriptor = list(root.message_types_by_name.values())[indexes[0]]
    for index in indexes[1:]:
        descriptor = descriptor.nested_types[index]
    return message_factory.GetMessageClass(descriptor)


def _compile(texts: dict[str, str]) -> Sequence[Any]:
    """A registry gives a schema as source, or as a descriptor in base64. The result is in import order."""
    with TemporaryDirectory() as scratch:
        sources, compiled = Path(scratch, "sources"), descriptor_pb2.FileDescriptorSet()
        sources.mkdir()
        for name, text in texts.items():
            try:
                compiled.file.add().ParseFromString(b64decode(text, validate=True))
                compiled.file[-1].name = name
            except (binascii.Error, DecodeError, ValueError):
                del compiled.file[-1]
                if not (path := (sources / name).resolve()).is_relative_to(sources.resolve()):
                    raise ValueError(f"it imports {name!r}") from None
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
        Path(scratch, "given").write_bytes(compiled.SerializeToString())
        command = [sys.executable, "-m", "grpc_tools.protoc", "-Isources", "--descriptor_set_in=given"]
        # Confluent and Karapace build these in, and register no reference for them.
        built_in = {
            "confluent": Path(__file__).with_name("confluent"),
            "google/type": Path(date_pb2.__file__).parent,
        }
        command += [f"-I{name}={path}" for name, path in built_in.items()]
        command += ["--include_imports", "--descriptor_set_out=all", _ROOT]
        done = subprocess.run(
            command, cwd=scratch, capture_output=True, timeout=_COMPILE_SECONDS, check=False
        )
        if done.returncode:
            raise ValueError(done.stderr.decode(errors="replace").strip())
        files: Sequence[Any] = descriptor_pb2.FileDescriptorSet.FromString(
            Path(scratch, "all").read_bytes()
        ).file
        return files
