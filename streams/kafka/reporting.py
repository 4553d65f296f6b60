"""A shard's reports on their way to the evaluator: as what has changed, in parts that fit a message."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from kgacc.core.sampling.reports import Report, updated

from .cluster import RECORD_BYTES
from .wire import Positions, ReportPart, encode

T = TypeVar("T")
_SPARSE = ("draws", "anchors", "rosters", "names", "returned", "days", "batches")


class Placed(NamedTuple):
    """A report, and the offsets that it reflects."""

    report: Report
    offsets: Positions


class _Changes(msgspec.Struct):
    """A report as it is sent. With a `base`, its _SPARSE fields hold only the entries that differ."""

    report: Report
    offsets: Positions
    base: int | None
    removed: dict[str, list[str]]
    # A stratum's anchors are many, so of those too only the changes are sent.
    removed_anchors: dict[str, list[str]] = {}


class Sender:
    def __init__(self) -> None:
        self._last: tuple[int, Report] | None = None

    def begin_again(self) -> None:
        """Make the next report a whole one."""
        self._last = None

    def encode(self, placed: Placed, version: int) -> list[bytes]:
        report, changes = placed.report, _Changes(*placed, None, {})
        if self._last:
            changes.base, last = self._last
            fields = {name: _difference(getattr(last, name), getattr(report, name)) for name in _SPARSE}
            changes.report = replace(report, **{name: new for name, (new, _) in fields.items()})
            for name, anchors in changes.report.anchors.items():
                changes.report.anchors[name], changes.removed_anchors[name] = _difference(
                    last.anchors.get(name, {}), anchors
                )
            changes.removed = {name: gone for name, (_, gone) in fields.items()}
        data = msgspec.msgpack.encode(changes)
        self._last = (digest := xxh3_64_intdigest(data)), report
        starts = range(0, len(data), RECORD_BYTES)
        return [
            encode(
                ReportPart(report.shard, version, digest, index, len(starts), data[at : at + RECORD_BYTES])
            )
            for index, at in enumerate(starts)
        ]


class MissedError(Exception):
    """The report cannot be made whole, and the shard must be asked for another."""


class Receiver:
    def __init__(self) -> None:
        self._parts: dict[int, tuple[int, list[bytes]]] = {}
        self._last: dict[int, tuple[int, Report]] = {}

    def take(self, part: ReportPart) -> Placed | None:
        """Gives the report once its last part has come."""
        if part.index == 0:
            self._parts[part.shard] = part.digest, []
        digest, parts = self._parts.get(part.shard, (None, []))
        if digest != part.digest or part.index != len(parts):
            raise MissedError
        parts.append(part.data)
        if len(parts) < part.count:
            return None
        if xxh3_64_intdigest(data := b"".join(self._parts.pop(part.shard)[1])) != digest:
            raise MissedError
        changes = msgspec.msgpack.decode(data, type=_Changes)
        report = changes.report
        if changes.base is not None:
            base, last = self._last.get(part.shard, (None, None))
            if last is None or base != changes.base:
                raise MissedError
            for name, gone in changes.removed_anchors.items():
                report.anchors[name] = updated(
                    last.anchors.get(name, {}), report.anchors[name] | dict.fromkeys(gone)
                )
            for name in _SPARSE:
                own = getattr(report, name) | dict.fromkeys(changes.removed[name])
                setattr(report, name, updated(getattr(last, name), own))
        self._last[part.shard] = digest, report
        return Placed(report, changes.offsets)


def _difference(before: Mapping[str, T], now: Mapping[str, T]) -> tuple[dict[str, T], list[str]]:
    if now is before:
        return {}, []
    return {key: value for key, value in now.items() if before.get(key) is not value}, [
        *before.keys() - now.keys()
    ]
