"""A group's panel: the order of its draws, what has been shown of them, and its checkpoint."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from .observations import Auxiliary, Fact, Observation, Wave, by_subject, facts_in
from .order import Order


class Checkpoint(Struct):
    """A group as it was when nothing looked odd. Its changes since then are measured on `facts`."""

    order: Order
    as_of: str
    sizes: dict[str, int]
    # By id: the anchors before `first_phase`, the triples of the `listed` subjects, and the `exact`.
    facts: dict[str, Fact]
    first_phase: float = field(name="window")
    # The number of draws that the first phase was made deep enough for.
    needed: int
    # The depth and audit number of each subject's roster.
    listed: dict[str, tuple[float, int]]
    # Triples that are followed one by one, because someone may act on them. The `missing` had already gone.
    exact: frozenset[str]
    missing: list[Fact]
    # The position and ids of each draw that was shown, and of some spare ones.
    draws: list[tuple[float, list[str]]]
    # The triples that had been shown, and those of them that were in open tasks.
    shown: list[str]
    open: list[str]
    opinions: Auxiliary | None = None
    # After an alarm, the anchors before this position no longer stand for others.
    start: float = 0.0

    def only(self, keep: Callable[[str], bool]) -> "Checkpoint":
        """The part of it that lies in some strata."""
        facts = {id_: fact for id_, fact in self.facts.items() if keep(fact.stratum)}
        missing = [fact for fact in self.missing if keep(fact.stratum)]
        return replace(
            self,
            sizes={name: size for name, size in self.sizes.items() if keep(name)},
            facts=facts,
            exact=self.exact.intersection([*facts, *(fact.id for fact in missing)]),
            missing=missing,
            draws=[draw for draw in self.draws if draw[1][0] in facts],
            shown=[id_ for id_ in self.shown if id_ in facts],
            opinions=None,
        )


class Exposed(NamedTuple):
    """A triple that was put to someone, and the share of the checkpoint's graph that had gone by then."""

    fact: Fact
    gone_before: float


class Panel(Struct):
    """The draws being labelled, and the checkpoint against which their changes are tested. Immutable."""

    order: Order = field(default_factory=Order)
    checkpoint: Checkpoint | None = None
    # By id: what has been shown since the checkpoint, and the waves' triples that have been asked about.
    shown: dict[str, Exposed] = {}
    asked: dict[str, Fact] = {}
    # The last position that has been shown, and the last priority that was before the checkpoint.
    extent: float = 0.0
    line: float = 0.0
    waves: list[Wave] = []

    @property
    def orders(self) -> tuple[Order, ...]:
        """The orders for the shards to report. Changes are measured in the checkpoint's until it moves."""
        earlier = self.checkpoint.order if self.checkpoint else self.order
        return (self.order,) if earlier == self.order else (earlier, self.order)

    @property
    def last_priority(self) -> float:
        """Nothing beyond this priority has been shown for having it."""
        return min(1.0, max(self.line, self.order.priority(self.extent)))

    def all_shown(self) -> Iterator[Exposed]:
        if then := self.checkpoint:
            yield from (Exposed(then.facts[id_], 0.0) for id_ in then.shown)
        yield from self.shown.values()

    def followed(self) -> dict[str, list[Fact]]:
        """The subjects that must be listed, each with the triples that its roster must know."""
        then = self.checkpoint
        facts = [fact for fact, _ in self.shown.values()] + list(self.asked.values())
        if then:
            facts += [then.facts[id_] for id_ in then.exact if id_ in then.facts] + then.missing
        else:
            facts += frozen_facts(self.waves)
        return {subject: [] for subject in (then.listed if then else ())} | by_subject(facts)

    def frozen(self, order: Order) -> "Panel":
        """After an alarm: the checkpoint's shown draws become a wave, and new draws follow this order."""
        then, waves = self.checkpoint, self.waves
        if then and then.order == self.order:
            draws = [
                Observation(position, [then.facts[id_] for id_ in ids], as_of=then.as_of)
                for position, ids in then.draws
                if position <= self.extent
            ]
            if draws or not waves:
                waves = [*waves, Wave(dict(then.sizes), draws, opinions=then.opinions)]
            exact = then.exact.union([fact.id for fact in facts_in(draws)])
            then = replace(then, exact=exact, draws=[], shown=[], open=[], opinions=None, start=self.extent)
        return Panel(order, then, asked=self.asked, waves=waves)

    def only(self, keep: Callable[[str], bool]) -> "Panel":
        """The part of a pool's panel that lies in some strata."""
        return replace(
            self,
            checkpoint=self.checkpoint and self.checkpoint.only(keep),
            shown={id_: one for id_, one in self.shown.items() if keep(one.fact.stratum)},
            asked={id_: fact for id_, fact in self.asked.items() if keep(fact.stratum)},
            waves=[wave.only(keep) for wave in self.waves],
        )


def frozen_facts(waves: list[Wave]) -> list[Fact]:
    """The triples that these waves have drawn, or have seen change."""
    seen = [one for wave in waves for one in (*wave.adds, *wave.deletes) if one.seen]
    draws = [draw for wave in waves for draw in wave.draws]
    return [fact for one in (*draws, *seen) for fact in one.facts if fact.s]
