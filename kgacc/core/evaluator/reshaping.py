"""Carries the panels over a change of the settings that shape the sample."""

import msgspec
from msgspec.structs import replace

from ..analysis.version import Version
from ..estimators.ratio import split
from ..estimators.reading import Reading
from ..labels.labels import Labels
from ..sampling.groups import POOL, Merged
from ..sampling.observations import Fact, Observation, unknown_change
from ..sampling.order import CHANGES, Order, shuffled
from ..sampling.panel import Panel
from ..sampling.waves import Wave, in_order
from ..settings import Settings, Shape
from ..storage import keys
from ..storage.store import Store, encode, get
from .panel_store import Alarms, PanelStore


def reshape(store: Store, panels: PanelStore, merged: Merged, labels: Labels, settings: Settings) -> None:
    """Before any alarm the draws are simply made anew. After one, all that is known becomes a single wave."""
    row, shape = get(store, keys.SHAPE), settings.shape
    before = msgspec.msgpack.decode(row, type=Shape) if row else shape
    if row is None or before != shape:
        store.write({keys.SHAPE: encode(shape)})
    if before == shape:
        return
    alarms = panels.alarms
    line = max([alarms.line, *(panel.last_priority for panel in panels.values())])
    panels.clear()
    if (before.seed, before.m) != (shape.seed, shape.m) or not alarms.number:
        panels.update_alarms(**msgspec.structs.asdict(Alarms()))
        return
    # Each stratum that stands alone then takes its part out of the pool.
    wave = _as_one_wave(Version.read(store, "", ""), merged, labels, settings)
    panels.put(POOL, Panel(Order(alarms.number + 1, line), waves=[wave]))
    panels.update_alarms(number=alarms.number + 1, line=line, failed=[])


def _as_one_wave(version: Version, merged: Merged, labels: Labels, settings: Settings) -> Wave:
    stratum_of, wave = settings.stratifier(), Wave({}, [])
    # Changes that came between the last estimate and the first report of the new strata were not sampled.
    missed = merged.turnover.added - version.turnover.added, merged.turnover.left - version.turnover.left
    for reading in version.readings(labels.verdict, settings):
        draws, changes = (split(own, lambda fact: [stratum_of(fact)]) for own in reading.weighted())
        for name, own in draws.items():
            size = sum([draw.weight for draw in own])
            if reading.result[1] is None:
                wave.adds.append(unknown_change(name, size))
                continue
            wave.sizes[name] = wave.sizes.get(name, 0) + size
            # Groups were drawn to different depths, so only a shuffle makes every prefix a fair one.
            wave.draws += [
                replace(
                    _placed(draw, name), position=shuffled(hash(draw.position) % 2**64, CHANGES), seen=False
                )
                for draw in own
            ]
        for name, own in changes.items():
            for one in own:
                change = replace(_placed(one, name), weight=abs(one.weight), seen=True)
                (wave.adds if one.weight > 0 else wave.deletes).append(change)
        for old, new in _altered(reading):
            if stratum_of(old) != stratum_of(new):
                wave.deletes.append(_placed(Observation(0, [old], seen=True), stratum_of(old)))
                wave.adds.append(_placed(Observation(0, [new], seen=True), stratum_of(new)))
    for count, own in zip(missed, (wave.adds, wave.deletes), strict=True):
        own += [unknown_change(name, count * size / wave.size) for name, size in wave.sizes.items() if count]
    return Wave(wave.sizes, in_order(wave.draws), in_order(wave.adds), in_order(wave.deletes))


def _altered(reading: Reading) -> list[tuple[Fact, Fact]]:
    """The frozen triples that were given other attributes, as they were and as they are."""
    if not (reading.past and reading.shares):
        return []
    history = reading.past.history
    # One that left its old stratum is among the changes already.
    left = {one.facts[0].id for wave in history.waves for one in wave.deletes}
    old = {fact.id: fact for draws in history.draws for fact in draws.facts if fact.id not in left}
    return [(old[id_], new) for id_, new in history.fates.items() if new and id_ in old]


def _placed(one: Observation, stratum: str) -> Observation:
    return replace(one, facts=[replace(fact, stratum=stratum) for fact in one.facts])
