"""The one test of whether a panel is spoiled: have the shown triples changed more often than the rest?

Surveys call the fault panel conditioning. The test never asks why a change was made, and a false alarm costs
labels, not coverage. Entities are its binomial trials, because their triples often change together.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import groupby
from math import log
from operator import itemgetter
from statistics import fmean
from typing import Literal, NamedTuple

import scipy
from msgspec import Struct

from ..constants import (
    FINDINGS_LEVEL,
    FRONT_SHARE,
    KNOWN_EVIDENCE,
    LEAST_ASKED,
    MOST_EVIDENCE,
    ODD_RATIO,
    OTHERS_LEVEL,
    OWN_FINDINGS,
)
from ..identity import entity_of
from .changes import Changes
from .observations import Fact
from .panel import Checkpoint, Panel
from .reports import Roster

# What people have said of a triple, that the judge doubts it, or that it has been in a task since the
# checkpoint. A deleted task is never answered, so "has no verdict" would be no fair kind. Unseen anchors
# at the front of the order may have been shown by another copy of the state.
Kind = Literal["finding", "correct", "doubted", "asked", "front"]
KindsOf = Callable[[str], list[Kind]]
# A triple has left its group or stayed, has got other attributes, its entity has gained one, or it has come
# into the group with its verdict.
Event = Literal["gone", "stayed", "altered", "gained", "arrived"]
Row = tuple[Event, Kind]
FINDINGS_GONE: Row = "gone", "finding"
CORRECT_STAYED: Row = "stayed", "correct"
ARRIVED: Row = "arrived", "correct"


class Count(Struct, frozen=True):
    """Of so many entities, how many an event befell, and how many it would at the graph's own rate."""

    observed: float = 0.0
    expected: float = 0.0
    trials: int = 0

    @property
    def is_odd(self) -> bool:
        return self.observed > ODD_RATIO * self.expected

    @property
    def opposite(self) -> "Count":
        return Count(self.trials - self.observed, self.trials - self.expected, self.trials)

    def __add__(self, other: "Count") -> "Count":
        return Count(
            self.observed + other.observed, self.expected + other.expected, self.trials + other.trials
        )

    def chance(self) -> float:
        """The binomial chance of at least this many. Unequal rates would only make it smaller."""
        if self.observed <= self.expected:
            return 1.0
        rest = self.trials - self.observed
        return float(scipy.special.betainc(self.observed, rest + 1, self.expected / self.trials))


class Signs(NamedTuple):
    """What has befallen one group's shown triples since its checkpoint."""

    counts: dict[Row, Count]
    # Whether a change to a shown entity had the cause `audit`.
    audited: bool = False
    changed: bool = False
    # Of the unseen anchors at the front, those that have gone. It holds no checkpoint back.
    front: Count = Count()

    @property
    def is_odd(self) -> bool:
        return any(count.is_odd for count in self.counts.values())

    def has(self, event: Event) -> bool:
        return any(count.observed for row, count in self.counts.items() if row[0] == event)


class Evidence(Struct, array_like=True, frozen=True):
    """Running log likelihood ratios (Page's CUSUM, 1954) that the owner acts on verdicts.

    One is for findings going ODD_RATIO times as fast as the rest, and one for correct triples as slowly.
    """

    fixing: float = 0.0
    sparing: float = 0.0

    def after(self, signs: Iterable[Signs]) -> "Evidence":
        def added(before: float, gone: Count, ratio: float) -> float:
            evidence = before + gone.observed * log(ratio) - (ratio - 1) * gone.expected
            return min(MOST_EVIDENCE, max(0.0, evidence))

        counts = pooled_counts(signs)
        return Evidence(
            added(self.fixing, counts[FINDINGS_GONE], ODD_RATIO),
            added(self.sparing, counts[CORRECT_STAYED].opposite, 1 / ODD_RATIO),
        )


class Cohort(NamedTuple):
    """The triples that entered the graph from one time to another."""

    first: float
    last: float

    def holds(self, fact: Fact) -> bool:
        return self.first <= fact.time <= self.last


def hardest_hit(changes: Iterable[Changes]) -> Cohort | None:
    """The cohort whose unseen anchors have gone most above the rate, such as a load that was rolled back."""
    fates = sorted([(x.time, x.id not in own.now) for own in changes for x in own.unseen])
    rate = sum([is_gone for _, is_gone in fates]) / max(1, len(fates))
    bar, found, most, excess, first = min(ODD_RATIO * rate, (1 + rate) / 2), None, 0.0, 0.0, 0.0
    # The stretch with the largest sum (Kadane's algorithm).
    for time, own in groupby(fates, itemgetter(0)):
        first = first if excess > 0 else time
        excess = max(0, excess) + sum([is_gone - bar for _, is_gone in own])
        if excess > most:
            found, most = Cohort(first, time), excess
    return found if most >= LEAST_ASKED else None


