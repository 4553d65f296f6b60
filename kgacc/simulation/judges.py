"""Judges for a simulation. Each gives a triple's probability from its terms and its truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from ..core.identity import triple_bytes

Terms = tuple[str, str, str]
# Also takes the run's seed.
Judge = Callable[[Terms, bool, int], float | None]


@dataclass(frozen=True)
class Rates:
    """Passes these shares of the right and of the wrong triples."""

    right: float
    wrong: float

    def __call__(self, triple: Terms, correct: bool, seed: int) -> float:
        # Under the sample's own seed, the hash would be the triple's priority.
        chance = xxh3_64_intdigest(triple_bytes(*triple), seed + 1) / 2**64
        return float(chance < (self.right if correct else self.wrong))


@dataclass(frozen=True)
class Recorded:
    probabilities: Mapping[Terms, float | None]

    def __call__(self, triple: Terms, _correct: bool, _seed: int) -> float | None:
        return self.probabilities.get(triple)
