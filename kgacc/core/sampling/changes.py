"""A fair sample of what has changed in a group since its checkpoint, whatever the reasons were."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from functools import cached_property

from ..constants import FIRST_PHASE_FACTOR
from .observations import Fact, Observation, in_order, unknown_change
from .order import CHANGES, UNIT, first_phase_size, position_after, shuffled
from .panel import Checkpoint
from .reports import Roster


def first_phase_end(draws: float, size: int, triples: int, epsilon: float) -> float:
    """The position down to which to follow a group of this size in a graph of so many triples."""
    return max(
        position_after(first_phase_size(epsilon), triples), position_after(FIRST_PHASE_FACTOR * draws, size)
    )


class Changes:
    """Compares the checkpoint's facts with the same slice of the graph now.

    Each change stands for 1/rate triples (Horvitz and Thompson, 1952). The rate is 1 for a triple that is
    followed by itself or in a whole roster, and otherwise the share of the order that the first phase covers.
    """

    def __init__(
        self,
        then: Checkpoint,
        strata: Set[str],
        anchors: Sequence[Mapping[str, Fact] | None],
        rosters: Mapping[str, Roster],
        first_phase: float,
    ) -> None:
        self._then, self._rosters, self._first_phase = then, rosters, first_phase
        self._span = 1.0 if first_phase >= 1 else first_phase - then.start
        self.now = {id_: fact for part in anchors for id_, fact in (part or {}).items()}
        self.now |= {x.id: x for one in rosters.values() for x in one.facts.values() if x.stratum in strata}
        size, facts = sum(then.sizes.values()), then.facts
        left = self._rated([facts[id_] for id_ in facts.keys() - self.now.keys()])
        came = self._rated([self.now[id_] for id_ in self.now.keys() - facts.keys()])
        altered = self._rated(
            [
                new
                for id_, old in facts.items()
                if (new := self.now.get(id_, old)) is not old and new.attributes != old.attributes
            ]
        )
        scale = self._calibration(size) if left or altered else 1.0
        self.adds = in_order([self._observed(fact, rate, 1.0, is_add=True) for fact, rate in came])
        self.deletes = in_order([self._observed(fact, rate, scale, is_add=False) for fact, rate in left])
        self.altered = {fact.id: fact for fact, _ in altered}
        # Each as a share of the checkpoint's triples.
        self.gone_share = min(1.0, sum([one.weight for one in self.deletes]) / max(1, size))
        self.added_share = sum([one.weight for one in self.adds]) / max(1, size)
        self.altered_share = min(1.0, sum([_weight(rate, scale) for _, rate in altered]) / max(1, size))
        if self._span < then.start / 2:
            # The graph has outgrown the unseen part of the first phase, so anything may have happened.
            self.adds += [unknown_change(name, 2 * triples) for name, triples in then.sizes.items()]

    @property
    def are_any(self) -> bool:
        return bool(self.adds or self.deletes or self.altered)

    @cached_property
    def unseen(self) -> list[Fact]:
        """The checkpoint's anchors that nobody has been shown."""
        then, position = self._then, self._then.order.position
        facts = (fact for id_, fact in then.facts.items() if id_ not in then.exact)
        return [fact for fact in facts if then.start < position(fact.key) < self._first_phase]

    def gone_shares(self, is_in: Callable[[Fact], bool]) -> dict[bool, float]:
        """The share of the checkpoint's triples that has gone, outside a part of them and inside it."""
        triples, gone = defaultdict[bool, float](float), defaultdict[bool, float](float)
        for fact, rate in self._rated(list(self._then.facts.values())):
            triples[is_in(fact)] += 1 / rate
            gone[is_in(fact)] += (fact.id not in self.now) / rate
        return {side: gone[side] / max(1, triples[side]) for side in (False, True)}

    def _rated(self, facts: Sequence[Fact]) -> list[tuple[Fact, float]]:
        return [
            (fact, rate) for fact in sorted(facts, key=lambda fact: fact.id) if (rate := self._rate(fact))
        ]

    def _rate(self, fact: Fact) -> float:
        """The chance with which such a triple is followed, or 0 if this one is not."""
        then = self._then
        if fact.id in then.exact:
            return 1.0
        if (depth := self._depth(fact.s)) >= max(self._span, UNIT):
            return min(1.0, depth) if fact.key * UNIT <= depth else 0.0
        return (
            self._span
            if self._span == 1 or then.start < then.order.position(fact.key) < self._first_phase
            else 0.0
        )

    def _depth(self, subject: str) -> float:
        listed = self._then.listed.get(subject)
        return min(listed[0], self._rosters[subject].depth) if listed else 0.0

    def _calibration(self, size: int) -> float:
        """The factor that makes the checkpoint's facts stand for exactly the triples that it had."""
        rates = list(filter(None, map(self._rate, self._then.facts.values())))
        sampled = sum([1 / rate for rate in sorted(rates) if rate < 1])
        return (size - rates.count(1.0)) / sampled if sampled else 1.0

    def _observed(self, fact: Fact, rate: float, scale: float, is_add: bool) -> Observation:
        then = self._then
        # An added anchor keeps its place, so that its label is behind the line that the next order passes.
        if is_add and rate == self._span < 1:
            position = then.order.position(fact.key) - then.start
        else:
            position = rate * shuffled(fact.key, CHANGES + then.order.number)
        return Observation(
            position, [fact], _weight(rate, scale), fact.id in then.exact, "" if is_add else then.as_of
        )


def _weight(rate: float, scale: float) -> float:
    return max(1.0, scale / rate) if rate < 1 else 1.0
