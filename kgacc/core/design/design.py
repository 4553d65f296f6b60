"""Which rows of the sample count, and with what weights. Every figure is a function of these."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from ..constants import DRAW_DEVIATION, GAP, MOST_DRAWS
from ..estimators.domains import StateOf, Weighted
from ..estimators.mean import Cells, Intervals, mean
from ..estimators.regression import Paired, pair
from ..estimators.segments import Flags, Floats, Ints, Segments, quotient, sum_by
from ..estimators.variance import Rule, Totals, quantile, smoothed_wilson
from ..labels.votes import UNSURE
from ..sampling.observations import Observation
from ..settings import Settings
from .composite import Composite
from .sample import Sample


class Design:
    """The rows of a block are labelled in random order, so any first few of them are a random sample.

    A block's `usable` rows are those before its verdicts peter out, so that nothing depends on how deep the
    shards report. Of these, the first `used` count: as many as promise the narrowest interval.
    """

    def __init__(self, sample: Sample, settings: Settings, rule: Rule = smoothed_wilson) -> None:
        self.sample, self.settings, self.rule = sample, settings, rule
        blocks, panel, self._z = sample.by_block, sample.panel, quantile(settings.confidence)
        margins = np.array([group.margin or 1 for group in sample.groups])
        finest = [settings.floor_epsilon if group.floor else 1 for group in sample.groups]
        most = np.ceil(MOST_DRAWS / np.minimum(margins, finest).clip(max=settings.finest_epsilon) ** 2)
        # By group: the most draws that can count, and whether its own verdicts say when it has enough.
        self.limit: Ints = np.minimum(most, sample.group_sizes).astype(np.int64)
        self._stops = (margins < 1) | (settings.stratum_floor is not None)

        self.usable = Segments(np.where(sample.seen, blocks.lengths, _usable(sample, most[sample.group])))
        # By group: the draws that must be reported, to tell that no later verdict counts.
        self.horizon: Ints = np.minimum(self.limit, self.usable.lengths[panel] + sample.gaps)
        self.rows = np.flatnonzero(blocks.heads(self.usable.lengths))
        is_waiting = sample.pending[self.rows] > 0
        # By block: the rows before the first that waits for a verdict, and all those that wait for none.
        self.answered, self.complete = self.usable.first(is_waiting), self.usable.total(~is_waiting)
        self.is_exact: Flags = sample.seen | (self.complete == sample.population)
        self._weigh_rows()

        self.used: Ints = np.where(
            self.is_exact, self.usable.lengths, self._best_count(np.zeros(len(sample.blocks)))
        )
        self.totals = self._totals()
        self.composite = Composite(sample, self.totals, self._z)
        # By group: whether its waves can add anything.
        self.carries: Flags = (sample.waves > 0) & ~self.is_exact[panel]
        if sample.waves.any():
            self._share_with_waves()
        self.shares = self.composite.shares(self.totals, self.is_exact)
        self.paired = self.pairs(self.usable.heads(self.used))

    def mean(self, domain: Ints) -> Intervals:
        """The figures of each domain. `domain` rises, and gives each group's."""
        return mean(self._cells, domain, self.settings.confidence, self.rule)

    def missing_share(self, domain: Ints) -> Floats:
        """The share of each domain's verdicts that is missing.

        A few first rows can count just because they have verdicts, so this looks at some more.
        """
        sample, size = self.sample, self.shares.size * self.sample.scale[self.sample.group]
        weights = self.weights * self.usable.heads(np.maximum(self.used, sample.gaps[sample.group] // 2))
        missing = quotient(self.usable.total(weights * self.missing), self.usable.total(weights), 1)
        index = domain[sample.group]
        return np.bincount(index, size * missing).astype(np.float64) / np.bincount(
            domain, sample.group_sizes * sample.scale
        )

    def cells(self, totals: Totals, is_exact: Flags, size: Floats, paired: Paired | None) -> Cells:
        """The cells of blocks with these sums. A group has one of judged draws and one of others."""
        sample = self.sample
        is_judged = np.zeros(len(size), bool) if paired is None else paired.judged > 0
        kind = np.where(sample.is_draws, ~is_judged, 2 + sample.by_group.place)
        counts = np.flatnonzero(size > 0)
        _, first, cell = np.unique((sample.group * (len(size) + 2) + kind)[counts], True, True)
        first, merged = counts[first], np.bincount(cell, size[counts]).astype(np.float64)
        sums = sum_by(cell, totals.scaled_to(size).sums[:, counts], len(first))
        unit, scale = sample.group[first], quotient(size, self.composite.population)
        likeness = np.array([part.deletes_correct for part in sample.parts])[unit]
        return Cells(
            unit,
            sample.sign[first],
            merged * sample.scale[unit],
            Totals(sums),
            is_exact[first],
            (scale**2 * self._size_variance)[first] * sample.scale[unit] ** 2,
            self._stops[unit] & (np.diff(unit, prepend=-1) > 0),
            np.where(
                (sample.sign < 0)[first] & ~totals.has_verdicts[first] & ~sample.seen[first], likeness, 1
            ),
            paired and paired.take(counts).merged(cell, size[counts] / merged[cell]),
        )

    def worth(self, totals: Totals, is_exact: Flags) -> Floats:
        """By group, the number of fresh draws that would give the margin of its waves alone."""
        sums = totals.sums.copy()
        sums[:, self.sample.panel] = 0
        return (self._z * DRAW_DEVIATION / self.composite.shares(Totals(sums), is_exact).margin) ** 2

    def pairs(self, chosen: Flags) -> Paired | None:
        """By block, the judge's opinions beside the verdicts on these usable rows. None without a judge."""
        found: list[Paired | None] = [None] * len(self.sample.blocks)
        for at, block in enumerate(self.sample.blocks):
            if block.opinions:
                start = self.usable.starts[at]
                (means, skipped) = np.array([block.opinions.means, block.opinions.skipped])
                places = np.flatnonzero(chosen[start : start + self.usable.lengths[at]])
                found[at] = pair(
                    means, skipped, places, self.weights[start + places], self.values[:, start + places]
                )
        return Paired.stacked(found) if any(found) else None

    @cached_property
    def is_carried(self) -> Flags:
        """By group: whether its figures rest on frozen waves."""
        return self.sample.by_group.total(self.shares.factor * self.sample.is_frozen) > 0

    @property
    def draws(self) -> Floats:
        """By group, the number of draws behind its figures."""
        return self.sample.by_group.total(self.used * (self.sample.is_draws & (self.shares.factor > 0)))

    @property
    def drawn(self) -> Ints:
        """The usable rows that are draws."""
        return np.asarray(self.rows[self.sample.is_draws[self.usable.index]])

    def weighted(self, group: int, state_of: StateOf | None = None, used: int | None = None) -> Weighted:
        """A group's draws and changes that count, each weighted by the triples that it stands for.

        Deletes weigh less than nothing, and what stands for itself alone is `seen`. A group without verdicts
        gives all its draws. With `state_of`, the "unsure" triples are left out if the settings skip them.
        `used` can give the number of a panel's draws that counted at some earlier time.
        """
        sample, found = self.sample, (list[Observation](), list[Observation]())
        start = sample.by_group.starts[group]
        for at in start + np.flatnonzero(self.shares.size[start : start + sample.by_group.lengths[group]]):
            block, count, usable = sample.blocks[at], self.used[at], self.usable.lengths[at]
            if not self.is_carried[group]:
                count = (count if used is None else max(used, self.answered[at])) or len(block.observations)
            elif not self.totals.has_verdicts[at]:
                count = len(block.observations)
            weights = np.array([one.weight for one in block.observations[:count]])
            if self.totals.has_verdicts[at]:
                weights[:usable] = self.weights[self.usable.starts[at] :][: min(count, usable)]
            weights *= (block.sign or 1) * self.shares.size[at] / (weights.sum() or 1)
            is_whole = count == sample.population[at] and not self.is_carried[group]
            for one, weight in zip(block.observations, weights.tolist(), strict=False):
                facts = one.facts
                if state_of and self.settings.unsure == "skip":
                    facts = [fact for fact in facts if state_of(fact.id) != UNSURE]
                if weight and facts:
                    is_counted = is_whole or bool(block.sign and self.is_exact[at] and one.weight <= 1)
                    found[bool(block.sign)].append(replace(one, facts=facts, weight=weight, seen=is_counted))
        return found

    @cached_property
    def _cells(self) -> Cells:
        return self.cells(self.totals, self.is_exact, self.shares.size, self.paired)

    def _weigh_rows(self) -> None:
        """Set each usable row's weight within its block, and the two ends of its value."""
        sample, rows, block = self.sample, self.rows, self.usable.index
        unsure = sample.unsure[rows] * (self.settings.unsure == "bounds")
        sure = sample.triples[rows] - sample.unsure[rows] * (self.settings.unsure == "skip")
        # As shares of the row's triples: those without a verdict, those that can still get one, the "unsure".
        divisor = np.maximum(sure, 1)
        self.waiting = sample.pending[rows] / divisor
        self.unsure = unsure / divisor
        low = sample.correct[rows] / divisor
        self.missing = self.waiting + sample.lost[rows] / divisor
        self.values = np.array([low, low + self.missing + self.unsure])
        # A census counts triples. Sampled changes are in an order that already evens out their weights.
        self.weights = np.where(self.is_exact[block], sure / sample.triples[rows], sure > 0)
        self.weights *= np.where((sample.is_draws | sample.seen)[block], sample.weight[rows], 1)
        # Only changes have an estimated size. Of those that were seen, the unknown ones count at their worst.
        changes = np.flatnonzero(sample.by_block.each(~sample.is_draws))
        own, weight = sample.by_block.index[changes], sample.weight[changes]
        counts = (sample.correct[changes] + sample.wrong[changes] > 0) | ~sample.seen[own]
        self._size_variance = np.bincount(
            own, weight * np.maximum(0, weight - 1) * counts, len(sample.blocks)
        )

    def _totals(self) -> Totals:
        return Totals(
            self.usable.total(Totals.terms(self.weights * self.usable.heads(self.used), self.values))
        )

    def _best_count(self, others: Floats) -> Ints:
        """By block, how many rows to use beside so many others.

        It trades sampling error against missing verdicts, and is blind to which of the rest are correct.
        """
        usable, error, beside = self.usable, self._z * DRAW_DEVIATION, self.usable.each(others)
        n = usable.running(self.weights > 0) + beside
        # The others have their "unsure" too, so that is no reason to prefer them.
        unknown = usable.running(self.missing + self.unsure * (beside == 0))
        safe = np.maximum(n, 1)
        width = np.where(n > 0, np.round(error / np.sqrt(safe) + unknown / safe / 2, 10), np.inf)
        least = usable.least(width)
        is_useless = (usable.lengths == 0) | ((others > 0) & (least > error / np.sqrt(np.maximum(1, others))))
        return np.where(is_useless, 0, usable.first(width == usable.each(least)) + 1)

    def _share_with_waves(self) -> None:
        """Choose each frozen wave's count beside the other draws, and then the panel's beside the waves."""
        sample, panel = self.sample, self.sample.panel
        # After a census, the panel's draws have their verdicts already.
        own = self.complete * (sample.is_frozen & ~self.is_exact & self.carries[sample.group])
        others = (self.answered[panel] + sample.by_group.total(own))[sample.group] - own
        self.used = np.where(sample.is_frozen, self._best_count(others) * (own > 0), self.used)
        beside = self._best_count(self.worth(self._totals(), self.is_exact)[sample.group])
        self.used[panel] = np.where(self.carries, beside[panel], self.used[panel])
        self.totals = self._totals()


def _usable(sample: Sample, most: Floats) -> Ints:
    """By block, the number of rows up to its last verdict before a gap, and at most so many."""
    blocks = sample.by_block
    # On a small graph stray verdicts never end, so it also stops where many rows are unanswered, and most.
    unanswered, many = blocks.running(sample.pending > 0), blocks.each(np.maximum(2 * GAP, most // 50))
    worth = np.minimum(most, blocks.first((unanswered > many) & (2 * unanswered > blocks.place)))
    is_begun = (sample.pending + sample.lost < sample.triples) & blocks.heads(worth.astype(np.int64))
    starts, after = blocks.each(blocks.starts), np.arange(1, len(is_begun) + 1)
    ends = np.maximum.accumulate(np.where(is_begun, after, starts))
    last = np.minimum(
        blocks.first(after - ends >= blocks.each(sample.gaps[sample.group])), blocks.lengths - 1
    )
    return np.where(last >= 0, np.append(ends, 0)[blocks.starts + last] - blocks.starts, 0)
