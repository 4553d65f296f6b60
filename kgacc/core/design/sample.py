"""The sample as one table: a row for each draw or change, with the numbers of its triples in each state."""

from collections.abc import Iterator, Mapping, Sequence, Set
from copy import copy
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..estimators.domains import StateOf
from ..estimators.segments import Floats, Ints, Segments, quotient
from ..labels.votes import CORRECT, PENDING
from ..sampling.groups import Group
from ..sampling.observations import Auxiliary, Fact, Observation, Wave, facts_in

# The state of a triple that has no verdict and cannot get one, because it has left the graph.
LOST = 4


class Block(NamedTuple):
    """Observations of one kind, in order: a wave's draws (`sign` 0), or its adds (1) or deletes (−1)."""

    wave: int
    sign: int
    seen: bool
    # The triples that it stands for.
    population: float
    observations: Sequence[Observation]
    # The ids of its triples that have left the graph.
    gone: Set[str] = frozenset()
    opinions: Auxiliary | None = None


class Rows:
    """One group's part of the table. Its present draws count as one more wave, after the frozen ones.

    `fates` has the waves' triples that have changed: by id, each as it is now, or None if it is gone.
    """

    def __init__(
        self,
        draws: Sequence[Observation],
        waves: Sequence[Wave],
        fates: Mapping[str, Fact | None],
        state_of: StateOf,
        ask_deleted: bool,
        opinions: Auxiliary | None = None,
    ) -> None:
        self.draws, self.waves, self.fates = draws, waves, fates
        gone = {id_ for id_, fact in fates.items() if fact is None}
        self.blocks = [Block(at, 0, False, x.size, x.draws, gone, x.opinions) for at, x in enumerate(waves)]
        self.blocks.append(Block(len(waves), 0, False, 0, draws, opinions=opinions))
        for at, wave in enumerate(waves):
            for sign, changes in ((1, wave.adds), (-1, wave.deletes)):
                for seen in (False, True):
                    if own := [one for one in changes if one.seen == seen]:
                        left = gone if sign > 0 else {one.facts[0].id for one in own}
                        self.blocks.append(Block(at, sign, seen, sum([one.weight for one in own]), own, left))
        self.heads = np.array([(*block[:4], len(block.observations)) for block in self.blocks], np.float64).T
        self.columns = np.hstack([_columns(block, state_of, ask_deleted) for block in self.blocks])
        self.deletes_correct = self._deletes_correct(gone, state_of)

    def _deletes_correct(self, gone: Set[str], state_of: StateOf) -> float:
        """How fast the frozen triples found correct have gone, beside the unseen ones. It is at most 1.

        Deletes that spare correct triples are a clean-up. This moves the estimate, and never the interval.
        """
        observed = expected = 1.0
        for at, wave in enumerate(self.waves):
            correct = {x.id for draw in wave.draws for x in draw.facts if state_of(x.id) == CORRECT}
            deleted = sum([x.population for x in self.blocks if x.sign < 0 and not x.seen and x.wave >= at])
            observed += len(correct & gone)
            expected += len(correct) * min(1.0, deleted / max(1, wave.size))
        return min(1.0, observed / expected)


class Sample:
    """Every group's rows, end to end. Columns are by row, except those that are said to be by block."""

    def __init__(self, groups: Sequence[Group], parts: Sequence[Rows]) -> None:
        self.groups, self.parts = groups, parts
        self.blocks = [block for part in parts for block in part.blocks]
        self.group_sizes = np.array([group.size for group in groups], np.float64)
        self.gaps: Ints = np.array([group.gap for group in groups])
        self.position, self.weight, *counts = np.hstack([part.columns for part in parts])
        self.pending, self.correct, self.wrong, self.unsure, self.lost = counts
        self.triples: Floats = self.pending + self.correct + self.wrong + self.unsure + self.lost

        # By block.
        self.wave, self.sign, seen, self.population, lengths = np.hstack([part.heads for part in parts])
        self.seen, self.is_draws = seen > 0, self.sign == 0
        self.by_block, self.by_group = Segments(lengths), Segments([len(part.blocks) for part in parts])
        self.group = self.by_group.index
        # By group: its number of frozen waves, and the block of its present draws.
        self.waves = np.array([len(part.waves) for part in parts])
        self.panel = self.by_group.starts + self.waves
        self.is_frozen = self.by_group.heads(self.waves)
        self.is_panel = self.is_draws & ~self.is_frozen
        self.population[self.panel] = self.group_sizes
        # By group, what one of its triples counts for.
        self.scale: Floats = np.ones(len(groups))

    def by_weight(self, state_of: StateOf) -> "Sample":
        """The same rows, in which each triple counts by its weight. Its groups have no targets of their own.

        A group's figure is then a ratio estimate (Cochran, 1977, chapter 6), and its total weight is known.
        """
        own, observations = copy(self), [one for block in self.blocks for one in block.observations]
        own.groups = [replace(group, margin=None, floor=None) for group in self.groups]
        own.blocks = [block._replace(opinions=None) for block in self.blocks]
        weights = np.array([group.weight for group in self.groups]) / self.group_sizes
        own.scale = np.maximum(1e-12, weights * self.group_sizes.sum() / (weights @ self.group_sizes))
        facts = facts_in(observations)
        rows = Segments([len(x.facts) for x in observations])
        group = self.group[self.by_block.index][rows.index]
        # No band is wider than a factor of four, so each triple counts for at least 1.
        counts = np.where(
            weights[group] > 0, 4 * quotient(np.array([x.weight or 0 for x in facts]), weights[group]), 4
        ).clip(1)
        states = np.array([state_of(fact.id) for fact in facts], np.int64)
        gone = [x.id in block.gone for block in self.blocks for one in block.observations for x in one.facts]
        states[(states == PENDING) & (self.lost > 0)[rows.index] & np.array(gone, bool)] = LOST
        own.pending, own.correct, own.wrong, own.unsure, own.lost = (
            rows.total(counts * (states == x)) for x in range(LOST + 1)
        )
        own.triples = own.pending + own.correct + own.wrong + own.unsure + own.lost
        own.weight = self.weight * np.where(self.by_block.each(self.is_draws), own.triples / self.triples, 1)
        return own

    def observations(self, rows: Ints) -> Iterator[tuple[int, Block, Observation]]:
        """Each of these rows with its block and its observation."""
        for row, at, place in zip(
            *[x.tolist() for x in (rows, self.by_block.index[rows], self.by_block.place[rows])], strict=True
        ):
            yield row, self.blocks[at], self.blocks[at].observations[place]

    def facts_of(self, rows: Ints) -> list[Fact]:
        return [fact for *_, one in self.observations(rows) for fact in one.facts]


def _columns(block: Block, state_of: StateOf, ask_deleted: bool) -> Floats:
    """Each observation's position and weight, and the number of its triples in each state."""
    observations = block.observations
    ids = [fact.id for fact in facts_in(observations)]
    states = np.fromiter(map(state_of, ids), np.int64, len(ids))
    if block.gone and not ask_deleted:
        states[(states == PENDING) & np.array([id_ in block.gone for id_ in ids], bool)] = LOST
    head = np.array([(one.position, one.weight, len(one.facts)) for one in observations]).reshape(-1, 3).T
    cells = Segments(head[2]).index * (LOST + 1) + states
    counts = np.bincount(cells, minlength=len(observations) * (LOST + 1)).reshape(-1, LOST + 1)
    return np.vstack([head[:2], counts.T])
