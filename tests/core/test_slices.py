import random
from collections import Counter

import pytest

from kgacc import Monitor, SettingsError
from kgacc.core.storage import keys

from ..helpers import answer_all, deletes, graph, verdicts
from ..inside import rows_of


def attributed(entities=3000):
    """Places are poor, and a low score gives a wrong triple away."""
    rng = random.Random(0)
    adds = graph(entities, 0.95, source="a", tags={"type": "person"})
    adds += graph(entities // 2, 0.6, "x", source="b", tags={"type": "place"})
    return [{**d, "score": round(rng.uniform(0.3, 1) - 0.3 * (d["o"] == "wrong"), 3)} for d in adds]


ADDS = attributed()


def audited(adds=ADDS, **settings):
    monitor = Monitor(**settings)
    monitor.apply(adds)
    return monitor, [{"s": t.s, "p": t.p, "o": t.o} for t in answer_all(monitor) if t.o == "wrong"]


def truth(adds):
    return sum(d["o"] == "right" for d in adds) / len(adds)


def test_one_slice_is_the_estimate():
    monitor, _ = audited()
    [whole], e = monitor.slices("batch"), monitor.estimate()
    assert (whole.name, whole.share, whole.labelled) == ("(none)", 1, e.labelled)
    assert (whole.accuracy, whole.low, whole.high) == pytest.approx((e.accuracy, e.low, e.high))


@pytest.mark.parametrize("by", [None, "predicate", "source"])
def test_slices_add_up_and_the_worst_comes_first(by):
    monitor, _ = audited(stratify_by=by)
    slices, estimate = monitor.slices(" Type"), monitor.estimate()
    assert [(one.name, one.enough) for one in slices] == [("place", True), ("person", True)]
    assert sum(one.share * one.accuracy for one in slices) == pytest.approx(estimate.accuracy, abs=0.002)
    for one in slices:
        own = [d for d in ADDS if d["tags"]["type"] == one.name]
        assert one.low < truth(own) < one.high
        assert one.share == pytest.approx(len(own) / len(ADDS), abs=0.1)


def test_slices_by_the_strata_are_the_strata():
    monitor, _ = audited([*ADDS, {"s": "a", "p": "b", "o": "c", "source": "tiny"}], stratify_by="source")
    estimate = monitor.estimate()
    assert {
        (s.name, s.accuracy, s.low, s.high, round(s.share * estimate.triples))
        for s in monitor.slices("source")
    } == {(s.name, s.accuracy, s.low, s.high, s.triples) for s in estimate.strata}


def test_a_census_is_exact_and_counts_the_kinds_of_error():
    adds, monitor = graph(12, 0.6), Monitor()
    assert (monitor.slices("predicate"), monitor.thresholds()) == ([], [])
    monitor.apply(adds)
    assert {(one.accuracy, one.low, one.high, one.enough) for one in monitor.slices("predicate")} == {
        (None, 0, 1, False)
    }
    monitor.label(
        {**d, "label": d["o"] == "right", "kind": ["Stale", "stale "][n % 2]} for n, d in enumerate(adds)
    )
    for one in monitor.slices("predicate"):
        own = [d for d in adds if d["p"] == one.name]
        wrong = sum(d["o"] == "wrong" for d in own)
        assert (one.share, one.low, one.high) == pytest.approx((len(own) / len(adds), truth(own), truth(own)))
        assert (one.wrong, Counter(one.kinds), one.enough) == (wrong, Counter(stale=wrong), True)


def test_an_unlabelled_stratum_widens_the_slices_that_it_holds():
    monitor, _ = audited(stratify_by="batch")
    monitor.apply(graph(3000, 0, "new", batch="new", tags={"type": "person"}))
    person = next(one for one in monitor.slices("type") if one.name == "person")
    assert person.low < 0.5 and person.high > 0.95


def test_a_rare_slice_has_too_few_labels_and_an_unknown_tag_is_named():
    monitor, _ = audited()
    assert {one.name: one.enough for one in monitor.slices("predicate")}.items() >= {("p0", True)}
    monitor.apply(rare := [{**d, "tags": {"rare": "yes"}} for d in ADDS if d["s"].endswith("77")])
    assert (len(rare) > 100, [one.enough for one in monitor.slices("rare")]) == (True, [True, False])
    with pytest.raises(SettingsError, match="or a tag: rare, type"):
        monitor.slices("colour")


@pytest.mark.parametrize(
    "act",
    [
        lambda wrong: deletes(wrong, cause="audit"),
        lambda wrong: deletes(wrong) + [{**d, "o": "mended", "source": "b"} for d in wrong],
        lambda wrong: [{**d, "source": "flagged", "score": 0, "tags": {"type": "doubtful"}} for d in wrong],
    ],
    ids=["deleted", "corrected", "flagged"],
)
def test_fixes_do_not_clean_the_slices(act):
    monitor, wrong = audited()

    def figures():
        slices = [one for by in ("type", "source", "score") for one in monitor.slices(by) if one.enough]
        return {one.name: one.accuracy for one in slices} | {"all": monitor.thresholds()[1].accuracy}

    before = figures()
    monitor.apply(act(wrong))
    assert figures() == pytest.approx(before, abs=0.03)


def test_attributes_that_the_whole_graph_gets_later_count():
    early, _ = audited()
    late, _ = audited([{"s": d["s"], "p": d["p"], "o": d["o"], "source": "old", "score": 7} for d in ADDS])
    late.apply(ADDS)
    assert [late.slices(by) for by in ("type", "source")] == [early.slices(by) for by in ("type", "source")]
    assert late.thresholds() == early.thresholds()


def test_thresholds():
    monitor, _ = audited(epsilon=0.03)
    thresholds = monitor.thresholds()
    assert (thresholds[0].share, thresholds[0].accuracy) == pytest.approx((1, monitor.estimate().accuracy))
    assert {0.5, 0.7, 0.9} < {one.score for one in thresholds}
    for one in thresholds:
        kept = [d for d in ADDS if d["score"] >= one.score]
        assert one.low <= truth(kept) <= one.high
        assert one.share == pytest.approx(len(kept) / len(ADDS), abs=0.05)


def test_only_the_draws_in_use_are_kept():
    monitor = Monitor()
    for round_ in range(5):
        monitor.apply(graph(400 * 2**round_, prefix=f"e{round_}."))
    monitor.label(verdicts(monitor.tasks()[:5]))
    assert 5 < len(list(rows_of(monitor).scan(keys.SAMPLE + b"o"))) <= 96
