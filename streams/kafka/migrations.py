"""What earlier workers left on the internal topics and in their state rows."""

from typing import Any

import msgspec
from msgspec.msgpack import decode, encode

# The key of wire version 1's state row.
FIRST_PROGRESS = b"#progress"
_FIRST_PACKS = {"DeltaPack": "deltas", "GoldPack": "gold", "LabelPack": "labels"}


class _FirstProgress(msgspec.Struct):
    """Version 1's progress: positions in the stage's main input, and under ~partition in the gold."""

    next_offset: int = 0
    positions: dict[int, int] = msgspec.field(default_factory=dict, name="marks")
    versions: dict[int, int] = {}


def current_record(version: int, data: memoryview) -> bytes | memoryview | None:
    """An earlier record as it would be written now.

    Only packs and rejections still matter, since a new evaluator asks every shard for a new report.
    """
    fields = decode(data, type=dict[str, msgspec.Raw])
    kind = decode(fields["type"], type=str)
    if version > 1:
        return data if kind in ("pack", "rejections") else None
    return encode({**fields, "type": "pack", "input": _FIRST_PACKS[kind]}) if kind in _FIRST_PACKS else None


def current_progress(first_row: bytes | None, main_input: str) -> bytes:
    """The state row that follows from wire version 1's, or from none."""
    first = decode(first_row, type=_FirstProgress) if first_row else _FirstProgress()
    positions: dict[str, dict[int, int]] = {}
    for lane, position in first.positions.items():
        positions.setdefault("gold" if lane < 0 else main_input, {})[max(lane, ~lane)] = position
    return encode({"next_offset": first.next_offset, "marks": positions, "versions": first.versions})


def current_deployment(record: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """A record of NAME.settings in format 1, laid over the one before it.

    That format held the settings in three parts, and each release wrote only what it knew.
    """
    parts = (record.get(name, {}) for name in ("settings", "later_settings", "added_settings"))
    settings = dict(before.get("settings", {}))
    for part in parts:
        settings |= msgspec.convert(part, dict[str, Any])
    newest = {
        name: max(before.get(name, 1), msgspec.convert(record.get(name, 1), int))
        for name in ("rows_version", "wire_version")
    }
    return before | record | newest | {"settings": settings}
