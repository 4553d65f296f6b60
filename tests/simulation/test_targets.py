"""The table of docs/method.md on fewer runs, with tolerances from the Monte Carlo error."""

from dataclasses import replace

import pytest

from benchmarks.coverage import CASES
from kgacc.simulation.designs import Design

from ..helpers import data_path


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_target(case):
    folder, runs = None, 80
    if isinstance(case.graph, str):
        folder = data_path("labelled")
    elif case.scenario == "updates":
        runs = 12
    elif case.scenario == "static":
        case = replace(case, graph=replace(case.graph, entities=1000))
    assert list(case.misses(case.measure(folder, runs), errors=3)) == []


def test_the_check_fails_the_normal_interval():
    [yago] = [case for case in CASES if case.name == "YAGO"]
    case = replace(yago, design=Design(yago.design.settings, "normal"))
    [miss] = case.misses(case.measure(data_path("labelled"), 80), errors=3)
    assert miss.startswith("coverage")
