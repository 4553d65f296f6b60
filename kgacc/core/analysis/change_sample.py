"""Random samples of the triples that were added, removed and kept between a mark and a later moment."""

from typing import Self

from msgspec import Struct, field

from ..constants import FINDINGS_LEVEL, MOST_DRIFT
from ..estimators.domains import StateOf, Weighted
from ..estimators.sequential import Result, Sizes, sequential_test
from ..labels.votes import WRONG
from ..sampling.alarm import Count
from ..sampling.observations import Fact, Observation
from ..sampling.order import Order
from ..sampling.sketch import Cut, Sketch, sketch_size
from ..settings import Settings


class ChangeSample(Struct):
    """`checksum` and `changes` are those of the later moment. The lists are in `order`."""

    sizes: Sizes
    cut: Cut
    order: Order
    checksum: int
    changes: int
    added: list[Fact]
    removed: list[Fact]
    kept: list[Fact]
    # The kept triples that had other attributes at the mark, by id.
    were: dict[str, Fact] = field(default_factory=dict)
    # The mark's date, if it is an earlier one.
    as_of: str | None = None

    @classmethod
    def between(cls, then: Sketch, now: Sketch, order: Order, as_of: str | None, epsilon: float) -> Self:
        cut, most = now.cut, sketch_size(epsilon)
        end = 1.0 if cut.rate >= 1 else (cut.rate - order.passed) / (1 - order.passed)

        def in_order(facts: list[Fact]) -> dict[str, Fact]:
            placed = sorted([(order.position(cut.key(x)), x.id, x) for x in facts], key=lambda x: x[:2])
            return {id_: x for position, id_, x in placed if position < end and cut.holds(x)}

        old, new = in_order(then.facts), in_order(now.facts)
        kept = [x for x in new.values() if x.id in old]
        return cls(
            Sizes(then.triples, now.triples, len(old if then.triples <= now.triples else new), len(kept)),
            cut,
            order,
            now.checksum,
            now.changes,
            [x for x in new.values() if x.id not in old][:most],
            [x for x in old.values() if x.id not in new][:most],
            kept[:most],
            {x.id: old[x.id] for x in kept[:most] if old[x.id].attributes != x.attributes},
            as_of,
        )

    @property
    def kinds(self) -> tuple[list[Fact], list[Fact], list[Fact]]:
        return self.added, self.removed, self.kept

    def drift(self, checksum: int, changes: int) -> int:
        """The number of adds and deletes since, for a graph that now has this checksum and count of them."""
        return 0 if checksum == self.checksum else changes - self.changes

    def stands(self, checksum: int, changes: int, epsilon: float) -> bool:
        return self.drift(checksum, changes) <= MOST_DRIFT * epsilon * self.sizes.now

    def test(self, state_of: StateOf, settings: Settings) -> Result:
        return sequential_test(self.sizes, [[state_of(x.id) for x in own] for own in self.kinds], settings)

    def next_order(self, now: Sketch, state_of: StateOf, settings: Settings) -> Order:
        """The order for a still later moment: a fresh one if the findings have gone sooner than the rest."""
        wanted, live = self.test(state_of, settings).wanted, {x.id for x in now.facts}
        gone, expected, trials = 0, 0.0, 0
        for own, count in ((self.added, wanted[0]), (self.kept, wanted[2])):
            findings = [x.id for x in own[:count] if state_of(x.id) == WRONG and now.cut.holds(x)]
            others = [x.id for x in own if state_of(x.id) != WRONG and now.cut.holds(x)]
            gone, trials = gone + len(set(findings) - live), trials + len(findings)
            expected += len(findings) * len(set(others) - live) / max(1, len(others))
        if Count(gone, expected, trials).chance() >= FINDINGS_LEVEL:
            return self.order
        shown = [x for own, count in zip(self.kinds, wanted, strict=True) for x in own[:count]]
        extent = max([self.order.position(self.cut.key(x)) for x in shown])
        return Order(self.order.number + 1, min(1.0, self.order.priority(extent)))

    def sides(self, used: list[int]) -> tuple[Weighted, Weighted]:
        """Both versions as weighted observations: so many of each kind, or all where none is labelled."""
        added, removed, kept = (
            [Observation(x.key, [x], size / len(some), len(some) >= size) for x in some]
            for own, count, size in zip(self.kinds, used, self.sizes.kinds(self.sizes.kept), strict=True)
            for some in [own[:count] or own]
        )
        before = [
            Observation(x.position, [self.were.get(x.facts[0].id, x.facts[0])], x.weight, x.seen)
            for x in kept
        ]
        return ([*removed, *before], []), ([*added, *kept], [])
