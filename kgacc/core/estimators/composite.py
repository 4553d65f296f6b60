"""The composite estimator of panel surveys: frozen waves, carried to the present, averaged with the panel.

    correct triples = Σ α·(a wave's size × its mean) + Σ β·(correct adds − correct deletes)

α is a wave's share, and β the sum of the shares of the waves before a change. The same sum with every triple
taken as correct is the divisor. It assumes only that each wave was a fair sample when it was frozen.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..constants import DRAW_DEVIATION, TRIPLE_DEVIATION
from ..labels.votes import CORRECT, UNSURE, WRONG
from ..sampling.observations import Observation
from ..sampling.waves import History
from ..settings import Settings
from .ppi import merged_pairs, pair
from .stratified import Exact, Part, Sampled, known_mean
from .tally import Tally, states_of
from .wilson import quantile

Floats = NDArray[np.float64]
# A wave's share falls in a line with the changes since, to 0 at a horizon. The best of these is taken.
_HORIZONS = np.append(np.geomspace(0.002, 4, 48), np.inf)[:, None]


class Link(NamedTuple):
    """The unseen adds (sign 1) or deletes (−1) after a wave. They stand for `size` triples."""

    wave: int
    sign: int
    size: float
    tally: Tally
    # The variance of that size.
    spread: float

    def part(self) -> Part:
        return self.tally.census(self.size) if self.tally.is_census(self.size) else self.tally.part(self.size)


class Shares(NamedTuple):
    """Each wave's α with the panel's last, each wave's β, the divisor, and the margin that they promise."""

    alpha: Floats
    beta: Floats
    total: float
    margin: float


