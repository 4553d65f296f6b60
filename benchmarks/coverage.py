"""Measures the interval, for the table in benchmarks/README.md.

usage: python -m benchmarks.coverage LABELLED_FOLDER [--runs N] [--only TEXT]
"""

import argparse
import csv
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

from kgacc.core.records.delta import Delta
from kgacc.core.settings import Settings
from kgacc.simulation.designs import Design
from kgacc.simulation.graphs import Labelled, Recipe
from kgacc.simulation.study import Study
from kgacc.simulation.summary import Summary

DEFAULT = Design(Settings())


@dataclass(frozen=True)
class Case:
    """`graph` is a recipe, or the name of a labelled file. Figures are for the first design."""

    name: str
    graph: Recipe | str
    coverage: float
    design: Design = DEFAULT
    scenario: str = "static"
    baseline: Design | None = None
    hours: float | None = None
    bias: float | None = None
    # The most hours as a multiple of the baseline's.
    cost_ratio: float | None = None
    rises: bool = False

    def study(self, folder: Path | None) -> Study:
        graph = self.graph
        if isinstance(graph, str):
            assert folder
            graph = read_labelled(folder / f"{graph}.csv")
        return Study(graph, [d for d in (self.design, self.baseline) if d], self.scenario)

    def misses(self, summaries: list[Summary], errors: float) -> Iterator[str]:
        """The targets missed by more than this many Monte Carlo errors."""
        s = summaries[0]
        least = self.coverage - errors * sqrt(self.coverage * (1 - self.coverage) / s.runs)
        if s.coverage < least:
            yield f"coverage {s.coverage:.3f}"
        if self.scenario == "updates" and (s.pending_coverage or 0) < least:
            yield f"coverage while pending {s.pending_coverage:.3f}"
        hours = s.hours - errors * s.hours_error
        if self.hours and hours > self.hours:
            yield f"hours {s.hours:.2f}"
        if self.bias and abs(s.bias or 0) - errors * (s.bias_error or 0) >= self.bias:
            yield f"bias {s.bias:.4f}"
        if self.cost_ratio and hours > self.cost_ratio * (
            summaries[1].hours + errors * summaries[1].hours_error
        ):
            yield f"cost ratio {s.hours / summaries[1].hours:.2f}"
        first, last = s.steps[0], s.steps[-1]
        if self.rises and (last.accuracy or 0) - (first.accuracy or 0) < (last.truth - first.truth) / 2:
            yield "no rise"


AFRESH = Design(Settings(), afresh=True)
CASES = [
    Case("NELL", "nell", 0.95, hours=2.1),
    Case("YAGO", "yago", 0.95, hours=1.0),
    Case("DBpedia", "dbpedia", 0.95, hours=3.2),
    Case("CoDEx-S", "codex-s", 0.95, hours=2.1),
    Case("real clean-up", Recipe(), 0.94, scenario="cleanup", rises=True),
    Case(
        "1,000 strata",
        Recipe(strata=1000),
        0.94,
        Design(Settings(stratify_by="source")),
        baseline=DEFAULT,
        cost_ratio=1.5,
    ),
    *(
        Case(f"accuracy {accuracy}, {kind}", Recipe(accuracy, correlation=correlation), 0.94, bias=0.015)
        for accuracy in (0.5, 0.7, 0.9, 0.99)
        for kind, correlation in (("clustered", 0.2), ("independent", 0))
    ),
    Case("a hub with 30%", Recipe(hub=0.3), 0.94, bias=0.015),
    Case("confidence 0.90", Recipe(), 0.89, Design(Settings(confidence=0.9))),
    Case("confidence 0.99", Recipe(), 0.98, Design(Settings(confidence=0.99))),
    Case("ε 0.02", Recipe(), 0.94, Design(Settings(epsilon=0.02))),
    Case("ten updates, RS", Recipe(), 0.95, DEFAULT, "updates", AFRESH, cost_ratio=0.2),
    Case(
        "ten updates, SS",
        Recipe(),
        0.95,
        Design(Settings(stratify_by="batch")),
        "updates",
        AFRESH,
        cost_ratio=0.1,
    ),
]


def read_labelled(path: Path) -> Labelled:
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return Labelled(
        [Delta(r["subject"], r["predicate"], r["object"]) for r in rows], [r["label"] == "1" for r in rows]
    )


def row(case: Case, summaries: list[Summary]) -> str:
    s, notes = summaries[0], []
    if case.scenario == "updates":
        notes.append(f"{s.pending_coverage:.3f} while pending")
    if case.baseline:
        other = "afresh" if case.baseline.afresh else "unstratified"
        notes.append(f"{s.hours / summaries[1].hours:.3f} of {other}")
    if case.rises:
        first, last = s.steps[0], s.steps[-1]
        notes.append(
            f"truth {first.truth:.3f} to {last.truth:.3f}, "
            f"estimate {first.accuracy:.3f} to {last.accuracy:.3f}"
        )
    notes += [f"**missed: {miss}**" for miss in case.misses(summaries, errors=2)]
    return (
        f"| {case.name} | {s.coverage:.3f} ± {s.coverage_error:.3f} | {s.bias:+.4f} "
        f"| {s.hours:.2f} ± {s.hours_error:.2f} | {'; '.join(notes)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    print("| case | coverage | bias | hours | notes |\n" + "|---" * 5 + "|")
    for case in CASES:
        if arguments.only in case.name:
            print(row(case, case.study(arguments.folder).run(arguments.runs)), flush=True)


if __name__ == "__main__":
    main()
