"""The tables of docs/labellers.md on fewer runs."""

from statistics import fmean, stdev

import pytest

from benchmarks.labellers import CHANGES, after_change, audit, students_votes
from kgacc.simulation.graphs import Recipe

from ..helpers import data_path


@pytest.fixture(scope="module")
def votes():
    return students_votes(data_path("judged/dbpedia-votes.csv"))


def test_the_students_reach_ok(votes):
    ends = [audit(votes, seed, alone=False) for seed in range(12)]
    assert {e.status for e in ends} == {"ok"}
    assert fmean(e.hours for e in ends) <= 6.5


def test_a_lone_labeller_is_stopped_early_with_what_could_be_judged(votes):
    # In the last two, entities that are drawn again give verdicts far beyond the first sheet.
    for end in (audit(votes, seed, alone=True) for seed in (*range(8), 25, 82)):
        assert (end.status, end.hours < 6) == ("stalled", True)
        assert (
            "Of those that could be judged" in end.stalled_because and "second person" in end.stalled_because
        )


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.long
def test_whole_sheets_cost_little_more_than_single_tasks(change):
    single, whole = (
        [after_change(change, Recipe(0.8, 600), seed, share) for seed in range(8)] for share in (0.001, 1)
    )
    excess = [b.labels - 1.3 * a.labels for a, b in zip(single, whole, strict=True)]
    assert fmean(excess) < 2 * stdev(excess) / len(excess) ** 0.5
    assert fmean(reading.rounds for reading in whole) < 4
