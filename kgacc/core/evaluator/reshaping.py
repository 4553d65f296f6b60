"""Carries the panels over a change of the settings that shape the sample."""

from itertools import chain

import msgspec
from msgspec.structs import replace

from ..analysis.snapshot import Snapshot, StoredGroup, Weighting
from ..constants import FINDINGS_LEVEL
from ..estimators.domains import split
from ..labels.labels import Labels
from ..labels.votes import WRONG
from ..sampling.alarm import Count
from ..sampling.groups import POOL, Merged, knowing
from ..sampling.observations import Fact, Observation, Wave, by_subject, in_order, unknown_change
from ..sampling.order import CHANGES, Order, shuffled
from ..sampling.panel import Panel
from ..settings import Settings, Shape
from ..storage import keys
from ..storage.store import Store, put, read
from .panel_store import Alarms, PanelStore


def unlisted(store: Store, merged: Merged, settings: Settings) -> dict[str, list[Fact]]:
    """The drawn triples by subject, if `reshape` will need to know their fates and the reports do not."""
    if _stored_shape(store, settings) == settings.shape:
        return {}
    snapshot = Snapshot.read(store, "", "")
    subjects = by_subject(_drawn(snapshot) if snapshot.turnover != merged.turnover else ())
    return {} if knowing(merged.rosters, subjects) is not None else subjects


def reshape(store: Store, panels: PanelStore, merged: Merged, labels: Labels, settings: Settings) -> bool:
    """Before any alarm the draws are simply made anew. After one, all that is known becomes a single wave.

    False asks to be called again with each report until `keep_shape`, since new draws notice no fixes until
    they have a checkpoint.
    """
    before, shape = _stored_shape(store, settings), settings.shape
    if before == shape:
        keep_shape(store, settings)
        return True
    alarms, snapshot = panels.alarms, Snapshot.read(store, "", "")
    line = max([alarms.line, *(panel.last_priority for panel in panels.values())])
    panels.clear()
    # On Kafka, changes can come between the last estimate and the first report of the new strata.
    drawn = _drawn(snapshot) if snapshot.turnover != merged.turnover else []
    gone = [fact for fact in drawn if fact.id not in merged.rosters[fact.s].facts]
    findings, fixed = (sum([labels.verdict(x.id) == WRONG for x in own]) for own in (drawn, gone))
    rate = min(1, (merged.turnover.left - snapshot.turnover.left) / max(1, snapshot.triples))
    is_spoiled = alarms.number or Count(fixed, rate * findings, findings).chance() < FINDINGS_LEVEL
    is_other_sample = (before.seed, before.m) != (shape.seed, shape.m)
    if is_other_sample or not is_spoiled:
        panels.update_alarms(**msgspec.structs.asdict(Alarms(line=0 if is_other_sample else line)))
        return False
    # Each stratum that stands alone then takes its part out of the pool.
    wave = _as_one_wave(snapshot, gone, merged, labels, settings)
    panels.put(POOL, Panel(Order(alarms.number + 1, line), waves=[wave]))
    panels.update_alarms(number=alarms.number + 1, line=line, failed=[])
    keep_shape(store, settings)
    return True


def keep_shape(store: Store, settings: Settings) -> None:
    if read(store, keys.SHAPE, Shape) != settings.shape:
        put(store, keys.SHAPE, settings.shape)


def _stored_shape(store: Store, settings: Settings) -> Shape:
    return read(store, keys.SHAPE, Shape) or settings.shape


def _drawn(snapshot: Snapshot) -> list[Fact]:
    """The triples of the draws in use that were in the graph at the last estimate."""
    facts = {
        fact.id: fact
        for group in snapshot.groups
        for draw in chain(group.draws[: group.used], *[wave.draws for wave in group.waves])
        for fact in draw.facts
        if group.fates.get(fact.id, fact) is not None
    }
    return list(facts.values())


def _as_one_wave(
    snapshot: Snapshot, gone: list[Fact], merged: Merged, labels: Labels, settings: Settings
) -> Wave:
    stratum_of = settings.stratifier()
    deletes = [Observation(shuffled(x.key, CHANGES), [x], seen=True) for x in gone]
    wave = Wave({}, [], [], [_placed(one, stratum_of(one.facts[0])) for one in deletes])
    # The other changes since the last estimate were not sampled.
    then, now = snapshot.turnover, merged.turnover
    missed = now.added - then.added, max(0, now.left - then.left - len(gone))
    design = Weighting(snapshot, labels.verdict, settings).design if snapshot.groups else None
    for at, group in enumerate(snapshot.groups):
        assert design
        weighted = design.weighted(at, used=None if group.waves else group.used)
        draws, changes = (split(own, lambda fact: [stratum_of(fact)]) for own in weighted)
        has_verdicts = (design.totals.has_verdicts & design.sample.is_draws)[design.sample.group == at].any()
        for name, own in draws.items():
            size = sum([draw.weight for draw in own])
            if not has_verdicts:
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
        for old, new in _altered(group) if design.is_carried[at] else ():
            if stratum_of(old) != stratum_of(new):
                wave.deletes.append(_placed(Observation(0, [old], seen=True), stratum_of(old)))
                wave.adds.append(_placed(Observation(0, [new], seen=True), stratum_of(new)))
    for count, own in zip(missed, (wave.adds, wave.deletes), strict=True):
        own += [unknown_change(name, count * size / wave.size) for name, size in wave.sizes.items() if count]
    return Wave(wave.sizes, in_order(wave.draws), in_order(wave.adds), in_order(wave.deletes))


def _altered(group: StoredGroup) -> list[tuple[Fact, Fact]]:
    """The frozen triples that were given other attributes, as they were and as they are."""
    # One that left its old stratum is among the changes already.
    left = {one.facts[0].id for wave in group.waves for one in wave.deletes}
    old = {
        fact.id: fact for wave in group.waves for x in wave.draws for fact in x.facts if fact.id not in left
    }
    return [(old[id_], new) for id_, new in group.fates.items() if new and id_ in old]


def _placed(one: Observation, stratum: str) -> Observation:
    return replace(one, facts=[replace(fact, stratum=stratum) for fact in one.facts])
