"""Changes made because of a label, one behaviour at a time. test_targets.py has each act's coverage."""

import random
from dataclasses import replace

import pytest

from kgacc import Monitor
from kgacc.core.shard import activity
from kgacc.core.storage import keys
from kgacc.runners.sqlite import SqliteStore

from ..helpers import answer_all, deletes, figures, graph

ADDS = graph(3000, 0.8, source="crawler")
CAUSES = pytest.mark.parametrize("cause", [None, "audit"])


def audited(adds=ADDS, **settings):
    monitor = Monitor(**settings)
    monitor.apply(adds)
    wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in answer_all(monitor) if t.o == "wrong"]
    return monitor, wrong, monitor.estimate()


def corrections(wrong, **attributes):
    return [{**d, "o": "right", "source": "crawler", **attributes} for d in wrong]


def correct_triples(estimate):
    return estimate.accuracy * estimate.triples


@CAUSES
@pytest.mark.parametrize("add_first", [False, True])
def test_corrections_count_for_themselves_alone(cause, add_first):
    monitor, wrong, before = audited()
    steps = [deletes(wrong, cause=cause), corrections(wrong, cause=cause)]
    for step in reversed(steps) if add_first else steps:
        monitor.apply(step)
    monitor.label({**d, "verdict": "correct"} for d in corrections(wrong))
    after = monitor.estimate()
    assert (after.ghosts, after.repairs, after.status) == (len(wrong), len(wrong), "ok")
    assert correct_triples(after) == pytest.approx(correct_triples(before) + len(wrong))


def test_repairs_without_a_verdict_widen_the_interval_upwards():
    monitor, wrong, before = audited()
    monitor.apply(deletes(wrong, cause="audit") + corrections(wrong, cause="audit"))
    after = monitor.estimate()
    assert (after.low, after.high) == pytest.approx((before.low, before.high + len(wrong) / after.triples))


@CAUSES
def test_a_flagged_triple_is_sampled_as_it_was_and_counted_where_it_is(cause):
    monitor, wrong, before = audited(stratify_by="source")
    monitor.apply({**d, "source": "flagged", "cause": cause} for d in wrong)
    after = monitor.estimate()
    assert (after.accuracy, after.low, after.high) == pytest.approx(
        (before.accuracy, before.low, before.high)
    )
    flagged = after.strata[1]
    assert (flagged.name, flagged.triples, flagged.high, after.status) == ("flagged", len(wrong), 0, "ok")

    monitor.apply(deletes(wrong, cause=cause))
    assert correct_triples(monitor.estimate()) == pytest.approx(correct_triples(before))


@CAUSES
def test_undoing_fixes_gives_back_the_first_estimate(cause):
    monitor, wrong, before = audited()
    monitor.apply(deletes(wrong, cause=cause) + corrections(wrong, cause=cause))
    monitor.apply(deletes(corrections(wrong), cause=cause) + [{**d, "source": "crawler"} for d in wrong])
    after = figures(monitor.estimate())
    assert (after.returned, len(after.warnings)) == (len(wrong), 1)
    assert replace(after, returned=0, warnings=()) == figures(before)


@CAUSES
def test_entities_deleted_one_at_a_time_across_restarts(cause, tmp_path):
    _, wrong, before = audited(graph(1200, 0.9), state=tmp_path)
    for subject in dict.fromkeys(d["s"] for d in wrong):
        with Monitor(state=tmp_path) as monitor:
            monitor.apply({"op": "delete", "s": subject, "cause": cause})
            after = monitor.estimate()
    assert len(wrong) < after.ghosts <= before.triples - after.triples
    assert after.accuracy == pytest.approx(before.accuracy, abs=0.015)


@pytest.mark.parametrize("at_once", [40, 10_000])
@CAUSES
def test_a_bad_batch_deleted_whole_leaves_the_other_batches_alone(at_once, cause):
    bad = graph(600, 0.3, prefix="b", source="bad")
    monitor, _, before = audited(ADDS + bad, stratify_by="source")
    for at in range(0, len(bad), at_once):
        monitor.apply(deletes(bad[at : at + at_once], cause=cause))
    after = monitor.estimate()
    assert (after.strata, after.ghosts) == (before.strata[:1], 0)


