import pytest

from kgacc import Monitor, RecordError, StateError

from ..helpers import answer_all, deletes, graph

ADDS = graph(3000)


@pytest.fixture
def monitor(tmp_path):
    with Monitor(state=tmp_path) as monitor:
        monitor.apply(ADDS)
        answer_all(monitor)
        monitor.mark("before")
        yield monitor


def figures(comparison):
    return comparison.difference, comparison.low, comparison.high


def test_the_difference_is_that_of_the_estimates_and_known_better(monitor, tmp_path):
    then = monitor.estimate()
    monitor.apply(graph(900, 0.3, "new"))
    pending = monitor.compare("before")
    assert (pending.low < -0.14, pending.high > 0) == (True, True)
    answer_all(monitor)
    now, found = monitor.estimate(), Monitor(state=tmp_path).compare(" before")
    assert found.difference == pytest.approx(now.accuracy - then.accuracy, abs=0.005)
    assert found.low < -0.14 < found.high < 0
    assert found.changed == pytest.approx(1 - then.triples / now.triples)


def test_a_few_draws_of_a_bad_batch_reach_further_down_than_up(monitor):
    monitor.apply(graph(300, 0.1, "new") + graph(300, 0.9, "fine"))
    answer_all(monitor)
    difference, low, high = figures(found := monitor.compare("before"))
    assert -found.changed < low
    assert difference - low > 1.2 * (high - difference)


def test_other_labels_or_strata_are_no_change_of_the_graph(monitor, tmp_path):
    monitor.label({**d, "verdict": "wrong"} for d in ADDS[:5000])
    monitor.apply(deletes(ADDS[:900]) + ADDS[:900])
    assert figures(Monitor(state=tmp_path, stratify_by="predicate").compare("before")) == (0, 0, 0)


def test_fixing_the_sample_is_an_improvement_of_just_that_many_triples(monitor):
    then, wrong = monitor.estimate(), monitor.wrong()
    monitor.apply(deletes(wrong, cause="audit"))
    found = monitor.compare("before")
    assert found.difference == pytest.approx(then.accuracy * len(wrong) / (then.triples - len(wrong)))
    assert 0 < found.low < found.difference < found.high < found.changed
    assert found.changed == pytest.approx(len(wrong) / then.triples)


def test_two_censuses_differ_exactly():
    monitor, accuracies = Monitor(), []
    for name, adds in (("a", graph(5, 0.5)), ("b", graph(5, 1, "new"))):
        monitor.apply(adds)
        monitor.label({**d, "label": d["o"] == "right"} for d in adds)
        monitor.mark(name)
        accuracies.append(monitor.estimate().accuracy)
    assert figures(monitor.compare("a")) == pytest.approx([accuracies[1] - accuracies[0]] * 3)


def test_a_mark_can_be_moved_and_mistakes_are_named(monitor, monkeypatch):
    monitor.apply(graph(10, prefix="new"))
    monitor.mark("before")
    assert monitor.compare("before").changed == 0
    with pytest.raises(RecordError, match="The latest are: before"):
        monitor.compare("after")
    for name in ("", "a\nb", "x" * 201, 7):
        with pytest.raises(RecordError, match="name"):
            monitor.mark(name)
    with pytest.raises(StateError, match="nothing to mark"):
        Monitor().mark("a")
    monkeypatch.setattr("kgacc.core.analysis.analysis.MOST_MARKS", 1)
    with pytest.raises(StateError, match="--remove"):
        monitor.mark("another")


def test_a_large_mark_is_stored_in_pieces(monitor, monkeypatch):
    monkeypatch.setattr("kgacc.core.storage.store.PIECE_BYTES", 1000)
    monitor.mark("pieces")
    monitor.apply(graph(300, prefix="new"))
    assert figures(monitor.compare("pieces")) == figures(monitor.compare("before"))
