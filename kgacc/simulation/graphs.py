"""Graphs whose truth is known, and the attributes to stratify them by."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..core.records.delta import Delta

HUB_ACCURACY = 0.3
# No user has these. They show what stratification could gain at best.
REFERENCES = ("entity size", "true accuracy")
_SOURCES = 4
_PREDICATES = 18


class Labelled(NamedTuple):
    deltas: list[Delta]
    correct: list[bool]


@dataclass(frozen=True)
class Recipe:
    """A generated graph. `correlation` is that of two triples' correctness within one entity."""

    accuracy: float = 0.9
    entities: int = 3000
    sizes: tuple[int, int] = (1, 18)
    correlation: float = 0.2
    hub: float = 0.0
    strata: int | None = None

    def generate(self, rng: np.random.Generator, batch: str = "0") -> Labelled:
        sizes = rng.integers(self.sizes[0], self.sizes[1] + 1, self.entities)
        quality = np.full(self.entities, self.accuracy)
        if self.correlation and 0 < self.accuracy < 1:
            strength = 1 / self.correlation - 1
            quality = rng.beta(self.accuracy * strength, (1 - self.accuracy) * strength, self.entities)
        if self.hub:
            sizes = np.append(sizes, max(1, round(sizes.sum() * self.hub / (1 - self.hub))))
            quality = np.append(quality, HUB_ACCURACY)
        entity = np.repeat(np.arange(len(sizes)), sizes)
        correct = rng.random(len(entity)) < quality[entity]
        # A source says something about its entities' quality, a score about its triple, a predicate nothing.
        rank = np.argsort(np.argsort(quality + rng.normal(0, 0.1, len(quality))))
        source = rng.integers(0, self.strata, len(rank)) if self.strata else rank * _SOURCES // len(rank)
        scores = 1 / (1 + np.exp(-rng.normal(2.0 * correct, 1)))
        subjects = [f"e{batch}.{e}" for e in range(len(sizes))]
        sources = [f"source {s}" for s in source.tolist()]
        predicates = [f"p{p}" for p in range(_PREDICATES)]
        columns = entity.tolist(), rng.integers(0, _PREDICATES, len(entity)).tolist(), scores.tolist()
        deltas = [
            Delta(subjects[e], predicates[p], str(at), "add", sources[e], batch, score)
            for at, (e, p, score) in enumerate(zip(*columns, strict=True))
        ]
        return Labelled(deltas, correct.tolist())


def tagged(graph: Labelled, reference: str) -> Labelled:
    """The graph with each entity's band under one of the `REFERENCES` as its source."""
    sizes = Counter(delta.s for delta in graph.deltas)
    right = Counter(delta.s for delta, correct in zip(*graph, strict=True) if correct)
    if reference == "entity size":
        bands = {s: str(min(size.bit_length(), 5)) for s, size in sizes.items()}
    else:
        bands = {s: str(int(3 * right[s] / size)) for s, size in sizes.items()}
    return Labelled([replace(delta, source=bands[delta.s]) for delta in graph.deltas], graph.correct)