def test_marked_fixes_beside_a_large_unrelated_change():
    monitor, wrong, _ = audited(epsilon=0.03)
    unrelated = [d for d in ADDS if random.Random(str(d)).random() < 0.4]
    monitor.apply(deletes(wrong, cause="audit") + deletes(unrelated))
    answer_all(monitor)
    after = monitor.estimate()
    right = sum(d["o"] == "right" for d in ADDS) - sum(d["o"] == "right" for d in unrelated)
    assert after.low < right / after.triples < after.high


def in_pieces(adds):
    return [adds[piece::3] for piece in range(3)]


def from_another_source_first(adds):
    return [
        [{**d, "source": "flagged"} if at % 3 else d for at, d in enumerate(adds)],
        [{**d, "only_source": True} for d in adds],
    ]


@CAUSES
@pytest.mark.parametrize(
    ("history", "whole_entities"), [(in_pieces, False), (in_pieces, True), (from_another_source_first, False)]
)
@pytest.mark.parametrize("change", [{"op": "delete"}, {"source": "flagged"}], ids=["delete", "flag"])
def test_fixes_do_not_depend_on_how_the_graph_came_to_be(cause, history, whole_entities, change):
    # With one predicate, any add could pass for the correction of a wrong triple.
    adds = [{**d, "p": "has", "o": f"{d['o']} {d['p']}"} for d in ADDS[:4000]]
    results = []
    for steps in ([adds], history(adds)):
        monitor = Monitor(stratify_by="source")
        for step in steps:
            monitor.apply(step)
        asked = answer_all(monitor, lambda t: "wrong" if "wrong" in t.o else "correct")
        wrong = {(t.s, t.o) for t in asked if "wrong" in t.o}
        subjects = {s for s, _ in wrong if whole_entities}
        fixed = [d for d in adds if (d["s"], d["o"]) in wrong or d["s"] in subjects]
        monitor.apply({**d, **change, "cause": cause} for d in fixed)
        results.append(figures(monitor.estimate()))
    assert results[0].ghosts >= len(wrong) > 30
    assert results[1] == results[0]


def test_a_clean_up_after_fixes_raises_the_estimate():
    monitor, wrong, _ = audited()
    monitor.apply(deletes(wrong, cause="audit"))
    monitor.apply(deletes([d for d in ADDS if d["o"] == "wrong"]))
    answer_all(monitor)
    assert (monitor.estimate().high, monitor.estimate().status) == (1, "ok")


@pytest.mark.parametrize("in_one_call", [False, True])
def test_ghosts_outlast_a_reload_of_the_whole_graph(in_one_call):
    monitor, wrong, _ = audited()
    monitor.apply(deletes(wrong, cause="audit"))
    before = monitor.estimate()
    live = [d for d in ADDS if {"s": d["s"], "p": d["p"], "o": d["o"]} not in wrong]
    for step in [deletes(live) + live] if in_one_call else [deletes(live), live]:
        monitor.apply(step)
    assert figures(monitor.estimate()) == figures(before)


def test_the_estimate_that_outgrows_a_wave_already_does_without_it():
    monitor, wrong, _ = audited(graph(600, 0.8))
    monitor.apply(deletes(wrong, cause="audit"))
    assert monitor.estimate().ghosts == len(wrong)
    monitor.apply(graph(1500, 0.8, "new"))
    published = monitor.estimate()
    monitor.apply([])
    assert (published.ghosts, figures(published)) == (0, figures(monitor.estimate()))


