"""How many draws each group needs before the margins are met. It runs the estimator on expected sums."""

from collections.abc import Callable

import numpy as np

from ..constants import (
    DRAW_DEVIATION,
    MOST_NEYMAN_GROUPS,
    PRIOR_DRAWS,
    TRIPLE_DEVIATION,
    TYPICAL_ACCURACY,
    WORTH_CARRYING,
    WORTH_CARRYING_JUDGED,
)
from ..design.design import Design
from ..estimators.mean import mean
from ..estimators.segments import Flags, Floats, Ints, quotient
from ..estimators.variance import Totals
from .targets import Targets

# The rows of `Totals.sums` among a forecast's own: the count, both ends' sums, and both ends' squares.
_AS_TOTALS = [0, 0, 1, 2, 1, 2, 3, 4]
_SQUARED = [1, 4, 5, 6, 7]


class Forecast:
    """Counts work in draws by group. A group's waves count as the `head` start that they are worth."""

    def __init__(self, design: Design) -> None:
        self._design, sample, panel = design, design.sample, design.sample.panel
        self._expect()
        # Only these frozen draws are as good as fresh ones, and only these changes are cheaper.
        changed, blocks = design.composite.changed, sample.by_block
        is_open = blocks.total(sample.pending) > 0
        lost = quotient(blocks.total(sample.lost), blocks.total(sample.triples))
        is_intact = sample.is_frozen & is_open & (changed + lost <= design.settings.epsilon / 2)
        self._room = np.where(is_intact, blocks.lengths - design.answered, 0)
        is_judged = np.array([any(wave.opinions for wave in part.waves) for part in sample.parts])
        most = np.where(is_judged, WORTH_CARRYING_JUDGED, WORTH_CARRYING)[sample.group]
        self._is_worth_labelling = ~(sample.is_draws | sample.seen) & is_open & (changed <= most)

        self.head = np.zeros(len(panel), np.int64)
        if design.carries.any():
            changes = self._changes(sample.by_group.total(design.used * sample.is_frozen), 1)
            self.head = np.rint(design.worth(*self._totals(changes))).astype(np.int64)
        # By group: the draws that need no more work, those that count now, and the most that there can be.
        self.answered: Ints = self.head + design.answered[panel]
        self.used: Ints = np.where(design.carries, self.answered, design.used[panel])
        self.limit = (design.limit + self.head + design.carries * sample.by_group.total(self._room)).astype(
            np.int64
        )
        self._paired = design.pairs(
            np.where(
                sample.is_frozen[design.usable.index], design.usable.heads(design.used), design.waiting == 0
            )
        )
        if self._paired:
            # Until the judge has seen a new panel, it is expected to help as it did.
            own = np.arange(len(sample.blocks))
            last = np.maximum.accumulate(
                np.where(self._paired.judged > 0, own, sample.by_group.starts[sample.group])
            )
            own[panel] = np.where(self._paired.judged[last[panel]] > 0, last[panel], panel)
            self._paired = self._paired.take(own)

    def needed(self, graph: Targets | None, groups: Targets, is_wide: Flags) -> Ints | None:
        """Each group's draws for the graph's margin, and for their own where that `is_wide`.

        None before the first verdict, or if no labelling is expected to do. The graph's draws are shared out
        by size times deviation (Neyman, 1934).
        """
        design, sizes = self._design, self._design.sample.group_sizes * self._design.sample.scale
        if not (design.totals.has_verdicts & design.sample.is_draws).any():
            return None
        own = np.zeros(len(sizes), np.int64)
        if is_wide.any():
            start = np.maximum(1, self._free(groups))
            own = is_wide * _least(
                lambda n: np.where(is_wide, self._precision(groups, n), 1), start, self.limit
            )
        if not graph or (own < 0).any():
            return None if (own < 0).any() else own
        pull = sizes * (self.deviation if len(sizes) <= MOST_NEYMAN_GROUPS else 1)
        share, least = pull / pull.sum(), np.maximum(own, self._free(graph))

        def shared(total: Ints) -> Ints:
            return np.asarray(np.minimum(self.limit, np.maximum(least, np.ceil(total * share))), np.int64)

        most = np.ceil(self.limit / share).max(keepdims=True).astype(np.int64)
        start = np.maximum(1, np.floor(least / share).min(keepdims=True)).astype(np.int64)
        total = _least(lambda total: self._precision(graph, shared(total)), start, most)
        return None if total[0] < 0 else shared(total)

    def depths(self, draws: Ints) -> Ints:
        """By block, the rows to have answered for so many draws of each group. 0 leaves a block as it is."""
        design, sample, panel = self._design, self._design.sample, self._design.sample.panel
        if not design.carries.any():
            return np.where(sample.is_panel, draws[sample.group], 0)
        # A sheet that is out goes on after an alarm, so frozen draws come first.
        more = np.maximum(0, draws - self.answered)
        taken = (more[sample.group] - sample.by_group.running(self._room) + self._room).clip(0, self._room)
        depth = np.where(taken > 0, design.answered + taken, 0).astype(np.int64)
        depth[panel] = np.where(
            design.carries, design.answered[panel] + more - sample.by_group.total(taken), draws
        )
        beta = design.composite.shares(*self._totals(depth + self._changes(draws, 1))).factor
        goes_on = design.carries & (depth[panel] < sample.group_sizes) & (draws > 0)
        goes_on = goes_on[sample.group] | sample.is_panel
        return np.where(goes_on, depth + self._changes(draws, beta), 0)

    def _changes(self, draws: Ints | Floats, beta: Floats | float) -> Ints:
        """By block, how many changes to label beside so many draws, by Neyman's allocation."""
        design, sample = self._design, self._design.sample
        rate = (TRIPLE_DEVIATION / DRAW_DEVIATION * draws / sample.group_sizes)[sample.group]
        count = np.minimum(np.ceil(rate * sample.population * beta - 1e-9), sample.by_block.lengths)
        return np.where(self._is_worth_labelling & (count > design.answered), count, 0).astype(np.int64)

    def _precision(self, targets: Targets, draws: Ints) -> Floats:
        """With so many draws of each group, (a domain's target / its expected margin)². From 1 it is met."""
        design, paired = self._design, self._paired
        totals, is_exact = self._totals(self.depths(draws))
        if paired:
            paired = paired._replace(gap=paired.gap / np.maximum(1, quotient(totals.n, paired.n)))
        cells = design.cells(totals, is_exact, design.composite.shares(totals, is_exact).size, paired)
        moe = mean(cells, targets.domain, design.settings.confidence, design.rule).moe
        return np.asarray((targets.margin / np.maximum(moe, targets.margin / 2)) ** 2)

    def _free(self, targets: Targets) -> Ints:
        """The answered draws, which are free. If they alone seem enough, later gaps are in the way."""
        if (self.answered == self.used).all():
            return self.answered
        return np.where(
            self._precision(targets, self.answered)[targets.domain] >= 1, self.used, self.answered
        )

    def _totals(self, depth: Ints) -> tuple[Totals, Flags]:
        """The sums to expect once so many rows of each block are answered, and which are then exact."""
        design, sample, usable = self._design, self._design.sample, self._design.usable
        # Short of a census, which would be left out of the composite.
        depth = np.where(sample.is_frozen, np.minimum(depth, np.ceil(sample.population) - 1), depth).astype(
            np.int64
        )
        begun = (
            self._begun[:, usable.starts + np.minimum(depth, usable.lengths)] - self._begun[:, usable.starts]
        )
        expected = (begun[1:] + (depth - begun[0]) * self._typical)[_AS_TOTALS]
        expected[_SQUARED] *= self._unevenness
        is_forecast = ((depth > 0) | sample.is_panel) & ~design.is_exact
        is_exact = np.where(is_forecast, depth >= sample.population, design.is_exact)
        return Totals(np.where(is_forecast, expected, design.totals.sums)), is_exact

    def _expect(self) -> None:
        """Work out the sums once each row that has been begun is finished, and what a further row adds."""
        design, sample, usable = self._design, self._design.sample, self._design.usable
        kept, (low, high), index = design.weights > 0, design.values, usable.index
        # Kish's design effect of a panel whose draws differ in weight.
        count, total, squares = usable.total(np.array([kept, design.weights, design.weights**2]))
        self._unevenness = np.where(sample.is_panel, quotient(count * squares, total**2, 1), 1)
        correct, known = usable.total(np.array([low, kept - high + low]))
        # Hoping too much costs a round, and fearing too much costs labels.
        hope = (correct @ sample.is_draws + PRIOR_DRAWS * TYPICAL_ACCURACY) / (
            known @ sample.is_draws + PRIOR_DRAWS
        )
        hope = min(0.995, max(TYPICAL_ACCURACY, hope))
        p = ((correct + PRIOR_DRAWS * hope) / (known + PRIOR_DRAWS))[index]
        triples = sample.triples[design.rows]
        ends = np.array([low + design.waiting * p, high - design.waiting * (1 - p)])
        terms = np.vstack([np.ones(len(p)), kept, ends, ends**2 + design.waiting * p * (1 - p) / triples])
        terms *= sample.pending[design.rows] < triples
        self._begun = np.hstack([np.zeros((6, 1)), terms.cumsum(axis=1)])

        # Further draws should be like a block's own, and like the finished ones of its group's waves.
        frozen = (
            usable.total(terms * (design.missing == 0)) * sample.is_frozen
            if sample.waves.any()
            else np.zeros((6, len(known)))
        )
        sums = (
            usable.total(terms) + (sample.by_group.total(frozen)[:, sample.group] - frozen) * sample.is_draws
        )
        spread = np.where(sample.is_draws, (DRAW_DEVIATION / TRIPLE_DEVIATION) ** 2, 1)
        squares, one = hope * (hope + spread * (1 - hope)), np.ones(len(spread))
        sums += PRIOR_DRAWS * np.array([one, one, hope * one, hope * one, squares, squares])
        self._typical = sums[1:] / sums[0]
        _, n, total, _, squares, _ = sums[:, sample.panel]
        # By group, with the interval's half draws.
        self.deviation = np.sqrt((squares + 0.5) / (n + 1) - ((total + 0.5) / (n + 1)) ** 2)


def _least(precision: Callable[[Ints], Floats], start: Ints, most: Ints) -> Ints:
    """For each place, the least number from `start` to `most` that gives a precision of 1, or −1.

    Precision grows about in proportion to the draws, so interpolation finds it in a few steps.
    """
    # The most that is known to be too few, and the least that is known to be enough.
    low, high, at_low, at_high = start - 1, most + 1, np.zeros(len(start)), np.ones(len(start))
    tried, stride = np.minimum(start, most), 1
    while (is_open := high - low > 1).any():
        found = precision(tried)
        short, enough = is_open & (found < 1), is_open & (found >= 1)
        low, at_low = np.where(short, tried, low), np.where(short, found, at_low)
        high, at_high = np.where(enough, tried, high), np.where(enough, found, at_high)
        beyond = np.clip(quotient(low, at_low), low + stride, 8 * low + 30)
        between = low + (high - low) * quotient(1 - at_low, at_high - at_low).clip(0.1, 0.9)
        tried, stride = np.ceil(np.where(high > most, beyond, between)).astype(np.int64), 2 * stride
        tried = np.maximum(1, np.minimum(tried, high - 1))
    return np.where(high > most, -1, high)