def signs_of(
    panel: Panel,
    changes: Changes,
    rosters: Mapping[str, Roster],
    kinds_of: KindsOf,
    cohort: Cohort | None = None,
) -> Signs:
    """Count each event among each kind of shown triple.

    With a `cohort`, its triples and the others are each compared with their own like (Mantel and Haenszel,
    1959). One that goes whole then says nothing, and rightly, since the sample of what stays is untouched.
    """
    then, now = panel.checkpoint, changes.now
    if not (then and (changes.are_any or panel.shown)):
        return Signs({})
    shown = list(panel.all_shown())
    facts, asked = [fact for fact, _ in shown], {*then.open, *panel.shown}
    kinds: dict[str, list[Kind]] = {
        x.id: [*kinds_of(x.id), "asked"] if x.id in asked else kinds_of(x.id) for x in facts
    }
    is_in = cohort.holds if cohort else lambda _: False
    shares = changes.gone_shares(is_in) if cohort else {False: changes.gone_share}
    chances = {x.id: max(0.0, shares[is_in(x)] - before) / max(1e-9, 1 - before) for x, before in shown}
    facts = [fact for fact in facts if not is_in(fact) or chances[fact.id] < 1]
    counts = _counted("gone", facts, kinds.__getitem__, chances.keys() - now.keys(), chances.__getitem__)
    # One that was answered since the checkpoint had to stay to be answered.
    earlier = [fact for fact in facts if fact.id not in asked]
    counts |= _counted("stayed", earlier, kinds.__getitem__, now.keys(), lambda id_: 1 - chances[id_])
    if changes.altered:
        counts |= altered_counts(facts, changes, kinds.__getitem__)
    drawn = {then.facts[ids[0]].s for _, ids in then.draws}
    if gained := drawn.intersection([one.facts[0].s for one in changes.adds]):
        # A gain brings its entity's triples into tasks. So of those shown since, only findings count.
        own = [x for x in facts if x.s in drawn and x.id in then.facts]
        since: dict[str, list[Kind]] = {id_: [x for x in kinds[id_] if x == "finding"] for id_ in panel.shown}
        beside, share = {x.id for x in own if x.s in gained}, len(gained) / len(drawn)
        counts |= _counted("gained", own, (kinds | since).__getitem__, beside, lambda _: share)
    if changes.adds and then.order == panel.order:
        counts[ARRIVED] = _arrivals(panel, then, changes, kinds_of)
    changed = [*(one.facts[0] for one in (*changes.adds, *changes.deletes)), *changes.altered.values()]
    hit = {x.s for x in facts}.intersection([x.s for x in changed]) | {x.s for x in facts if x.id not in now}
    audited = any(rosters[s].audit not in (0, then.listed[s][1]) for s in hit & then.listed.keys())
    unseen = changes.unseen if len(changes.deletes) >= LEAST_ASKED else []
    start = max(then.start, panel.extent)
    front = [
        x
        for x in unseen
        if start < then.order.position(x.key) < start + FRONT_SHARE * min(1, then.first_phase)
    ]
    gone = {x.id for x in front} - now.keys()
    first = _counted("gone", front, lambda _: ["front"], gone, lambda id_: shares[is_in(then.facts[id_])])
    return Signs(counts, audited, changes.are_any or bool(hit), first.get(("gone", "front"), Count()))


def altered_counts(facts: Iterable[Fact], changes: Changes, kinds_of: KindsOf) -> dict[Row, Count]:
    rate = min(1.0, changes.altered_share / max(1e-9, 1 - changes.gone_share))
    stayed = [fact for fact in facts if fact.id in changes.now]
    return _counted("altered", stayed, kinds_of, changes.altered.keys(), lambda _: rate)


def alarmed(signs: Mapping[str, Signs], evidence: Evidence, has_verdicts: bool) -> set[str]:
    """The groups to freeze: each on its own counts, and on those of all together."""
    names = {name for name, own in signs.items() if _is_significant(own.counts, has_verdicts)}
    pooled, later = pooled_counts(signs.values()), evidence.after(signs.values())
    stayed = pooled[CORRECT_STAYED]
    if (
        any(own.audited for own in signs.values())
        or _is_significant(pooled, has_verdicts)
        or is_front_cleaned(signs.values(), has_verdicts)
        or (pooled[FINDINGS_GONE].observed and max(evidence.fixing, later.fixing) >= KNOWN_EVIDENCE)
        or (stayed.observed > stayed.expected + 1 and later.sparing >= KNOWN_EVIDENCE)
    ):
        names.update(name for name, own in signs.items() if own.changed and own.counts and not _is_clear(own))
    return names


