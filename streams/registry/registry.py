"""Turns framed values into JSON, which is then read like any other message."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple
from urllib.parse import quote, urlsplit
from uuid import UUID

from kgacc.core.errors import RecordError, SettingsError, StateError

from ..kafka.cluster import log
from ..kafka.fetching import Record
from .api import Api, DownError, Schema

_HEADER = "__value_schema_id"
# The length of a frame, by its first byte.
_LENGTHS = {b"\0": 5, b"\1": 17}
Headers = Sequence[tuple[str, bytes | None]]
_RETRY_SECONDS = 2
_WARNING_SECONDS = 60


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


def check_url(url: str) -> str:
    if "@" in url:
        raise SettingsError(
            "--schema-registry is stored in Kafka: give its credentials as KGACC_REGISTRY_USERNAME and "
            "KGACC_REGISTRY_PASSWORD"
        )
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query:
            return url
    raise SettingsError("--schema-registry takes a URL such as http://127.0.0.1:8081")


class Registry:
    def __init__(self, url: str, topic: str) -> None:
        self._api, self._subject = Api(url), quote(f"{topic}-value", safe="")
        self._readers: dict[str, Callable[[bytes], bytes]] = {}
        # Why a schema cannot be used. Kept for one round only, since it may yet be registered.
        self._unusable: dict[str, str] = {}
        self.is_down = False

    async def learn(self, messages: Sequence[Record]) -> None:
        """Fetch their schemas. While the registry is down, this waits."""
        paths = set()
        for message in messages:
            with suppress(RecordError):
                if framed := unframe(message.value, message.headers):
                    paths.add(framed.path)
        self._unusable = {}
        for path in sorted(paths - self._readers.keys()):
            try:
                self._readers[path] = await asyncio.to_thread(_reader, await self._await_schemas(path))
            except RecordError as error:
                self._unusable[path] = str(error)

    def to_json(self, value: bytes | None, headers: Headers) -> tuple[bytes | None, Headers]:
        if (framed := unframe(value, headers)) is None:
            return value, headers
        if framed.path in self._unusable:
            raise RecordError(self._unusable[framed.path])
        others = [header for header in headers if header[0].lower() != "content-type"]
        return self._readers[framed.path](framed.payload), others

    async def _await_schemas(self, path: str) -> list[tuple[str, Schema]]:
        warn_at = 0.0
        try:
            while True:
                try:
                    # The subject picks the id's context, if the producer names subjects by topic.
                    with suppress(RecordError):
                        return await self._api.schemas(f"{path}?subject={self._subject}")
                    return await self._api.schemas(path)
                except DownError as error:
                    self.is_down = True
                    if time.monotonic() >= warn_at:
                        warn_at = time.monotonic() + _WARNING_SECONDS
                        log.warning("waiting for the schema registry at %s: %s", self._api.url, error)
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self.is_down = False


def _reader(schemas: list[tuple[str, Schema]]) -> Callable[[bytes], bytes]:
    if (kind := schemas[-1][1].schema_type or "AVRO") == "JSON":
        return bytes
    try:
        module = import_module(f".{kind.lower()}", __package__)
    except ImportError:
        raise StateError(
            f"{kind.title()} values need a decoder: install kgacc with the extra `registry`"
        ) from None
    reader: Callable[[bytes], bytes] = module.reader([(name, schema.schema) for name, schema in schemas])
    return reader
