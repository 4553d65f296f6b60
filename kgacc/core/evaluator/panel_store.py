"""The panels as rows. A checkpoint's facts have a row each, so moving it writes only what has changed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from ..identity import name_key
from ..sampling.alarm import Evidence
from ..sampling.observations import Fact, Wave
from ..sampling.panel import Checkpoint, Panel
from ..storage import keys
from ..storage.store import Store, StoredDict


class Alarms(Struct):
    """The state of the alarm that all panels share."""

    # The highest number of any order, and the last priority that any has passed.
    number: int = 0
    line: float = 0.0
    evidence: Evidence = field(default_factory=Evidence)
    # The number of verdicts at the last evaluation.
    verdicts: int = 0
    # The strata that were found below their floor, and have not been cleared since.
    failed: list[str] = []


class PanelStore(Mapping[str, Panel]):
    """The stored panels, by the name of their group."""

    def __init__(self, store: Store) -> None:
        self._alarms = StoredDict(store, keys.ALARMS, Alarms)
        self._heads = StoredDict(store, keys.PANELS + b"h", tuple[str, Panel])
        self._checkpoints = StoredDict(store, keys.PANELS + b"c", Checkpoint)
        self._facts = StoredDict(store, keys.PANELS + b"f", Fact)
        self._waves = StoredDict(store, keys.PANELS + b"w", Wave)
        facts, waves = defaultdict[bytes, dict[str, Fact]](dict), defaultdict[bytes, list[Wave]](list)
        for key, fact in self._facts.items.items():
            facts[key[:8]][fact.id] = fact
        for key, wave in self._waves.items.items():
            waves[key[:8]].append(wave)
        self._panels: dict[str, Panel] = {}
        for key, (name, head) in self._heads.items.items():
            checkpoint = (bare := self._checkpoints.items.get(key)) and replace(bare, facts=facts[key])
            self._panels[name] = replace(head, checkpoint=checkpoint, waves=waves[key])

    @property
    def alarms(self) -> Alarms:
        return self._alarms.items.get(b"") or Alarms()

    def update_alarms(self, **changes: object) -> None:
        self._alarms.put({b"": replace(self.alarms, **changes)})

    def __getitem__(self, name: str) -> Panel:
        return self._panels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._panels)

    def __len__(self) -> int:
        return len(self._panels)

    def put(self, name: str, panel: Panel | None) -> None:
        """Store a group's panel, or with None drop it."""
        if (old := self._panels.get(name)) is panel:
            return
        key, before, after = name_key(name), old or Panel(), panel or Panel()
        self._heads.put({key: (name, replace(panel, checkpoint=None, waves=[])) if panel else None})
        if (then := after.checkpoint) is not before.checkpoint:
            self._checkpoints.put({key: then and replace(then, facts={})})
            had, has = (x.facts if x else {} for x in (before.checkpoint, then))
            changed = [id_ for id_ in had.keys() | has.keys() if had.get(id_) is not has.get(id_)]
            self._facts.put({key + id_.encode(): has.get(id_) for id_ in changed})
        if after.waves is not before.waves:
            self._waves.replace(
                *({key + at.to_bytes(2): x for at, x in enumerate(one.waves)} for one in (before, after))
            )
        if panel:
            self._panels[name] = panel
        else:
            del self._panels[name]

    def clear(self) -> None:
        for name in list(self):
            self.put(name, None)
