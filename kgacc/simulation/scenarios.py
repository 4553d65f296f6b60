"""How a graph changes after its first evaluation. Each function makes one change for each step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec.structs import replace as replace_field

from ..core.records.delta import AUDIT
from .graphs import Labelled, Recipe
from .labellers import Terms
from .owners import ACTS, Act, correct, delete, delete_entities, delete_some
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


@dataclass(frozen=True)
class Owner:
    """Each round, an owner acts on the findings while the graph changes for reasons of its own."""

    act: Act | None = None
    cause: str | None = None
    # Shares of the graph: that which is replaced, and that which is added on top.
    churn: float = 0.0
    growth: float = 0.0
    # How likely churn is to take a wrong triple, and one found correct, beside any other.
    takes_wrong: float = 1.0
    takes_checked: float = 1.0
    # The share of all errors, sampled or not, that a clean-up removes.
    clean_up: float = 0.0
    # kgacc looks after each piece, and each has its share of the churn and of the findings' deletes.
    pieces: int = 1
    # The owner acts right after each finding, in place of once a round.
    at_once: bool = False
    rounds: int = _ROUNDS

    def __call__(self, trial: Trial, recipe: Recipe, rng: np.random.Generator) -> Iterator[None]:
        for number in range(1, self.rounds + 1):
            size = len(trial.live)
            for piece in range(self.pieces):
                if self.act and self.pieces > 1:
                    delete_some(1 / (self.pieces - piece), trial, self.cause)
                elif self.act:
                    self.act(trial, self.cause)
                self._change(trial, recipe, rng, size / self.pieces, f"{number}.{piece}")
                if self.pieces > 1:
                    trial.settle()
            yield

    def begin(self, trial: Trial) -> None:
        """Before the first evaluation."""
        if self.act and self.at_once:
            trial.after_verdicts = partial(self.act, trial, self.cause)

    def _change(self, trial: Trial, recipe: Recipe, rng: np.random.Generator, size: float, name: str) -> None:
        if self.clean_up:
            trial.delete(
                _some([triple for triple, right in trial.live.items() if not right], self.clean_up, rng)
            )
        if self.churn:
            live = list(trial.live)
            odds = np.where(list(trial.live.values()), 1, self.takes_wrong).astype(float)
            if self.takes_checked != 1:
                odds[[trial.labelled.get(triple, False) for triple in live]] = self.takes_checked
            count = min(round(self.churn * size), int(np.count_nonzero(odds)))
            trial.delete([live[at] for at in rng.choice(len(live), count, False, odds / odds.sum()).tolist()])
        if entities := round((self.churn + self.growth) * size / (sum(recipe.sizes) / 2)):
            deltas, correct = replace(recipe, entities=entities, hub=0).generate(rng, name)
            batch = name.partition(".")[0]
            trial.add(Labelled([replace_field(delta, batch=batch) for delta in deltas], correct))


def _fixed_first(then: Scenario, trial: Trial, recipe: Recipe, rng: np.random.Generator) -> Iterator[None]:
    correct(trial, AUDIT)
    yield
    yield from then(trial, recipe, rng)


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
        name + suffix: Owner(act, cause)
        for name, act in ACTS.items()
        for suffix, cause in (("", AUDIT), ("-no-cause", None))
    },
    "correct-cleanup": partial(_fixed_first, _clean_up),
    "correct-churn": Owner(correct, AUDIT, churn=0.1),
    "growth": Owner(growth=0.1),
    "churn": Owner(churn=0.1),
    "churn-in-pieces": Owner(churn=0.1, pieces=8),
    "churn-of-errors": Owner(churn=0.05, takes_wrong=4),
    "correct-growth": Owner(correct, growth=0.1),
    "audit-light-churn": Owner(delete, churn=0.02),
    "audit-churn": Owner(delete, churn=0.1),
    "third-churn": Owner(partial(delete_some, 1 / 3), churn=0.1),
    "tenth-churn": Owner(partial(delete_some, 0.1), churn=0.1),
    "entities-churn": Owner(delete_entities, churn=0.1),
    "audit-churn-in-pieces": Owner(delete, churn=0.1, pieces=8),
    "audit-cleanup-churn": Owner(delete, AUDIT, churn=0.05, clean_up=0.3),
    "sparing-churn": Owner(churn=0.3, takes_checked=0),
    "at-once": Owner(correct, at_once=True),
    "at-once-churn": Owner(correct, churn=0.05, at_once=True),
}
