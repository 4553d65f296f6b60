"""The table of docs/method.md on fewer runs. Each row must prove its coverage, by Wald's sequential test."""

from dataclasses import replace
from math import log
from statistics import fmean

import pytest

from benchmarks import owners
from benchmarks.coverage import CASES
from kgacc.simulation.designs import Design
from kgacc.simulation.graphs import Recipe

from ..helpers import data_path

# A coverage this far under its target passes with at most this chance. Twice as far, with under 1%.
SLACK, RISK = 0.06, 0.1
MOST_RUNS = 600
BASELINE_RUNS = 6


def prove_coverage(study, target):
    """The runs that it took, or None. A run of several steps is a bet on its share of them that cover."""
    runs, evidence, bad = [], 0, target - SLACK
    while len(runs) < MOST_RUNS and evidence > log(0.001):
        if len(runs) < BASELINE_RUNS or not study.designs[-1].afresh:
            runs.append(study.run_once(len(runs)))
        else:
            runs.append([*replace(study, designs=study.designs[:1]).run_once(len(runs)), []])
        steps = runs[-1][0]
        covered = fmean(step.settled.covers for step in steps[len(steps) > 1 :])
        evidence += log(covered * target / bad + (1 - covered) * (1 - target) / (1 - bad))
        if evidence > -log(RISK):
            return runs
    return None


def study_of(case):
    if isinstance(case.graph, Recipe):
        return replace(case, graph=replace(case.graph, entities=min(1000, case.graph.entities))).study(None)
    return case.study(data_path("labelled"))


QUICK = ("DBpedia", "YAGO", "correct")


def param(name, *values):
    return pytest.param(*values, id=name, marks=() if name in QUICK else pytest.mark.long)


@pytest.mark.parametrize("case", [param(case.name, case) for case in CASES])
def test_target(case):
    runs = prove_coverage(study := study_of(case), case.coverage)
    assert runs, f"coverage may be under {case.coverage - SLACK:.2f}"
    assert list(case.misses(study.summarise(runs), errors=3)) == []


# With the most triples of an entity.
OWNERS = {
    "audit-unmarked": 18, "correct": 3, "append-unmarked": 3, "entities": 18, "flag-unmarked": 3,
    "approve-unmarked": 3, "merge-unmarked": 3, "predicate": 18, "correct-cleanup": 3,
}  # fmt: skip


@pytest.mark.parametrize("scenario", [param(name, name) for name in OWNERS])
def test_an_owner(scenario):
    case = owners.case(scenario, (1, OWNERS[scenario]))
    runs = prove_coverage(study := replace(study_of(case), answered=1), case.coverage)
    assert runs, f"coverage may be under {case.coverage - SLACK:.2f}"
    summaries = study.summarise(runs)
    assert list(case.misses(summaries, errors=3)) == [] and owners.two_rounds(summaries[0]) < 1
    assert all(step.settled.high - step.settled.low <= 0.1 + 1e-9 for [steps] in runs for step in steps)


@pytest.mark.long
def test_the_check_fails_the_normal_interval_where_it_covers_83_per_cent():
    [dbpedia] = [case for case in CASES if case.name == "DBpedia"]
    case = replace(dbpedia, design=Design(dbpedia.design.settings, "normal"))
    assert prove_coverage(study_of(case), case.coverage) is None
