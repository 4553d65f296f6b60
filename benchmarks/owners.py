"""Measures the interval while owners change the graph, for a table in benchmarks/README.md.

usage: python -m benchmarks.owners [--runs N] [--jobs N] [--only TEXT]
"""

import argparse
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from kgacc.core.settings import Settings
from kgacc.simulation.designs import Design
from kgacc.simulation.graphs import Recipe
from kgacc.simulation.labellers import Rates
from kgacc.simulation.study import Study
from kgacc.simulation.summary import Summary

COVERAGE = 0.94
GRAPH = Recipe(0.85, 5000, (1, 3))
LARGE_ENTITIES = Recipe(0.85, 1050, (1, 18))
SMALL_GRAPH = Recipe(0.85, 300, (1, 3))
BY_SOURCE = {"stratify_by": "source"}


@dataclass(frozen=True)
class Case:
    """`costs` has the most that a round may cost: by default, and where it matters with `ask_deleted`."""

    scenario: str
    words: str
    costs: tuple[float, ...]
    graph: Recipe = GRAPH
    settings: dict[str, Any] = field(default_factory=dict)

    def study(self, ask_deleted: bool = False) -> Study:
        settings = Settings(ask_deleted=ask_deleted, **self.settings)
        judge = Rates(0.95, 0.1) if settings.assist else None
        return Study(self.graph, [Design(settings)], self.scenario, answered=1, judge=judge)


FIXES = [
    Case("audit-no-cause", "deletes the wrong triples", (0.1,)),
    Case("correct", "replaces them by the right ones, with a cause", (0.1,)),
    Case("correct-no-cause", "does that without a cause", (0.1,)),
    Case("at-once", "does that right after each verdict", (0.1,)),
    Case("append-no-cause", "adds the right ones beside them", (0.1,)),
    Case("entities-no-cause", "deletes their entities", (0.1,)),
    Case("flag-no-cause", "moves them to another stratum", (0.1,), settings=BY_SOURCE),
    Case("approve-no-cause", "does that to the correct ones", (0.1,), settings=BY_SOURCE),
    Case("merge-no-cause", "merges their entities into others", (0.1,)),
    Case("undo-no-cause", "corrects them, and takes that back", (0.1,)),
]
MIXED = [
    Case("growth", "10% growth, no fixes", (0.25,)),
    Case("correct-growth", "corrections, 10% growth", (0.25,)),
    Case("churn", "10% churn, no fixes", (0.3,)),
    Case("churn-in-pieces", "that in eight pieces", (0.3,)),
    Case("churn-of-errors", "5% churn that takes wrong triples four times as often", (1.1, 0.7)),
    Case("audit-light-churn", "findings deleted, 2% churn", (1.1, 0.25)),
    Case("audit-churn", "findings deleted, 10% churn", (1.1, 0.7)),
    Case("audit-churn-in-pieces", "that in eight pieces", (1.1, 0.7)),
    Case("third-churn", "a third of them deleted, 10% churn", (1.1, 0.7)),
    Case("tenth-churn", "a tenth of them deleted, 10% churn", (1.1, 0.7)),
    Case("entities-churn", "their entities deleted, 10% churn", (1.1, 0.7)),
    Case("correct-churn", "corrections with a cause, 10% churn", (1.1, 0.7)),
    Case("at-once-churn", "corrections after each verdict, 5% churn", (1.1, 0.7)),
    Case("audit-cleanup-churn", "deletes with a cause, 30% of all errors gone, 5% churn", (1.1, 0.7)),
    Case("correct-cleanup", "corrections, then 20% of all errors cleaned up", (1.1, 0.7)),
    Case("predicate-no-cause", "the predicate of one finding deleted", (1.1, 0.7)),
    Case("sparing-churn", "30% churn that spares what was found correct", (1.1, 1.1)),
]
OTHER_GRAPHS = [
    Case("third-churn", "600 triples", (1.1, 0.7), SMALL_GRAPH),
    Case("sparing-churn", "600 triples", (1.1,), SMALL_GRAPH),
    Case("third-churn", "1 to 18 triples an entity", (1.1, 0.7), LARGE_ENTITIES),
    Case("churn", "1 to 18 triples an entity", (0.3,), LARGE_ENTITIES),
    Case("third-churn", "4 strata", (1.1, 0.7), settings=BY_SOURCE),
    Case("third-churn", "18 strata", (1.1, 0.7), settings={"stratify_by": "predicate"}),
    Case("third-churn", "a judge", (1.1, 0.7), settings={"assist": "judge"}),
    Case(
        "doubted-no-cause",
        "a judge, and the owner deletes what it doubted",
        (1.1,),
        settings={"assist": "judge"},
    ),
]
CASES = [*FIXES, *MIXED, *OTHER_GRAPHS]


def cost(summary: Summary) -> float:
    """A round's hours, as a share of the first evaluation's."""
    return fmean(step.hours for step in summary.steps[1:]) / summary.steps[0].hours


def cell(summary: Summary) -> str:
    return f"{summary.coverage:.3f} ± {summary.coverage_error:.3f}, {cost(summary):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    print("| `--scenario` | each round | by default | with `ask_deleted` | runs |\n|---|---|---|---|---|")
    for case in CASES:
        if given.only in f"{case.scenario} {case.words}":
            cells = [
                cell(case.study(bool(asking)).run(given.runs, given.jobs)[0])
                for asking in range(len(case.costs))
            ]
            print(
                f"| `{case.scenario}` | {case.words} | {' | '.join([*cells, ''][:2])} | {given.runs} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
