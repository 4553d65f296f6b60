import random
from collections import Counter

import numpy as np
import pytest

from kgacc import Monitor
from kgacc.core.recall.hits import BEYOND, MISSING, Hits, cells
from kgacc.core.shard import gold as gold_module
from kgacc.metrics import evaluate

from ..helpers import answer_all, deletes, graph

KS = (1, 3, 10)


def random_deltas(rng, count, held):
    """Adds, score changes and deletes, which are also applied to the dict `held`."""
    deltas = []
    for _ in range(count):
        s, p, o = triple = f"s{rng.randrange(12)}", f"p{rng.randrange(4)}", f"o{rng.randrange(5)}"
        if (kind := rng.random()) < 0.02:
            deltas.append({"op": "delete", "s": s})
            for gone in [t for t in held if t[0] == s]:
                del held[gone]
        elif kind < 0.25:
            deltas.append({"op": "delete", "s": s, "p": p, "o": o, "cause": rng.choice([None, "audit"])})
            held.pop(triple, None)
        else:
            score = rng.choice([None, 0, 0.5, rng.random()])
            deltas.append({"s": s, "p": p, "o": o, "score": score})
            held[triple] = held.get(triple) if score is None else score
    return deltas


def assert_equals_offline(estimate, gold, triples, ks=KS):
    gold_records, records = (
        [{"s": s, "p": p, "o": o, "score": score} for (s, p, o), score in held.items()]
        for held in (gold, triples)
    )
    offline = evaluate(gold_records, records, ks)
    assert (estimate.gold, estimate.recall) == (len(gold), offline[0].recall)
    names = "k", "mean_recall_over_queries", "mean_recall_over_predicates"
    assert [[getattr(x, name) for name in names] for x in estimate.recall_at_k] == [
        [getattr(x, name) for name in names] for x in offline
    ]


@pytest.mark.parametrize("chunk", [1, 10_000])
def test_live_figures_equal_offline_ones_after_every_step(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(gold_module, "CHUNK", chunk)
    rng, gold, triples = random.Random(chunk), {}, {}
    for ks in (KS, KS, (2,), (1,)):
        with Monitor(state=tmp_path, recall_k=ks) as monitor:
            for _ in range(15):
                monitor.apply(random_deltas(rng, 40, triples))
                monitor.apply_gold(random_deltas(rng, 3, gold))
                assert_equals_offline(monitor.estimate(), gold, triples, ks)
    monitor = Monitor(state=tmp_path)
    monitor.apply_gold({"op": "delete", "s": s} for s, _, _ in gold)
    assert (monitor.estimate().gold, monitor.estimate().recall, monitor.estimate().recall_at_k) == (
        0,
        None,
        (),
    )


@pytest.mark.long
def test_live_figures_on_kafka_survive_a_kill_and_a_wiped_disk(deployment):
    rng, gold, triples = random.Random(0), {}, {}
    for disk in "aab":
        worker = deployment.start(disk, recall_k="1,3,10", session_seconds=6)
        for step in range(3):
            deployment.send("deltas", random_deltas(rng, 100, triples))
            deployment.send("gold", random_deltas(rng, 20, gold))
            if step < 2:
                assert_equals_offline(deployment.estimate(), gold, triples)
        worker.kill()


def test_f1_takes_the_accuracy_as_precision():
    monitor, adds = Monitor(), graph(1000)
    monitor.apply_gold(adds[:100])
    monitor.apply(adds + deletes(adds[:20]))
    assert (monitor.estimate().recall, monitor.estimate().f1) == (0.8, None)
    answer_all(monitor)
    e = monitor.estimate()
    assert e.f1 == pytest.approx(2 / (1 / e.accuracy + 1 / 0.8)) and e.recall_low < 0.8 < e.recall_high
    monitor.apply(adds)
    assert (monitor.estimate().recall, monitor.estimate().recall_low < 0.9) == (1, True)


@pytest.mark.parametrize(
    ("recall", "correlation", "entities"), [(0.5, 0.8, 40), (0.8, 0.3, 100), (0.97, 0.5, 30)]
)
def test_the_interval_allows_for_clustering(recall, correlation, entities):
    rng, runs, covered, spread = np.random.default_rng(0), 1000, 0, 1 / correlation - 1
    for _ in range(runs):
        sizes = rng.geometric(0.15, entities)
        found = rng.binomial(sizes, rng.beta(recall * spread, (1 - recall) * spread, entities))
        queries = (
            [BEYOND] * f + [MISSING] * (n - f) for n, f in zip(sizes.tolist(), found.tolist(), strict=True)
        )
        low, high = Hits(Counter(cell for placed in queries for cell in cells(placed, ()))).interval(0.95)
        covered += low <= recall <= high
    assert covered / runs > 0.95 - 3 * (0.95 * 0.05 / runs) ** 0.5
