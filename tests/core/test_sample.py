"""After every step, the draws equal a brute-force recomputation from the live set."""

import random

import pytest
from msgspec.structs import replace

from kgacc.core.evaluator.evaluator import Evaluator
from kgacc.core.inputs import DELTAS
from kgacc.core.pipeline import Pipeline
from kgacc.core.records.delta import Delta
from kgacc.core.records.label import parse_label
from kgacc.core.sampling.order import first_phase_size
from kgacc.core.settings import Settings
from kgacc.core.shard import graph as graph_module
from kgacc.core.shard import reservoirs
from kgacc.core.shard.shard import Shard
from kgacc.core.storage import keys
from kgacc.core.storage import store as store_module
from kgacc.core.storage.store import MemoryStore

from ..helpers import figures, verdicts
from .reference import Reference


class System:
    """Shards and an evaluator that can be rebuilt from their stores, as after a restart."""

    def __init__(self, settings, shards):
        self.stores = [MemoryStore() for _ in range(shards + 1)]
        self.has_had_an_alarm = False
        self.restart(settings)

    def restart(self, settings):
        count = len(self.stores) - 1
        shards = [Shard(self.stores[i], settings, i, count) for i in range(count)]
        self.pipeline = Pipeline(shards, Evaluator(self.stores[-1], settings, count))

    def check(self, reference, expected):
        estimate = self.pipeline.settle(0)
        assert estimate.triples == len(reference.live)
        assert {s.name: s.triples for s in estimate.strata} == reference.counts()
        assert (estimate.checksum, estimate.unmatched_deletes) == (reference.checksum(), reference.unmatched)
        views = {frozenset(view.group.triples): view for view in self.pipeline.evaluator.views}
        assert views.keys() == expected.keys()
        for names, view in views.items():
            draws = [[(x.s, x.p, x.o) for x in draw.facts] for draw in view.draws]
            assert len(draws) >= min(view.group.gap, len(expected[names]))
            if view.panel.order.number:
                self.has_had_an_alarm = True
                assert [draw[0][0] for draw in draws] == reference.subjects(names, view.panel.order)[
                    : len(draws)
                ]
                assert all(reference.stratum(triple) in names for draw in draws for triple in draw)
            else:
                assert draws == expected[names][: len(draws)]
        return figures(estimate), self.pipeline.evaluator.tasks


def step(reference, systems, deltas=()):
    reference.apply(deltas)
    expected = reference.draws()
    outcomes = []
    for system in systems:
        system.pipeline.apply(DELTAS, deltas)
        outcomes.append(system.check(reference, expected))
    assert all(outcome == outcomes[0] for outcome in outcomes)
    return outcomes[0]


def answer(systems, tasks, verdict="correct"):
    for system in systems:
        system.pipeline.evaluator.label([parse_label(v) for v in verdicts(tasks, lambda t: verdict)], 0)


def random_add(rng, entities):
    return Delta(
        "hub" if rng.random() < 0.1 else f"é{rng.randrange(entities)}",
        f"p{int(rng.paretovariate(1))}",
        str(rng.randrange(300 if rng.random() < 0.5 else 3)),
        source=rng.choice([None, "a", "a", "b", f"rare{rng.randrange(40)}"]),
        batch=rng.choice([None, "x", "y"]),
        score=rng.choice([None, 0.5, rng.random()]),
        graph=rng.choice([None] * 4 + ["g1", "g2"]),
    )


def random_deltas(rng, live, count):
    known = list(live)
    for _ in range(count):
        kind, fresh = rng.random(), random_add(rng, 500)
        s, p, o = rng.choice(known) if known else (fresh.s, fresh.p, fresh.o)
        if kind < 0.55:
            known.append((fresh.s, fresh.p, fresh.o))
            yield fresh
        elif kind < 0.7:
            yield replace(fresh, s=s, p=p, o=o)
        elif kind < 0.99:
            yield Delta(s, p, o, "delete", graph=fresh.graph)
        else:
            yield Delta(s, op="delete", graph=fresh.graph)


