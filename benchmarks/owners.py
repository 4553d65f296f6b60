"""Holds the interval to its targets under owners who act on the findings. Prints the table in docs/fixes.md.

usage: python -m benchmarks.owners [--runs N] [--only TEXT]
"""

import argparse

from kgacc.core.settings import Settings
from kgacc.simulation.designs import Design
from kgacc.simulation.graphs import Recipe
from kgacc.simulation.scenarios import SCENARIOS
from kgacc.simulation.summary import Summary

from .coverage import Case

OWNERS = {
    "audit": "deletes the wrong triples",
    "correct": "replaces them by the right ones",
    "append": "adds the right ones beside them",
    "entities": "deletes their entities",
    "flag": "gives them another source and score",
    "approve": "does that to the correct ones",
    "merge": "merges their entities into others",
    "predicate": "deletes the predicate of one finding",
    "undo": "corrects them, and takes that back",
    "correct-cleanup": "corrects them, then cleans the whole graph",
    "correct-churn": "corrects them while the graph turns over",
}
SIZES = ((1, 3), (1, 18))


def case(scenario: str, sizes: tuple[int, int]) -> Case:
    settings = Settings(stratify_by="source" if scenario.startswith(("flag", "approve")) else None)
    name = f"{scenario}, entities of up to {sizes[1]}"
    return Case(name, Recipe(0.8, sizes=sizes), 0.94, Design(settings), scenario, rises="cleanup" in scenario)


def two_rounds(summary: Summary) -> float:
    """Their hours, as a share of the first evaluation's."""
    fresh, first, second = (step.hours for step in summary.steps[:3])
    return (first + second) / fresh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    print(
        "| `--scenario` | the owner | 1 to 3 triples | unmarked | 1 to 18 triples | unmarked |\n"
        + "|---" * 6
        + "|"
    )
    for name, act in OWNERS.items():
        if given.only not in name:
            continue
        cells = []
        for sizes in SIZES:
            for scenario in (name, f"{name}-unmarked"):
                summaries = case(scenario, sizes).study(None).run(given.runs) if scenario in SCENARIOS else []
                cells.append("".join(f"{s.coverage:.3f}, {two_rounds(s):.2f}" for s in summaries))
        print(f"| `{name}` | {act} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