def is_front_cleaned(signs: Iterable[Signs], has_verdicts: bool) -> bool:
    """Have the first anchors without a verdict gone more often than the later ones?"""
    signs = list(signs)
    front, level = sum([own.front for own in signs], Count()), OTHERS_LEVEL
    if not has_verdicts:
        # Another copy may have had the open tasks answered, and a false alarm costs next to nothing.
        front, level = front + pooled_counts(signs)["gone", "asked"], FINDINGS_LEVEL
    return front.observed >= LEAST_ASKED and front.chance() < level


def are_findings_left_out(kept: Iterable[str], lost: Iterable[str], kinds_of: KindsOf) -> bool:
    """Of these labelled triples, are findings commoner among the `lost` than among the `kept`?"""

    def findings(ids: Iterable[str]) -> list[float]:
        entities = defaultdict[str, list[bool]](list)
        for id_ in ids:
            entities[entity_of(id_)].append("finding" in kinds_of(id_))
        return [fmean(own) for own in entities.values()]

    inside, outside = findings(kept), findings(lost)
    rate = sum(inside + outside) / max(1, len(inside + outside))
    among_lost, among_kept = (Count(sum(own), rate * len(own), len(own)) for own in (outside, inside))
    return min(among_lost.chance(), among_kept.opposite.chance()) < FINDINGS_LEVEL


def _is_significant(counts: Mapping[Row, Count], has_verdicts: bool) -> bool:
    return any(
        count.chance() < (FINDINGS_LEVEL if row == FINDINGS_GONE else OTHERS_LEVEL)
        for row, count in counts.items()
        if row[1] != "asked" or (has_verdicts and count.observed >= LEAST_ASKED)
    )


def _is_clear(signs: Signs) -> bool:
    """Has the group findings enough to show that nobody has acted on them?"""
    found, stayed = (signs.counts.get(row, Count()) for row in (FINDINGS_GONE, CORRECT_STAYED))
    return (
        found.trials >= OWN_FINDINGS
        and found.observed <= found.expected
        and stayed.opposite.observed * ODD_RATIO >= stayed.opposite.expected
        and not (signs.audited or signs.is_odd)
    )


def _counted(
    event: Event, facts: Sequence[Fact], kinds_of: KindsOf, befallen: Set[str], chance: Callable[[str], float]
) -> dict[Row, Count]:
    """The event's count for each kind. An entity's triples of one kind make one trial together."""
    triples = [(fact, kind) for fact in facts for kind in kinds_of(fact.id)]
    sizes = Counter([(fact.s, kind) for fact, kind in triples])
    observed, expected = defaultdict[Kind, float](float), defaultdict[Kind, float](float)
    for fact, kind in triples:
        observed[kind] += (fact.id in befallen) / sizes[fact.s, kind]
        expected[kind] += chance(fact.id) / sizes[fact.s, kind]
    trials = Counter([kind for _, kind in sizes])
    return {(event, x): Count(round(observed[x], 9), round(expected[x], 9), n) for x, n in trials.items()}


def _arrivals(panel: Panel, then: Checkpoint, changes: Changes, kinds_of: KindsOf) -> Count:
    """Triples that were drawn in another group keep their places, and so crowd the front of this one."""
    position, extent = panel.order.position, panel.extent
    new = [one.facts[0] for one in changes.adds if one.facts[0].id and one.facts[0].id not in panel.shown]
    if not (came := sum([bool(position(fact.key) <= extent and kinds_of(fact.id)) for fact in new])):
        return Count()
    front = sum([position(fact.key) <= extent for fact in changes.now.values()])
    behind = sum([one.weight for one in changes.adds if position(one.facts[0].key) > extent]) + 1
    stayed = sum(then.sizes.values()) * (1 - changes.gone_share)
    return Count(came, front * behind / (behind + stayed), front)


def pooled_counts(signs: Iterable[Signs]) -> defaultdict[Row, Count]:
    """Each row's count, summed over the groups."""
    pooled = defaultdict[Row, Count](Count)
    for own in signs:
        for row, count in own.counts.items():
            pooled[row] += count
    return pooled
