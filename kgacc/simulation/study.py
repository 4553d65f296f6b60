"""Runs every design on the same graphs and seeds, on every core."""

import gc
import multiprocessing
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .designs import Design
from .graphs import Labelled, Recipe
from .labellers import FLAWLESS, Judge, Person
from .scenarios import SCENARIOS, Owner
from .summary import Summary, conclude, summarise
from .trial import Step, Trial

# The baseline costs ten evaluations a run, and only its mean hours matter.
_AFRESH_RUNS = 100


@dataclass(frozen=True)
class Study:
    graph: Labelled | Recipe
    designs: Sequence[Design]
    # One of the SCENARIOS, or an owner of another kind.
    scenario: str | Owner = "static"
    answered: float = 0.2
    judge: Judge | None = None
    people: Sequence[Person] = FLAWLESS

    def run(
        self, runs: int, jobs: int | None = None, advance: Callable[[], None] = lambda: None
    ) -> list[Summary]:
        """The result depends on the seed, and not on the number of jobs."""
        jobs = min(runs, jobs or multiprocessing.cpu_count())
        results = []
        with multiprocessing.get_context("spawn").Pool(jobs, partial(_start_job, self)) as pool:
            for result in pool.imap(_run_in_job, range(runs)):
                results.append(result)
                advance()
        return self.summarise(results)

    def summarise(self, runs: Sequence[list[list[Step]]]) -> list[Summary]:
        by_design = ([steps for steps in of_design if steps] for of_design in zip(*runs, strict=True))
        return conclude(
            self.designs, [summarise(*pair) for pair in zip(self.designs, by_design, strict=True)]
        )

    def run_once(self, number: int) -> list[list[Step]]:
        for_graph, for_changes, for_sample = np.random.SeedSequence(
            [self.designs[0].settings.seed, number]
        ).spawn(3)
        seed = int(for_sample.generate_state(1)[0])
        recipe = self.graph if isinstance(self.graph, Recipe) else Recipe()
        graph = (
            self.graph
            if isinstance(self.graph, Labelled)
            else recipe.generate(np.random.default_rng(for_graph))
        )
        loaded: dict[str, Trial] = {}
        results = []
        scenario = SCENARIOS[self.scenario] if isinstance(self.scenario, str) else self.scenario
        # What labellers save is measured against a reviewer who does it all.
        is_assisted = self.designs[0].settings.assist == "labellers"
        for design in self.designs:
            trial = Trial(
                design,
                seed,
                self.answered,
                loaded.get(design.strata),
                self.judge,
                FLAWLESS if design.unaided and is_assisted else self.people,
            )
            if not design.afresh or number < _AFRESH_RUNS:
                if design.strata not in loaded:
                    trial.add(graph)
                if isinstance(scenario, Owner):
                    scenario.begin(trial)
                trial.evaluate()
                for _ in scenario(trial, recipe, np.random.default_rng(for_changes)):
                    trial.evaluate()
                if self.scenario == "static":
                    loaded[design.strata] = trial
            results.append(trial.steps)
        return results


_study: Study


def _start_job(study: Study) -> None:
    # Sent once to each job, since a labelled graph can be large.
    global _study
    _study = study
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(100_000)


def _run_in_job(number: int) -> list[list[Step]]:
    return _study.run_once(number)
