"""Measures how well two versions are told apart, and whether deleting suspects leaves the interval sound.

usage: python -m benchmarks.versions JUDGED_FOLDER [--runs N] [--only TEXT]
"""

import argparse
import csv
import gc
import random
from collections import Counter
from collections.abc import Callable
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from kgacc import Monitor

Truth = dict[tuple[str, str, str], bool]


class Case(NamedTuple):
    """The second version rewords a share of the triples, gains so much on those, and loses correct ones."""

    reworded: float = 0.6
    gain: float = 0.0
    lost: float = 0.0
    # Whether each version is labelled for its own estimate first, and whether the findings are then fixed.
    labelled: bool = False
    fixing: bool = False
    # The graph is taken so many times, so that the labels are a small part of it.
    copies: int = 1


CASES = {
    "a gain of 9 points": Case(gain=0.09),
    "the same, after each version's own labels": Case(gain=0.09, labelled=True),
    "a gain of 7 points": Case(gain=0.07),
    "a loss of 9 points": Case(gain=-0.09),
    "no gain": Case(),
    "no gain, after each version's own labels": Case(labelled=True),
    "a gain of 9 points, on ten copies of the graph": Case(gain=0.09, copies=10),
    "no gain, on ten copies": Case(copies=10),
    "the same, with the findings deleted after each sheet": Case(fixing=True, copies=10),
    "no gain, and 10% reworded": Case(reworded=0.1),
    "two thirds of the correct triples lost": Case(reworded=0, lost=2 / 3),
}


class Outcome(NamedTuple):
    decision: str
    covers: bool
    counts_cover: bool
    labels: int
    unchanged: int


def read(path: Path, column: str = "label") -> Truth:
    with path.open(newline="", encoding="utf-8") as file:
        return {(r["subject"], r["predicate"], r["object"]): r[column] == "1" for r in csv.DictReader(file)}


def second_version(first: Truth, case: Case, rng: random.Random) -> Truth:
    reworded = rng.sample(sorted(first), round(case.reworded * len(first)))
    turned = set([x for x in reworded if first[x] != (case.gain > 0)][: round(abs(case.gain) * len(first))])
    second = dict(first)
    for s, p, o in reworded:
        second[s, p, f"{o} (reworded)"] = second.pop((s, p, o)) != ((s, p, o) in turned)
    return {x: correct for x, correct in second.items() if not (correct and rng.random() < case.lost)}


def adds(truth: Truth) -> list[dict[str, str]]:
    return [{"s": s, "p": p, "o": o} for s, p, o in truth]


def answer(monitor: Monitor, truth: Truth, after: Callable[[], object] = list, **which: str) -> list[tuple]:
    asked = []
    while triples := [t for task in monitor.tasks(**which) for t in task.triples]:
        monitor.label({"id": t.id, "label": truth[t.s, t.p, t.o]} for t in triples)
        asked += [(t.s, t.p, t.o) for t in triples]
        after()
    return asked


def compared(first: Truth, case: Case, seed: int) -> Outcome:
    first = {
        (f"{s}{'+' * n}", p, o): correct for (s, p, o), correct in first.items() for n in range(case.copies)
    }
    second, monitor = second_version(first, case, random.Random(seed)), Monitor(seed=seed)
    truth = first | second

    def fix() -> None:
        monitor.apply([{**x, "cause": None} for x in monitor.fixes()])
        for x in monitor.wrong():
            second.pop((x["s"], x["p"], x["o"]), None)

    for version in (first, second):
        monitor.replace(adds(version), shrink=True)
        if case.labelled:
            answer(monitor, truth)
        if version is first:
            monitor.mark("first")
    asked = answer(monitor, truth, fix if case.fixing else list, against="first")
    found, gain = monitor.compare("first"), fmean(second.values()) - fmean(first.values())
    more = sum(second.values()) - sum(first.values())
    return Outcome(
        found.decision,
        found.low - 1e-9 <= gain <= found.high + 1e-9,
        found.correct_difference_low <= more <= found.correct_difference_high,
        len(asked),
        sum([x in first and x in second for x in asked]),
    )


def cleaned(truth: Truth, passed: Truth, seed: int) -> tuple[bool, bool, bool, float]:
    """Whether the suspects' count covers, the interval at once and after more labels, and their hours."""
    monitor, rng = Monitor(seed=seed, assist="score"), random.Random(seed)
    monitor.apply(
        {**x, "score": (passed[key] + rng.random()) / 2} for x, key in zip(adds(truth), truth, strict=True)
    )
    answer(monitor, truth)
    suspects, hours = monitor.suspects(), monitor.estimate().hours
    gone = {(x["s"], x["p"], x["o"]) for x in suspects.rows}
    monitor.apply(suspects.deletes)
    accuracy, at_once = fmean([correct for x, correct in truth.items() if x not in gone]), monitor.estimate()
    answer(monitor, truth)
    return (
        suspects.wrong_low <= sum([not truth[x] for x in gone]) <= suspects.wrong_high,
        at_once.low <= accuracy <= at_once.high,
        (last := monitor.estimate()).low <= accuracy <= last.high,
        last.hours - hours,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    gc.set_threshold(200_000, 50, 50)
    first, seeds = read(given.folder / "factbench.csv"), range(given.runs)
    print("| second version | better | worse | close | coverage | of the count | labels | unchanged |")
    print("|---" * 8 + "|")
    with Pool() as pool:
        for name in [name for name in CASES if given.only in name]:
            runs = pool.map(partial(compared, first, CASES[name]), seeds)
            decided = Counter([run.decision for run in runs])
            shares = [decided[x] / len(runs) for x in ("better", "worse", "close")]
            means = [fmean(column) for column in list(zip(*runs, strict=True))[1:]]
            cells = [f"{x:.3f}" for x in (*shares, *means[:2])] + [f"{x:.0f}" for x in means[2:]]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        if given.only in "suspects":
            print("\n| graph | count of errors | interval at once | after more labels | their hours |")
            print("|---" * 5 + "|")
            for name in ("factbench", "dbpedia"):
                truth, passed = (read(given.folder / f"{name}.csv", x) for x in ("label", "gemma2_retrieval"))
                columns = zip(*pool.map(partial(cleaned, truth, passed), seeds), strict=True)
                print(f"| {name} | {' | '.join([f'{fmean(x):.3f}' for x in columns])} |", flush=True)


if __name__ == "__main__":
    main()
