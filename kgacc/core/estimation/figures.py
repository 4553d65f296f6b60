"""The accuracy and interval of some groups together."""

from collections.abc import Sequence
from typing import NamedTuple

from .basis import Basis
from .parts import bounds
from .tally import Reading, Tally


class Figures(NamedTuple):
    """`saving` is the judge's."""

    accuracy: float | None = None
    low: float = 0.0
    high: float = 1.0
    saving: float = 0.0

    @property
    def moe(self) -> float:
        return round((self.high - self.low) / 2, 12)


def figures(basis: Basis, readings: Sequence[Reading], triples: Sequence[int]) -> Figures:
    parts = [part for reading in readings for part in reading.parts]
    low, high, shift, saving = bounds(parts, sum(triples), basis.settings.confidence, basis.rule)
    known = [(live, r.accuracy) for r, live in zip(readings, triples, strict=True) if r.accuracy is not None]
    if not known:
        return Figures(None, low, high)
    mean = sum(live * accuracy for live, accuracy in known) / sum(live for live, _ in known)
    return Figures(min(high, max(low, round(mean + shift, 12))), low, high, saving)


def figures_of(basis: Basis, tallies: Sequence[Tally]) -> Figures:
    return figures(basis, [tally.reading for tally in tallies], [tally.group.live for tally in tallies])
