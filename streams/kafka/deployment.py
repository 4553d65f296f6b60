"""The settings that a deployment keeps in Kafka, so that all its workers agree."""

from collections.abc import Mapping
from typing import Any

import msgspec
from aiokafka import TopicPartition
from msgspec.structs import asdict, replace

from kgacc.core.errors import SettingsError
from kgacc.core.journal import Entry
from kgacc.core.settings import Settings, differences, resolve
from kgacc.core.storage.versions import ROWS_VERSION, check_version, read_settings, settings_record
from kgacc.formats.decoding import Decoding

from .cluster import Cluster, log
from .migrations import current_deployment
from .requirements import Known
from .topics import REBUILD, Topics

DEFAULT_SHARDS = 4
_FORMAT = 2


class _Head(msgspec.Struct):
    """What a record holds beside the deployment, and its settings with their version."""

    format: int
    by: str | None = None
    settings: dict[str, Any] = {}


class Wiring(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a deployment is connected to."""

    deltas_topic: str | None = None
    schema_registry: str | None = None
    tombstones: bool = False


class Deployment(msgspec.Struct, frozen=True):
    """A record of NAME.settings."""

    # Names the workers' directories, so that a disk cannot be mistaken for another deployment's.
    id: str
    shards: int
    settings: Settings
    decoding: Decoding = Decoding()
    # The newest that any of its workers has written.
    rows_version: int = 1
    wire_version: int = 1
    wiring: Wiring = Wiring()
    # By kind of topic.
    known: dict[str, Known] = {}

    def with_settings(self, given: Mapping[str, Any], *, is_empty: bool) -> "Deployment":
        """Lay the given settings over its own. Raises `SettingsError` if they cannot change."""
        settings = resolve(self.settings, given, is_empty=is_empty)
        if self.rows_version < ROWS_VERSION and settings.shape != self.settings.shape and not is_empty:
            raise SettingsError(
                "this deployment is yet to be upgraded: run once with its old strata, then change them"
            )
        return replace(self, settings=settings)

    def topics(self, name: str) -> Topics:
        return Topics(name, self.wiring.deltas_topic)

    def encode(self, by: str | None = None) -> bytes:
        """Its record. `by` is the person who changes it."""
        head = _Head(_FORMAT, by, settings_record(self.settings))
        return msgspec.json.encode(asdict(self) | asdict(head))


async def stored_deployment(cluster: Cluster, topics: Topics) -> Deployment | None:
    """The first record fixes the id; the last one with that id has the current settings."""
    own = await _records(cluster, topics["settings"])
    return own[-1][0] if own else None


async def settings_entries(cluster: Cluster, topics: Topics) -> list[Entry]:
    """Each change of the settings, for the log."""
    entries, before = [], None
    for deployment, seconds, by in await _records(cluster, topics["settings"]):
        after = deployment.settings
        if changed := differences(asdict(before or Settings(seed=after.seed)), asdict(after)):
            entries.append(Entry(seconds, "settings", changed, by))
        before = after
    return entries


async def _records(cluster: Cluster, topic: str) -> list[tuple[Deployment, float, str | None]]:
    """Each state of the deployment, with when and by whom it was written."""
    own, last = list[tuple[Deployment, float, str | None]](), dict[str, Any]()
    async for messages in cluster.read(TopicPartition(topic, 0), 0, if_lost=REBUILD):
        for message in messages:
            try:
                record = msgspec.json.decode(message.value or b"", type=dict[str, Any])
                check_version(format_ := msgspec.convert(record.get("format"), int), _FORMAT, topic)
                record = current_deployment(record, last) if format_ < _FORMAT else record
                head = msgspec.convert(record, _Head)
                bare = msgspec.convert(record | {"settings": {}}, Deployment, str_keys=True)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                log.warning("passed over a foreign record at %d of %s: %s", message.offset, topic, error)
                continue
            if not own or bare.id == own[0][0].id:
                last, settings = record, read_settings(head.settings, topic)
                own.append((replace(bare, settings=settings), message.timestamp / 1000, head.by))
    return own