@pytest.mark.parametrize(
    ("seed", "by", "m"),
    [
        (1, None, 3),
        (2, "source", 3),
        (3, "predicate", 2),
        *(
            pytest.param(*x, marks=pytest.mark.long)
            for x in ((4, "batch", 1), (5, "score", 5), (6, None, None))
        ),
    ],
)
def test_random_changes_through_one_and_several_shards(seed, by, m, monkeypatch):
    # Shallow reserves and short chunks make trims, refills and chunk ends frequent.
    monkeypatch.setattr(reservoirs, "REPORTED", 10)
    monkeypatch.setattr(reservoirs, "RESERVED", 20)
    monkeypatch.setattr(reservoirs, "RESERVE_FACTOR", 1.2)
    monkeypatch.setattr(graph_module, "CHUNK", 37)
    monkeypatch.setattr(store_module, "CHUNK", 101)
    rng, settings = random.Random(seed), Settings(seed=seed, stratify_by=by, m=m, pool_share=0.05)
    reference, systems = Reference(settings), [System(settings, 1), System(settings, 3)]
    for number in range(50):
        deltas = list(random_deltas(rng, reference.live, rng.choice([1, 1, 10, 100, 600])))
        if rng.random() < 0.08:
            deltas += [Delta(f"é{e}", op="delete") for e in range(500) if rng.random() < 0.7]
        _, tasks = step(reference, systems, deltas)
        answer(systems, tasks[: rng.randrange(6)])
        if number in (25, 35):
            answer(systems, tasks[:6], "wrong")
            step(reference, systems)
            step(reference, systems, [Delta(task.subject, op="delete", cause="audit") for task in tasks[:6]])
        if rng.random() < 0.2:
            rng.choice(systems).restart(settings)
    assert systems[0].has_had_an_alarm


def test_deleting_nine_tenths_and_then_lowering_epsilon(monkeypatch):
    scans = []
    scan = MemoryStore.scan
    monkeypatch.setattr(MemoryStore, "scan", lambda self, *args: scans.append(args[0]) or scan(self, *args))
    rng, settings = random.Random(9), Settings(seed=9)
    reference, systems = Reference(settings), [System(settings, 1), System(settings, 4)]
    scans.clear()
    adds = [Delta(f"e{rng.randrange(9000)}", "p", str(i)) for i in range(40_000)]
    step(reference, systems, adds)
    assert keys.TRIPLE not in scans
    window = first_phase_size(settings.epsilon)
    assert sum(1 for _ in systems[0].stores[0].scan(keys.ANCHOR)) < 2.5 * reservoirs.RESERVE_FACTOR * window

    estimate, tasks = step(reference, systems, [replace(d, op="delete") for d in rng.sample(adds, 36_000)])
    assert estimate.triples == 4000
    assert keys.TRIPLE in scans, "the reserve should have drained and been refilled"

    for epsilon in (0.05, 0.002):
        for system in systems:
            system.restart(replace(settings, epsilon=epsilon))
        while tasks := step(reference, systems)[1]:
            answer(systems, tasks)
        estimate, _ = step(reference, systems)
        assert (estimate.status, estimate.moe <= epsilon) == ("ok", True)
    assert estimate.draws > 1000
    assert sum(1 for _ in systems[0].stores[0].scan(keys.ANCHOR)) == 4000


def test_an_emptied_graph_leaves_no_rows_behind():
    rng, settings = random.Random(0), Settings(stratify_by="source")
    reference, system = Reference(settings), System(settings, 1)
    step(reference, [system], [random_add(rng, 50) for _ in range(3000)])
    estimate, tasks = step(
        reference, [system], [Delta(s, op="delete") for s in {t[0] for t in reference.live}]
    )
    assert (estimate.status, estimate.accuracy, tasks) == ("empty", None, [])
    assert {key for key, row in system.stores[0].changes.items() if row is not None} <= {
        keys.TOTALS,
        keys.ACTIVITY,
        keys.POOL_DEPTH,
        keys.UNUSED_PREDICATES,
        keys.SHARD_SHAPE,
    }


def test_terms_cannot_run_into_each_other():
    pipeline = System(Settings(), 1).pipeline
    pipeline.apply(
        DELTAS,
        [Delta("a", "b\0c", "d"), Delta("a\0b", "c", "d"), Delta("a", "b", "c\0d"), Delta("ab", "c", "d")],
    )
    pipeline.apply(DELTAS, [Delta("a", op="delete")])
    assert pipeline.settle(0).triples == 2
