"""The composite estimator of panel surveys: frozen waves, carried to the present, averaged with the panel.

    correct triples = Σ α·(a wave's size × its mean) + Σ β·(correct adds − correct deletes)

α is a wave's share, and β the sum of the shares of the waves before a change. The same sum with every triple
taken as correct is the divisor. It assumes only that each wave was a fair sample when it was frozen.
"""

from typing import NamedTuple

import numpy as np

from ..constants import DRAW_DEVIATION, TRIPLE_DEVIATION
from ..estimators.segments import Flags, Floats, Segments, quotient
from ..estimators.variance import Totals
from .sample import Sample

# A wave's share falls in a line with the changes since, to 0 at a horizon. The best of these is taken.
_HORIZONS = np.append(np.geomspace(0.002, 4, 48), np.inf)[:, None]


class Shares(NamedTuple):
    """By block, its α or β and the triples that it then stands for. By group, the margin to expect."""

    factor: Floats
    size: Floats
    margin: Floats


class Composite:
    """Weighs each group's waves. `totals` must hold all the rows of the changes that were seen."""

    def __init__(self, sample: Sample, totals: Totals, z: float) -> None:
        self._sample, self._totals, self._z = sample, totals, z
        self._waves = Segments(sample.waves + 1)
        self._wave_of = self._waves.starts[sample.group] + sample.wave.astype(np.int64)
        self.population = np.where(sample.seen, totals.weight, sample.population)
        self._sizes = np.maximum(1, self.population[sample.is_draws])
        self._net = self._per_wave(sample.sign)
        # By block: the share of its wave's triples that has changed since, without a verdict beforehand.
        self.changed = self._since(np.where(sample.seen, totals.unknown, 1))

    def shares(self, totals: Totals, is_exact: Flags) -> Shares:
        """The shares that promise the least margin. Where none beats knowing nothing, the panel has all.

        They go by the numbers of verdicts and of changes, and never by how the verdicts came out.
        """
        sample, waves, sizes = self._sample, self._waves, self._sizes
        if not sample.waves.any():
            return Shares(np.ones(len(sizes)), self.population, np.full(len(sizes), np.inf))
        n = np.where(totals.has_verdicts & ~is_exact, totals.n, 0)
        draws, unknown = n[sample.is_draws], totals.unknown[sample.is_draws]
        pull = np.maximum(0, 1 - (self.changed[sample.is_draws] + unknown) / _HORIZONS) * draws / sizes**2
        alpha = pull / np.maximum(1e-300, waves.total(pull))[:, waves.index]
        beta = waves.running(alpha)
        variance = (DRAW_DEVIATION * alpha * sizes) ** 2 / np.maximum(draws, 1e-9)
        variance += (TRIPLE_DEVIATION * beta) ** 2 * self._per_wave(quotient(self.population, n))
        open_ = alpha * sizes * unknown + beta * self._per_wave(totals.unknown)
        total = waves.total(alpha * sizes + beta * self._net)
        margin = self._z * np.sqrt(waves.total(variance)) + waves.total(open_) / 2
        # A divisor far under the real size shows that the changes were not measured well.
        margin = np.where(total > sample.group_sizes / 2, quotient(margin, total), np.inf)
        best, groups = margin.argmin(axis=0), np.arange(len(sample.groups))
        is_used = (margin[best, groups] < 0.5) & ~is_exact[sample.panel]
        chosen = best[sample.group], self._wave_of
        factor = np.where(sample.is_draws, alpha[chosen], beta[chosen])
        factor = np.where(is_used[sample.group], factor, sample.is_panel)
        scale = np.where(is_used, quotient(sample.group_sizes, total[best, groups]), 1)[sample.group]
        return Shares(
            factor, factor * scale * self.population, np.where(is_used, margin[best, groups], np.inf)
        )

    def thresholds(self, floor: Floats) -> tuple[Floats, Floats]:
        """By block, the accuracies of its wave that would put its group above this floor now, and below it.

        Changes that were not seen count at their worst.
        """
        sample = self._sample
        ends = np.sort(sample.sign * np.where(sample.seen, self._totals.means, [[0], [1]]), axis=0)
        above, below = (floor + self._since(floor * sample.sign - end) for end in ends)
        return above, below

    def _per_wave(self, shares: Floats) -> Floats:
        """For each wave, the sum of these shares of its blocks of changes, in triples."""
        triples = np.where(self._sample.is_draws, 0, shares * self.population)
        return np.bincount(self._wave_of, triples, len(self._sizes)).astype(np.float64)

    def _since(self, shares: Floats) -> Floats:
        """By block, the same sum over its wave and the later ones, as a share of its wave's triples."""
        return np.asarray((self._waves.onward(self._per_wave(shares)) / self._sizes)[self._wave_of])
