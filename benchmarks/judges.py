"""Measures a judge's help, for the table in benchmarks/README.md.

usage: python -m benchmarks.judges JUDGED_FOLDER [--runs N] [--only TEXT] [--epsilon E] [--answered SHARE]
"""

import argparse
import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from kgacc.core.settings import Settings
from kgacc.simulation.designs import designs
from kgacc.simulation.graphs import Labelled, Recipe
from kgacc.simulation.labellers import Judge, Rates, Recorded, Terms
from kgacc.simulation.study import Study

from .coverage import read_labelled

Setup = Callable[[Path], tuple[Labelled | Recipe, Judge | None]]
ENTITIES = 1000
BLIND_SHARE = 0.06


def recorded(name: str, column: str, folder: Path) -> tuple[Labelled, Judge]:
    with (folder / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    said = {(r["subject"], r["predicate"], r["object"]): float(r[column]) for r in rows if r[column]}
    return read_labelled(folder / f"{name}.csv"), Recorded(said)


def generated(accuracy: float, judge: Judge | None, _folder: Path) -> tuple[Recipe, Judge | None]:
    return Recipe(accuracy, ENTITIES), judge


def blind(_folder: Path) -> tuple[Labelled, Judge]:
    graph = Recipe(0.8 / (1 - BLIND_SHARE), ENTITIES).generate(np.random.default_rng(0))
    unseen = {delta.s for delta in graph.deltas[: round(BLIND_SHARE * len(graph.deltas))]}
    said = {
        (d.s, d.p or "", d.o or ""): float(right or d.s in unseen) for d, right in zip(*graph, strict=True)
    }
    correct = [right and delta.s not in unseen for delta, right in zip(*graph, strict=True)]
    return Labelled(graph.deltas, correct), Recorded(said)


def selective(triple: Terms, correct: bool, seed: int) -> float | None:
    """Keeps quiet on most wrong triples, so that what it does say flatters the graph."""
    return Rates(0.95, 0.5)(triple, correct, seed) if Rates(0.9, 0.3)(triple, correct, seed + 1) else None


@dataclass(frozen=True)
class Case:
    name: str
    setup: Setup
    most_hours: float | None
    coverage: float = 0.94
    assist: str = "judge"

    def study(
        self, folder: Path, answered: float = 0.2, scenario: str = "static", **settings: object
    ) -> Study:
        graph, judge = self.setup(folder)
        chosen = designs(Settings(assist=self.assist, **settings), ["savings"], graph, scenario != "static")
        return Study(graph, chosen, scenario, answered, judge)


CASES = [
    Case("FactBench, `gemma2_retrieval`", partial(recorded, "factbench", "gemma2_retrieval"), 0.65),
    Case("accuracy 0.7; passes 95% of right, 10% of wrong", partial(generated, 0.7, Rates(0.95, 0.1)), 0.45),
    Case("accuracy 0.8; perfect, but passes 6% of entities that are all wrong", blind, None, 0.93),
    Case("DBpedia, `gemma2_retrieval`", partial(recorded, "dbpedia", "gemma2_retrieval"), 1.03),
    Case("YAGO, `gemma2_retrieval`", partial(recorded, "yago", "gemma2_retrieval"), 1.03),
    Case("accuracy 0.9; a coin", partial(generated, 0.9, Rates(0.5, 0.5)), 1.03),
    Case("accuracy 0.9; backwards", partial(generated, 0.9, Rates(0.1, 0.9)), 1.03),
    Case("accuracy 0.8; skips 70% of wrong, 10% of right", partial(generated, 0.8, selective), 1.03),
    Case("FactBench, `gemma2_alone`", partial(recorded, "factbench", "gemma2_alone"), 1.03),
    Case("accuracy 0.7; its own scores", partial(generated, 0.7, None), 1.03, assist="score"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="")
    parser.add_argument("--epsilon", type=float, default=0.05)
    parser.add_argument("--answered", type=float, default=0.2)
    given = parser.parse_args()
    print("| graph; judge | hours | against no judge | coverage | without |\n" + "|---" * 5 + "|")
    for case in CASES:
        if given.only in case.name:
            study = case.study(given.folder, given.answered, epsilon=given.epsilon)
            helped, plain = study.run(given.runs)
            cost = f"{helped.hours:.2f} | {helped.against_unaided:.2f}"
            print(f"| {case.name} | {cost} | {helped.coverage:.3f} | {plain.coverage:.3f} |", flush=True)


if __name__ == "__main__":
    main()
