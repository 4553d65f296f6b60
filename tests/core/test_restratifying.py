from dataclasses import replace

import pytest

from kgacc import Monitor, SettingsError
from kgacc.core.evaluator.evaluator import Evaluator
from kgacc.core.inputs import DELTAS
from kgacc.core.pipeline import Pipeline
from kgacc.core.records.delta import parse_delta
from kgacc.core.records.label import parse_label
from kgacc.core.settings import Settings
from kgacc.core.shard import rebuilding
from kgacc.core.shard.shard import Shard
from kgacc.core.storage import store as store_module
from kgacc.core.storage.store import MemoryStore

from ..helpers import answer_all, deletes, figures, graph, verdicts
from .test_sample import System

ADDS = graph(2000, 0.9, source="a", batch="1", score=0.8) + graph(
    1000, 0.6, "x", source="b", batch="1", score=0.4
)


def audited(state, **settings):
    with Monitor(state=state, **settings) as monitor:
        monitor.apply(ADDS)
        return answer_all(monitor), monitor.estimate()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"stratify_by": "source"}),
        ({"stratify_by": "source"}, {"stratify_by": None}),
        ({"stratify_by": "batch"}, {"stratify_by": "predicate"}),
        ({"stratify_by": "score"}, {"stratify_by": "score", "score_bands": [0.1]}),
    ],
)
def test_it_is_as_if_the_graph_had_begun_with_them(old, new, tmp_path):
    asked, _ = audited(tmp_path, **old)
    changed, fresh = Monitor(state=tmp_path, **new), Monitor(**new)
    fresh.apply(ADDS)
    fresh.label({"id": t.id, "label": t.o == "right"} for t in asked)
    for _ in range(2):
        assert (figures(changed.estimate()), changed.tasks()) == (figures(fresh.estimate()), fresh.tasks())
        assert changed.slices("source") == fresh.slices("source")
        for monitor in (changed, fresh):
            monitor.apply(deletes(ADDS[::3]))


@pytest.mark.parametrize("old", [None, "batch", "source"])
@pytest.mark.parametrize(
    "act",
    [
        lambda wrong: deletes(wrong, cause="audit"),
        lambda wrong: [{"op": "delete", "s": d["s"], "cause": "audit"} for d in wrong],
        lambda wrong: [{**d, "source": "flagged"} for d in wrong],
    ],
    ids=["triples deleted", "entities deleted", "flagged"],
)
def test_fixes_are_still_allowed_for(old, act, tmp_path):
    asked, before = audited(tmp_path, stratify_by=old)
    wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in asked if t.o == "wrong"]
    Monitor(state=tmp_path).apply(act(wrong))
    for new in ("predicate", "source"):
        estimate = Monitor(state=tmp_path, stratify_by=new).estimate()
    assert estimate.ghosts >= len(wrong)
    assert estimate.accuracy == pytest.approx(before.accuracy, abs=0.03)
    assert {s.name: s.high < 0.8 for s in estimate.strata if not s.pooled} == {"a": False, "b": True}


def test_it_goes_on_from_any_step_even_towards_other_strata(monkeypatch):
    monkeypatch.setattr(store_module, "CHUNK", 300)
    deltas, by_source = list(map(parse_delta, ADDS[::8])), Settings(stratify_by="source")

    def settled(store, settings, adds=()):
        pipeline = Pipeline([Shard(store, settings)], Evaluator(MemoryStore(), settings))
        pipeline.apply(DELTAS, adds)
        return replace(pipeline.settle(0), version=0), pipeline.evaluator.tasks

    settled(store := MemoryStore(), Settings(), deltas)
    crashes = []
    for _ in rebuilding.restratify(store, by_source, 1):
        crashes.append(dict(store.changes))
    assert len(crashes) > 8
    for settings in (by_source, Settings()):
        expected = settled(MemoryStore(), settings, deltas)
        for rows in crashes:
            (store := MemoryStore()).write(rows)
            assert settled(store, settings) == expected


def test_too_many_strata_change_nothing(tmp_path, monkeypatch):
    _, before = audited(tmp_path)
    monkeypatch.setattr(rebuilding, "MAX_STRATA", 3)
    with pytest.raises(SettingsError, match="choose another"):
        Monitor(state=tmp_path, stratify_by="predicate")
    assert Monitor(state=tmp_path).estimate() == before


def test_only_an_empty_graph_takes_another_seed(tmp_path):
    asked, _ = audited(tmp_path)
    with pytest.raises(SettingsError, match="seed is 0"):
        Monitor(state=tmp_path, seed=1)
    wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in asked if t.o == "wrong"]
    for deltas in (deletes(wrong, cause="audit"), deletes(ADDS)):
        Monitor(state=tmp_path).apply(deltas)
    changed, fresh = Monitor(state=tmp_path, seed=1, m=2), Monitor(seed=1, m=2)
    fresh.label({"id": t.id, "label": t.o == "right"} for t in asked)
    for monitor in (changed, fresh):
        monitor.apply(ADDS)
    assert (changed.tasks(), changed.estimate().ghosts) == (fresh.tasks(), 0)


@pytest.mark.parametrize(("is_fix", "is_late"), [(False, False), (True, False), (True, True)])
def test_changes_that_the_evaluator_first_sees_with_the_new_strata(is_fix, is_late, monkeypatch):
    adds = graph(1500, 0.9, source="a") + graph(700, 0.6, "b", source="b")
    system = System(Settings(), 2)
    system.pipeline.apply(DELTAS, list(map(parse_delta, adds)))
    wrong = []
    while system.pipeline.settle(0) and (tasks := system.pipeline.evaluator.tasks):
        system.pipeline.evaluator.label(list(map(parse_label, verdicts(tasks))), 0)
        wrong += [{"s": t.s, "p": t.p, "o": t.o} for task in tasks for t in task.triples if t.o == "wrong"]
    before = system.pipeline.settle(0)
    system.restart(Settings(stratify_by="source"))
    if is_late:
        # The changes come while the evaluator waits for deeper reports.
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("kgacc.core.evaluator.evaluator.Plan", lambda *_: 1 / 0)
            system.pipeline.settle(0)
    system.pipeline.apply(DELTAS, list(map(parse_delta, deletes(wrong if is_fix else adds[::100]))))
    after = system.pipeline.settle(0)
    assert after.ghosts == len(wrong) * is_fix
    assert after.accuracy == pytest.approx(before.accuracy, abs=0.03)
