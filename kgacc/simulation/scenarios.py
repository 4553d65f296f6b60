"""How a graph changes after its first evaluation. Each function makes one change for each step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.records import AUDIT
from .graphs import Recipe
from .trial import Terms, Trial

Scenario = Callable[[Trial, Recipe, np.random.Generator], Iterator[None]]
_ROUNDS = 6
_GROWTH = 0.1


def _some(triples: Sequence[Terms], share: float, rng: np.random.Generator) -> list[Terms]:
    return [
        triples[at] for at in rng.choice(len(triples), round(share * len(triples)), replace=False).tolist()
    ]


def _batches(
    accuracies: Sequence[float], deleted: float, trial: Trial, recipe: Recipe, rng: np.random.Generator
) -> Iterator[None]:
    """Each batch has a tenth as many triples as the first graph."""
    entities = max(1, round(_GROWTH * len(trial.live) / (sum(recipe.sizes) / 2)))
    for number, accuracy in enumerate(accuracies, 1):
        trial.delete(_some(list(trial.live), deleted, rng))
        trial.add(replace(recipe, accuracy=accuracy, entities=entities, hub=0).generate(rng, str(number)))
        yield


def _audit(cause: str | None, trial: Trial, _recipe: Recipe, _rng: np.random.Generator) -> Iterator[None]:
    for _ in range(_ROUNDS):
        trial.delete([triple for triple in trial.labelled_wrong if triple in trial.live], cause)
        yield


def _clean_up(trial: Trial, _: Recipe, rng: np.random.Generator) -> Iterator[None]:
    for _round in range(_ROUNDS):
        trial.delete(_some([triple for triple, correct in trial.live.items() if not correct], 0.2, rng))
        yield


SCENARIOS: dict[str, Scenario] = {
    "static": lambda *_: iter(()),
    "updates": partial(_batches, (0.27, 0.8, 0.2, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9), 0.03),
    "rise": partial(_batches, (0.9,) * 10, 0),
    "audit": partial(_audit, AUDIT),
    "audit-unmarked": partial(_audit, None),
    "cleanup": _clean_up,
}
