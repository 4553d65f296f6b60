"""How a graph changes after its first evaluation. Each function makes one change for each step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.records import AUDIT
from .graphs import Recipe
from .judges import Terms
from .owners import ACTS, Act, correct
from .trial import Trial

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


def _owner(act: Act, cause: str | None, trial: Trial, *_: object) -> Iterator[None]:
    for _round in range(_ROUNDS):
        act(trial, cause)
        yield


def _fixed_first(then: Scenario, trial: Trial, recipe: Recipe, rng: np.random.Generator) -> Iterator[None]:
    correct(trial, AUDIT)
    yield
    yield from then(trial, recipe, rng)


def _churn(trial: Trial, recipe: Recipe, rng: np.random.Generator) -> Iterator[None]:
    for _ in _batches((recipe.accuracy,) * _ROUNDS, _GROWTH, trial, recipe, rng):
        correct(trial, AUDIT)
        yield


def _clean_up(trial: Trial, _: Recipe, rng: np.random.Generator) -> Iterator[None]:
    for _round in range(_ROUNDS):
        trial.delete(_some([triple for triple, right in trial.live.items() if not right], 0.2, rng))
        yield


SCENARIOS: dict[str, Scenario] = {
    "static": lambda *_: iter(()),
    "updates": partial(_batches, (0.27, 0.8, 0.2, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9), 0.03),
    "rise": partial(_batches, (0.9,) * 10, 0),
    "cleanup": _clean_up,
    **{
        name + suffix: partial(_owner, act, cause)
        for name, act in ACTS.items()
        for suffix, cause in (("", AUDIT), ("-unmarked", None))
    },
    "correct-cleanup": partial(_fixed_first, _clean_up),
    "correct-churn": _churn,
}
