"""One version of the graph as the observations that stand for it, stored for readers that have no shards."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import ceil
from operator import attrgetter
from struct import pack
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace

from ..design.design import Design
from ..design.sample import Rows, Sample
from ..estimators.domains import StateOf
from ..identity import name_key
from ..sampling.groups import Group, gap_for
from ..sampling.observations import Fact, Observation, Wave
from ..sampling.reports import Turnover
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, StoredDict, get, put, read

# A mark may be labelled later, so some unlabelled draws are kept. They grow in steps, to be seldom written.
_STEP, _SPARE_STEPS = 32, 2
_HEAD = attrgetter("size", "margin", "used")
_Stored = dict[bytes, Observation]


class StoredGroup(msgspec.Struct):
    name: str
    size: int
    margin: float | None
    # The draws that counted at the time.
    used: int
    draws: list[Observation]
    waves: list[Wave]
    fates: dict[str, Fact | None]


class StoredDraws:
    """The observations of every group, which change far less often than the rest of a version."""

    def __init__(self, store: Store, earlier: "StoredDraws | None" = None) -> None:
        self._serial = get(store, keys.SAMPLE_SERIAL)
        self.lists = defaultdict[bytes, list[Observation]](list)
        if earlier and self._serial and earlier._serial == self._serial:
            self.lists = earlier.lists
        else:
            for key, one in StoredDict(store, keys.SAMPLE + b"o", Observation).items.items():
                self.lists[key[:11]].append(one)


class Snapshot(msgspec.Struct):
    time: str
    checksum: str
    turnover: Turnover
    groups: list[StoredGroup]

    @classmethod
    def read(cls, store: Store, time: str, checksum: str, draws: StoredDraws | None = None) -> Self:
        """The version of the last estimate."""
        lists, groups = (draws or StoredDraws(store)).lists, []
        for key, head in StoredDict(store, keys.SAMPLE + b"h", StoredGroup).items.items():
            waves = [
                Wave(wave.sizes, *(lists[_list_key(key, at, role)] for role in b"o+-"))  # type: ignore[arg-type]
                for at, wave in enumerate(head.waves, 1)
            ]
            groups.append(replace(head, draws=lists[_list_key(key, 0, ord("o"))], waves=waves))
        return cls(time, checksum, read(store, keys.TURNOVER, Turnover) or Turnover(), groups)

    @property
    def triples(self) -> int:
        return sum([group.size for group in self.groups])


class Weighting:
    """A version that is not empty, by today's verdicts. `groups` has their weighted draws and changes."""

    def __init__(self, snapshot: Snapshot, state_of: StateOf, settings: Settings) -> None:
        self.snapshot, stored = snapshot, snapshot.groups
        parts = [Rows(x.draws, x.waves, x.fates, state_of, settings.ask_deleted) for x in stored]
        triples = snapshot.triples
        groups = [Group(x.name, {}, x.size, x.margin, gap=gap_for(x.size / triples)) for x in stored]
        self.design = Design(Sample(groups, parts), settings)
        self.whole = self.design.mean(np.zeros(len(stored), np.int64))
        self.groups = [
            self.design.weighted(at, state_of, None if x.waves else x.used) for at, x in enumerate(stored)
        ]


class SnapshotWriter:
    """Keeps the rows that `Snapshot.read` reads, with a row for each observation."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._heads = StoredDict(store, keys.SAMPLE + b"h", StoredGroup)
        self._observations = StoredDict(store, keys.SAMPLE + b"o", Observation)
        self._turnover: Turnover | None = None
        # By group: what its rows were made from, and those rows.
        self._written: dict[bytes, tuple[object, _Stored]] = {}
        for key, one in self._observations.items.items():
            self._written.setdefault(key[:8], (None, {}))[1][key] = one

    def write(self, design: Design | None, turnover: Turnover) -> None:
        """Store the rows of this design that differ from those stored. An empty graph has none."""
        numbers = {
            name_key(group.name): at for at, group in enumerate(design.sample.groups if design else ())
        }
        for key in self._written.keys() - numbers.keys():
            self._replace(self._written.pop(key)[1], {})
            self._heads.put({key: None})
        if design:
            for key, at in numbers.items():
                self._write_group(key, design, at)
        if turnover != self._turnover:
            self._turnover = turnover
            put(self._store, keys.TURNOVER, turnover)

    def _write_group(self, key: bytes, design: Design, at: int) -> None:
        group, part = design.sample.groups[at], design.sample.parts[at]
        used = int(design.used[design.sample.panel[at]])
        count = min(int(design.limit[at]), _STEP * (used // _STEP + 1 + _SPARE_STEPS * bool(used)))
        source, rows = self._written.get(key, (None, {}))
        if source != (part, count):
            self._written[key] = (part, count), _rows(key, part.draws[:count], part.waves)
            self._replace(rows, self._written[key][1])
        elif _HEAD(self._heads.items[key]) == (group.size, group.margin, used):
            return
        waves = [Wave(x.sizes, []) for x in part.waves]
        self._heads.put(
            {key: StoredGroup(group.name, group.size, group.margin, used, [], waves, dict(part.fates))}
        )

    def _replace(self, before: _Stored, now: _Stored) -> None:
        if before != now:
            self._observations.replace(before, now)
            serial = int.from_bytes(get(self._store, keys.SAMPLE_SERIAL) or b"") + 1
            self._store.write({keys.SAMPLE_SERIAL: serial.to_bytes(8)})


def without_text(snapshot: Snapshot) -> Snapshot:
    """A copy without the subjects, objects and evidence, which no figure needs, and with few spare draws."""

    def bare(observations: Iterable[Observation]) -> list[Observation]:
        return [
            replace(x, facts=[replace(y, key=0, s="", o="", evidence=None, spelling=None) for y in x.facts])
            for x in observations
        ]

    spare = ceil(_STEP * (_SPARE_STEPS + 1) / max(1, len(snapshot.groups)))

    def of_group(group: StoredGroup) -> StoredGroup:
        waves = [Wave(x.sizes, bare(x.draws), bare(x.adds), bare(x.deletes)) for x in group.waves]
        return replace(
            group,
            draws=bare(group.draws[: group.used + spare]),
            waves=waves,
            fates={id_: None for id_, x in group.fates.items() if not x},
        )

    return replace(snapshot, groups=list(map(of_group, snapshot.groups)))


def _list_key(group: bytes, wave: int, role: int) -> bytes:
    return group + wave.to_bytes(2) + bytes([role])


def _rows(group: bytes, draws: Sequence[Observation], waves: Sequence[Wave]) -> _Stored:
    lists: dict[bytes, Sequence[Observation]] = {_list_key(group, 0, ord("o")): draws}
    for at, wave in enumerate(waves, 1):
        lists |= {
            _list_key(group, at, role): own
            for role, own in zip(b"o+-", (wave.draws, wave.adds, wave.deletes), strict=True)
        }
    rows: _Stored = {}
    for prefix, own in lists.items():
        last, tie = None, 0
        for one in own:
            last, tie = one.position, (tie + 1) * (one.position == last)
            rows[prefix + pack(">dI", one.position, tie)] = one
    return rows
