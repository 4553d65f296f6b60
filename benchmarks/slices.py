"""Measures slices and comparisons, for the tables in benchmarks/README.md.

usage: python -m benchmarks.slices LABELLED_FOLDER [--runs N] [--only slices|comparisons]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from math import hypot
from pathlib import Path
from statistics import fmean

import numpy as np

from kgacc.core.analysis.marks import Mark
from kgacc.core.records.delta import AUDIT
from kgacc.core.settings import Settings
from kgacc.simulation.designs import Design
from kgacc.simulation.graphs import Labelled, Recipe
from kgacc.simulation.owners import ACTS
from kgacc.simulation.trial import Trial

from .coverage import read_labelled

MAIN_PREDICATES = 12
SLICE_CASES = {
    "plain": (None, None),
    "strata by source": ("source", None),
    "after corrections": (None, "correct"),
    "strata, and entities deleted": ("source", "entities"),
}
# The share added and its accuracy, the share deleted, the strata, and the owner's act.
CHANGES = {
    "adding 10% at 0.9, deleting 3%": (0.1, 0.9, 0.03, None, None),
    "adding 10% at 0.3, deleting 3%": (0.1, 0.3, 0.03, None, None),
    "the same, with strata by batch": (0.1, 0.3, 0.03, "batch", None),
    "correcting what was found, and the first row": (0.1, 0.9, 0.03, None, "correct"),
    "adding 50% at 0.7, deleting 30%": (0.5, 0.7, 0.3, None, None),
}


def with_sources(graph: Labelled) -> Labelled:
    """Three that say nothing about errors, so that each slice crosses them all."""
    for delta in graph.deltas:
        delta.source = str(len(delta.s) % 3)
    return graph


def slices_cover(graph: Labelled, seed: int, by: str | None, act: str | None) -> Iterator[tuple[str, bool]]:
    """For each main predicate that is listed."""
    trial = Trial(Design(Settings(stratify_by=by)), seed, answered=1)
    trial.add(graph)
    trial.evaluate()
    if act:
        ACTS[act](trial, AUDIT)
        trial.evaluate()
    truths = defaultdict(list)
    for (_, p, _), correct in trial.live.items():
        truths[p].append(correct)
    main = dict(Counter(delta.p for delta in graph.deltas).most_common(MAIN_PREDICATES))
    for one in trial.analysis().slices("predicate"):
        if one.name in main:
            yield one.name, one.low - 1e-9 <= fmean(truths[one.name]) <= one.high + 1e-9


def comparison(
    seed: int, added: float, accuracy: float, deleted: float, by: str | None, act: str | None
) -> tuple[bool, float]:
    """Whether it covers, and its width as a share of that for two independent estimates."""
    rng, entities = np.random.default_rng(seed), 1000
    trial = Trial(Design(Settings(stratify_by=by)), seed, answered=1)
    trial.add(Recipe(0.9, entities).generate(rng))
    trial.evaluate()
    trial.mark(Mark("before"))
    if act:
        ACTS[act](trial, AUDIT)
        trial.evaluate()
    live = list(trial.live)
    trial.delete([live[at] for at in rng.choice(len(live), round(deleted * len(live)), replace=False)])
    trial.add(Recipe(accuracy, round(added * entities)).generate(rng, "new"))
    trial.evaluate()
    then, now, found = trial.steps[0].settled, trial.steps[-1].settled, trial.analysis().compare("before")
    width = (found.high - found.low) / hypot(then.high - then.low, now.high - now.low)
    return found.low - 1e-9 <= now.truth - then.truth <= found.high + 1e-9, width


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--only", choices=["slices", "comparisons"])
    given = parser.parse_args()
    if given.only != "comparisons":
        print("| case | NELL | its worst | DBpedia | its worst |\n" + "|---" * 5 + "|")
        graphs = [with_sources(read_labelled(given.folder / f"{name}.csv")) for name in ("nell", "dbpedia")]
        for name, case in SLICE_CASES.items():
            cells = []
            for graph in graphs:
                covered = defaultdict(list)
                for seed in range(given.runs):
                    for predicate, covers in slices_cover(graph, seed, *case):
                        covered[predicate].append(covers)
                shares = list(map(fmean, covered.values()))
                cells += [f"{fmean(shares):.3f}", f"{min(shares):.3f}"]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if given.only != "slices":
        print("\n| change | coverage | width |\n|---|---|---|")
        for name, change in CHANGES.items():
            covers, widths = zip(*(comparison(seed, *change) for seed in range(given.runs)), strict=True)
            print(f"| {name} | {fmean(covers):.3f} | {fmean(widths):.2f} |", flush=True)


if __name__ == "__main__":
    main()
