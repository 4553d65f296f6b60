"""How Confluent's serializers say which schema a value has."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from kgacc.core.errors import RecordError

_HEADER = "__value_schema_id"
# The length of a frame, by its first byte.
_LENGTHS = {b"\0": 5, b"\1": 17}


class Framed(NamedTuple):
    """`path` is the schema's in the registry. For Protobuf, `payload` begins with the message's indexes."""

    path: str
    payload: bytes


def unframe(value: bytes | None, headers: Sequence[tuple[str, bytes | None]]) -> Framed | None:
    """A value apart from the schema that it names, or None if it names none."""
    if value is None:
        return None
    frame = next((text for name, text in reversed(headers) if name == _HEADER and text), b"")
    data = frame + value
    is_in_headers = any(name.startswith("apicurio.value.") for name, _ in headers)
    if data.startswith(bytes(5)) or (is_in_headers and not data.startswith((b"{", b"\0"))):
        # Its own ids are not those of its compatible API, so another schema could be taken for this one.
        raise RecordError(
            "the schema id is in Apicurio's own form: set apicurio.registry.as-confluent=true, "
            "apicurio.registry.headers.enabled=false and apicurio.registry.use-id=contentId"
        )
    if (length := _LENGTHS.get(data[:1])) is None and not frame:
        return None
    if length is None or len(frame or value) < length:
        raise RecordError("the schema id is cut short, or is of an unknown kind")
    id_ = data[1:length]
    path = f"ids/{int.from_bytes(id_)}" if length == 5 else f"guids/{UUID(bytes=id_)}"
    return Framed(f"schemas/{path}", data[length:])
