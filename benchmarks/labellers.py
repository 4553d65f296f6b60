"""What whole sheets and real votes cost. Prints the two tables in docs/labellers.md.

usage: python -m benchmarks.labellers VOTES_FILE [--runs N]
"""

import argparse
import csv
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from kgacc import Estimate, Monitor
from kgacc.core.settings import Settings
from kgacc.simulation.designs import Design
from kgacc.simulation.graphs import Recipe
from kgacc.simulation.trial import Measurement, Terms, Trial

CHANGES = ("doubled", "half deleted", "a new stratum")
Votes = dict[Terms, dict[str, str]]


def after_change(change: str, recipe: Recipe, seed: int, answered: float) -> Measurement:
    """What it takes to get back to `ok`, for a labeller who does this share of the tasks between looks."""
    rng = np.random.default_rng(seed)
    trial = Trial(
        Design(Settings(stratify_by="batch" if change == "a new stratum" else None)), seed, answered
    )
    trial.add(recipe.generate(rng))
    trial.evaluate()
    if change == "half deleted":
        trial.delete([triple for triple in trial.live if rng.random() < 0.5])
    else:
        trial.add(
            replace(recipe, entities=recipe.entities // (1 if change == "doubled" else 2)).generate(rng, "1")
        )
    trial.evaluate()
    return trial.steps[1].settled


def students_votes(path: Path) -> Votes:
    votes: Votes = defaultdict(dict)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if not row["by"].startswith("expert"):
                votes[row["subject"], row["predicate"], row["object"]][row["by"]] = row["verdict"]
    return votes


def audit(votes: Votes, seed: int, alone: bool) -> Estimate:
    """Whole sheets. A triple goes to a student who voted on it: if possible, one who has not answered."""
    rng = random.Random(seed)
    with Monitor(seed=seed) as monitor:
        monitor.apply({"s": s, "p": p, "o": o} for s, p, o in votes)
        while tasks := monitor.tasks():
            labels = []
            for task in tasks:
                for t in task.triples:
                    said = votes[t.s, t.p, t.o]
                    by = rng.choice(sorted(said.keys() - set(task.answered)) or sorted(said))
                    labels.append({"id": t.id, "verdict": said[by], "by": "one" if alone else by})
            monitor.label(labels)
        return monitor.estimate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("votes", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    seeds, votes = range(arguments.runs), students_votes(arguments.votes)
    print("| labellers | reach `ok` | mean hours | most hours |\n|---|---|---|---|")
    for name, alone in (("the students", False), ("the same votes under one name", True)):
        ends = [audit(votes, seed, alone) for seed in seeds]
        ok, hours = sum(e.status == "ok" for e in ends), [e.hours for e in ends]
        print(f"| {name} | {ok} of {len(ends)} | {fmean(hours):.1f} | {max(hours):.1f} |", flush=True)
    print(
        "\n| change | accuracy | single tasks | whole sheets | ratio | rounds | coverage |\n"
        + "|---" * 7
        + "|"
    )
    for change in CHANGES:
        for accuracy in (0.7, 0.95):
            single, whole = (
                [after_change(change, Recipe(accuracy, 2000), seed, answered) for seed in seeds]
                for answered in (0.001, 1)
            )
            a, b = (fmean(reading.labels for reading in readings) for readings in (single, whole))
            print(
                f"| {change} | {accuracy} | {a:.0f} | {b:.0f} | {b / a:.2f} "
                f"| {fmean(r.rounds for r in whole):.1f} "
                f"| {fmean(r.covers for r in single):.2f}, {fmean(r.covers for r in whole):.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