def test_a_ghost_whose_verdict_is_retracted_is_asked_about_again():
    monitor, wrong, _ = audited()
    monitor.apply(deletes(wrong, cause="audit"))
    before = monitor.estimate()
    monitor.label({"by": "anonymous", "retract": True})
    asked = answer_all(monitor)
    assert any(t.o == "wrong" for t in asked)
    assert monitor.estimate().accuracy == pytest.approx(before.accuracy, abs=0.02)


@CAUSES
def test_fixes_in_a_hub_whose_row_takes_several_pieces(cause, tmp_path, monkeypatch):
    monkeypatch.setattr("kgacc.core.storage.store.PIECE_BYTES", 1000)
    hub = [{**d, "s": "hub", "p": d["s"] + d["p"]} for d in graph(3000, 0.6, seed=1)]
    _, wrong, before = audited(ADDS + hub, state=tmp_path)
    Monitor(state=tmp_path).apply(deletes(wrong, cause=cause))
    with Monitor(state=tmp_path) as monitor:
        monitor.apply([])
        assert monitor.estimate().ghosts == len(wrong)
        assert correct_triples(monitor.estimate()) == pytest.approx(correct_triples(before))


@pytest.mark.long
def test_what_an_estimate_reads_does_not_grow_with_ten_times_the_history(tmp_path, monkeypatch):
    """Each round replaces a fifth of the graph, has it audited, and corrects what was found."""

    def rows_read():
        read = []
        with monkeypatch.context() as patch, Monitor(state=tmp_path) as reopened:
            scan = SqliteStore.scan
            patch.setattr(
                SqliteStore, "scan", lambda *where: (read.append(row) or row for row in scan(*where))
            )
            reopened.apply([])
        # The chart's points have a limit of their own.
        return sum(len(key + row) for key, row in read if not key.startswith(keys.HISTORY))

    monkeypatch.setattr(activity, "AUDITS_KEPT", 50)
    monitor, sizes, labelled = Monitor(state=tmp_path, epsilon=0.1), {}, {}
    for n in range(1, 101):
        monitor.apply(
            [
                *graph(150, 0.8, f"{n}.", n, batch=str(n)),
                *({"op": "delete", "s": f"{n - 5}.{e}"} for e in range(150)),
            ]
        )
        wrong = [{"s": t.s, "p": t.p, "o": t.o} for t in answer_all(monitor) if t.o == "wrong"]
        monitor.apply(deletes(wrong, cause="audit") + corrections(wrong, cause="audit"))
        if 5 < n <= 15 or n > 90:
            sizes[n], labelled[n] = rows_read(), monitor.estimate().labelled
    assert labelled[100] > 5 * labelled[10] and len(monitor.labels()) == labelled[100]
    # One round reads a quarter more than the next, as the waves come and go.
    early, late = sum(sizes[n] for n in range(6, 16)), sum(sizes[n] for n in range(91, 101))
    assert late < 1.15 * early


@pytest.mark.long
def test_the_estimate_follows_a_slow_clean_up_without_a_label_on_any_delete():
    errors = []
    for seed in range(5):
        adds = graph(2500, 0.85, seed=seed)
        monitor, _, before = audited(adds, seed=seed)
        gone = [d for d in adds if d["o"] == "wrong"][::4]
        monitor.apply(deletes(gone))
        rise = correct_triples(before) / (len(adds) - len(gone)) - before.accuracy
        errors.append((monitor.estimate().accuracy - before.accuracy) / rise - 1)
    assert abs(sum(errors) / len(errors)) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_findings_that_get_a_lower_score_for_the_audit_raise_the_alarm_amid_other_rescoring(seed):
    adds, monitor = graph(1500, 0.85, score=0.9), Monitor(seed=seed)
    monitor.apply(adds)
    answer_all(monitor)
    lowered = [
        {name: x[name] for name in "spo"} | {"score": 0.1, "cause": "audit"} for x in monitor.wrong()[:3]
    ]
    monitor.apply([{**add, "score": 0.5} for add in adds[::5]] + lowered)
    # The history takes note with the next estimate.
    monitor.apply(graph(1, prefix="new"))
    assert "so a new sample began" in monitor.report()
