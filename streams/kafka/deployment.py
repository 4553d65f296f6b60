"""The settings that a deployment keeps in Kafka, so that all its workers agree."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from aiokafka import TopicPartition
from msgspec.structs import asdict

from kgacc.core.journal import Entry
from kgacc.core.migrations.old_settings import by_release
from kgacc.core.settings import Settings, differences
from kgacc.core.storage import versions
from kgacc.core.storage.stored_settings import read_settings, settings_record
from kgacc.formats.decoding import Decoding

from .cluster import Cluster, log
from .continuity import Known
from .topics import REBUILD, Topics

DEFAULT_SHARDS = 4
# Clients of the first release refuse any other.
_FORMAT = 1


class _Envelope(msgspec.Struct):
    format: int


class Wiring(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a deployment is connected to."""

    deltas_topic: str | None = None
    schema_registry: str | None = None
    tombstones: bool = False


class _Record(_Envelope):
    id: str
    shards: int
    settings: dict[str, Any]
    decoding: Decoding = Decoding()
    later_settings: dict[str, Any] = {}
    added_settings: dict[str, Any] = {}
    rows_version: int = 1
    wire_version: int = 1
    wiring: Wiring = Wiring()
    known: dict[str, Known] = {}


@dataclass(frozen=True)
class Deployment:
    # Names the workers' directories, so that a disk cannot be mistaken for another deployment's.
    id: str
    shards: int
    settings: Settings
    decoding: Decoding
    # The newest that any of its workers has written.
    rows_version: int = 1
    wire_version: int = 1
    wiring: Wiring = field(default_factory=Wiring)
    # By kind of topic.
    known: dict[str, Known] = field(default_factory=dict)

    def topics(self, name: str) -> Topics:
        return Topics(name, self.wiring.deltas_topic)

    def encode(self) -> bytes:
        first, later, added = by_release(settings_record(self.settings))
        return msgspec.json.encode(
            _Record(
                _FORMAT,
                self.id,
                self.shards,
                first,
                self.decoding,
                later,
                added,
                self.rows_version,
                self.wire_version,
                self.wiring,
                self.known,
            )
        )


async def stored_deployment(cluster: Cluster, topics: Topics) -> Deployment | None:
    """The first record fixes the id; the last one with that id has the current settings."""
    own = [record for _, record in await _records(cluster, topics["settings"])]
    return _deployment(own, topics["settings"]) if own else None


async def settings_entries(cluster: Cluster, topics: Topics) -> list[Entry]:
    """Each change of the settings, for the log."""
    entries, own, before = [], [], None
    for seconds, record in await _records(cluster, topics["settings"]):
        own.append(record)
        after = _deployment(own, topics["settings"]).settings
        if changed := differences(asdict(before or Settings(seed=after.seed)), asdict(after)):
            entries.append(Entry(seconds, "settings", changed))
        before = after
    return entries


async def _records(cluster: Cluster, topic: str) -> list[tuple[float, _Record]]:
    own: list[tuple[float, _Record]] = []
    async for messages in cluster.read(TopicPartition(topic, 0), 0, if_lost=REBUILD):
        for message in messages:
            try:
                value = message.value or b""
                versions.check_version(msgspec.json.decode(value, type=_Envelope).format, _FORMAT, topic)
                record = msgspec.json.decode(value, type=_Record)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                log.warning("passed over a foreign record at %d of %s: %s", message.offset, topic, error)
                continue
            if not own or record.id == own[0][1].id:
                own.append((message.timestamp / 1000, record))
    return own


def _deployment(own: list[_Record], topic: str) -> Deployment:
    # An earlier release writes only what it knows.
    last = own[-1]
    later = next((record for record in reversed(own) if record.later_settings), last)
    added = next((record.added_settings for record in reversed(own) if record.added_settings), {})
    return Deployment(
        last.id,
        last.shards,
        read_settings(last.settings | later.later_settings | added, topic),
        last.decoding,
        max(record.rows_version for record in own),
        max(record.wire_version for record in own),
        later.wiring,
        later.known,
    )
