"""An evaluator or a reader that follows the changes must say what a new one would."""

import random

import pytest

from kgacc import Monitor
from kgacc.core.evaluator.evaluator import Evaluator
from kgacc.core.identity import triple_id
from kgacc.core.pipeline import Pipeline, finished
from kgacc.core.records.delta import parse_delta
from kgacc.core.settings import Settings
from kgacc.core.shard.shard import Shard
from kgacc.core.storage.store import MemoryStore
from kgacc.runners.embedded import Embedded
from streams.kafka import wire
from streams.kafka.reporting import MissedError, Placed, Receiver, Sender

from ..helpers import answer_all, deletes, figures, graph, verdicts
from ..inside import rows_of

HUB = [{"s": "hub", "p": f"p{n}", "o": "right", "source": "0"} for n in range(3000)]


def by_source(count, entities):
    return [add for n in range(count) for add in graph(entities, 0.8, f"{n}-", n, source=str(n))]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"stratify_by": "source", "pool_share": 0.1},
        pytest.param(
            {"stratify_by": "source", "stratum_epsilon": 0.15, "budget_hours": 9}, marks=pytest.mark.long
        ),
    ],
    ids=["plain", "pooled", "margins"],
)
def test_it_agrees_with_one_that_starts_anew_at_each_step(settings, tmp_path):
    rng, kept, anew = random.Random(0), Monitor(**settings), Monitor(state=tmp_path, **settings)
    adds = HUB[:200] + by_source(12, 40)
    for step in range(60):
        tasks = kept.tasks()
        said = [label | {"by": rng.choice("ab")} for label in verdicts(rng.sample(tasks, min(4, len(tasks))))]
        said = [label | {"verdict": "unsure"} if rng.random() < 0.1 else label for label in said]
        deltas = [rng.choice([add, *deletes([add]), add | {"source": "1"}]) for add in rng.sample(adds, 3)]
        anew.close()
        anew = Monitor(state=tmp_path)
        for monitor in (kept, anew):
            monitor.label(said) if step % 2 else monitor.apply(deltas if step else adds)
        assert (figures(kept.estimate()), kept.tasks()) == (figures(anew.estimate()), anew.tasks())
    assert kept.estimate().labelled > 100


def test_ageing_agrees_with_one_that_starts_anew(monkeypatch, tmp_path):
    settings = {"stratify_by": "source", "stratum_epsilon": 0.2, "epsilon": 0.3, "label_max_age_days": 3.5}
    kept, anew, aged = Monitor(**settings), Monitor(state=tmp_path, **settings), 0
    for day in range(9):
        monkeypatch.setattr("time.time", lambda day=day: 1.8e9 + day * 86_400)
        anew.close()
        anew = Monitor(state=tmp_path)
        has_aged = day and kept.estimate().status == "sampling"
        aged += bool(has_aged)
        for monitor in (kept, anew):
            monitor.apply(graph(200, 0.8, f"{day}-", day, source=str(day)))
        assert (figures(kept.estimate()), kept.tasks()) == (figures(anew.estimate()), anew.tasks())
        for monitor in (kept, anew):
            answer_all(monitor)
    assert aged >= 3


def test_on_a_small_graph_the_sample_does_not_spread_over_all_of_it():
    monitor = Monitor()
    monitor.apply(graph(1100, 0.85))
    answer_all(monitor)
    rows = rows_of(monitor)
    Pipeline([Shard(rows, Settings())], evaluator := Evaluator(rows, Settings())).settle(0)
    [view] = evaluator.views
    assert len(view.draws) < view.group.size / 3


def test_a_report_travels_as_what_has_changed():
    shard, sender, receiver, sizes = Shard(MemoryStore(), Settings()), Sender(), Receiver(), []

    def parts(deltas):
        list(shard.apply(list(map(parse_delta, deltas)), 0))
        report = finished(shard.report())
        values = sender.encode(Placed(report, {}), 0)
        sizes.append(sum(map(len, values)))
        return report, [wire.decode(value, "inbox") for value in values]

    for deltas in (graph(2000), graph(1, prefix="new"), deletes(graph(50))):
        report, [part] = parts(deltas)
        assert receiver.take(part).report == report
    assert sizes[1] < sizes[0] / 50
    parts(graph(50))
    with pytest.raises(MissedError):
        receiver.take(parts([])[1][0])
    sender.begin_again()
    report, [part] = parts([])
    assert receiver.take(part).report == report


def test_a_reader_that_follows_the_changes_has_what_a_new_one_reads(tmp_path):
    def seen(state):
        labels = state.labels
        return (
            labels.votes,
            labels.terms,
            labels.doubtful,
            labels.found_wrong,
            state.analysis.slices("predicate"),
        )

    monitor, adds, reader = Monitor(state=tmp_path), graph(300, 0.7), Embedded(tmp_path)
    monitor.apply(adds)
    first = verdicts(monitor.tasks())
    unsampled = {"id": triple_id("new", "p", "wrong"), "verdict": "wrong"}
    for step in [
        lambda: monitor.label([*first, unsampled]),
        lambda: monitor.label(
            {**first[0], "verdict": "wrong" if first[0]["verdict"] == "correct" else "correct", "by": "b"}
        ),
        lambda: monitor.label([{"by": "b", "retract": True}, {**first[1], "verdict": "unsure"}]),
        lambda: monitor.apply([*deletes(adds[20:]), {"s": "new", "p": "p", "o": "wrong"}]),
        lambda: monitor.label({**d, "verdict": "wrong", "by": "c"} for d in adds),
        lambda: Monitor(state=tmp_path, reviewers=["c"]),
        lambda: monitor.erase(term="e1"),
    ]:
        before = seen(reader.state())
        step()
        assert seen(reader.state()) == seen(Embedded(tmp_path).state()) != before