class Composite:
    """The verdicts on a group's history. Changes that were seen count one by one, as their verdicts are."""

    def __init__(
        self, history: History, states: Mapping[str, int], settings: Settings, margin: float | None
    ) -> None:
        self.history, self._confidence = history, settings.confidence
        self.tallies = [Tally(draws, states, settings, margin, history.gone) for draws in history.draws]
        self.sizes = np.array([wave.size for wave in history.waves])
        # After a census, the panel's draws have their verdicts already.
        self._counts = [
            not t.is_census(n) and t.complete for t, n in zip(self.tallies, self.sizes, strict=True)
        ]
        self.links: list[Link] = []
        # For each wave, the weights of its seen changes by sign (add, delete) and by verdict
        # (correct, wrong, unknown), and the variances of those that are known.
        self.seen, self._spread = np.zeros((len(self.sizes), 2, 3)), np.zeros((len(self.sizes), 2))
        self.net, unseen = np.zeros(len(self.sizes)), np.zeros(len(self.sizes))
        for (at, sign, seen), sample in history.changes.items():
            weights = sample.weights
            spread = weights * np.maximum(0, weights - 1)
            if seen:
                state = states_of(sample, states, settings)
                known = np.array([state == CORRECT, state == WRONG])
                unknown = ~known.any(axis=0) & ((state != UNSURE) | (settings.unsure != "skip"))
                self.seen[at, int(sign < 0)] = np.vstack([known, unknown]) @ weights
                self._spread[at] += known @ spread
            else:
                gone = history.gone if sign > 0 else frozenset(sample.ids)
                tally = Tally(sample, states, settings, margin, gone)
                self.links.append(Link(at, sign, float(weights.sum()), tally, float(spread.sum())))
                self.net[at] += sign * weights.sum()
                unseen[at] += weights.sum()
        self.net += self.seen[:, 0].sum(axis=1) - self.seen[:, 1].sum(axis=1)
        self._unknown = self.seen[:, :, 2].sum(axis=1)
        # For each wave, the share of its triples that has changed since, without a verdict beforehand.
        self.changed: Floats = np.cumsum((unseen + self._unknown)[::-1])[::-1] / np.maximum(1, self.sizes)

    def prefixes(self, fresh: int) -> list[int]:
        """The draws to use of each wave, beside the others and so many of the panel's."""
        others = fresh + sum(self._counts)
        return [
            tally.best_prefix(others - own) if own else 0
            for tally, own in zip(self.tallies, self._counts, strict=True)
        ]

    def frozen_parts(self, prefixes: Sequence[int]) -> list[Part]:
        parts = []
        for wave, tally, count in zip(self.history.waves, self.tallies, prefixes, strict=True):
            part = tally.weighted_part(wave.size, count)
            if wave.opinions and isinstance(part, Sampled):
                part = part._replace(paired=pair(wave.opinions, tally.terms, np.arange(count)))
            parts.append(part)
        return parts

    def shares(self, size: float, draws: Sequence[Part], changes: Sequence[Part]) -> Shares | None:
        """The shares that promise the least margin, or None if none beats knowing nothing.

        They go by the numbers of verdicts and of changes, and never by how the verdicts came out.
        """
        sizes = np.maximum(1, np.append(self.sizes, size))
        n, unknown = np.array(
            [(x.n, (x.high - x.low) / x.n) if isinstance(x, Sampled) else (0, 0) for x in draws]
        ).T
        pull = np.maximum(0, 1 - (np.append(self.changed, 0) + unknown) / _HORIZONS) * n / sizes**2
        alpha = pull / np.maximum(1e-300, pull.sum(axis=1, keepdims=True))
        beta = np.cumsum(alpha, axis=1)[:, :-1]
        squares, open_ = np.zeros(len(self.sizes)), self._unknown.copy()
        for link, part in zip(self.links, changes, strict=True):
            is_sampled = isinstance(part, Sampled)
            squares[link.wave] += link.size**2 / part[1] if is_sampled else 0
            open_[link.wave] += (part.high - part.low) * (link.size / part[1] if is_sampled else 1)
        variance = DRAW_DEVIATION**2 * (alpha**2 @ (sizes**2 / np.maximum(n, 1e-9)))
        variance += TRIPLE_DEVIATION**2 * (beta**2 @ squares)
        total = alpha @ sizes + beta @ self.net
        margin = (
            quantile(self._confidence) * np.sqrt(variance) + (alpha @ (sizes * unknown) + beta @ open_) / 2
        )
        # A divisor far under the real size shows that the changes were not measured well.
        margin = np.where(total > size / 2, margin / np.maximum(total, 1e-9), np.inf)
        best = int(np.argmin(margin))
        return (
            Shares(alpha[best], beta[best], float(total[best]), float(margin[best]))
            if margin[best] < 0.5
            else None
        )

    def combine(
        self, size: float, draws: Sequence[Part], changes: Sequence[Part], shares: Shares | None
    ) -> tuple[tuple[Part, ...], float | None]:
        """The parts and the accuracy of a group of this size. `draws` has the waves' and then the panel's."""
        if shares is None:
            return (Exact(0, size),), None
        scale = size / shares.total
        alpha, beta = shares.alpha * scale, shares.beta * scale
        used = [
            x._replace(size=a * x.size)
            for a, x in zip(alpha.tolist(), draws, strict=True)
            if a and isinstance(x, Sampled)
        ]
        mean = sum([x.size * (known_mean(x, 0) or 0) for x in used]) / sum([x.size for x in used])
        alike = [x for x in used if x.paired], [x for x in used if not x.paired]
        parts: list[Part] = [_merged(own) for own in alike if own]
        (right, wrong, new), (was_right, was_wrong, old) = np.tensordot(beta, self.seen, 1).tolist()
        variance = float(beta**2 @ self._spread @ [(1 - mean) ** 2, mean**2])
        parts.append(Exact(right - was_right - old, right - was_right + new, variance))
        # Other changes without a verdict are taken to be like the rest.
        gain = (right - was_right) * (1 - mean) - (wrong - was_wrong) * mean
        for link, part in zip(self.links, changes, strict=True):
            if weight := float(beta[link.wave]):
                own = known_mean(part, link.size)
                lead = 0 if own is None else own - mean
                guess = mean * (self._deletes_correct - 1) if own is None and link.sign < 0 else lead
                gain += link.sign * weight * link.size * guess
                parts += [*_signed(part, link.sign * weight), Exact(0, 0, (weight * lead) ** 2 * link.spread)]
        return tuple(parts), min(1.0, max(0.0, mean + gain / size))

    @cached_property
    def _deletes_correct(self) -> float:
        """How fast the frozen triples found correct have gone, beside the unseen ones. It is at most 1.

        Deletes that spare correct triples are a clean-up. This moves the estimate, and never the interval.
        """
        gone = expected = 1.0
        for at, tally in enumerate(self.tallies):
            correct = {tally.sample.ids[n] for n in np.flatnonzero(tally.state == CORRECT).tolist()}
            deleted = sum([link.size for link in self.links if link.sign < 0 and link.wave >= at])
            gone += len(correct & self.history.gone)
            expected += len(correct) * min(1.0, deleted / max(1, self.sizes[at]))
        return min(1.0, float(gone / expected))

    def weighted_changes(self, scale: Floats) -> list[Observation]:
        """The changes that count, each weighted by the triples that it stands for. Deletes are negative."""
        found = []
        links = {(link.wave, link.sign): link for link in self.links}
        for (at, sign, seen), sample in self.history.changes.items():
            own = list(sample.observations)
            if not seen and isinstance((link := links[at, sign]).part(), Sampled):
                own = [replace(one, weight=link.size / link.tally.prefix) for one in own[: link.tally.prefix]]
            # From here on, `seen` says that it stands for itself alone.
            found += [
                replace(one, weight=sign * float(scale[at]) * one.weight, seen=one.weight <= 1)
                for one in own
                if scale[at]
            ]
        return found

    def thresholds(self, floor: float) -> tuple[Floats, Floats]:
        """For each wave, the accuracies that would put the group above a floor now, and below it.

        Changes that were not seen count at their worst.
        """
        least = self.seen[:, 0, 0] - self.seen[:, 1, 0] - self.seen[:, 1, 2]
        most = self.seen[:, 0, 0] - self.seen[:, 1, 0] + self.seen[:, 0, 2]
        for link in self.links:
            (most if link.sign > 0 else least)[link.wave] += link.sign * link.size
        above, below = (
            np.cumsum((floor * self.net - x)[::-1])[::-1] / np.maximum(1, self.sizes) for x in (least, most)
        )
        return floor + above, floor + below


def _merged(parts: Sequence[Sampled]) -> Sampled:
    """Several waves' draws as one weighted sample, on its effective number of draws (Kish, 1965)."""
    size = sum([part.size for part in parts])
    n = size**2 / sum([part.size**2 / part.n for part in parts])
    factors = [n * part.size / size / part.n for part in parts]
    sums = [
        sum([f * x for f, x in zip(factors, own, strict=True)])
        for own in zip(*[part[2:6] for part in parts], strict=True)
    ]
    pairs = [part.paired for part in parts if part.paired]
    return Sampled._make((size, n, *sums, merged_pairs(pairs, factors) if pairs else None))


def _signed(part: Part, weight: float) -> list[Part]:
    """A multiple of a part. Taking away the correct triples is adding the wrong ones, and taking away all."""
    if isinstance(part, Exact):
        return [Exact(*sorted((weight * part.low, weight * part.high)))]
    size, n, low, low_squares, high, high_squares, _ = part
    if weight > 0:
        return [part._replace(size=weight * size)]
    wrong = Sampled(
        -weight * size, n, n - high, n - 2 * high + high_squares, n - low, n - 2 * low + low_squares
    )
    return [wrong, Exact(weight * size, weight * size)]
